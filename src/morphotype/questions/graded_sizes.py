"""A graded chart, scored beside the user's own and the standard ones."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from morphotype.analyses.charts import NO_SIZE, Boxes, GradedChart
from morphotype.analyses.standards import standard_charts
from morphotype.cohort.cohort import Cohort
from morphotype.cohort.samples import blanks_in, left_out_notes
from morphotype.dictionary.units import FACTORS
from morphotype.elements import element, register
from morphotype.errors import InputError, as_wrong_call
from morphotype.features.correspondence import CHILD_STATURE_MM
from morphotype.io.tables.charts import read_chart
from morphotype.parts import Foot
from morphotype.questions.base import Placed
from morphotype.questions.groups import GroupedAnswer, GroupFit, placed
from morphotype.questions.size_tables import NO_SIZE_FITS, size_rows, with_fit_models
from morphotype.reasons import Reason, because
from morphotype.records.descriptors import Descriptors

PRESETS = {
    "tops": {"chest_girth_mm": 40.0, "waist_girth_mm": 50.0, "stature_mm": 50.0},
    "trousers": {"waist_girth_mm": 30.0, "hip_girth_mm": 30.0, "crotch_height_mm": 30.0},
    "children": {"stature_mm": 30.0, "waist_girth_mm": 40.0},
    "footwear": {"foot_length_mm": 2.5, "ball_width_mm": 5.0},
}
_FEWEST = 10

register("boxes", Boxes)


@element("chart")
@dataclass(frozen=True)
class Chart:
    """Sizes as `boxes` over the columns `keys`."""

    names: list[str]
    keys: list[str]
    boxes: Boxes

    @classmethod
    def read(cls, path: Path, cohort: Cohort) -> "Chart":
        usual = cohort.tape_values.get("stature_mm", pd.Series(dtype=float)).median()
        with as_wrong_call():
            written = read_chart(path).with_units(cohort.settings.units, usual if usual > 0 else 1700)
        keys, edges = [], []
        for name, ranges in written.items():
            ours = cohort.measurement_named(name)
            keys.append(ours or cohort.column(name, f"the chart {path.name}"))
            origin = None if ours else cohort.origin_of(keys[-1])
            is_convertible = ours or (origin and ranges.unit)
            edges.append(
                ranges.in_our_unit / FACTORS[origin.unit if origin else ""] if is_convertible else ranges.edges
            )
        lows, highs = np.transpose(np.array(edges), (2, 1, 0))
        return cls([], keys, Boxes(lows, highs))

    @property
    def records(self) -> Descriptors:
        return ()

    @property
    def tolerances(self) -> np.ndarray:
        return (self.boxes.highs - self.boxes.lows)[0] / 2

    def place(self, data: Cohort, ids: list[str]) -> Placed:
        """The runner-up of someone whom no size fits is the nearest size."""
        values = data.numbers(ids, self.keys, "the size chart")
        known = values.dropna()
        sizes = self.boxes.assign(known.to_numpy())
        ranked = np.pad(self.boxes.ranked(known.to_numpy()), ((0, 0), (0, 1)), constant_values=NO_SIZE)
        runners_up = np.array([*self.names, None], object)[np.where(sizes == NO_SIZE, ranked[:, 0], ranked[:, 1])]
        return placed(self.named(sizes, known.index).assign(size_runner_up=runners_up), "size", blanks_in(values))

    def named(self, sizes: np.ndarray, ids: pd.Index) -> pd.DataFrame:
        return pd.DataFrame({"size_label": np.array([*self.names, NO_SIZE_FITS], object)[sizes]}, ids)


@element("share left out")
@dataclass(frozen=True)
class LeftOut:
    cause: Reason
    share: float


@element("chart of a group")
@dataclass(frozen=True)
class GroupChart:
    """`chart` has a row per size, `scores` one per chart, and `curve` one per number of sizes, held out."""

    chart: pd.DataFrame
    scores: pd.DataFrame
    curve: pd.DataFrame
    left_out: list[LeftOut]
    in_use: Chart | None

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"size_chart": self.chart, "size_scores": self.scores}


@element("chart answer")
@dataclass(frozen=True, kw_only=True)
class ChartAnswer(GroupedAnswer[Chart, GroupChart]):
    """The size chart of each group."""

    sought, given, step = "Sizes", "size", "Making sizes"


@dataclass(frozen=True)
class Brief:
    """What is asked for. `keys` are tolerances by column, and `coverage` is in per cent."""

    keys: dict[str, float]
    preset: str | None
    count: int | None
    coverage: float | None
    in_use: Chart | None

    def fit_group(self, data: Cohort, group: str, members: list[str], notes: list[Reason]) -> GroupFit:
        measurements = data.measurements(members)
        keys = self.keys or _usual_keys(data, measurements)
        values = data.numbers(members, list(keys), "--key")
        notes += left_out_notes("size", group, blanks_in(values))
        values = values.dropna()
        if len(values) < _FEWEST:
            raise InputError(
                f"they need at least {_FEWEST} sound subjects with every key dimension, and there are {len(values)}"
            )
        X, weights = values.to_numpy(), data.weights[values.index].to_numpy()
        model = GradedChart(list(keys.values()), self.count, self.coverage and self.coverage / 100)
        boxes = model.fit(X, sample_weight=weights).boxes_
        names = [" ".join(filter(None, [group, _label(list(keys), centre)])) for centre in boxes.centres]
        rule, sizes = Chart(names, list(keys), boxes), boxes.assign(X)
        if len(names) < (self.count or 0):
            notes.append(because("fewer_sizes", count=len(names), group=group))

        edges = {
            f"{key}_{end}": bounds[:, i]
            for i, key in enumerate(keys)
            for end, bounds in (("min", boxes.lows), ("max", boxes.highs))
        }
        # A fit model is near the size's centre, and ordinary in all else.
        off_centre = pd.Series((((X - boxes.centres[sizes]) / list(keys.values())) ** 2).sum(axis=1), values.index)
        secondary = measurements.loc[values.index].drop(columns=list(keys), errors="ignore")
        rows = size_rows(secondary, sizes, len(names), weights, off_centre)
        chart = pd.concat([pd.DataFrame({"size_label": names} | edges), rows], axis=1)

        curve = pd.DataFrame(model.held_out(X, weights, data.settings.seed))
        held_out = curve.set_index("sizes").loc[len(names)]
        scores = [
            _score_row(
                "This chart, on people held out", list(keys), len(names), held_out["coverage"], held_out["loss"]
            ),
            _score_row("This chart, on those it was made from", list(keys), len(names), *boxes.score(X, weights)),
            *self._other_charts(data, members, measurements),
        ]
        left_out = _who_is_left_out(values, boxes, sizes, weights)
        findings = GroupChart(chart, pd.DataFrame(scores), curve, left_out, self.in_use)
        return with_fit_models(data, rule, findings, rule.named(sizes, values.index), chart)

    def _other_charts(self, data: Cohort, members: list[str], measurements: pd.DataFrame) -> list[dict]:
        """They were not fitted on these people, so everyone is held out."""
        sexes, is_footwear = data.sexes[members].dropna().unique(), data.part is Foot or self.preset == "footwear"
        standards = standard_charts(sexes[0] if len(sexes) == 1 else None, _is_children(measurements))
        charts = {"The chart in use": self.in_use} if self.in_use else {}
        for name, (key, boxes) in standards.items():
            if key in measurements and (key == Foot.reference) == is_footwear:
                charts[name] = Chart([], [key], boxes)
        rows = []
        for name, chart in charts.items():
            if len(values := data.numbers(members, chart.keys, "the chart").dropna()):
                X, weights = values.to_numpy(), data.weights[values.index].to_numpy()
                used = len(chart.boxes.lows) if chart is self.in_use else len(set(chart.boxes.assign(X)) - {NO_SIZE})
                rows.append(_score_row(name, chart.keys, used, *chart.boxes.score(X, weights)))
        return rows


def _is_children(measurements: pd.DataFrame) -> bool:
    return "stature_mm" in measurements and bool(measurements["stature_mm"].median() < CHILD_STATURE_MM)


def _usual_keys(data: Cohort, measurements: pd.DataFrame) -> dict[str, float]:
    first = "footwear" if data.part is Foot else "children" if _is_children(measurements) else "tops"
    if keys := {name: tolerance for name, tolerance in PRESETS[first].items() if name in measurements}:
        return keys
    raise InputError("no key dimensions are known; name them with --key NAME:TOLERANCE")


def _label(keys: list[str], centre: np.ndarray) -> str:
    """Such as `C96 W80 S175`: bodies in centimetres and feet in millimetres. Letters keep it from being read as a date."""
    parts = []
    for key, value in zip(keys, centre, strict=True):
        is_foot = key.startswith(("foot_", "ball_", "instep_"))
        letter = {"foot_length_mm": "L", "ball_width_mm": "W", "crotch_height_mm": "I"}.get(key, key[0].upper())
        parts.append(f"{letter}{value / 10 if key.endswith('_mm') and not is_foot else value:.8g}")
    return " ".join(parts)


def _score_row(name: str, keys: list[str], count: int, coverage: float, loss: float) -> dict:
    return {"chart": name, "keys": ", ".join(keys), "sizes": count, "coverage": coverage, "aggregate_loss": loss}


def _who_is_left_out(values: pd.DataFrame, boxes: Boxes, sizes: np.ndarray, weights: np.ndarray) -> list[LeftOut]:
    """The share of everyone who has no size, by the first cause that applies."""
    causes = []
    for key, low, high in zip(values.columns, boxes.lows.min(axis=0), boxes.highs.max(axis=0), strict=True):
        causes.append((because("under_chart", key=key, edge=low), values[key].to_numpy() < low))
        causes.append((because("over_chart", key=key, edge=high), values[key].to_numpy() >= high))
    shares, remaining = [], sizes == NO_SIZE
    for cause, applies in [*causes, (because("rare_combination"), remaining)]:
        if weight := weights[remaining & applies].sum():
            shares.append(LeftOut(cause, float(weight / weights.sum())))
        remaining = remaining & ~applies
    return shares
