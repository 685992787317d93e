"""Fill the report's templates from a study."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from morphotype.report import charts
from morphotype.report.portraits import PortraitView
from morphotype.study.results import Fit, Result, Study


def render_report(study: Study, note: str = "") -> str:
    """The whole page. It holds no face, none of the user's columns but the grouping one, and no link outside."""
    views = {
        name: {subject: PortraitView(portrait) for subject, portrait in result.portraits.items()}
        for name, result in study.results.items()
    }
    return (
        _environment()
        .get_template("report.html")
        .render(
            study=study,
            note=note,
            views=views,
            subjects=study.subjects,
            charts=charts,
            screening_tree=_screening_tree,
            types_tree=_types_tree,
            weighting_of=_weighting_of,
            pictures={
                picture.key: picture.url
                for shown in views.values()
                for view in shown.values()
                for picture in view.pictures
            },
            plotly_js=get_plotlyjs(),
        )
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"figure": _figure, "percent": _percent, "counted": _counted, "rows": _rows}
    return environment


def _figure(value: Any, decimals: int = 0) -> str:
    return "–" if pd.isna(value) else f"{value:,.{decimals}f}"


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.01 else f"{share:.0%}"


def _counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def _rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _screening_tree(fit: Fit) -> charts.Chart:
    shades = np.where(fit.model.scores_ > 1, charts.ALERT, charts.PALETTE[0]).tolist()
    return charts.dendrogram(fit.model.linkage_, fit.ids, shades, fit.model.cut_)


def _types_tree(fit: Fit) -> charts.Chart:
    heights = np.concatenate([[0], fit.model.linkage_[:, 2]])
    cut = float(heights[len(heights) - fit.model.n_types_ :][:2].mean())
    return charts.dendrogram(fit.model.linkage_, fit.ids, [charts.colour(label) for label in fit.model.labels_], cut)


def _weighting_of(result: Result) -> str:
    return getattr(result.fits[0].space, "weighting", "birth") if result.fits else "birth"
