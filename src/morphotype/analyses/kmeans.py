"""Weighted k-means, run to a fixed point, so that every subject is nearest to its own cluster's mean."""

import warnings
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from morphotype.compiled import kernel
from morphotype.libraries import loaded

_RANDOM_STARTS = 10
_MOST_ROUNDS = 1000  # a guard: a fixed point comes long before
_thread_pools = cache(ThreadpoolController)  # scikit-learn's own threads would make sums depend on their number


def kmeans(features: np.ndarray, weights: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Labels [n] of features [n, p], from the centres `start` [k, p]."""
    return _lloyd(np.ascontiguousarray(features, float), np.array(weights, float), np.array(start, float, order="C"))


def best_of_random_starts(features: np.ndarray, weights: np.ndarray, k: int, random_state: int | None) -> np.ndarray:
    """Labels [n]. The starts are those of k-means++."""
    KMeans = loaded("sklearn.cluster").KMeans
    ConvergenceWarning = loaded("sklearn.exceptions").ConvergenceWarning

    model = KMeans(k, n_init=_RANDOM_STARTS, tol=0, max_iter=_MOST_ROUNDS, random_state=random_state)
    with _thread_pools().limit(limits=1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # a sample may hold fewer than k distinct subjects
        return model.fit_predict(features, sample_weight=weights)


def grid_start(scores: np.ndarray, weights: np.ndarray, k: int) -> np.ndarray:
    """The means of k equally heavy cells: bands along the first mode, each split along the second.

    A continuum has many nearly equal k-means optima, and random starts pick among them by chance. One start that
    follows the data's axes leads to the same optimum in every sample.
    """

    def parts(rows: np.ndarray, axis: int, ends: np.ndarray) -> list[np.ndarray]:
        ranked = rows[np.argsort(scores[rows, axis])]
        cuts = np.searchsorted(np.cumsum(weights[ranked]), ends * weights[ranked].sum() * (1 + 1e-12), "right")
        return [
            part if len(part) else ranked[[min(cut, len(ranked) - 1)]]
            for part, cut in zip(np.split(ranked, cuts[:-1]), cuts, strict=True)
        ]

    second, spreads = min(1, scores.shape[1] - 1), np.sqrt(weights @ scores**2)
    counts = [
        len(band)
        for band in np.array_split(np.arange(k), -(-k // max(1, round(np.sqrt(k * spreads[second] / spreads[0])))))
    ]
    bands = parts(np.arange(len(scores)), 0, np.cumsum(counts) / k)
    cells = [
        cell
        for band, count in zip(bands, counts, strict=True)
        for cell in parts(band, second, np.arange(1, count + 1) / count)
    ]
    return np.array([np.average(scores[cell], axis=0, weights=weights[cell]) for cell in cells])


@kernel
def _lloyd(features: np.ndarray, weights: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """A row is looked at again only once the centres have travelled far enough to close its lead (after Hamerly, 2010)."""
    n, (k, width) = len(features), centres.shape
    labels, safe_until, travelled = np.full(n, -1), np.zeros(n), 0.0
    sums, masses, counts = np.zeros((k, width)), np.zeros(k), np.zeros(k, np.int64)
    for _ in range(_MOST_ROUNDS):
        changes = 0
        for row in range(n):
            if safe_until[row] > travelled:
                continue
            nearest, first, second = 0, np.inf, np.inf
            for label in range(k):
                square = _squared_distance(features, row, centres, label)
                nearest = label if square < first else nearest
                first, second = min(square, first), min(max(square, first), second)
            safe_until[row] = travelled + np.sqrt(second) - np.sqrt(first)
            if nearest != labels[row]:
                _move(features, weights, labels, sums, masses, counts, row, nearest)
                changes += 1
        for label in range(k):
            if not counts[label]:  # it takes the row that is farthest from its centre
                farthest, most = -1, 0.0
                for row in range(n):
                    square = _squared_distance(features, row, centres, labels[row])
                    if square > most and counts[labels[row]] > 1:
                        farthest, most = row, square
                if farthest >= 0:
                    _move(features, weights, labels, sums, masses, counts, farthest, label)
                    safe_until[farthest] = 0
        if not changes:
            break
        longest = next_longest = 0.0
        for label in range(k):
            square = 0.0
            for axis in range(width if counts[label] else 0):
                square += (sums[label, axis] / masses[label] - centres[label, axis]) ** 2
                centres[label, axis] = sums[label, axis] / masses[label]
            longest, next_longest = max(square, longest), max(min(square, longest), next_longest)
        travelled += np.sqrt(longest) + np.sqrt(next_longest)
    return labels


@kernel
def _squared_distance(features: np.ndarray, row: int, centres: np.ndarray, label: int) -> float:
    total = 0.0
    for axis in range(centres.shape[1]):
        total += (features[row, axis] - centres[label, axis]) ** 2
    return total


@kernel
def _move(
    features: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    sums: np.ndarray,
    masses: np.ndarray,
    counts: np.ndarray,
    row: int,
    new: int,
) -> None:
    for label, sign in ((labels[row], -1), (np.int64(new), 1)):
        if label >= 0:
            masses[label] += sign * weights[row]
            counts[label] += sign
            for axis in range(sums.shape[1]):
                sums[label, axis] += sign * weights[row] * features[row, axis]
    labels[row] = new
