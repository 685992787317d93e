"""Learn a measurement from features, with an error that is held out."""

from dataclasses import dataclass

import numpy as np

from morphotype.libraries import loaded
from morphotype.threads import one_thread
from morphotype.weighted import SD_PER_MAD

_PENALTIES = np.logspace(-6, 2, 33)  # of the features' mean sum of squares
_FOLDS = 10
_SLIP_SPREADS = 6.0  # robust standard deviations, far beyond chance


@dataclass(frozen=True)
class Ridge:
    """`slopes` are [p]. If it `is_logged` the line gives logs, since lengths are a size times a function of shape."""

    slopes: np.ndarray
    intercept: float
    is_logged: bool

    def predict(self, X: np.ndarray) -> np.ndarray:
        line = X @ self.slopes + self.intercept
        return np.exp(line) if self.is_logged else line


@one_thread
def fit_ridge(X: np.ndarray, y: np.ndarray) -> Ridge:
    """With the penalty that leaves the least error when each row is left out."""
    RidgeCV = loaded("sklearn.linear_model").RidgeCV

    is_logged = bool((y > 0).all())
    squares = float(X.var(axis=0).sum()) * len(X) / min(X.shape) or 1.0
    model = RidgeCV(_PENALTIES * squares).fit(X, np.log(y) if is_logged else y)
    return Ridge(model.coef_, float(model.intercept_), is_logged)


def held_out_errors(X: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    """[n] predicted less true, by ten folds. The penalty is chosen anew in each."""
    folds, errors = np.random.default_rng(seed).permutation(len(y)) % _FOLDS, np.zeros(len(y))
    for fold in np.unique(folds):
        is_held = folds == fold
        errors[is_held] = fit_ridge(X[~is_held], y[~is_held]).predict(X[is_held]) - y[is_held]
    return errors


def slips_among(errors: np.ndarray, y: np.ndarray) -> np.ndarray:
    """[n] whether a value is so far from its prediction that it was mistyped. An error within the values' own spread never is."""
    usual, spread = (SD_PER_MAD * np.median(abs(each - np.median(each))) for each in (errors, y))
    return abs(errors - np.median(errors)) > max(_SLIP_SPREADS * usual, 2 * spread)
