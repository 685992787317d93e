"""Body types: clusters, how many, who represents each, and where a new person belongs."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.metrics import pairwise_distances_argmin

from morphotype.analyses.clustering import Points, partitions, stability
from morphotype.analyses.indices import PartitionFigures, choose_count, index_curves
from morphotype.errors import InputError
from morphotype.spaces.modes import PrincipalModes

# When the number of types is chosen from the data: the least that a type holds on average, and the least that any does.
SUBJECTS_PER_TYPE, LEAST_SHARE = 5, 0.02


class Morphotypes(ClusterMixin, BaseEstimator):
    """Cluster subjects into types, numbered from the most common.

    Parameters
    ----------
    n_types : None to choose from the elbow and `indices`. No type then holds under 2%.
    method : `ward`, `complete`, `kmeans`, `pam`, or `modes`: k-means on the two leading principal modes, from a grid.
    metric : `euclidean` for features [n, p], or `precomputed` for distances [n, n].
    max_types : where the index curves end.

    Attributes
    ----------
    labels_ : [n]
    medoids_ : [n_types_] the member of each type with the least summed distance to the others.
    curves_ : the indices, a row per number of clusters.
    figures_ : size, share, spread and stability (Jaccard), a row per type.
    stability_, silhouette_ : the adjusted Rand index with 80% samples, and the silhouette index.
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
        indices: Sequence[str] = ("davies_bouldin", "silhouette", "dunn"),
        random_state: int | None = 0,
    ) -> None:
        self.n_types = n_types
        self.method = method
        self.metric = metric
        self.max_types = max_types
        self.indices = indices
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None, order_by: ArrayLike | None = None) -> Self:
        """With `order_by` [n], types are numbered by its mean in them, from the least."""
        points = Points.of(X, self.metric)
        n, n_distinct = len(points.distances), points.n_distinct
        needed = max(2, self.n_types or 2)
        if n_distinct < needed:
            raise InputError(f"{needed} types need at least {needed} distinct subjects, and there are {n_distinct}")
        most = min(n_distinct, max(needed, min(self.max_types, n // SUBJECTS_PER_TYPE)))
        by_count, self.linkage_ = partitions(points, self.method, range(1, most + 1), self.random_state)

        squared, smallest = points.distances**2, max(2, LEAST_SHARE * n)
        figures = {
            k: PartitionFigures(points.distances, squared, _ordered(labels, order_by)) for k, labels in by_count.items()
        }
        self.curves_ = index_curves(figures)
        chosen = figures[self.n_types or choose_count(self.curves_, smallest, self.indices)]
        is_merged = False
        roomy = next((each for each in figures.values() if (each.sizes >= smallest).sum() >= 2), None)
        if (
            roomy and not self.n_types and chosen.sizes.min() < smallest
        ):  # outliers split off first, and must join a type
            nearest = np.where(roomy.sizes >= smallest, roomy.mean_distances, np.inf).argmin(axis=1)
            labels = np.where(roomy.sizes[roomy.labels] >= smallest, roomy.labels, nearest)
            chosen, is_merged = PartitionFigures(points.distances, squared, _ordered(labels, order_by)), True
        self.n_types_, self.labels_, self.medoids_ = len(chosen.sizes), chosen.labels, chosen.medoids
        self.silhouette_ = chosen.silhouette
        self.stability_, overlaps = stability(points, self.method, self.labels_, self.random_state)
        self.figures_ = chosen.table().assign(stability=overlaps)

        rows = np.arange(n) if self.linkage_ is not None or is_merged else self.medoids_
        self.anchor_labels_ = self.labels_[rows]
        self.anchors_ = rows if points.features is None else points.features[rows]
        if self.method in ("kmeans", "modes") and not is_merged:
            self.anchors_ = np.array([np.asarray(X)[members].mean(axis=0) for members in chosen.members])
        if self.method == "modes" and not is_merged:
            plane = PrincipalModes(2).fit(X)
            self.anchors_ = plane.inverse_transform(plane.transform(self.anchors_))
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Types for features [m, p], or for distances to the fitted subjects [m, n]."""
        return self.anchor_labels_[nearest_anchor(X, self.anchors_)]


def nearest_anchor(X: ArrayLike, anchors: np.ndarray) -> np.ndarray:
    """For features [m, p] and anchors [k, p]; or for distances [m, n] and anchors [k] that name their columns."""
    if anchors.ndim == 1:
        return np.asarray(X)[:, anchors].argmin(axis=1)
    return pairwise_distances_argmin(np.asarray(X, dtype=np.float64), anchors)


def _ordered(labels: np.ndarray, order_by: ArrayLike | None) -> np.ndarray:
    _, firsts, compact, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    keys = -sizes if order_by is None else np.bincount(compact, np.asarray(order_by, dtype=float)) / sizes
    return np.argsort(np.lexsort((firsts, keys)))[compact]
