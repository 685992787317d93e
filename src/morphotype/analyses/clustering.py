"""Ward, complete linkage, k-means and PAM behind one call, on features or on distances."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, euclidean_distances
from threadpoolctl import ThreadpoolController

from morphotype.analyses.pam import build_medoids, swap_medoids
from morphotype.errors import InputError, SettingsError
from morphotype.spaces.modes import PrincipalModes

METHODS = ("ward", "complete", "kmeans", "pam", "modes")
MOST_SUBJECTS = 20_000  # all pairs are held in memory
_KMEANS_STARTS, _SUBSAMPLES = 10, 15


@dataclass(frozen=True)
class Points:
    """Subjects' distances [n, n] and, where the space has them, their features [n, p]."""

    distances: np.ndarray
    features: np.ndarray | None

    @classmethod
    def of(cls, X: ArrayLike, metric: str) -> "Points":
        """`metric` is `euclidean` for features, or `precomputed` for distances."""
        array = np.ascontiguousarray(X, dtype=np.float64)
        if array.ndim != 2 or not np.isfinite(array).all():
            raise InputError("X must be a matrix of finite numbers, with a row per subject")
        if len(array) > MOST_SUBJECTS:
            raise InputError(f"{len(array):,} subjects are more than the limit of {MOST_SUBJECTS:,} for one fit")
        if metric == "euclidean":
            centred = array - array.mean(axis=0)
            distances = euclidean_distances(centred)
            # Products leave rounding noise between equal rows, which would make them count as distinct people.
            distances[distances < 1e-7 * np.linalg.norm(centred, axis=1)] = 0
            return cls(np.minimum(distances, distances.T), array)
        if metric != "precomputed":
            raise SettingsError(f"there is no metric {metric!r}; choose euclidean or precomputed")
        if array.shape[0] != array.shape[1] or not np.allclose(array, array.T):
            raise InputError("precomputed distances must be a square, symmetric matrix")
        return cls(array, None)

    def subset(self, rows: np.ndarray, needs_distances: bool = True) -> "Points":
        distances = self.distances[rows][:, rows] if needs_distances else np.empty((0, 0))
        return Points(np.ascontiguousarray(distances), None if self.features is None else self.features[rows])

    @property
    def n_distinct(self) -> int:
        return len(np.unique((self.distances == 0).argmax(axis=1)))


def linkage(points: Points, method: str) -> np.ndarray:
    """SciPy's linkage matrix. Ward works on any distances, through the Lance-Williams update."""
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
        start = build_medoids(points.distances, max(counts))
        return {k: points.distances[swap_medoids(points.distances, start[:k])].argmin(axis=0) for k in counts}, None
    if method not in METHODS:
        raise SettingsError(f"there is no clustering method {method!r}; choose from {', '.join(METHODS)}")
    if points.features is None:
        raise SettingsError("k-means needs features, not distances; choose ward, complete or pam")
    # The same distances in fewer columns, or the two leading modes alone.
    scores = PrincipalModes(2 if method == "modes" else None).fit_transform(points.features)

    def kmeans(k: int) -> np.ndarray:
        start = {"init": _grid_start(scores, k), "n_init": 1} if method == "modes" else {"n_init": _KMEANS_STARTS}
        # Tolerance 0 runs to a fixed point, so that every subject is nearest to its own cluster's mean.
        return KMeans(k, tol=0, max_iter=1000, random_state=random_state, **start).fit_predict(scores)

    with _thread_pools().limit(
        limits=1
    ):  # threads would make sums depend on their number, and cost more than they save here
        return {k: kmeans(k) for k in counts}, None


_thread_pools = cache(ThreadpoolController)


def _grid_start(scores: np.ndarray, k: int) -> np.ndarray:
    """The means of k equally full cells: bands along the first mode, each split along the last.

    A continuum has many nearly equal k-means optima, and random starts pick among them by chance. One start that
    follows the data's axes leads to the same optimum in every sample.
    """
    rows = max(1, round(np.sqrt(k * scores[:, -1].std() / scores[:, 0].std())))
    along_first, means = scores[np.argsort(scores[:, 0])], []
    for cells in np.array_split(np.arange(k), -(-k // rows)):
        band = along_first[cells[0] * len(scores) // k : (cells[-1] + 1) * len(scores) // k]
        means += [cell.mean(axis=0) for cell in np.array_split(band[np.argsort(band[:, -1])], len(cells))]
    return np.array(means)


def stability(
    points: Points, method: str, labels: np.ndarray, random_state: int | None = 0
) -> tuple[float, np.ndarray]:
    """How well a partition comes back from 80% of the subjects, as means over 15 samples.

    Returns the adjusted Rand index, and each cluster's Jaccard overlap with its best match [k].
    """
    n, k = len(labels), labels.max() + 1
    random, rands, overlaps = np.random.default_rng(random_state), [], []
    for _ in range(_SUBSAMPLES):
        rows = np.sort(random.permutation(n)[: max(k, round(0.8 * n))])
        sample = points.subset(rows, needs_distances=method not in ("kmeans", "modes"))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # a sample may hold fewer than k distinct subjects
            again = partitions(sample, method, [k], random_state)[0][k]
        shared = np.bincount(labels[rows] * k + again, minlength=k * k).reshape(k, k)
        either = shared.sum(axis=0) + shared.sum(axis=1, keepdims=True) - shared
        rands.append(adjusted_rand_score(labels[rows], again))
        overlaps.append((shared / np.maximum(either, 1)).max(axis=1))
    return float(np.mean(rands)), np.mean(overlaps, axis=0)
