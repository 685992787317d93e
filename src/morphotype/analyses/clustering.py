"""Ward, complete linkage, k-means and PAM behind one call, on weighted features or distances."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, euclidean_distances
from threadpoolctl import ThreadpoolController

from morphotype.analyses.pam import build_medoids, swap_medoids
from morphotype.analyses.ward import weighted_ward
from morphotype.errors import InputError, SettingsError
from morphotype.spaces.modes import PrincipalModes
from morphotype.weighted import distinct_rows

METHODS = ("ward", "complete", "kmeans", "pam", "modes")
BY_MEANS = ("kmeans", "modes")
MOST_SUBJECTS = 20_000  # whose distances are held in memory
_KMEANS_STARTS, _SUBSAMPLES = 10, 15


@dataclass(frozen=True)
class Points:
    """Subjects with positive `weights` [n], and either their `features` [n, p] or their `given` distances [n, n]."""

    weights: np.ndarray
    features: np.ndarray | None = None
    given: np.ndarray | None = None

    @classmethod
    def of(cls, X: ArrayLike, metric: str, weights: np.ndarray | None = None) -> "Points":
        """`metric` is `euclidean` for features, or `precomputed` for distances."""
        array = np.ascontiguousarray(X, dtype=np.float64)
        if array.ndim != 2 or not np.isfinite(array).all():
            raise InputError("X must be a matrix of finite numbers, with a row per subject")
        weights = np.ones(len(array)) if weights is None else weights
        if metric == "euclidean":
            return cls(weights, array)
        if metric != "precomputed":
            raise SettingsError(f"there is no metric {metric!r}; choose euclidean or precomputed")
        if array.shape[0] != array.shape[1] or not np.allclose(array, array.T):
            raise InputError("precomputed distances must be a square, symmetric matrix")
        return cls(weights, None, array)

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def distances(self) -> np.ndarray:
        if self.features is None:
            return np.asarray(self.given)
        if len(self) > MOST_SUBJECTS:
            raise InputError(
                f"{len(self):,} subjects are more than the limit of {MOST_SUBJECTS:,} for this method; use k-means"
            )
        centred = self.features - self.features.mean(axis=0)
        distances = euclidean_distances(centred)
        # Products leave rounding noise between equal rows, which would make them count as distinct people.
        distances[distances < 1e-7 * np.linalg.norm(centred, axis=1)] = 0
        return np.minimum(distances, distances.T)

    def subset(self, rows: np.ndarray) -> "Points":
        if len(rows) == len(self):
            return self
        if self.features is None:
            return Points(self.weights[rows], None, np.ascontiguousarray(self.distances[rows][:, rows]))
        return Points(self.weights[rows], self.features[rows])

    def merged(self) -> tuple["Points", np.ndarray]:
        """Equal subjects as one with their summed weight, and the first row of each."""
        if self.features is None:
            firsts, copies = np.unique((self.distances == 0).argmax(axis=1), return_inverse=True)
        else:
            firsts, copies = distinct_rows(self.features)
        return replace(self.subset(firsts), weights=np.bincount(copies, self.weights)), firsts


def linkage(points: Points, method: str) -> np.ndarray:
    """SciPy's linkage matrix. Ward works on any distances, through the Lance-Williams update."""
    if method == "ward" and np.ptp(points.weights):
        return weighted_ward(points.distances, points.weights / points.weights.mean())
    return hierarchy.linkage(squareform(points.distances, checks=False), method)


def cut_tree(tree: np.ndarray, n_clusters: int) -> np.ndarray:
    """Labels of exactly `n_clusters` clusters, also where merges tie in height."""
    by_rank = tree.copy()
    by_rank[:, 2] = np.arange(1, len(tree) + 1)
    return hierarchy.fcluster(by_rank, len(tree) + 1.5 - n_clusters, "distance") - 1


def partitions(
    points: Points, method: str, counts: Iterable[int], random_state: int | None = 0
) -> tuple[dict[int, np.ndarray], np.ndarray | None]:
    """Labels [n] for each number of clusters, and the linkage matrix if the method has one."""
    counts = list(counts)
    if method in ("ward", "complete"):
        tree = linkage(points, method)
        return {k: cut_tree(tree, k) for k in counts}, tree
    if method == "pam":
        start, distances = build_medoids(points.distances, points.weights, max(counts)), points.distances
        return {k: distances[swap_medoids(distances, points.weights, start[:k])].argmin(axis=0) for k in counts}, None
    if method not in METHODS:
        raise SettingsError(f"there is no clustering method {method!r}; choose from {', '.join(METHODS)}")
    if points.features is None:
        raise SettingsError("k-means needs features, not distances; choose ward, complete or pam")
    # The same distances in fewer columns, or the two leading modes alone.
    modes = PrincipalModes(2 if method == "modes" else None).fit(points.features, sample_weight=points.weights)
    scores = modes.transform(points.features)
    starts = {k: _grid_start(scores, points.weights, k) if method == "modes" else None for k in counts}
    return {k: kmeans(scores, points.weights, k, start, random_state) for k, start in starts.items()}, None


def kmeans(
    features: np.ndarray, weights: np.ndarray, k: int, start: np.ndarray | None, random_state: int | None
) -> np.ndarray:
    """Labels [n], from the centres `start` [k, p] or from random ones."""
    from sklearn.cluster import KMeans

    starts = {"n_init": _KMEANS_STARTS} if start is None else {"init": start, "n_init": 1}
    # Tolerance 0 runs to a fixed point, so that every subject is nearest to its own cluster's mean.
    model = KMeans(k, tol=0, max_iter=1000, random_state=random_state, **starts)
    with _thread_pools().limit(limits=1):  # threads would make sums depend on their number
        return model.fit_predict(features, sample_weight=weights)


_thread_pools = cache(ThreadpoolController)


def _grid_start(scores: np.ndarray, weights: np.ndarray, k: int) -> np.ndarray:
    """The means of k equally heavy cells: bands along the first mode, each split along the last.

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

    spreads = np.sqrt(weights @ scores**2)
    counts = [
        len(band)
        for band in np.array_split(np.arange(k), -(-k // max(1, round(np.sqrt(k * spreads[-1] / spreads[0])))))
    ]
    bands = parts(np.arange(len(scores)), 0, np.cumsum(counts) / k)
    cells = [
        cell
        for band, count in zip(bands, counts, strict=True)
        for cell in parts(band, -1, np.arange(1, count + 1) / count)
    ]
    return np.array([np.average(scores[cell], axis=0, weights=weights[cell]) for cell in cells])


def stability(
    points: Points, method: str, labels: np.ndarray, random_state: int | None = 0
) -> tuple[float, np.ndarray]:
    """How well a partition comes back from 80% of the subjects, as means over 15 samples.

    Returns the adjusted Rand index, and each cluster's Jaccard overlap with its best match [k].
    """
    n, k = len(labels), labels.max() + 1
    random, rands, overlaps = np.random.default_rng(random_state), [], []
    whole = points if method in BY_MEANS else Points(points.weights, None, points.distances)
    for _ in range(_SUBSAMPLES):
        rows = np.sort(random.permutation(n)[: max(k, round(0.8 * n))])
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # a sample may hold fewer than k distinct subjects
            again = partitions(whole.subset(rows), method, [k], random_state)[0][k]
        shared = np.bincount(labels[rows] * k + again, minlength=k * k).reshape(k, k)
        either = shared.sum(axis=0) + shared.sum(axis=1, keepdims=True) - shared
        rands.append(adjusted_rand_score(labels[rows], again))
        overlaps.append((shared / np.maximum(either, 1)).max(axis=1))
    return float(np.mean(rands)), np.mean(overlaps, axis=0)
