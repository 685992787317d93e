"""Each figure of a study by name, for the report and for notebooks."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from morphotype.errors import SettingsError
from morphotype.report import charts
from morphotype.report.charts import ALERT, INK, MUTED, PALETTE, Chart, chart, colour, numbers, rule, text, trace
from morphotype.study.questions.describe import plain_name
from morphotype.study.results import Fit, Study

MOST_DOTS = 2500
_MAIN = r"^(stature|(chest|waist|hip|thigh)_girth|foot_length|ball_girth|ball_width|instep_height)_mm$"


def heading(column: str) -> str:
    unit = " (mm)" if column.endswith("_mm") else " (litres)" if column.endswith("_l") else ""
    return plain_name(column).replace(" over ", " / ").capitalize() + unit


def main_measurements(study: Study) -> list[str]:
    names = study.results["measure"].columns.dropna(axis=1, how="all").filter(regex=_MAIN).columns
    return [
        name for name in names if name.startswith(("foot", "ball", "instep")) == (study.settings["part"] == "foot")
    ][:4]


def members(study: Study, fit: Fit, column: str) -> pd.DataFrame:
    """The rows of the fit's group that have a value in `column`."""
    subjects = study.subjects
    return subjects[subjects[column].notna() & (subjects["group"] == fit.group if fit.group else True)]


def _dots(table: pd.DataFrame) -> pd.DataFrame:
    return table.sample(MOST_DOTS, random_state=0) if len(table) > MOST_DOTS else table


def screening_tree(study: Study, fit: Fit) -> Chart:
    shades = np.where(fit.model.scores_ > 1, ALERT, PALETTE[0]).tolist()
    return charts.dendrogram(fit.model.linkage_, fit.ids, shades, fit.model.cut_)


def types_tree(study: Study, fit: Fit) -> Chart:
    heights = np.concatenate([[0], fit.model.linkage_[:, 2]])
    cut = float(heights[len(heights) - fit.model.n_types_ :][:2].mean())
    return charts.dendrogram(fit.model.linkage_, fit.ids, [colour(label) for label in fit.model.labels_], cut)


def box_plots(study: Study, column: str, names: list[str]) -> list[Chart]:
    """One chart per main measurement, with a box for each of `names` in `column`. Whiskers reach the extremes."""
    plots = []
    for measurement in main_measurements(study):
        ranges = study.subjects.groupby(column)[measurement].quantile([0, 0.25, 0.5, 0.75, 1]).unstack().reindex(names)
        boxes = [
            {"type": "box", "x": [i], "name": text(name), "marker": {"color": colour(i)}, "showlegend": False}
            | {
                key: [value]
                for key, value in zip(("lowerfence", "q1", "median", "q3", "upperfence"), numbers(row), strict=True)
            }
            for i, (name, row) in enumerate(ranges.iterrows())
        ]
        ticks = {"tickvals": list(range(len(names))), "ticktext": [text(name) for name in names]}
        plots.append(chart(boxes, "", heading(measurement), 280, xaxis=ticks))
    return plots


def size_map(study: Study, fit: Fit) -> list[Chart]:
    """The chart's boxes over the people, on the first key against each other one; then the chart in use."""
    people, keys = _dots(members(study, fit, "size_label")), fit.details["keys"]
    is_covered = people["size_label"].isin(fit.details["names"]).to_numpy()
    plots = [
        _boxes_over(people, is_covered, fit.model.boxes_, keys, j, "New chart")
        for j in range(min(1, len(keys) - 1), len(keys))
    ]
    if present := fit.details.get("present"):
        known = people.dropna(subset=[study.column(key) for key in present["keys"]])
        fits = present["boxes"].assign(known[[study.column(key) for key in present["keys"]]].to_numpy(float)) >= 0
        plots.append(
            _boxes_over(
                known, fits, present["boxes"], present["keys"], min(1, len(present["keys"]) - 1), "Chart in use"
            )
        )
    return plots


def _boxes_over(people: pd.DataFrame, is_covered: np.ndarray, boxes: Any, keys: list[str], j: int, title: str) -> Chart:
    x, y = (people[key if key in people else f"given_{key}"].to_numpy(float) for key in (keys[0], keys[j]))
    y = y if j else np.random.default_rng(0).random(len(x))  # one key: spread the people out
    traces = [
        trace(
            x[is_covered],
            y[is_covered],
            INK,
            "markers",
            name=f"{title}: has a size",
            marker={"color": PALETTE[0], "size": 4, "opacity": 0.5},
        ),
        trace(
            x[~is_covered],
            y[~is_covered],
            INK,
            "markers",
            name="none fits",
            marker={"color": ALERT, "size": 6, "symbol": "x"},
        ),
    ]
    corners = {
        (low[0], high[0], *((low[j], high[j]) if j else (0, 1)))
        for low, high in zip(boxes.lows.tolist(), boxes.highs.tolist(), strict=True)
    }
    look = {"type": "rect", "line": {"color": INK, "width": 1}, "fillcolor": "rgba(0,114,178,0.05)", "layer": "below"}
    shapes = [look | dict(zip(("x0", "x1", "y0", "y1"), corner, strict=True)) for corner in sorted(corners)]
    return chart(
        traces,
        text(heading(keys[0])),
        text(heading(keys[j])) if j else "",
        380,
        shapes=shapes,
        yaxis={"visible": bool(j)},
    )


def coverage_curve(study: Study, fit: Fit) -> Chart:
    curve = fit.details["curve"]
    line = trace(curve["sizes"], curve["coverage"], PALETTE[0], "lines+markers")
    return chart(
        [line],
        "Number of sizes",
        "Coverage, held out",
        380,
        yaxis={"tickformat": ".0%", "range": [0, 1]},
        shapes=[rule("x", len(fit.details["names"]))],
    )


def scree(study: Study, fit: Fit) -> Chart:
    curve = fit.details["scree"]
    line = trace(curve["archetypoids"], curve["rss"], PALETTE[0], "lines+markers")
    return chart(
        [line],
        "Number of archetypoids",
        "Sum of squares left",
        340,
        xaxis={"dtick": 1},
        shapes=[rule("x", len(fit.details["names"]))],
    )


def mixtures(study: Study, fit: Fit) -> Chart:
    """The ternary plot for three archetypoids. For more it is the simplex plot, with the corners on a circle."""
    names, people = fit.details["names"], _dots(members(study, fit, "archetype"))
    weights = people[[f"archetype_{j + 1}" for j in range(len(names))]].to_numpy(float)
    angles = 2 * np.pi * np.arange(len(names)) / len(names)
    corners = np.column_stack([np.sin(angles), np.cos(angles)])
    x, y = (weights @ corners).T
    dots = {"color": [colour(j) for j in weights.argmax(axis=1)], "size": 5, "opacity": 0.6}
    traces = [
        trace(*np.vstack([corners, corners[:1]]).T, MUTED, hoverinfo="skip"),  # type: ignore[call-arg]
        trace(x, y, INK, "markers", marker=dots, text=[text(subject) for subject in people["id"]], hoverinfo="text"),
        trace(
            *(1.14 * corners).T, INK, "text", text=[text(name) for name in names], hoverinfo="skip", cliponaxis=False
        ),  # type: ignore[call-arg]
    ]
    return chart(
        traces,
        "",
        "",
        340,
        xaxis={"visible": False, "range": [-1.45, 1.45]},
        yaxis={"visible": False, "scaleanchor": "x"},
    )


def profile_table(study: Study, fit: Fit) -> pd.DataFrame:
    """Percentiles: a row per measurement and a column per archetypoid."""
    table = study.tables["archetypes"].set_index("archetype").loc[fit.details["names"]].filter(regex="_percentile$")
    return (
        table.dropna(axis=1, how="all")
        .rename(columns=lambda name: heading(name.removesuffix("_percentile")).replace("Pc", "PC"))
        .T
    )


def profiles(study: Study, fit: Fit) -> Chart:
    table = profile_table(study, fit).head(24)
    traces = [
        trace(
            table[name],
            range(len(table)),
            colour(j),
            "markers",
            name=text(name),
            marker={"color": colour(j), "size": 10, "symbol": j % 8},
        )
        for j, name in enumerate(table)
    ]
    ticks = {
        "tickvals": list(range(len(table))),
        "ticktext": [text(name) for name in table.index],
        "autorange": "reversed",
    }
    return chart(traces, "Percentile", "", max(340, 90 + 20 * len(table)), xaxis={"range": [-4, 104]}, yaxis=ticks)


def _diagram_figure(draw: Callable[..., Chart], *extra: str) -> Callable[[Study, str], Chart]:
    return lambda study, subject: draw(study.diagrams[subject], *extra)


_OF_FITS: dict[str, tuple[str, Callable[[Study, Fit], Chart | list[Chart]]]] = {
    "screening_tree": ("screen", screening_tree),
    "criterion": ("screen", lambda _, fit: charts.criterion_curve(fit.model.criterion_)),
    "dendrogram": ("types", types_tree),
    "indices": ("types", lambda _, fit: charts.index_curves(fit.model.curves_, fit.model.n_types_)),
    "type_boxes": ("types", lambda study, fit: box_plots(study, "morphotype", fit.details["names"])),
    "discrimination": (
        "types",
        lambda study, _: [charts.discrimination_chart(c) for _, c in study.tables["discrimination"].groupby("summary")],
    ),
    "size_map": ("sizes", size_map),
    "size_boxes": (
        "sizes",
        lambda study, fit: box_plots(
            study, "size_label", sorted(members(study, fit, "size_label")["size_label"].unique())
        ),
    ),
    "coverage": ("sizes", coverage_curve),
    "scree": ("archetypes", scree),
    "mixtures": ("archetypes", mixtures),
    "profiles": ("archetypes", profiles),
}
_OF_SUBJECTS = {
    "diagram": _diagram_figure(charts.diagram_chart),
    "barcode": _diagram_figure(charts.barcode_chart),
    "landscapes": _diagram_figure(charts.landscape_chart, "birth"),
}


def plot(study: Study, kind: str, of: str | None = None) -> Any:
    """A figure of the report as a Plotly figure, or a list of them where the report shows several.

    Parameters
    ----------
    kind : `diagram`, `barcode` or `landscapes` of a subject; or, of a group, `screening_tree`, `criterion`,
        `dendrogram`, `indices`, `type_boxes`, `discrimination`, `size_map`, `size_boxes`, `coverage`, `scree`,
        `mixtures` or `profiles`.
    of : the subject's id or the group's name; the first by default.
    """
    from plotly.graph_objects import Figure

    if kind not in _OF_FITS and kind not in _OF_SUBJECTS:
        raise SettingsError(f"there is no figure {kind!r}; choose from {', '.join([*_OF_SUBJECTS, *_OF_FITS])}")
    try:
        if kind in _OF_SUBJECTS:
            return Figure(_OF_SUBJECTS[kind](study, of or next(iter(study.diagrams))))
        question, draw = _OF_FITS[kind]
        drawn = draw(study, next(fit for fit in study.results[question].fits if of in (None, fit.group)))
    except (KeyError, StopIteration, TypeError, AttributeError) as error:
        raise SettingsError(
            f"the study has no {kind} figure{f' of {of}' if of else ''}; that analysis or method was not run"
        ) from error
    return [Figure(each) for each in drawn] if isinstance(drawn, list) else Figure(drawn)
