"""CSV, TSV and XLSX tables as people save them."""

import csv
import io
import re
from collections import Counter
from pathlib import Path

import pandas as pd

from morphotype.errors import InputError, naming
from morphotype.io.tables.names import find_id_column, name_key
from morphotype.io.tables.numbers import UNITS, parse_numbers
from morphotype.io.tables.writing import unquoted
from morphotype.io.text import read_text

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
MOST_TABLE_BYTES = 1_000_000_000

_TOTALS = {"total", "totals", "grandtotal", "sum", "mean", "average", "median", "sd"}


def read_table(path: str | Path) -> pd.DataFrame:
    """Read a table. Columns of numbers become numeric; ids and codes such as `0013` stay text; blanks are missing."""
    path = Path(path)
    with naming(path):
        if path.is_file() and path.stat().st_size > MOST_TABLE_BYTES:
            raise InputError(
                f"is larger than the limit of {MOST_TABLE_BYTES / 1e9:.0f} GB; keep only the columns needed"
            )
        try:
            rows, delimiter = (_workbook_rows(path), ",") if path.suffix.lower() == ".xlsx" else _text_rows(path)
        except Exception as error:  # openpyxl and zipfile raise all kinds on a damaged workbook
            raise InputError("cannot be read as a table; save it as CSV or XLSX", error) from error
        cells, units = _without_notes(_below_header(rows))
        numbers, own_units = parse_numbers(cells.drop(columns=find_id_column(cells.columns) or []), delimiter)
    for name in cells.columns:
        if name in numbers:
            cells[name] = numbers[name]
        else:
            cells[name] = cells[name].map({cell: unquoted(cell) or None for cell in cells[name].unique()})
    cells.attrs["units"] = units | own_units
    return cells


def _workbook_rows(path: Path) -> list[list[str]]:
    """The sheet with the most cells: a cover sheet often comes first."""
    sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=str, keep_default_na=False)
    return max(sheets.values(), key=lambda sheet: sheet.size).to_numpy().tolist()


def _text_rows(path: Path) -> tuple[list[list[str]], str]:
    import clevercsv

    text = read_text(path)
    sample = "\n".join([line for line in text[:100_000].splitlines() if line.strip()][:30])
    dialect = clevercsv.Detector().detect(sample, delimiters=",;\t|") if sample else None
    delimiter = (dialect and dialect.delimiter) or ","
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)), delimiter


def _below_header(rows: list[list[str]]) -> pd.DataFrame:
    """The cells under the header, as text, without titles, notes, blank rows and blank columns."""
    stripped = ([cell.strip() for cell in row] for row in rows)
    rows = [row for row in stripped if any(row)]
    filled = [sum(map(bool, row)) for row in rows[:100]]
    width = max(filled, default=0)
    start = next((i for i, count in enumerate(filled) if count > width / 2 and count >= width - 1), len(rows))
    if start + 1 >= len(rows):
        raise InputError("holds no table; it needs a header and at least one row under it")
    header = rows[start]
    for row in rows[start + 1 :]:
        if any(row[len(header) :]):
            raise InputError(
                f"the row that starts with {row[0]!r} has more cells than the header; "
                "put quotes around any value that holds the separator"
            )
    blank = [""] * len(header)
    cells = pd.DataFrame(
        [(row + blank)[: len(header)] for row in rows[start + 1 :] if row != header] or [blank], dtype=object
    )
    kept = [i for i, name in enumerate(header) if name or cells[i].any()]
    names = [unquoted(header[i]) or f"column_{i + 1}" for i in kept]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"more than one column is named {repeated[0]!r}; rename one")
    return cells[kept].set_axis(names, axis=1)


def _without_notes(cells: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """Take off a row of units under the header, and rules and totals at the foot. Return the units by column."""
    units = {name: cell.strip("()[] ").casefold() for name, cell in cells.iloc[0].items() if cell}
    labels = cells[find_id_column(cells.columns) or cells.columns[0]]
    is_unlabelled = not labels.iloc[0] and labels.iloc[1:].all() and re.search(r"\d", "".join(cells.iloc[-1]))
    names_units = any(unit in (*UNITS, "years", "unit", "units") for unit in units.values())
    start = int(len(cells) > 1 and bool(names_units or is_unlabelled) and not re.search(r"\d", "".join(units.values())))
    end = len(cells)
    while end > start + 1 and _is_footer(cells.iloc[end - 1]):
        end -= 1
    return cells.iloc[start:end].reset_index(drop=True), units if start else {}


def _is_footer(row: pd.Series) -> bool:
    return not name_key("".join(row)) or name_key(next(filter(None, row))) in _TOTALS
