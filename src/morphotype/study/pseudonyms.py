"""Replace ids with pseudonyms before anything is fitted, so that no result can hold a real one."""

import re
from dataclasses import replace

import pandas as pd

from morphotype.study.cohort import Cohort

_MOST_CATEGORIES = 20


def is_identifying(column: pd.Series) -> bool:
    """Text in which most values are someone's own, such as names, rather than categories."""
    distinct = column.nunique()
    return not pd.api.types.is_numeric_dtype(column) and (
        distinct > _MOST_CATEGORIES or 2 * distinct > max(column.count(), 4)
    )


def use_pseudonyms(cohort: Cohort) -> pd.DataFrame:
    """Returns the key. Pseudonyms keep the ids' order, so results are the same as without them."""
    ids = sorted(cohort.given.index)
    names = {subject: f"P{number:0{len(str(len(ids)))}}" for number, subject in enumerate(ids, 1)}
    needed = {cohort.column(cohort.settings.by, "--by")} if cohort.settings.by else set()
    private = [
        name for name in cohort.given if (name == "folder" or is_identifying(cohort.given[name])) and name not in needed
    ]
    cohort.given = cohort.given.drop(columns=private).rename(index=names)
    cohort.notes = [re.sub(r"\): .*", ").", note) for note in cohort.notes]
    cohort.coordinates = {names[subject]: points for subject, points in cohort.coordinates.items()}
    if cohort.scans:
        sources, keys = cohort.scans.sources, cohort.scans.keys
        cohort.scans.sources = {
            names[old]: replace(source, id=names[old], name=names[old]) for old, source in sources.items()
        }
        cohort.scans.keys = {names[old]: key for old, key in keys.items()}
    else:
        cohort.problems = {
            names[old]: re.sub(r"^[^:]*\.\w+: ", "", problem) for old, problem in cohort.problems.items()
        }
    return pd.DataFrame({"pseudonym": list(names.values()), "id": ids})
