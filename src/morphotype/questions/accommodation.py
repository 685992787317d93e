"""How many people a design accommodates, which limit excludes whom, and the least widening that takes in more."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import Field

from morphotype.analyses.accommodation import is_within, least_widening
from morphotype.cohort.cohort import Cohort
from morphotype.cohort.samples import blanks_in, left_out_notes
from morphotype.cohort.selection import Needs, Selection
from morphotype.elements import element
from morphotype.errors import SettingsError, as_wrong_call
from morphotype.io.tables.charts import read_chart
from morphotype.questions.base import Answer, Placed, Question
from morphotype.questions.groups import placed
from morphotype.questions.population import EVERYONE
from morphotype.questions.sizing.in_use import ChartInUse
from morphotype.reasons import percent
from morphotype.weighted import effective_size, share_interval


@element("design")
@dataclass(frozen=True)
class Design:
    """`limits` [2, d] are the least and the greatest of the columns `keys`, which the design calls `names`. Both are included."""

    names: list[str]
    keys: list[str]
    limits: np.ndarray


@element("accommodation answer")
@dataclass(frozen=True, kw_only=True)
class AccommodationAnswer(Answer[Design]):
    """`table` is `accommodation.csv`. Its wider limits hold the share `wanted`.

    Examples
    --------
    >>> from pathlib import Path
    >>> from morphotype.demo import survey
    >>> _ = Path("door.csv").write_text("measurement,min,max\\nstature,1400,2100\\n")
    >>> study = mt.run(survey("male", 40), questions=["accommodation"], accommodation={"design": "door.csv"})
    >>> study.answer(mt.AccommodationAnswer).table["share"].round(2).tolist()
    [1.0, 1.0]
    """

    table: pd.DataFrame = field(default_factory=pd.DataFrame)
    wanted: float = 0.95

    def predict(self, data: Cohort) -> Placed:
        design = self.rules[""]
        values = data.numbers(data.sound, design.keys, "the design")
        known = values.dropna()
        causes = pd.Series("", known.index, object)
        for name, column, low, high in zip(design.names, known.to_numpy().T, *design.limits, strict=True):
            causes += np.where(column < low, f"; {name} too small", np.where(column > high, f"; {name} too large", ""))
        columns = pd.DataFrame({"accommodated": causes == "", "excluded_by": causes.str.removeprefix("; ")})
        return placed(columns, "accommodation", blanks_in(values))

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"accommodation": self.table} if len(self.table) else {}

    def summary(self) -> list[str]:
        rows = self.table[self.table["measurement"] == EVERYONE] if len(self.table) else self.table
        return [
            f"The design accommodates {percent(row.share)} of {'everyone' if row.group == EVERYONE else f'group {row.group}'} "
            f"(95% interval {percent(row.share_low)} to {percent(row.share_high)})."
            for row in rows.itertuples()
        ]


class Accommodation(Question):
    design: Path | None = None
    share: float = Field(default=95.0, gt=1, le=100)

    def applies_to(self, cohort: Cohort) -> bool:
        return bool(self.design)

    def needs(self, cohort: Cohort) -> Needs:
        return Needs(columns=cohort.check_numbers(self._written(cohort).keys, "the design"))

    def fit(self, data: Selection) -> AccommodationAnswer:
        written = self._written(data)
        boxes = written.for_group(data, "", data.usual_stature(data.sound)).boxes
        design = Design(list(written.written.ranges), written.keys, np.vstack([boxes.lows, boxes.highs]))
        values = data.numbers(data.population(data.sound), design.keys, "the design").dropna()
        scopes = {EVERYONE: values.index.tolist()} | (data.by_group(values.index.tolist()) if data.settings.by else {})
        parts = [
            _shares(design, values.loc[ids], data, self.share / 100).assign(group=group)
            for group, ids in scopes.items()
            if ids
        ]
        table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=["group"])
        found = AccommodationAnswer(rules={"": design}).predict(data)
        notes = left_out_notes("accommodation", "", {subject: why.arguments["why"] for subject, why in found.blanks})
        return AccommodationAnswer(
            rules={"": design},
            columns=found.columns,
            notes=[*written.written.notes, *notes],
            table=table[["group", *table.columns.drop("group")]],
            wanted=self.share / 100,
        )

    def _written(self, cohort: Cohort) -> ChartInUse:
        if not self.design:
            raise SettingsError(
                "accommodation needs a design; give --design TABLE, with the columns measurement, min and max"
            )
        with as_wrong_call():
            written = read_chart(self.design)
        if len(written.names) > 1:
            raise SettingsError(
                f"{self.design}: has {len(written.names)} sizes, and a design has one; score it with `sizes --chart`"
            )
        return ChartInUse.of(written, cohort)


def _shares(design: Design, values: pd.DataFrame, data: Cohort, wanted: float) -> pd.DataFrame:
    """A row for each measurement, and one for all at once. `only_this` is the share whom no other limit excludes."""
    X, ids, (lows, highs) = values.to_numpy(), values.index.tolist(), design.limits
    weights = data.population_weights(ids)
    small, large, shares = lows > X, highs < X, weights / weights.sum()
    is_out, wider = small | large, least_widening(X, weights, design.limits, wanted)
    inside = np.append(shares @ ~is_out, shares @ ~is_out.any(axis=1)).clip(0, 1)
    low, high = share_interval(inside, effective_size(data.weights[values.index[data.is_real(ids)]]) or 1)

    def finite(limits: np.ndarray) -> np.ndarray:
        return np.append(np.where(np.isfinite(limits), limits, np.nan), np.nan)

    return pd.DataFrame(
        {
            "measurement": [*design.names, EVERYONE],
            "min": finite(lows),
            "max": finite(highs),
            "share": inside,
            "share_low": low,
            "share_high": high,
            "too_small": np.append(shares @ small, shares @ small.any(axis=1)),
            "too_large": np.append(shares @ large, shares @ large.any(axis=1)),
            "only_this": np.append(shares @ (is_out & (is_out.sum(axis=1) == 1)[:, None]), np.nan),
            "widened_min": finite(np.floor(wider[0] * 10 + 1e-6) / 10),
            "widened_max": finite(np.ceil(wider[1] * 10 - 1e-6) / 10),
            "widened_share": np.append(shares @ ((wider[0] <= X) & (wider[1] >= X)), shares @ is_within(X, wider)),
        }
    )
