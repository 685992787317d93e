"""Persistence pairs of a filtered triangulation of a ball.

H0 is union-find on edges, and H2 is union-find on tetrahedra in reverse. Only the edges and triangles that those two
leave take part in the matrix reduction for H1. Each function returns rows (birth simplex, death simplex), without the
pairs of equal value.
"""

import numpy as np

from morphotype.compiled import kernel


@kernel
def _root(parents: np.ndarray, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def pair_components(n_points: int, edges: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """H0's pairs, and the edges that make loops, in order. An edge's second vertex stands for the class it ends."""
    parents = np.arange(n_points).astype(np.int32)
    pairs = np.empty((n_points, 2), np.int32)
    loop_edges = np.empty(len(edges), np.int32)
    n_pairs, n_loops = 0, 0
    for edge in order:
        first, second = _root(parents, edges[edge, 0]), _root(parents, edges[edge, 1])
        if first == second:
            loop_edges[n_loops] = edge
            n_loops += 1
        else:
            parents[max(first, second)] = min(first, second)
            pairs[n_pairs, 0], pairs[n_pairs, 1] = edges[edge, 1], edge
            n_pairs += 1
    return pairs[:n_pairs], loop_edges[:n_loops]


@kernel
def pair_cavities(
    sides: np.ndarray, triangle_values: np.ndarray, tetrahedron_values: np.ndarray, order: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """H2's pairs, and the triangles that fill loops, in order."""
    outside = len(tetrahedron_values)
    parents = np.arange(outside + 1).astype(np.int32)
    pairs = np.empty((outside, 2), np.int32)
    fillers = np.empty(len(order) - outside, np.int32)
    n_pairs, n_fillers = 0, len(fillers)
    for position in range(len(order) - 1, -1, -1):
        triangle = order[position]
        first, second = _root(parents, sides[triangle, 0]), _root(parents, sides[triangle, 1])
        if first == second:
            n_fillers -= 1
            fillers[n_fillers] = triangle
            continue
        if first == outside or (second != outside and tetrahedron_values[first] > tetrahedron_values[second]):
            first, second = second, first
        parents[first] = second
        pairs[n_pairs, 0], pairs[n_pairs, 1] = triangle, first
        n_pairs += tetrahedron_values[first] > triangle_values[triangle]
    return pairs[:n_pairs], fillers


@kernel
def _push(heap: np.ndarray, size: int, item: int) -> None:
    while size and heap[(size - 1) >> 1] < item:
        heap[size] = heap[(size - 1) >> 1]
        size = (size - 1) >> 1
    heap[size] = item


@kernel
def _drop_top(heap: np.ndarray, size: int) -> None:
    size -= 1
    item, node = heap[size], 0
    while 2 * node + 1 < size:
        child = 2 * node + 1
        child += heap[child + 1] > heap[child]
        if heap[child] <= item:
            break
        heap[node] = heap[child]
        node = child
    heap[node] = item


@kernel
def pair_loops(
    triangle_edges: np.ndarray,
    edge_values: np.ndarray,
    triangle_values: np.ndarray,
    loop_edges: np.ndarray,
    fillers: np.ndarray,
) -> np.ndarray:
    """H1's pairs, by reducing the boundaries of `fillers` over `loop_edges` (two lists of one length)."""
    count = len(loop_edges)
    ranks = np.full(len(edge_values), -1, np.int32)
    for rank in range(count):
        ranks[loop_edges[rank]] = rank

    # The reduced column whose latest edge has rank r is r and store[spans[r, 0] : spans[r, 1]].
    spans = np.full((count, 2), -1, np.int64)
    store = np.empty(4 * count, np.int32)
    # The column at work is a max-heap in which each rank stands once at most, and counts if its state is odd.
    heap = np.empty(count + 1, np.int32)
    queued, odd = 2, 1
    state = np.zeros(count, np.uint8)
    pairs = np.empty((count, 2), np.int32)
    n_pairs, stored = 0, 0

    for triangle in fillers:
        size = 0
        for corner in range(3):
            rank = ranks[triangle_edges[triangle, corner]]
            if rank >= 0:
                _push(heap, size, rank)
                size += 1
                state[rank] = queued | odd
        while True:
            pivot = heap[0]
            _drop_top(heap, size)
            size -= 1
            present = state[pivot] & odd
            state[pivot] = 0
            if not present:
                continue
            if spans[pivot, 0] < 0:
                break
            for entry in range(spans[pivot, 0], spans[pivot, 1]):
                rank = store[entry]
                if not state[rank]:
                    _push(heap, size, rank)
                    size += 1
                state[rank] = (state[rank] ^ odd) | queued

        if stored + size > len(store):
            store = np.concatenate((store, store))
        spans[pivot, 0] = stored
        for entry in range(size):
            rank = heap[entry]
            store[stored] = rank
            stored += state[rank] & odd
            state[rank] = 0
        spans[pivot, 1] = stored
        pairs[n_pairs, 0], pairs[n_pairs, 1] = loop_edges[pivot], triangle
        n_pairs += triangle_values[triangle] > edge_values[loop_edges[pivot]]
    return pairs[:n_pairs]
