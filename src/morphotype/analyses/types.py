"""Body types: clusters, how many, who represents each, and where a new person belongs."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.metrics import pairwise_distances_argmin

from morphotype.analyses.clustering import Points, partitions
from morphotype.analyses.indices import PartitionFigures, choose_count, index_curves
from morphotype.errors import InputError

# When the number of types is chosen from the data: the least that a type holds on average, and the least that any does.
SUBJECTS_PER_TYPE, LEAST_SHARE = 5, 0.02


class Morphotypes(ClusterMixin, BaseEstimator):
    """Cluster subjects into types, numbered from the most common.

    Parameters
    ----------
    n_types : None to choose from the elbow and the Davies-Bouldin, silhouette and Dunn indices.
    method : `ward`, `complete`, `kmeans` or `pam`.
    metric : `euclidean` for features [n, p], or `precomputed` for distances [n, n].
    max_types : where the index curves end.

    Attributes
    ----------
    labels_ : [n]
    medoids_ : [n_types_] the member of each type with the least summed distance to the others.
    curves_ : the indices, a row per number of clusters.
    figures_ : size, share and spread, a row per type.
    linkage_ : SciPy's linkage matrix, or None for k-means and PAM.
    anchors_, anchor_labels_ : a new subject gets the label of the nearest anchor. Anchors are the means for k-means,
        the medoids for PAM, and all subjects for a linkage, so the fitted subjects get their own labels back.
    """

    def __init__(
        self,
        n_types: int | None = None,
        method: str = "ward",
        metric: str = "euclidean",
        max_types: int = 12,
        random_state: int | None = 0,
    ) -> None:
        self.n_types = n_types
        self.method = method
        self.metric = metric
        self.max_types = max_types
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        points = Points.of(X, self.metric)
        n, n_distinct = len(points.distances), points.n_distinct
        needed = max(2, self.n_types or 2)
        if n_distinct < needed:
            raise InputError(f"{needed} types need at least {needed} distinct subjects, and there are {n_distinct}")
        most = min(n_distinct, max(needed, min(self.max_types, n // SUBJECTS_PER_TYPE)))
        by_count, self.linkage_ = partitions(points, self.method, range(1, most + 1), self.random_state)

        squared = points.distances**2
        figures = {k: PartitionFigures(points.distances, squared, _by_size(labels)) for k, labels in by_count.items()}
        self.curves_ = index_curves(figures)
        self.n_types_ = self.n_types or choose_count(self.curves_, max(2, LEAST_SHARE * n))
        chosen = figures[self.n_types_]
        self.labels_, self.medoids_, self.figures_ = chosen.labels, chosen.medoids, chosen.table()

        rows = np.arange(n) if self.linkage_ is not None else self.medoids_
        self.anchor_labels_ = self.labels_[rows]
        if points.features is None:
            self.anchors_ = rows
        elif self.method == "kmeans":
            self.anchors_ = np.array([points.features[members].mean(axis=0) for members in chosen.members])
        else:
            self.anchors_ = points.features[rows]
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Types for features [m, p], or for distances to the fitted subjects [m, n]."""
        if self.metric == "precomputed":
            return self.anchor_labels_[np.asarray(X)[:, self.anchors_].argmin(axis=1)]
        return self.anchor_labels_[pairwise_distances_argmin(np.asarray(X, dtype=np.float64), self.anchors_)]


def _by_size(labels: np.ndarray) -> np.ndarray:
    _, firsts, compact, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    return np.argsort(np.lexsort((firsts, -sizes)))[compact]
