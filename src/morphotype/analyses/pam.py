"""Partitioning around medoids (Kaufman and Rousseeuw): greedy BUILD, then the best swap until none helps."""

import numpy as np

from morphotype.compiled import kernel


@kernel
def build_medoids(distances: np.ndarray, weights: np.ndarray, n_clusters: int) -> np.ndarray:
    """Each medoid in turn lowers the summed distance most, so the first k of them serve for any smaller k."""
    n = len(distances)
    medoids = np.empty(n_clusters, np.int64)
    nearest = np.full(n, np.inf)
    totals = np.empty(n)
    for step in range(n_clusters):
        totals[:] = 0
        for i in range(n):
            for candidate in range(n):
                totals[candidate] += weights[i] * min(nearest[i], distances[i, candidate])
        for earlier in range(step):
            totals[medoids[earlier]] = np.inf
        medoids[step] = totals.argmin()
        for i in range(n):
            nearest[i] = min(nearest[i], distances[medoids[step], i])
    return medoids


@kernel
def swap_medoids(distances: np.ndarray, weights: np.ndarray, start: np.ndarray) -> np.ndarray:
    """One pass over the matrix prices every swap, since removing a medoid only affects its own members."""
    medoids = start.copy()
    n, k = len(distances), len(medoids)
    while k > 1:
        adding = np.zeros(n)
        removing = np.zeros((k, n))
        total = 0.0
        for i in range(n):
            own, first, second = 0, np.inf, np.inf
            for slot in range(k):
                distance = distances[medoids[slot], i]
                if distance < first:
                    own, first, second = slot, distance, first
                else:
                    second = min(second, distance)
            total += weights[i] * first
            for candidate in range(n):
                distance = distances[i, candidate]
                adding[candidate] += weights[i] * (min(distance, first) - first)
                removing[own, candidate] += weights[i] * (min(distance, second) - min(distance, first))
        best, best_slot, best_candidate = -1e-12 * total, -1, -1
        for slot in range(k):
            for candidate in range(n):
                if adding[candidate] + removing[slot, candidate] < best:
                    best, best_slot, best_candidate = adding[candidate] + removing[slot, candidate], slot, candidate
        if best_slot < 0:
            break
        medoids[best_slot] = best_candidate
    return medoids
