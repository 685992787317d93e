"""Which sizes to make: a graded chart on key dimensions, or sizes by shape."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from morphotype.cohort.cohort import Cohort
from morphotype.cohort.selection import Needs, Selection
from morphotype.cohort.settings import Clash, option
from morphotype.errors import SettingsError
from morphotype.features.choice import choose_projection
from morphotype.features.options import SpaceChoice
from morphotype.features.projection import Projection
from morphotype.questions.base import Question
from morphotype.questions.graded_sizes import PRESETS, Brief, Chart, ChartAnswer
from morphotype.questions.keys import bound, checked_amount
from morphotype.questions.shape_sizes import ShapeSizesAnswer, fit_shape_sizes

_GRADED_ONLY = ("coverage", "keys", "preset", "chart")
_BY_SHAPE_ONLY = ("with_size", "columns", "join", "join_weight", "summary", "region", "bandwidth", "band_step")


class Sizes(SpaceChoice, Question):
    count: int | None = Field(default=None, ge=1, le=500)
    method: Literal["graded", "currents"] | None = None
    coverage: float | None = Field(default=None, gt=1, le=100)
    keys: dict[str, float | str] = {}
    preset: Literal["tops", "trousers", "children", "footwear"] | None = None
    chart: Path | None = None
    band_step: float | None = Field(default=None, ge=10)

    @field_validator("keys", mode="before")
    @classmethod
    def _named_tolerances(cls, value: object) -> object:
        if isinstance(value, list | tuple):
            if not all(":" in str(key) for key in value):
                raise ValueError("write each key as NAME:TOLERANCE, such as chest:40 or chest:4cm")
            value = dict(str(key).rsplit(":", 1) for key in value)
        return {name: checked_amount(each) for name, each in value.items()} if isinstance(value, dict) else value

    @property
    def _shape_demands(self) -> list[str]:
        """The settings that ask for sizes by shape."""
        asks = {"method": self.method == "currents", "space": self.space not in (None, "measurements")}
        return [name for name, does in asks.items() if does]

    def clashes(self) -> Iterator[Clash]:
        yield from super().clashes()
        if self.count and self.coverage:
            yield Clash("count", "coverage", "give the number of sizes or the coverage wanted, not both")
        if self.keys and self.preset:
            yield Clash("keys", "preset", "give your own keys or a preset, not both")
        graded = [name for name in self.chosen if name in _GRADED_ONLY or (name, self.method) == ("method", "graded")]
        for first in graded:
            for second in [*self._shape_demands, *(name for name in self.chosen if name in _BY_SHAPE_ONLY)]:
                refusal = (
                    f"{option(first)} is for a graded chart, and {option(second)} for sizes by shape; leave one out"
                )
                yield Clash(first, second, refusal)

    def applies_to(self, cohort: Cohort) -> bool:
        return bool(cohort.part.reference or self.chosen)

    def needs(self, cohort: Cohort) -> Needs:
        if self._shape_demands:
            return self._projection(cohort).needs(cohort)
        if idle := [name for name in self.chosen if name in _BY_SHAPE_ONLY]:
            raise SettingsError(
                f"{option(idle[0])} has no effect on a graded chart; leave it out, or give --method currents"
            )
        brief = self._brief(cohort)
        keys = [*brief.keys, *(brief.in_use.keys if brief.in_use else ())]
        return Needs(columns=cohort.sex_column + cohort.check_numbers(keys, "--key"))

    def fit(self, data: Selection) -> ChartAnswer | ShapeSizesAnswer:
        if self._shape_demands:
            fit_group = partial(fit_shape_sizes, self._projection(data), self.count, self.band_step)
            return ShapeSizesAnswer.of_groups(data, fit_group)
        return ChartAnswer.of_groups(data, self._brief(data).fit_group)

    def _projection(self, cohort: Cohort) -> Projection:
        return choose_projection(cohort, self, "currents", with_size=bool(cohort.part.reference))

    def _brief(self, cohort: Cohort) -> Brief:
        named = self.keys or PRESETS.get(self.preset or "", {})
        keys = dict(
            bound(cohort, name, tolerance if self.keys else f"{tolerance}mm") for name, tolerance in named.items()
        )
        return Brief(
            keys, self.preset, self.count, self.coverage, Chart.read(self.chart, cohort) if self.chart else None
        )
