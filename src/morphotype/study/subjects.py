"""What the user says about the subjects, joined to the scans by id."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from morphotype.errors import SettingsError, as_wrong_call, naming
from morphotype.io.meshes.files import MESH_SUFFIXES
from morphotype.io.tables.measurements import with_numeric_measurements
from morphotype.io.tables.names import find_column, find_id_column, unify_spellings
from morphotype.io.tables.numbers import as_numbers
from morphotype.io.tables.reading import read_table

NO_VALUE = "(blank)"
_MOST_LISTED = 20
_YES, _NO = {"1", "true", "yes", "y", "x", "faulty"}, {"0", "false", "no", "n", "ok"}


def given_columns(columns: pd.DataFrame, subjects: Path | pd.DataFrame | None) -> tuple[pd.DataFrame, list[str]]:
    """The input's own `columns`, indexed by id, overridden by the subjects table; and notes on ids that do not match."""
    ids = list(columns.index)
    if subjects is None:
        return columns, []
    name = "the subjects table" if isinstance(subjects, pd.DataFrame) else subjects.name
    with as_wrong_call():
        table = open_table(subjects)
    table = table.reset_index(drop=isinstance(table.index, pd.RangeIndex)).rename(columns=str)
    id_column = find_id_column(table.columns) or max(table.columns, key=lambda c: len(match_ids(ids, table[c])))
    table = table[table[id_column].notna()].drop_duplicates().reset_index(drop=True)
    row_ids = table.pop(id_column)
    if (repeated := row_ids.astype(str).str.casefold().duplicated()).any():
        raise SettingsError(f"{name}: the id {row_ids[repeated].iloc[0]!r} has more than one row; keep one")
    rows = match_ids(ids, row_ids)
    if not rows:
        raise SettingsError(
            f"{name}: no value in column {id_column!r} is the id of a scan, such as {ids[0]!r}; "
            "name the column of ids `id`, and use the scans' file names without the suffix"
        )

    joined = table.reindex([rows.get(subject, -1) for subject in ids]).set_axis(ids)
    for column in columns.columns:
        if twin := find_column(joined.columns, column):
            joined[twin] = joined[twin].where(joined[twin].notna(), columns[column])
        else:
            joined[column] = columns[column]
    joined.attrs["units"] = columns.attrs.get("units", {}) | table.attrs.get("units", {})
    notes = []
    if unmatched := [str(subject) for subject in row_ids.drop(list(set(rows.values())))]:
        notes.append(f"Ids in {name} that match no scan ({len(unmatched)}): {listed(unmatched)}.")
    if unlisted := [subject for subject in ids if subject not in rows]:
        notes.append(f"Scans with no row in {name} ({len(unlisted)}): {listed(unlisted)}.")
    return joined, notes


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


def listed(items: Sequence[str]) -> str:
    more = f" and {len(items) - _MOST_LISTED} more" if len(items) > _MOST_LISTED else ""
    return ", ".join(items[:_MOST_LISTED]) + more


def open_table(source: Path | pd.DataFrame) -> pd.DataFrame:
    table = source.rename(columns=str) if isinstance(source, pd.DataFrame) else read_table(source)
    with naming("the table" if isinstance(source, pd.DataFrame) else source):
        return with_numeric_measurements(table)


def match_ids(ids: Sequence[str], row_ids: pd.Series) -> dict[str, int]:
    """Each scan's row. Looser spellings count only where they leave no doubt."""

    def bare(text: str) -> str:
        stem, _, suffix = text.rpartition(".")
        return stem if f".{suffix}" in MESH_SUFFIXES else text

    spellings = (
        lambda text: text,
        lambda text: bare(text.casefold().replace("\\", "/")),
        lambda text: bare(re.split(r"[/\\]", text.casefold())[-1]),
        lambda text: re.sub(r"^0+(?=\d+$)|(?<=^\d)\.0$|(?<=\d\d)\.0$", "", text),  # spreadsheets turn 0013 into 13
    )
    rows: dict[str, int] = {}
    for spell in spellings:
        taken = set(rows.values())
        free = {row: spell(str(value).strip()) for row, value in enumerate(row_ids) if row not in taken}
        open_ids = {subject: spell(subject) for subject in ids if subject not in rows}
        row_counts, id_counts = Counter(free.values()), Counter(open_ids.values())
        row_of = {key: row for row, key in free.items() if row_counts[key] == 1 and id_counts[key] == 1}
        rows |= {subject: row_of[key] for subject, key in open_ids.items() if key in row_of}
    return rows
