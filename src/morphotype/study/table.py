"""The table of subjects: a row per input, in the order of the input."""

import re

import numpy as np
import pandas as pd

from morphotype.io.tables.measurements import KNOWN_MEASUREMENTS
from morphotype.study.cohort import Cohort
from morphotype.study.results import Result

_OUR_COLUMNS = re.compile(
    r"id|status|reason|fault_place|fault_score|unusual|group|morphotype|ffit_shape|ffit_margin_mm|size_label|size_cluster|size_runner_up"
    r"|archetype(_\d+)?|measurement_notes|assignment_notes|file|unit|unit_source|up_axis|front|side|removed|residual_(mean|rms|max)_mm|poor_fit|points|triangles",
    re.IGNORECASE,
)


def subjects_table(cohort: Cohort, results: dict[str, Result]) -> pd.DataFrame:
    screening, *others = (result.columns.set_index("id") for result in results.values())
    return assemble(cohort, screening, cohort.groups if cohort.settings.by else None, others)


def assemble(
    cohort: Cohort, screening: pd.DataFrame, groups: pd.Series | None, parts: list[pd.DataFrame]
) -> pd.DataFrame:
    """From tables that are indexed by id."""
    ids = cohort.given.index
    screening, *others = (part.reindex(ids) for part in (screening, *parts))
    screening["status"] = screening["status"].fillna("unreadable")
    screening["reason"] = (
        screening["reason"].astype(object).where(~ids.isin(list(cohort.problems)), ids.map(cohort.problems))
    )
    screening["unusual"] = screening["unusual"].eq(True)
    if groups is not None:
        screening["group"] = groups
    return pd.concat([screening, _given(cohort), *others, _framing(cohort)], axis=1).rename_axis("id").reset_index()


def _given(cohort: Cohort) -> pd.DataFrame:
    """The user's columns, clear of our names. In a table of measurements, one with our name is ours already."""
    measured = {*KNOWN_MEASUREMENTS, "volume_l"} if cohort.scans else set(cohort.recognised[0].columns)
    given = cohort.given.copy()
    given.attrs = {}
    for name in cohort.given.columns:
        if not cohort.scans and name in measured:
            del given[name]
        elif _OUR_COLUMNS.fullmatch(name) or name.casefold() in measured:
            free = f"given_{name}"
            while free in given.columns:
                free = f"given_{free}"
            given = given.rename(columns={name: free})
    return given


def _framing(cohort: Cohort) -> pd.DataFrame:
    """What was done to each scan."""
    if not cohort.scans:
        return pd.DataFrame(index=cohort.given.index)
    overviews = cohort.overviews(cohort.readable)
    names = ["unit", "unit_source", "up", "front", "side", "removed", "points", "triangles"]
    table = pd.DataFrame(list(overviews.values()), list(overviews), names).rename(columns={"up": "up_axis"})
    table["up_axis"] = [
        axis[::-1].upper() for axis in table["up_axis"]
    ]  # `Z+`, since spreadsheets take +z for a formula
    table["front"] = [f"({' '.join(f'{value:.2f}' for value in np.round(front, 2) + 0.0)})" for front in table["front"]]
    unused = {
        "foot": [],
        "body": ["side"],
        "other": ["side", "removed"],
        "outline": ["side", "removed", "front", "up_axis", "triangles"],
    }
    table = table.drop(columns=unused[cohort.scans.framing.part]).reindex(cohort.given.index)
    table.insert(0, "file", [source.name for source in cohort.scans.sources.values()])
    return table
