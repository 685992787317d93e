"""Principal modes of any feature space."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from morphotype.libraries import loaded
from morphotype.threads import one_thread
from morphotype.weighted import checked_weights

_NO_VARIANCE = 1e-13  # of the first mode's: less is rounding
_EXACT_UP_TO = 1500  # rows or columns, whichever are fewer


class PrincipalModes:
    """Principal components, from whichever of the two Gram matrices is smaller. Modes without variance are dropped.

    Unlike scikit-learn's `PCA` it takes weights, and it is several times as fast on meshes, which have more columns than rows.

    Parameters
    ----------
    n_modes
        The most to keep, or None for all. Then distances between the fitted rows are kept exactly.

    Attributes
    ----------
    mean_
        [p]
    modes_
        [n_modes, p] unit vectors.
    variances_
        [n_modes] with divisor n - 1.
    total_variance_
        that of all modes, kept or not.

    Examples
    --------
    >>> mt.PrincipalModes().fit([[0, 0], [1, 1], [2, 2]]).variances_.round(3).tolist()
    [2.0]
    """

    def __init__(self, n_modes: int | None = None) -> None:
        self.n_modes = n_modes

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """A whole weight counts as so many rows."""
        data = np.asarray(X)
        weights = checked_weights(sample_weight, len(data))
        weights = weights / min(weights[weights > 0].min(), 1)
        self.mean_ = weights @ data / weights.sum() if np.ptp(weights) else data.mean(axis=0, dtype=np.float64)
        centred = data - self.mean_
        centred *= np.sqrt(weights)[:, None]
        is_wide = centred.shape[1] > len(centred)
        if self.n_modes and min(centred.shape) > _EXACT_UP_TO:
            randomized_svd = loaded("sklearn.utils.extmath").randomized_svd

            with one_thread:
                _, singular, modes = randomized_svd(centred, self.n_modes, n_iter=1, random_state=0)
            squares = singular**2
        else:
            squares, axes = np.linalg.eigh(centred @ centred.T if is_wide else centred.T @ centred)
            squares, axes = squares[::-1][: self.n_modes], axes[:, ::-1][:, : self.n_modes]
            modes = (axes / np.sqrt(np.maximum(squares, 1e-30))).T @ centred if is_wide else axes.T.copy()
        kept = slice(max(np.count_nonzero(squares > _NO_VARIANCE * squares[0]), 1))
        self.modes_ = modes[kept]
        for mode in self.modes_:  # in place, since all the modes of meshes are as large as the meshes
            mode *= np.sign(mode[abs(mode).argmax()])
        degrees = max(weights.sum() - 1, 1)
        self.variances_, self.total_variance_ = squares[kept] / degrees, float(np.vdot(centred, centred)) / degrees
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Scores [m, n_modes] for features [m, p]."""
        data = np.asarray(X)
        return data @ self.modes_.T - self.mean_ @ self.modes_.T

    def inverse_transform(self, scores: ArrayLike) -> np.ndarray:
        """Features [m, p] for scores [m, n_modes]."""
        return self.mean_ + np.asarray(scores) @ self.modes_
