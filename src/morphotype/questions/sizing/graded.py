"""A graded size system for each group, scored beside the user's own chart and the standard ones."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from morphotype.analyses.boxes import NO_SIZE
from morphotype.analyses.standards import standard_charts
from morphotype.cohort.cohort import Cohort
from morphotype.cohort.samples import blanks_in, left_out_notes
from morphotype.elements import element
from morphotype.errors import InputError
from morphotype.parts import Foot
from morphotype.questions.avatars import avatars_of_sizes, is_children
from morphotype.questions.groups import GroupedAnswer, GroupFit
from morphotype.questions.sizing import design
from morphotype.questions.sizing.chart import Chart, LeftOut, key_values
from morphotype.questions.sizing.grading import Grading, one_way, secondary_fit
from morphotype.questions.sizing.in_use import ChartInUse
from morphotype.questions.sizing.names import is_of_a_foot
from morphotype.questions.sizing.order import order_columns
from morphotype.questions.sizing.presets import Cut, cuts, most_sizes
from morphotype.questions.sizing.tables import size_rows, with_fit_models
from morphotype.reasons import Reason, because, counted, percent
from morphotype.weighted import effective_size

IN_USE, LIKE_FOR_LIKE = "The chart in use", "A new chart on its keys, with as many sizes"
_FEWEST = 10  # two for each fold
_MOST_KEPT = 30_000  # people, for the report's editor
_PROMISED = 0.95
_UNGRADED = ("bmi", "volume_l")


@element("chart of a group")
@dataclass(frozen=True)
class GroupChart:
    """`chart` and `grades` have a row per size, `scores` one per chart, and `curve` one per number of sizes, held out.

    Attributes
    ----------
    grading : the grade table as it is printed, with the `base` size's label.
    secondary_fit : a row per main measurement that is no key.
    in_use, in_use_chart, in_use_left_out : the user's chart, and the same of it as of ours.
    demand : the weight of the people for whom each size is the own or the nearest.
    people : [n, keys + 1] the keys and the weight of those whom it is for, or of a sample of them.
    """

    chart: pd.DataFrame
    scores: pd.DataFrame
    curve: pd.DataFrame
    left_out: list[LeftOut]
    in_use: Chart | None
    grades: pd.DataFrame | None = None
    grading: pd.DataFrame | None = None
    base: str = ""
    secondary_fit: pd.DataFrame | None = None
    in_use_chart: pd.DataFrame | None = None
    in_use_left_out: list[LeftOut] = field(default_factory=list)
    is_adopted: bool = False
    demand: np.ndarray | None = None
    people: np.ndarray | None = None

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"size_chart": self.chart, "size_scores": self.scores, "grade_table": self.grades}
        tables |= {"size_fit": self.secondary_fit, "chart_in_use": self.in_use_chart}
        return {stem: table for stem, table in tables.items() if table is not None}

    @property
    def verdict(self) -> str:
        """One sentence on how many people it fits."""
        scores = self.scores.set_index("chart")
        count, coverage = scores["sizes"].iloc[0], scores["coverage"].iloc[0]
        new = f"{counted(count, 'size')} for {percent(coverage)} of new people (cross-validated)"
        if IN_USE not in scores.index:
            return f"{new}."
        own = f"chart in use has {counted(scores['sizes'][IN_USE], 'size')} for {percent(scores['coverage'][IN_USE])}"
        alike = (
            f"; as many new ones would fit {percent(scores['coverage'][LIKE_FOR_LIKE])}"
            if LIKE_FOR_LIKE in scores.index
            else ""
        )
        return (
            f"The adopted {own.replace('chart in use', 'chart')}{alike}."
            if self.is_adopted
            else f"{new}. The {own}{alike}."
        )


@element("chart answer")
@dataclass(frozen=True, kw_only=True)
class ChartAnswer(GroupedAnswer[Chart, GroupChart]):
    """The size system of each group.

    Examples
    --------
    >>> from morphotype.demo import survey
    >>> study = mt.run(survey("male", 80), questions=["sizes"], sizes=4, avatars=False)
    >>> len(study.answer(mt.ChartAnswer).groups[""].chart)
    4
    """

    sought, given, step = "Sizes", "size", "Making sizes"

    def summary(self) -> list[str]:
        return [f"Sizes{f' of {group}' if group else ''}: {found.verdict}" for group, found in self.groups.items()]

    def sheets(self) -> dict[str, list[tuple[str, pd.DataFrame]]]:
        blocks = [
            (f"Body measurements in mm, without ease. The base size is {found.base}.", found.grading)
            for found in self.groups.values()
            if found.grading is not None
        ]
        return {"grading": blocks} if blocks else {}

    def with_order(self, total: int, data: Cohort) -> "ChartAnswer":
        """The groups share the order by their weight."""
        if not self.groups:
            return self
        demands = [np.asarray(found.demand) for found in self.groups.values()]
        order = order_columns(np.concatenate(demands), total, effective_size(data.weights[self.columns.index]))
        groups, ends = {}, np.cumsum(list(map(len, demands)))
        for (group, found), end in zip(self.groups.items(), ends, strict=True):
            own, at = (
                order[end - len(found.chart) : end].reset_index(drop=True),
                found.chart.columns.get_loc("share") + 1,
            )
            groups[group] = replace(
                found, chart=pd.concat([found.chart.iloc[:, :at], own, found.chart.iloc[:, at:]], axis=1)
            )
        return replace(self, groups=groups, notes=[*self.notes, because("order_rule", total=total)])


@dataclass(frozen=True)
class _People:
    """Those of a group who have every key, each once. `everyone` is real, and has the second feet too."""

    values: pd.DataFrame
    weights: np.ndarray
    is_real: np.ndarray
    everyone: pd.DataFrame
    blanks: dict[str, Reason]

    @classmethod
    def of(cls, data: Cohort, members: list[str], keys: list[str]) -> "_People":
        everyone, once = key_values(data, members, keys)
        values = everyone if once is members else everyone.loc[once]
        if data.target:
            values = data.numbers(data.population(once), keys, "the size chart")
        values = values.dropna()
        ids = values.index.tolist()
        return cls(values, data.population_weights(ids), data.is_real(ids), everyone.dropna(), blanks_in(everyone))

    def sample(self) -> np.ndarray:
        """Keys and weights, in an order that says nothing of who is who."""
        rows = np.column_stack([self.values.to_numpy(), self.weights])
        order = np.lexsort(rows.T) if len(rows) <= _MOST_KEPT else np.arange(len(rows))
        return rows[np.random.default_rng(0).permutation(order)[:_MOST_KEPT]]


@dataclass(frozen=True)
class Brief:
    """What is asked for. `keys` are tolerances and `base` are centres, by column; `coverage` is in per cent."""

    keys: dict[str, float]
    preset: str | None
    count: int | None
    coverage: float | None
    base: dict[str, float]
    inches: bool
    fits: bool
    in_use: ChartInUse | None
    adopt: bool

    def fit_group(self, data: Cohort, group: str, members: list[str], notes: list[Reason]) -> GroupFit:
        measurements = data.measurements(members)
        in_use = self.in_use.for_group(data, group, data.usual_stature(members)) if self.in_use else None
        choices, most = self._cuts(data, members, measurements, in_use)
        people = _People.of(data, members, [key.name for key in choices[0].keys])
        notes += left_out_notes("size", group, people.blanks)
        if len(people.values) < _FEWEST:
            fits = f" (the chart in use fits {percent(_scores_of(in_use, data, members)[0])})" if in_use else ""
            raise InputError(
                f"a chart needs at least {_FEWEST} sound people with every key, and there are {len(people.values)}{fits}"
            )
        made = self._design(choices, most, group, people, notes)
        values = people.values[made.chart.keys]
        curve = pd.DataFrame(made.model.held_out(values, people.weights, data.settings.seed))
        held_out = curve.set_index("sizes").loc[len(made.chart.names)]
        scores = [
            _score_row("This chart, on people held out", made.chart, held_out["coverage"], held_out["loss"]),
            _score_row(
                "This chart, on those it was made from",
                made.chart,
                *made.chart.boxes.score(values.to_numpy(), people.weights),
            ),
            *_beside(in_use, data, members),
            *_standards(made.chart, data, members, measurements),
        ]
        if (
            most
            and not (self.count or self.coverage)
            and made.model.coverage_ < _PROMISED
            and len(made.chart.names) == most
        ):
            notes.append(because("too_varied", group=group, count=most))

        chart = in_use if in_use and self.adopt else made.chart
        if chart.keys != list(people.values.columns):
            people = _People.of(data, members, chart.keys)
        others = _graded_with(chart, data.measurements(people.values.index.tolist()))
        findings = _described(
            chart,
            None if chart is in_use else made,
            people,
            others,
            GroupChart(pd.DataFrame(), pd.DataFrame(scores), curve, [], in_use),
        )
        if in_use:
            theirs = _People.of(data, members, in_use.keys)
            table = _chart_table(in_use, theirs, _graded_with(in_use, data.measurements(theirs.values.index.tolist())))
            findings = replace(
                findings,
                in_use_chart=table,
                in_use_left_out=in_use.left_out(theirs.values, theirs.weights),
                is_adopted=self.adopt,
            )
        unlisted = [
            key
            for key in dict.fromkeys([*chart.keys, *(in_use.keys if in_use else ())])
            if key not in measurements and key in data.tape_values
        ]
        columns = chart.columns(people.everyone).assign(**data.tape_values[unlisted])
        fit = with_fit_models(data, chart, findings, columns, findings.chart)
        return replace(
            fit, avatars=avatars_of_sizes(data, findings.grades, people.values[people.is_real], measurements, notes)
        )

    def _cuts(
        self, data: Cohort, members: list[str], measurements: pd.DataFrame, in_use: Chart | None
    ) -> tuple[list[Cut], int | None]:
        """Those to try, and the most sizes of a default chart; None for the user's own keys."""
        most: int | None = None
        if self.keys:
            choices = [design.own_cut(self.keys, self.inches)]
        elif in_use and not self.preset:
            choices, most = (
                [design.own_cut(dict(zip(in_use.keys, in_use.tolerances, strict=True)), self.inches)],
                most_sizes("", False),
            )
        else:
            measured = list(measurements.dropna(axis=1, how="all").columns)
            preset = self.preset or _usual_preset(data, members, measurements[measured])
            is_women = set(data.of_those(members, data.sexes).dropna()) == {"female"}
            choices, most = cuts(preset, is_women, self.inches, self.fits, measured), most_sizes(preset, self.fits)
        if unknown := [name for name in self.base if name not in (key.name for key in choices[0].keys)]:
            raise InputError(f"--base names {unknown[0]}, which is no key of the chart")
        return [design.anchored(cut, self.base) for cut in choices], most

    def _design(
        self, choices: list[Cut], most: int | None, group: str, people: _People, notes: list[Reason]
    ) -> design.Design:
        if most and not (self.count or self.coverage):
            cut, model = design.by_default(choices, most, people.values, people.weights)
        else:
            share = self.coverage and self.coverage / 100
            cut, model = (
                choices[0],
                design.fitted(choices[0], people.values, people.weights, n_sizes=self.count, coverage=share),
            )
        if len(model.cells_) < (self.count or 0):
            notes.append(because("fewer_sizes", count=len(model.cells_), group=group))
        return design.designed(cut, model, group, people.values, people.weights, self.base)


def _usual_preset(data: Cohort, members: list[str], measurements: pd.DataFrame) -> str:
    runs = {"tops": "chest_girth_mm", "trousers": "waist_girth_mm", "shirts": "neck_girth_mm", "children": "stature_mm"}
    if data.part is Foot:
        return "footwear"
    if "stature_mm" in measurements and is_children(data, members):
        return "children"
    if preset := next((preset for preset, run in runs.items() if run in measurements), None):
        return preset
    raise InputError("no key dimensions are known; name them with --key NAME:TOLERANCE")


def _graded_with(chart: Chart, measurements: pd.DataFrame) -> pd.DataFrame:
    """A shoe is graded in the foot's measurements, and a garment in the body's."""
    of_feet = {is_of_a_foot(key) for key in chart.keys}
    return measurements[
        [name for name in measurements if name not in chart.keys and (name in Foot.measurement_names) in of_feet]
    ]


def _chart_table(chart: Chart, people: _People, others: pd.DataFrame) -> pd.DataFrame:
    boxes, X = chart.boxes, people.values.to_numpy()
    edges = {
        f"{key}_{end}": np.where(np.isfinite(bounds[:, i]), bounds[:, i], np.nan)
        for i, key in enumerate(chart.keys)
        for end, bounds in (("min", boxes.lows), ("max", boxes.highs))
    }
    sizes = boxes.assign(X)
    # A fit model is near the size's centre, and ordinary in all else.
    off_centre = pd.Series((((X - boxes.centres[sizes]) / chart.tolerances) ** 2).sum(axis=1), people.values.index)
    rows = size_rows(others, sizes, len(chart.names), people.weights, off_centre, people.is_real)
    return pd.concat([pd.DataFrame({"size_label": chart.names, "size_name": chart.spoken} | edges), rows], axis=1)


def _described(
    chart: Chart, made: design.Design | None, people: _People, others: pd.DataFrame, findings: GroupChart
) -> GroupChart:
    """With all that is said of the study's chart, which is the user's if it was not `made`."""
    table, (sizes, nearest) = _chart_table(chart, people, others), chart.sizes(people.values)
    base, centres = made.base if made else int(table["share"].argmax()), chart.boxes.centres
    steps = made.steps if made else np.diag(2 * chart.tolerances)
    grading = Grading.fit(
        people.values, others.drop(columns=list(_UNGRADED), errors="ignore"), people.weights, centres[base], steps
    )
    nominal = grading.at(centres) if made else one_way(grading.at(centres), chart)
    return replace(
        findings,
        chart=table,
        left_out=chart.left_out(people.values, people.weights),
        grades=pd.concat([table[["size_label", "size_name"]].assign(is_base=table.index == base), nominal], axis=1),
        grading=grading.sheet(made.run, grading.at(made.run_centres), True)
        if made
        else grading.sheet(chart.names, nominal, False),
        base=f"{chart.spoken[base]} ({chart.names[base]})",
        secondary_fit=secondary_fit(others, nominal, chart.keys, sizes, people.weights),
        demand=np.bincount(nearest, people.weights, len(centres)),
        people=people.sample(),
    )


def _scores_of(chart: Chart, data: Cohort, members: list[str]) -> tuple[float, float]:
    """It was not fitted on these people, so everyone is held out."""
    people = _People.of(data, members, chart.keys)
    return chart.boxes.score(people.values.to_numpy(), people.weights) if len(people.values) else (np.nan, np.nan)


def _beside(in_use: Chart | None, data: Cohort, members: list[str]) -> list[dict]:
    if not in_use:
        return []
    rows, people = (
        [_score_row(IN_USE, in_use, *_scores_of(in_use, data, members))],
        _People.of(data, members, in_use.keys),
    )
    if len(people.values) >= _FEWEST and np.isfinite([in_use.boxes.lows, in_use.boxes.highs]).all():
        cut = design.own_cut(dict(zip(in_use.keys, in_use.tolerances, strict=True)), False)
        model = design.fitted(cut, people.values, people.weights, n_sizes=len(in_use.names))
        curve = pd.DataFrame(model.held_out(people.values, people.weights, data.settings.seed)).set_index("sizes")
        rows.append(_score_row(LIKE_FOR_LIKE, in_use, *curve.loc[len(model.cells_)]))
    return rows


def _standards(chart: Chart, data: Cohort, members: list[str], measurements: pd.DataFrame) -> list[dict]:
    """Only those on the key of the run."""
    sexes, rows = data.of_those(members, data.sexes).dropna().unique(), []
    for name, (key, boxes) in standard_charts(
        sexes[0] if len(sexes) == 1 else None, is_children(data, members)
    ).items():
        if key == chart.keys[0]:
            used = set(boxes.assign(measurements[key].unique()[:, None])) - {NO_SIZE}
            standard = Chart(list(map(str, used)), [key], boxes)
            rows.append(_score_row(name, standard, *_scores_of(standard, data, members)))
    return rows


def _score_row(name: str, chart: Chart, coverage: float, loss: float) -> dict:
    return {
        "chart": name,
        "keys": ", ".join(chart.keys),
        "sizes": len(chart.names),
        "coverage": coverage,
        "aggregate_loss": loss,
    }
