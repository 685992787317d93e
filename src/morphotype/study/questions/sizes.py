"""Which sizes cover the most people: a graded chart, scored beside the user's own and the standard ones."""

import numpy as np
import pandas as pd

from morphotype.analyses.charts import NO_SIZE, Boxes, GradedChart
from morphotype.analyses.standards import standard_charts
from morphotype.errors import InputError, as_wrong_call
from morphotype.io.tables.charts import read_chart
from morphotype.io.tables.measurements import our_name
from morphotype.study.cohort import Cohort, in_group
from morphotype.study.correspondence import CHILD_STATURE_MM
from morphotype.study.per_scan.descriptors import Descriptor, Tapes
from morphotype.study.questions import shape_sizes
from morphotype.study.questions.describe import size_rows
from morphotype.study.questions.groups import fit_groups
from morphotype.study.results import Fit, Result
from morphotype.study.samples import blanks_in, left_out_note

NO_SIZE_FITS = "no size fits"
PRESETS = {
    "tops": {"chest_girth_mm": 40.0, "waist_girth_mm": 50.0, "stature_mm": 50.0},
    "trousers": {"waist_girth_mm": 30.0, "hip_girth_mm": 30.0, "crotch_height_mm": 30.0},
    "children": {"stature_mm": 30.0, "waist_girth_mm": 40.0},
    "footwear": {"foot_length_mm": 2.5, "ball_width_mm": 5.0},
}
_FEWEST = 10
_MOST_MODELS, _MOST_DRAWN = 40, 8


def _is_by_shape(cohort: Cohort) -> bool:
    wanted = cohort.settings.sizes
    return wanted.method == "currents" or wanted.space not in (None, "measurements")


def descriptors(cohort: Cohort) -> list[Descriptor]:
    return [Tapes(), *(shape_sizes.new_space(cohort).descriptors(cohort) if _is_by_shape(cohort) else ())]


def user_columns(cohort: Cohort) -> pd.DataFrame:
    wanted = cohort.settings.sizes
    if _is_by_shape(cohort):
        return shape_sizes.new_space(cohort).user_columns(cohort)
    names = [cohort.column(name, "--key") for name in wanted.keys or PRESETS.get(wanted.preset or "", {})]
    columns = cohort.sexes.to_frame("sex")
    if wanted.chart:
        chart_keys, boxes = _present_chart(cohort)
        names += chart_keys
        columns["chart"] = repr((boxes.lows.tolist(), boxes.highs.tolist()))
    return columns.join(cohort.given_numbers(names, "--key").add_prefix("key "))


def fit(cohort: Cohort, ids: list[str]) -> Result:
    return fit_groups(cohort, ids, _fit_group, "Sizes", "Making sizes")


def _fit_group(cohort: Cohort, group: str, members: list[str], result: Result) -> None:
    (shape_sizes.fit_group if _is_by_shape(cohort) else _fit_graded)(cohort, group, members, result)
    chart = result.tables["size_chart"].dropna(subset="fit_model").sort_values("share", ascending=False, kind="stable")
    result.models = {f"size-{row.size_label}": row.fit_model for row in chart.head(_MOST_MODELS).itertuples()}
    result.portraits = cohort.portraits(list(chart["fit_model"][:_MOST_DRAWN]))


def _is_children(measurements: pd.DataFrame) -> bool:
    return "stature_mm" in measurements and bool(measurements["stature_mm"].median() < CHILD_STATURE_MM)


def _keys(cohort: Cohort, measurements: pd.DataFrame) -> dict[str, float]:
    wanted = cohort.settings.sizes
    if wanted.keys or wanted.preset:
        return {
            cohort.column(name, "--key"): tolerance
            for name, tolerance in (wanted.keys or PRESETS[str(wanted.preset)]).items()
        }
    first = "footwear" if cohort.settings.part == "foot" else "children" if _is_children(measurements) else "tops"
    if keys := {name: tolerance for name, tolerance in PRESETS[first].items() if name in measurements}:
        return keys
    raise InputError("no key dimensions are known; name them with --key NAME:TOLERANCE")


def _fit_graded(cohort: Cohort, group: str, members: list[str], result: Result) -> None:
    wanted, measurements = cohort.settings.sizes, cohort.measurements(members)
    keys = _keys(cohort, measurements)
    values = cohort.numbers(members, list(keys), "--key")
    result.notes += left_out_note(f"No size{in_group(group)} for", blanks_in(values))
    values = values.dropna()
    if len(values) < _FEWEST:
        raise InputError(
            f"they need at least {_FEWEST} sound subjects with every key dimension, and there are {len(values)}"
        )
    X, weights = values.to_numpy(), cohort.weights[values.index].to_numpy()
    model = GradedChart(list(keys.values()), wanted.count, wanted.coverage and wanted.coverage / 100).fit(
        X, sample_weight=weights
    )
    boxes, sizes = model.boxes_, model.predict(X)
    names = [" ".join(filter(None, [group, _label(list(keys), centre)])) for centre in boxes.centres]
    if len(names) < (wanted.count or 0):
        result.notes.append(f"Only {len(names)} sizes{in_group(group)} would hold anyone, so no more were made.")

    edges = {
        f"{key}_{end}": bounds[:, i]
        for i, key in enumerate(keys)
        for end, bounds in (("min", boxes.lows), ("max", boxes.highs))
    }
    # A fit model is near the size's centre, and ordinary in all else.
    off_centre = pd.Series((((X - boxes.centres[sizes]) / list(keys.values())) ** 2).sum(axis=1), values.index)
    secondary = measurements.loc[values.index].drop(columns=[our_name(key) for key in keys], errors="ignore")
    rows = size_rows(secondary, sizes, len(names), weights, off_centre)
    chart = pd.concat([pd.DataFrame({"size_label": names} | edges), rows], axis=1)

    curve = pd.DataFrame(model.held_out(X, weights, cohort.settings.seed))
    held_out = curve.set_index("sizes").loc[len(names)]
    scores = [
        _score_row("This chart, on people held out", list(keys), len(names), held_out["coverage"], held_out["loss"]),
        _score_row("This chart, on those it was made from", list(keys), len(names), *boxes.score(X, weights)),
        *_other_charts(cohort, members, measurements),
    ]
    details = {
        "names": names,
        "keys": list(keys),
        "curve": curve,
        "left_out": _who_is_left_out(values, boxes, sizes, weights),
    }
    if wanted.chart:
        details["present"] = dict(zip(("keys", "boxes"), _present_chart(cohort), strict=True))
    result.fits.append(Fit(group, list(values.index), None, model, details))
    result.columns = pd.DataFrame({"size_label": np.array([*names, NO_SIZE_FITS], object)[sizes]}, values.index)
    result.tables = {"size_chart": chart, "size_scores": pd.DataFrame(scores)}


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


def _present_chart(cohort: Cohort) -> tuple[list[str], Boxes]:
    path = cohort.settings.sizes.chart
    assert path is not None
    with as_wrong_call():
        ranges = read_chart(path)
    keys, edges = [], []
    for name, (as_given, in_mm) in ranges.items():
        is_ours = in_mm is not None and our_name(name) in cohort.measurements([])
        keys.append(str(our_name(name)) if is_ours else cohort.column(name, f"the chart {path.name}"))
        edges.append(in_mm if is_ours else as_given)
    lows, highs = np.transpose(np.array(edges), (2, 1, 0))
    return keys, Boxes(lows, highs)


def _other_charts(cohort: Cohort, members: list[str], measurements: pd.DataFrame) -> list[dict]:
    """They were not fitted on these people, so everyone is held out."""
    sexes = cohort.sexes[members].dropna().unique()
    charts = {
        name: ([key], boxes)
        for name, (key, boxes) in standard_charts(
            sexes[0] if len(sexes) == 1 else None, _is_children(measurements)
        ).items()
        if key in measurements
        and (key == "foot_length_mm") == (cohort.settings.part == "foot" or cohort.settings.sizes.preset == "footwear")
    }
    if cohort.settings.sizes.chart:
        charts = {"The chart in use": _present_chart(cohort)} | charts
    rows = []
    for name, (keys, boxes) in charts.items():
        if len(values := cohort.numbers(members, keys, "the chart").dropna()):
            used = (
                len(boxes.lows) if name == "The chart in use" else len(set(boxes.assign(values.to_numpy())) - {NO_SIZE})
            )
            rows.append(
                _score_row(name, keys, used, *boxes.score(values.to_numpy(), cohort.weights[values.index].to_numpy()))
            )
    return rows


def _who_is_left_out(values: pd.DataFrame, boxes: Boxes, sizes: np.ndarray, weights: np.ndarray) -> dict[str, float]:
    """The share of everyone who has no size, by the first cause that applies."""
    causes, remaining = {}, sizes == NO_SIZE
    for key, low, high in zip(values.columns, boxes.lows.min(axis=0), boxes.highs.max(axis=0), strict=True):
        for cause, applies in (
            (f"{key} under {low:g}", values[key] < low),
            (f"{key} of {high:g} or more", values[key] >= high),
        ):
            causes[cause], remaining = weights[remaining & applies].sum(), remaining & ~applies.to_numpy()
    causes["a rare combination within those ranges"] = weights[remaining].sum()
    return {cause: float(weight / weights.sum()) for cause, weight in causes.items() if weight}
