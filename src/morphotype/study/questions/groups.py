"""Answer a question for each group apart, and join the answers."""

from collections.abc import Callable

import pandas as pd

from morphotype.errors import InputError
from morphotype.study.cohort import Cohort, in_group
from morphotype.study.results import Result
from morphotype.threads import in_threads

FitGroup = Callable[[Cohort, str, list[str], Result], None]
"""Fills an empty result from a group's name and members, with `columns` indexed by id. An `InputError` skips the group."""


def fit_groups(cohort: Cohort, ids: list[str], fit_group: FitGroup, noun: str, step: str) -> Result:
    """With `by`, each table gets a column `group`. `noun` names what is sought, in the plural."""
    groups = cohort.by_group(ids)

    def attempt(group: str) -> Result:
        part = Result(pd.DataFrame())
        try:
            fit_group(cohort, group, groups[group], part)
        except InputError as error:
            return Result(pd.DataFrame(), notes=[*part.notes, f"{noun}{in_group(group)} were skipped: {error}."])
        for table in part.tables.values() if cohort.settings.by else ():
            table.insert(int(table.columns[0] == "id"), "group", group)
        return part

    parts = list(cohort.progress(in_threads(attempt, groups, cohort.settings.jobs), step, len(groups)))
    columns = pd.concat([part.columns for part in parts if part.fits] or [pd.DataFrame(index=pd.Index([], object))])
    whole = Result(columns.rename_axis("id").reset_index())
    for part in parts:
        whole.fits += part.fits
        whole.notes += part.notes
        whole.models |= part.models
        whole.portraits |= part.portraits
    for name in dict.fromkeys(name for part in parts for name in part.tables):
        whole.tables[name] = pd.concat([part.tables[name] for part in parts if name in part.tables], ignore_index=True)
    return whole
