"""Fill the report's templates from a study."""

from functools import cache
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from morphotype.report import charts, figures
from morphotype.report.interactive import population_data, titles_of, viewer_data
from morphotype.report.portraits import PortraitView
from morphotype.study.results import Study
from morphotype.threads import in_threads


def render_report(study: Study, note: str = "", jobs: int = -1) -> str:
    """The whole page. It holds no face and no link outside."""

    def drawn(portraits: dict[str, Any]) -> dict[str, PortraitView]:
        shown = in_threads(lambda portrait: PortraitView(portrait, study.settings["part"]), portraits.values(), jobs)
        return dict(zip(portraits, shown, strict=True))

    views = {name: drawn(result.portraits) for name, result in study.results.items()}
    pictures = (picture for shown in views.values() for view in shown.values() for picture in view.pictures)
    return (
        _environment()
        .get_template("report.html")
        .render(
            study=study,
            note=note,
            views=views,
            titles=titles_of(study),
            subjects=study.subjects,
            fits={
                name: study.results[name].fits if name in study.results else []
                for name in ("screen", "types", "sizes", "archetypes")
            },
            charts=charts,
            figures=figures,
            viewer=viewer_data(study),
            population=population_data(study),
            pictures={picture.key: picture.url for picture in pictures},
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
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {
        "figure": _figure,
        "percent": _percent,
        "counted": _counted,
        "rows": _rows,
        "of_group": _of_group,
    }
    environment.filters["heading"] = figures.heading
    return environment


def _figure(value: Any, decimals: int | str = 0) -> str:
    """`decimals` may be `g`, for as many as the value has."""
    return (
        "–"
        if pd.isna(value)
        else f"{value:,.{6 if abs(value) >= 100 else 4}g}"
        if decimals == "g"
        else f"{value:,.{decimals}f}"
    )


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"


def _counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def _rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _of_group(table: pd.DataFrame, group: str) -> pd.DataFrame:
    return table[table["group"] == group] if group else table
