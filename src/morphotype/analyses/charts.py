"""Size charts as boxes over key dimensions: who fits which size, and a graded chart that fits the most people."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import uniform_filter
from scipy.special import ndtri
from sklearn.base import BaseEstimator

from morphotype.errors import InputError, SettingsError

NO_SIZE = -1
MOST_KEYS, MOST_SIZES = 5, 500
LEAST_SHARE = 0.01  # when the number of sizes is chosen from the data, each must hold this

_MOST_FINE_CELLS = 4_000_000
_SMOOTHED_POINTS = 150_000
_SMOOTHING = 1.2  # times Scott's rule
_FOLDS = 5


@dataclass(frozen=True)
class Boxes:
    """Sizes from `lows` [k, d], included, to `highs` [k, d], not included."""

    lows: np.ndarray
    highs: np.ndarray

    @property
    def centres(self) -> np.ndarray:
        return (self.lows + self.highs) / 2

    def ranked(self, X: np.ndarray) -> np.ndarray:
        """[n, k] sizes from the best for each person: those that fit first, then by the worst miss in tolerances."""
        misses = (abs(X[:, None] - self.centres) / (self.highs - self.lows)).max(axis=2)
        return np.lexsort((misses, ~self._fits(X)), axis=1)

    def assign(self, X: np.ndarray) -> np.ndarray:
        """[n] each person's size, or `NO_SIZE`. Where sizes overlap, the first that fits."""
        sizes = np.full(len(X), NO_SIZE)
        for start in range(0, len(X), 20_000):
            fits = self._fits(X[start : start + 20_000])
            sizes[start : start + 20_000] = np.where(fits.any(axis=1), fits.argmax(axis=1), NO_SIZE)
        return sizes

    def score(self, X: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
        """The share of people who have a size, and their aggregate loss: the mean distance to its centre."""
        sizes = self.assign(X)
        fitted = sizes != NO_SIZE
        distances = np.linalg.norm(X[fitted] - self.centres[sizes[fitted]], axis=1)
        mass = weights[fitted].sum()
        return float(mass / weights.sum()), float(weights[fitted] @ distances / mass) if mass else np.nan

    def _fits(self, X: np.ndarray) -> np.ndarray:
        fits = np.ones((len(X), len(self.lows)), bool)
        for values, lows, highs in zip(X.T[:, :, None], self.lows.T, self.highs.T, strict=True):
            fits &= (values >= lows) & (values < highs)
        return fits


class GradedChart(BaseEstimator):
    """The cells of one even grid, with round edges, that hold the most people.

    The grid's offset and its cells are chosen on a smoothed sample. On the sample itself the fullest cells are partly
    luck, which new people do not share.

    Parameters
    ----------
    tolerances : [d] a size fits whoever is within this of its centre, so the steps are twice these.
    n_sizes : how many sizes; or
    coverage : the share of people to fit, from 0 to 1. With neither, every size that holds 1% is made.

    Attributes
    ----------
    boxes_ : the sizes, in ascending order.
    coverage_curve_ : the smoothed share that the best 1, 2, ... sizes hold.
    """

    def __init__(self, tolerances: ArrayLike, n_sizes: int | None = None, coverage: float | None = None) -> None:
        self.tolerances = tolerances
        self.n_sizes = n_sizes
        self.coverage = coverage

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        values, weights = self._checked(X, sample_weight)
        grids = _Grids(values, weights, 2 * np.asarray(self.tolerances, float))
        self.coverage_curve_ = grids.curve
        if self.n_sizes:
            self.boxes_ = grids.best(self.n_sizes)
        elif self.coverage:
            enough = int(np.searchsorted(grids.curve, self.coverage)) + 1
            candidates = (grids.best(count) for count in range(enough, len(grids.curve)))
            self.boxes_ = next(
                (boxes for boxes in candidates if boxes.score(values, weights)[0] >= self.coverage),
                grids.best(len(grids.curve)),
            )
        else:
            self.boxes_ = grids.best(max(1, int((np.diff(grids.curve, prepend=0) >= LEAST_SHARE).sum())))
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Rows of `boxes_`, or -1 where no size fits."""
        return self.boxes_.assign(np.asarray(X, dtype=float))

    def held_out(
        self, X: ArrayLike, sample_weight: ArrayLike | None = None, random_state: int = 0
    ) -> dict[str, np.ndarray]:
        """By five-fold cross-validation: `coverage` and `loss` for each number of `sizes` around the fitted one."""
        values, weights = self._checked(X, sample_weight)
        fitted = len(self.boxes_.lows)
        counts = np.unique([*np.linspace(1, 2 * fitted, 12).round().astype(int), fitted])
        folds = np.random.default_rng(random_state).permutation(len(values)) % _FOLDS
        covered, lost = np.zeros((2, len(counts)))
        for fold in np.unique(folds[weights > 0]):
            grids = _Grids(values[folds != fold], weights[folds != fold], 2 * np.asarray(self.tolerances, float))
            test = np.flatnonzero(folds == fold)[:20_000]  # enough to know a share to a tenth of a point
            shares, losses = np.transpose([grids.best(count).score(values[test], weights[test]) for count in counts])
            covered += shares * weights[folds == fold].sum()
            lost += np.nan_to_num(losses) * shares * weights[folds == fold].sum()
        return {
            "sizes": counts,
            "coverage": covered / weights.sum(),
            "loss": lost / np.where(covered > 0, covered, np.nan),
        }

    def _checked(self, X: ArrayLike, sample_weight: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
        values, tolerances = np.asarray(X, dtype=float), np.asarray(self.tolerances, float)
        if tolerances.ndim != 1 or not 1 <= len(tolerances) <= MOST_KEYS or not (tolerances > 0).all():
            raise SettingsError(f"a chart needs one to {MOST_KEYS} key dimensions, each with a positive tolerance")
        if values.shape[1:] != tolerances.shape or len(values) < 2 or not np.isfinite(values).all():
            raise InputError(f"X needs two or more rows of {len(tolerances)} finite values")
        return values, np.ones(len(values)) if sample_weight is None else np.asarray(sample_weight, float)


class _Grids:
    """Every grid whose edges are round, with the share of people in each of its cells."""

    def __init__(self, values: np.ndarray, weights: np.ndarray, steps: np.ndarray) -> None:
        points, masses = _smoothed(values, weights, steps)
        low, high = np.quantile(points[:: len(points) // 50_000 + 1], [0.0002, 0.9998], axis=0)
        self.steps, self.first = steps, (np.floor(low / steps) - 1) * steps
        self.shape = ((high - self.first) // steps).astype(int) + 2
        if self.shape.astype(float).prod() > _MOST_FINE_CELLS:
            raise SettingsError(
                f"tolerances of {steps / 2} are too fine for values that range over {(high - low).round()}; "
                "give them in the columns' unit"
            )
        finest = int((_MOST_FINE_CELLS / self.shape.prod()) ** (1 / len(steps)))
        self.splits = np.array([_round_split(step, finest) for step in steps])

        fine_shape = self.shape * self.splits
        cells = np.floor((points - self.first) / steps * self.splits + 1e-9).astype(int)
        inside = ((cells >= 0) & (cells < fine_shape)).all(axis=1)
        fine = np.bincount(np.ravel_multi_index(tuple(cells[inside].T), fine_shape), masses[inside], fine_shape.prod())
        # The share in the box that starts at each fine cell; then a row per offset, and a column per cell of its grid.
        boxes = uniform_filter(fine.reshape(fine_shape), self.splits, mode="constant", origin=-(self.splits // 2))
        d = len(steps)
        split_up = boxes.reshape(np.column_stack([self.shape, self.splits]).ravel()) * self.splits.prod() / masses.sum()
        self.shares = split_up.transpose(*range(1, 2 * d, 2), *range(0, 2 * d, 2)).reshape(self.splits.prod(), -1)
        self.totals = np.cumsum(np.sort(self.shares, axis=1)[:, ::-1][:, :MOST_SIZES], axis=1)
        self.curve = self.totals.max(axis=0)[: max(1, (self.shares > 1e-9).sum(axis=1).min())]

    def best(self, count: int) -> Boxes:
        count = min(count, len(self.curve))
        offset = int(self.totals[:, count - 1].argmax())
        cells = np.transpose(
            np.unravel_index(np.sort(np.argsort(-self.shares[offset], kind="stable")[:count]), self.shape)
        )
        lows = self.first + self.steps * (cells + np.array(np.unravel_index(offset, self.splits)) / self.splits)
        return Boxes(lows.round(9), (lows + self.steps).round(9))


def _round_split(step: float, finest: int) -> int:
    """Into how many round parts, such as 10 mm or half an inch, a step divides."""
    scale = 10 ** np.floor(np.log10(step))
    for unit in (0.1, 0.2, 0.25, 0.5, 1, 2, 5) if step / scale < 4 else (1, 0.5, 2, 2.5, 5):
        parts = step / (unit * scale)
        if abs(parts - round(parts)) < 1e-9 and 2 <= round(parts) <= min(finest, 12):
            return round(parts)
    return min(max(finest, 1), 4)


def _smoothed(values: np.ndarray, weights: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Copies of each person, jittered along the data's own correlations and drawn in so that the spread is kept."""
    (n, d), copies = values.shape, _SMOOTHED_POINTS // len(values)
    if copies < 2:
        return values, weights
    order = np.lexsort((weights, *values.T))
    values, weights = values[order], weights[order]
    # A mistyped value must not widen everyone's jitter.
    middle, spread = (
        np.median(values, axis=0),
        5 * np.ptp(np.quantile(values, [0.16, 0.84], axis=0), axis=0) / 2 + steps,
    )
    clipped = np.clip(values, middle - spread, middle + spread)
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(clipped.T, aweights=weights, ddof=0)))
    width = min(0.8, _SMOOTHING * (weights.sum() ** 2 / (weights @ weights)) ** (-1 / (d + 4)))
    # Multiples of square roots fill the cube evenly, so the result needs no seed.
    jitter = ndtri(np.outer(np.arange(1, n * copies + 1), np.sqrt([2, 3, 5, 7, 11][:d])) % 1)
    mean = np.average(clipped, axis=0, weights=weights)
    drawn_in = mean + np.sqrt(1 - width**2) * (values - mean)
    return np.repeat(drawn_in, copies, axis=0) + width * jitter @ (
        axes * np.sqrt(np.maximum(variances, 0))
    ).T, np.repeat(weights, copies)
