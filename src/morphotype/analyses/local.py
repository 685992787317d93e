"""Find subjects whose maps differ from the cohort's in one place. A map is a value for each of many shared places."""

from typing import Self

import numpy as np

from morphotype.libraries import scipy

MOST_REFERENCES = 200  # more add time and saved state, and little else

_LEAST_SPREAD = 0.2
_PASSES = 3
_SAME_SCAN = 0.1  # standard deviations, at every vertex; rounding in a file changes less


class _PeakScreen:
    """Faulty subjects must not teach the model what is normal, so it is fitted again without those that it finds.

    Attributes
    ----------
    scores_, places_ : [n] each subject's peak over the fence, so above 1 is a fault; and the place of that peak.
    """

    # Each subject's peak is compared with the others' on a log scale. Sound people's peaks have a long tail, and several
    # maps get a vote, so the fence is far out.
    fence_spreads, least_fence = 4.5, 0.0

    def fit(self, maps: np.ndarray, y: None = None) -> Self:
        """`maps` is [n, ...]."""
        trusted = self._first_trusted(maps)
        for _ in range(_PASSES):
            rows = np.flatnonzero(trusted)
            rows = rows[np.unique(np.linspace(0, len(rows) - 1, MOST_REFERENCES).astype(int))]
            peaks, self.places_ = np.empty(len(maps)), np.empty(len(maps), int)
            peaks[rows], self.places_[rows] = _peaks(self._learn(maps[rows]))
            others = np.setdiff1d(np.arange(len(maps)), rows)
            peaks[others], self.places_[others] = self._new_peaks(maps, others)
            logs = np.log(np.maximum(peaks, 1e-3))
            middle = np.median(logs[trusted])
            # From the lower half, which no share of faults can widen.
            spread = max(_LEAST_SPREAD, (middle - np.quantile(logs[trusted], 0.25)) / scipy.special.ndtri(0.75))
            self.fence_ = max(
                self.least_fence, float(np.exp(middle + self.fence_spreads * (1 + 4 / len(rows)) * spread))
            )
            self.scores_ = peaks / self.fence_
            if np.array_equal(self.scores_ <= 1, trusted) or (self.scores_ <= 1).sum() < 3:
                break
            trusted = self.scores_ <= 1
        return self

    def score_samples(self, maps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Scores and places for new subjects."""
        peaks, places = self._new_peaks(maps, np.arange(len(maps)))
        return peaks / self.fence_, places

    def _new_peaks(self, maps: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        blocks = [_peaks(self._deviations(maps[rows[start : start + 200]])) for start in range(0, len(rows), 200)]
        peaks, places = zip(*blocks, strict=True) if blocks else ([[]], [[]])
        return np.concatenate(peaks), np.concatenate(places).astype(int)

    def _first_trusted(self, maps: np.ndarray) -> np.ndarray:
        """All but the fifth with the largest peaks against the median."""
        sample = maps[:: len(maps) // 50 + 1].astype(np.float32)
        middle = np.median(sample, axis=0)
        spread = np.median(abs(sample - middle), axis=0)
        peaks = np.array([(abs(each - middle) / (spread + np.median(spread) + 1e-6)).max() for each in maps])
        return peaks <= np.quantile(peaks, 0.8)

    def _learn(self, maps: np.ndarray) -> np.ndarray:
        """Fit on the references, and return the deviations that each would have if it were new."""
        raise NotImplementedError

    def _deviations(self, maps: np.ndarray) -> np.ndarray:
        raise NotImplementedError


def _peaks(deviations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    flat = deviations.reshape(len(deviations), -1)
    return flat.max(axis=1), flat.argmax(axis=1)


class ResidualScreen(_PeakScreen):
    """For maps [n, v] over corresponding vertices. A ridge regression on the other subjects explains what goes with
    build and posture. What is left is measured against each vertex's usual residual.

    Parameters
    ----------
    precision : a difference too small to matter, however alike the subjects are.
    """

    fence_spreads, least_fence = 5.15, 10.0

    def __init__(self, precision: float, ridge: float = 0.05) -> None:
        self.precision = precision
        self.ridge = ridge

    def fit(self, maps: np.ndarray, y: None = None) -> Self:
        """A vertex that is NaN in any subject counts in none."""
        self.counted_ = np.isfinite(maps.max(axis=0))
        super().fit(maps if self.counted_.all() else maps[:, self.counted_])
        self.places_ = np.flatnonzero(self.counted_)[self.places_]
        return self

    def score_samples(self, maps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        counted = maps[:, self.counted_]
        scores, places = super().score_samples(np.where(np.isnan(counted), self.mean_, counted))
        return scores, np.flatnonzero(self.counted_)[places]

    def _learn(self, maps: np.ndarray) -> np.ndarray:
        self.references_ = maps.astype(np.float16)
        self.mean_, spread = maps.mean(axis=0, dtype=np.float32), maps.std(axis=0, dtype=np.float32)
        self.scale_ = spread + 0.5 * np.median(spread) + self.precision
        references = self._standardised(self.references_)
        gram = (references @ references.T).astype(np.float64)
        self.level_ = float(np.diag(gram).mean()) + 1  # a constant feature, so that leaving one out moves the mean too
        self.inverse_ = np.linalg.inv(gram + self.level_ * (1 + self.ridge * np.eye(len(gram))))
        residuals = self._held_out_residuals(references, np.arange(len(references)))
        self.usual_ = np.sqrt((residuals**2).mean(axis=0))
        self.floor_ = 0.15 * float(np.median(self.usual_)) + self.precision / self.scale_
        return self._held_out_deviations(residuals)

    def _held_out_residuals(self, references: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return (self.inverse_[rows] / np.diag(self.inverse_)[rows, None]).astype(np.float32) @ references

    def _held_out_deviations(self, residuals: np.ndarray) -> np.ndarray:
        count = len(self.references_)
        without_own = np.sqrt(np.maximum(count * self.usual_**2 - residuals**2, 0) / (count - 1))
        return _against_own_level(abs(residuals) / (without_own + self.floor_))

    def _deviations(self, maps: np.ndarray) -> np.ndarray:
        new, references = self._standardised(maps), self._standardised(self.references_)
        mixtures = ((new @ references.T + self.level_) @ self.inverse_).astype(np.float32)
        deviations = _against_own_level(abs(new - mixtures @ references) / (self.usual_ + self.floor_))
        # A reference would explain itself, whatever its faults, so it is judged against the others.
        likeliest = mixtures.argmax(axis=1)
        if (is_reference := abs(new - references[likeliest]).max(axis=1) < _SAME_SCAN).any():
            residuals = self._held_out_residuals(references, likeliest[is_reference])
            deviations[is_reference] = self._held_out_deviations(residuals)
        return deviations

    def _standardised(self, maps: np.ndarray) -> np.ndarray:
        return (maps.astype(np.float32) - self.mean_) / self.scale_


def _against_own_level(deviations: np.ndarray) -> np.ndarray:
    """An unusual person is hard to explain everywhere, and a fault in one place."""
    return deviations / np.maximum(np.quantile(deviations[:, ::5], 0.75, axis=1, keepdims=True), 0.5)
