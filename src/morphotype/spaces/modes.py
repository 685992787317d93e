"""Principal modes of any feature space."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.extmath import randomized_svd, svd_flip

_NO_VARIANCE = 1e-13
_EXACT_UP_TO = 1500  # rows or columns, whichever are fewer


class PrincipalModes(TransformerMixin, BaseEstimator):
    """Principal components, from whichever of the two Gram matrices is smaller. Modes without variance are dropped.

    Parameters
    ----------
    n_modes : the most to keep, or None for all. Then distances between the fitted rows are kept exactly.

    Attributes
    ----------
    mean_ : [p]
    modes_ : [n_modes, p] unit vectors.
    variances_ : [n_modes] with divisor n - 1.
    total_variance_ : that of all modes, kept or not.
    """

    def __init__(self, n_modes: int | None = None) -> None:
        self.n_modes = n_modes

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        self.mean_ = np.asarray(X).mean(axis=0, dtype=np.float64)
        centred = np.asarray(X) - self.mean_
        is_wide = centred.shape[1] > len(centred)
        if self.n_modes and min(centred.shape) > _EXACT_UP_TO:
            _, singular, modes = randomized_svd(centred, self.n_modes, n_iter=1, random_state=0)
            squares = singular**2
        else:
            squares, axes = np.linalg.eigh(centred @ centred.T if is_wide else centred.T @ centred)
            squares, axes = squares[::-1][: self.n_modes], axes[:, ::-1][:, : self.n_modes]
            modes = axes.T @ centred / np.sqrt(np.maximum(squares, 1e-30))[:, None] if is_wide else axes.T
        kept = squares > _NO_VARIANCE * squares[0]
        kept[0] = True
        self.modes_ = svd_flip(None, modes[kept], u_based_decision=False)[1]
        degrees = max(len(centred) - 1, 1)
        self.variances_, self.total_variance_ = squares[kept] / degrees, float(np.vdot(centred, centred)) / degrees
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        return np.asarray(X) @ self.modes_.T - self.mean_ @ self.modes_.T

    def inverse_transform(self, scores: ArrayLike) -> np.ndarray:
        return self.mean_ + np.asarray(scores) @ self.modes_
