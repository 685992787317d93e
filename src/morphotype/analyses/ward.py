"""Ward's linkage of weighted subjects, which SciPy lacks."""

import numpy as np

from morphotype.compiled import kernel


def weighted_ward(distances: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """SciPy's linkage matrix, as if each subject were so many copies that had been merged first."""
    costs = distances**2 * 2 * np.outer(weights, weights) / (weights + weights[:, None])
    merges = _merges(costs, weights.astype(float))
    n, tree = len(weights), np.empty((len(weights) - 1, 4))
    nodes, counts = np.arange(n), np.ones(n)
    for row, (kept, gone, cost) in enumerate(merges[np.argsort(merges[:, 2], kind="stable")].tolist()):
        kept, gone = int(kept), int(gone)
        counts[kept] += counts[gone]
        tree[row] = *sorted((nodes[kept], nodes[gone])), np.sqrt(cost), counts[kept]
        nodes[kept] = n + row
    return tree


@kernel
def _merges(costs: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Rows of the slot that stays, the one that goes, and the cost; by chains of nearest neighbours."""
    n = len(sizes)
    merges, chain, length, floors = np.empty((n - 1, 3)), np.empty(n, np.int64), 0, np.zeros(n)
    for step in range(n - 1):
        if not length:
            chain[0], length = sizes.argmax(), 1
        while True:
            last, nearest = chain[length - 1], chain[length - 2] if length > 1 else -1
            for other in range(n):
                if sizes[other] and other != last and (nearest < 0 or costs[last, other] < costs[last, nearest]):
                    nearest = other
            if length > 1 and nearest == chain[length - 2]:
                break
            chain[length] = nearest
            length += 1
        length -= 2
        cost = costs[last, nearest]
        floors[last] = max(cost, floors[last], floors[nearest])  # rounding must not put a merge before its parts
        merges[step, 0], merges[step, 1], merges[step, 2] = last, nearest, floors[last]
        for other in range(n):
            if sizes[other] and other != last and other != nearest:
                total = (sizes[last] + sizes[other]) * costs[last, other] - sizes[other] * cost
                total += (sizes[nearest] + sizes[other]) * costs[nearest, other]
                costs[last, other] = costs[other, last] = total / (sizes[last] + sizes[nearest] + sizes[other])
        sizes[last], sizes[nearest] = sizes[last] + sizes[nearest], 0.0
    return merges
