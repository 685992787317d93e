"""One of the user's columns, as labels, numbers or flags."""

from collections.abc import Iterable

import pandas as pd

from morphotype.errors import SettingsError, as_wrong_call
from morphotype.io.tables.names import find_column, unify_spellings
from morphotype.io.tables.numbers import as_numbers

_YES, _NO = {"1", "true", "yes", "y", "x", "faulty"}, {"0", "false", "no", "n", "ok"}


def column_named(columns: Iterable[str], name: str, purpose: str) -> str:
    """Found whatever its letter case."""
    names = list(columns)
    found = find_column(names, name)
    if found is None:
        existing = f"the columns are {', '.join(names)}" if names else "there are no columns"
        raise SettingsError(f"there is no column {name!r} for {purpose}: {existing}; add it with --subjects TABLE")
    return found


def labels_of(columns: pd.DataFrame, name: str, purpose: str) -> pd.Series:
    return unify_spellings(columns[column_named(columns.columns, name, purpose)]).astype(object)


def numbers_of(columns: pd.DataFrame, name: str, purpose: str) -> pd.Series:
    with as_wrong_call():
        return as_numbers(columns[column_named(columns.columns, name, purpose)], columns.index)


def flags_of(columns: pd.DataFrame, name: str, purpose: str) -> pd.Series:
    """A column of yes and no as booleans. Blank is no."""
    words = labels_of(columns, name, purpose).fillna("no").str.casefold()
    if unknown := sorted(set(words) - _YES - _NO):
        raise SettingsError(f"column {name!r} holds {unknown[0]!r}; for {purpose} use yes and no, or 1 and 0")
    return words.isin(_YES)
