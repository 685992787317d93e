"""What all spaces share: leaving out who cannot be placed, principal modes, and joined columns."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from morphotype.errors import InputError
from morphotype.spaces.measurements import MeasurementFeatures
from morphotype.spaces.modes import PrincipalModes
from morphotype.spaces.topology.estimators import WassersteinDistances
from morphotype.study.cohort import Cohort
from morphotype.study.per_scan.descriptors import Descriptor
from morphotype.study.samples import blanks_in, in_blocks, sample_of
from morphotype.threads import in_threads

Gathered = tuple[dict[str, Any], dict[str, str]]
"""By id, what a space's estimator takes for each subject that has it, and the reason for each that does not."""

# Wider spaces keep principal scores and a basis: exact for up to 200 subjects, and all but the finest modes for more.
_MOST_COLUMNS, _MOST_MODES = 1000, 200
MOST_AT_ONCE, _BLOCK = 800, 100
_NO_UNIT = "its unit is unknown, and size counts here"


@dataclass
class Space:
    """A subclass gathers each subject's data and fits `estimator` on them.

    Attributes
    ----------
    modes : reduces a wide space, or None.
    joined : standardises the user's columns that are joined to the space, or None.
    scales : what the space's own features and the joined ones are multiplied by.
    fitted_on : the size of the sample that gave the mean and the modes, if not everyone did.
    """

    with_size: bool = False
    estimator: Any = None
    modes: PrincipalModes | None = None
    joined: MeasurementFeatures | None = None
    join_weight: float = 0.0
    scales: tuple[float, float] = (1.0, 1.0)
    fitted_on: int | None = None

    name = ""

    @property
    def metric(self) -> str:
        return "precomputed" if isinstance(self.estimator, WassersteinDistances) else "euclidean"

    def descriptors(self, cohort: Cohort) -> list[Descriptor]:
        """What can be made while the scans are first read."""
        return []

    def settled_descriptors(self) -> list[Descriptor]:
        """What can be made only once the space is settled."""
        return []

    def user_columns(self, cohort: Cohort) -> pd.DataFrame:
        """The user's columns that the space rests on."""
        tables = [each for each in (self.estimator, self.joined) if isinstance(each, MeasurementFeatures)]
        return cohort.given_numbers([name for each in tables for name in each.columns], "the space")

    def settle(self, cohort: Cohort, ids: list[str]) -> None:
        """Fix what depends on the whole group, so that new subjects are described in the same way."""

    def gather(self, cohort: Cohort, ids: list[str]) -> Gathered:
        raise NotImplementedError

    def features(self, data: list[Any], fit: bool) -> np.ndarray:
        return self.estimator.fit_transform(data) if fit else self.estimator.transform(data)

    def embed(self, cohort: Cohort, ids: list[str], fit: bool = False, fewest: int = 2) -> "Embedding":
        """Place the subjects that can be placed, after fitting the space on them if `fit`."""
        if self.name in ("currents", "procrustes") and cohort.scans and len(ids) > MOST_AT_ONCE:
            return self._embed_in_blocks(cohort, ids, fit, fewest)
        if fit:
            _require(fewest, ids, {})  # before any template is fitted in vain
            self.settle(cohort, ids)
        data, left_out = self.gather(cohort, ids)
        if self.with_size and cohort.settings.part != "other":
            left_out |= {subject: _NO_UNIT for subject, each in cohort.overviews(ids).items() if each["unit"] is None}
        if self.joined:
            columns = cohort.numbers(ids, self.joined.columns, "--join")
            left_out |= blanks_in(columns)
        used = [subject for subject in ids if subject not in left_out]
        if fit:
            _require(fewest, used, left_out)
        if not used:
            return Embedding([], np.empty((0, 0)), left_out)

        matrix = self.features([data[subject] for subject in used], fit)
        if fit and matrix.shape[1] > _MOST_COLUMNS and self.metric == "euclidean":
            self.modes = PrincipalModes(_MOST_MODES).fit(matrix)
            self.modes.modes_ = self.modes.modes_.astype(np.float32)
        if self.modes:
            matrix = self.modes.transform(matrix)
        if self.joined:
            extra = self.joined.fit_transform(columns.loc[used]) if fit else self.joined.transform(columns.loc[used])
            if fit:  # each side then has its share of the total variance
                own, other = (float(part.var(axis=0).sum()) or 1.0 for part in (matrix, extra))
                self.scales = ((1 - self.join_weight) / own) ** 0.5, (self.join_weight / other) ** 0.5
            matrix = np.hstack([matrix * self.scales[0], extra * self.scales[1]])
        return Embedding(used, matrix, left_out)

    def _embed_in_blocks(self, cohort: Cohort, ids: list[str], fit: bool, fewest: int) -> "Embedding":
        """Whole meshes of a large cohort do not fit in memory, but their scores do."""
        blocks, rest = [], ids
        if fit:
            drawn, rest = sample_of(ids, MOST_AT_ONCE, cohort.settings.seed)
            blocks, self.fitted_on = [self.embed(cohort, drawn, True, fewest)], MOST_AT_ONCE
        cohort.stage.describe(
            rest, self.settled_descriptors(), "Describing scans"
        )  # in one go, to keep all workers busy
        blocks += in_threads(lambda block: self.embed(cohort, block), in_blocks(rest, _BLOCK), cohort.settings.jobs)
        rows = {subject: row for block in blocks for subject, row in zip(block.ids, block.matrix, strict=True)}
        used = [subject for subject in ids if subject in rows]
        left_out = {subject: reason for block in blocks for subject, reason in block.left_out.items()}
        return Embedding(used, np.array([rows[subject] for subject in used]), left_out)

    def sampling_notes(self, whose: str) -> list[str]:
        if not self.fitted_on:
            return []
        return [f"The {self.name} space of {whose} takes its mean and modes from a random {self.fitted_on:,} subjects."]


def _require(fewest: int, used: list[str], left_out: dict[str, str]) -> None:
    if len(used) < fewest:
        why = f" (of the others, {Counter(left_out.values()).most_common(1)[0][0]})" if left_out else ""
        raise InputError(f"they need at least {fewest} sound subjects, and there are {len(used)}{why}")


@dataclass(frozen=True)
class Embedding:
    """`matrix` has a row for each of `ids`: features, or distances to the fitted subjects."""

    ids: list[str]
    matrix: np.ndarray
    left_out: dict[str, str]
