"""The proven best two or three archetypoids.

No row is nearer to a triangle than to its plane, and the summed squared distance to the plane takes O(1) from G and
G·G. That bound rules out nearly all triples. The rest add up what lies beyond the triangle's edges, farthest rows
first, and stop as soon as they are worse than the best so far.
"""

import numpy as np

from morphotype.analyses.archetypal.problem import Problem
from morphotype.compiled import kernel

MOST_ROWS = 2500  # the triples grow with the cube, and here take seconds
# In two dimensions the plane bounds nothing, so the work is capped. A count, unlike a clock, gives one result everywhere.
_MOST_STEPS, _FEW_STEPS = 300_000_000, 15_000_000
_FIRST_TRIED = 50  # promising rows; each round doubles them
_FLAT = 1e-12  # a squared sine under which a triangle is a line


def prove_best(problem: Problem, rss: float, rows: np.ndarray) -> tuple[np.ndarray, bool]:
    """The best rows, given good ones and their sum of squares, and whether every alternative was ruled out."""
    return _best_of(problem, _outermost_first(problem), rss, rows, _MOST_STEPS)


def best_of_promising(problem: Problem, rss: float, rows: np.ndarray, promising: np.ndarray) -> np.ndarray:
    """The best among as many of the `promising` rows, from the first, as a little work can settle."""
    count, is_settled = _FIRST_TRIED, True
    while is_settled and count <= len(promising):
        rows, is_settled = _best_of(problem, promising[:count], rss, rows, _FEW_STEPS)
        count, rss = 2 * count, problem.solve(rows)[0]
    return rows


def _outermost_first(problem: Problem) -> np.ndarray:
    return np.argsort(-problem.squares * problem.weights)


def _best_of(
    problem: Problem, candidates: np.ndarray, rss: float, rows: np.ndarray, steps: int
) -> tuple[np.ndarray, bool]:
    order = _outermost_first(problem)
    gram, products, weights = (
        problem.between(candidates, candidates),
        problem.between(candidates, order),
        problem.weights[order],
    )
    # Of the scatter matrix, as the Gram matrix is of the identity.
    if (features := problem.features) is not None:
        scatter = features[candidates] @ ((features.T * problem.weights) @ features) @ features[candidates].T
    else:
        scatter = (products * weights) @ products.T
    best, search = np.full(len(rows), -1), _search_pairs if len(rows) == 2 else _search_triples
    is_proven = search(gram, scatter, products, weights, problem.total, rss - 1e-12 * problem.total, steps, best)
    return np.sort(rows if best[0] < 0 else candidates[best]), is_proven


@kernel
def _to_segment(square: float, along: float, length: float) -> float:
    """Squared distance to a segment, from that to its start, the product with its vector, and its squared length."""
    step = min(max(along / length, 0.0), 1.0)
    return square - step * (2 * along - step * length)


@kernel
def _search_pairs(
    gram: np.ndarray,
    scatter: np.ndarray,
    products: np.ndarray,
    weights: np.ndarray,
    total: float,
    limit: float,
    most_steps: int,
    best: np.ndarray,
) -> bool:
    n, mass, steps = len(gram), weights.sum(), 0
    for a in range(n):
        for b in range(a + 1, n):
            uu, ua = gram[b, b] - 2 * gram[a, b] + gram[a, a], gram[a, b] - gram[a, a]
            rss = total + mass * gram[a, a] - (scatter[b, b] - 2 * scatter[a, b] + scatter[a, a] + mass * ua**2) / uu
            for i in range(len(weights)):
                if not rss < limit:
                    break
                along = products[b, i] - products[a, i] - ua
                rss += weights[i] * (_to_segment(0.0, along, uu) + along**2 / uu)
                steps += 1
            if rss < limit:
                limit, best[0], best[1] = rss, a, b
        if steps > most_steps:
            return False
    return True


@kernel
def _search_triples(
    gram: np.ndarray,
    scatter: np.ndarray,
    products: np.ndarray,
    weights: np.ndarray,
    total: float,
    limit: float,
    most_steps: int,
    best: np.ndarray,
) -> bool:
    n, mass, steps = len(gram), weights.sum(), 0
    # For v = row c - row a: v·a, v·v, and v's scatter about row a.
    va, vv, svv, margins = np.empty(n), np.empty(n), np.empty(n), np.empty(n)
    for a in range(n):
        for c in range(n):
            va[c] = gram[a, c] - gram[a, a]
            vv[c] = gram[c, c] - gram[a, c] - va[c]
            svv[c] = scatter[c, c] - 2 * scatter[a, c] + scatter[a, a] + mass * va[c] ** 2
        about_a = total + mass * gram[a, a]
        for b in range(a + 1, n):
            ua, uu, suu, needed = va[b], vv[b], svv[b], about_a - limit
            gram_offset, scatter_offset, hopeful = gram[a, a] - gram[a, b], scatter[a, a] - scatter[a, b], 0
            i, j = np.uint64(a), np.uint64(b)
            for c in range(j + np.uint64(1), np.uint64(n)):  # unsigned and without division, so that it is vectorised
                uv = gram[j, c] - gram[i, c] + gram_offset
                suv = scatter[j, c] - scatter[i, c] + scatter_offset + mass * ua * va[c]
                margins[c] = vv[c] * suu - 2 * uv * suv + uu * svv[c] - needed * (uu * vv[c] - uv * uv)
                hopeful += margins[c] > 0
            for third in range(b + 1, n if hopeful else 0):
                uv, ww = gram[b, third] - gram[a, third] + gram_offset, vv[third]
                area = uu * ww - uv * uv
                # Three rows on a line are no better than two of them with any other.
                if margins[third] <= 0 or area <= _FLAT * uu * ww:
                    continue
                rss = about_a - needed - margins[third] / area
                for row in range(len(weights)):
                    if rss >= limit:
                        break
                    steps += 1
                    p, q = products[b, row] - products[a, row] - ua, products[third, row] - products[a, row] - va[third]
                    s, t = (ww * p - uv * q) / area, (uu * q - uv * p) / area
                    if s < 0 or t < 0 or s + t > 1:
                        to_far_edge = _to_segment(uu - 2 * p, q - p - uv + uu, uu - 2 * uv + ww)
                        rss += weights[row] * (
                            min(_to_segment(0.0, p, uu), _to_segment(0.0, q, ww), to_far_edge) + s * p + t * q
                        )
                if rss < limit:
                    limit, best[0], best[1], best[2] = rss, a, b, third
            if steps > most_steps:
                return False
    return True
