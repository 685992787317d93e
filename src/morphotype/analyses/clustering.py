"""Ward, complete linkage, k-means and PAM behind one call, on features or on distances."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.cluster import KMeans
from sklearn.metrics.pairwise import euclidean_distances

from morphotype.analyses.pam import build_medoids, swap_medoids
from morphotype.errors import InputError, SettingsError

METHODS = ("ward", "complete", "kmeans", "pam")
MOST_SUBJECTS = 20_000  # all pairs are held in memory
_KMEANS_STARTS = 10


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
    if method != "kmeans":
        raise SettingsError(f"there is no clustering method {method!r}; choose from {', '.join(METHODS)}")
    if points.features is None:
        raise SettingsError("k-means needs features, not distances; choose ward, complete or pam")
    # Tolerance 0 runs to a fixed point, so that every subject is nearest to its own cluster's mean.
    features = _fewest_columns(points.features)
    fits = (KMeans(k, n_init=_KMEANS_STARTS, tol=0, max_iter=1000, random_state=random_state) for k in counts)
    return {fit.n_clusters: fit.fit_predict(features) for fit in fits}, None


def _fewest_columns(features: np.ndarray) -> np.ndarray:
    """The same points on their principal axes, without the axes along which they do not spread."""
    centred = features - features.mean(axis=0)
    is_wide = centred.shape[1] > len(centred)
    variances, axes = np.linalg.eigh(centred @ centred.T if is_wide else centred.T @ centred)
    used = variances > 1e-12 * variances[-1]
    return axes[:, used] * np.sqrt(variances[used]) if is_wide else centred @ axes[:, used]
