"""CSV files in which text stays text."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import to_json

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NEEDS_QUOTES = re.compile(r'[",\r\n]')
_NEEDS_CARE = re.compile(r"""[",\r\n]|\0['=+\-@\t]""")  # in cells that each follow a zero
_ROWS_AT_ONCE = 10_000  # their cells stay in the processor's cache


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write UTF-8, with an apostrophe before any text that a spreadsheet would run as a formula."""
    blank = '""' if len(table.columns) == 1 else ""  # or the row would be an empty line
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join(csv_cells(np.asarray(table.columns, object))) + "\n")
        for rows in written_rows(table, csv_cells, blank):
            file.write("\n".join(map(",".join, rows)) + "\n")


def written_rows(
    table: pd.DataFrame, write: Callable[[np.ndarray], Sequence[str]], blank: str
) -> Iterator[Iterator[tuple[str, ...]]]:
    """Blocks of rows of cells. `write` is given each column's distinct values, which is many times quicker than cell by cell."""
    for start in range(0, len(table), _ROWS_AT_ONCE):
        columns = []
        for _, column in table.iloc[start : start + _ROWS_AT_ONCE].items():
            codes, values = _distinct(column)
            columns.append(np.array([*write(values), blank], object)[codes].tolist())
        yield zip(*columns, strict=True)


def _distinct(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Each row's number among the values, or -1."""
    is_plain = isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"
    cells = column.to_numpy() if is_plain else np.asarray(column, object)
    if is_plain or pd.api.types.infer_dtype(cells) == "string":
        return pd.factorize(cells + 0.0 if cells.dtype.kind == "f" else cells)
    is_given = ~pd.isna(cells)  # among mixed values, True would pass for 1
    return np.where(is_given, np.cumsum(is_given) - 1, -1), cells[is_given]


def csv_cells(values: np.ndarray) -> Sequence[str]:
    if values.dtype == np.float64 and len(values):  # the same shortest digits as `repr` gives, ten times as fast
        return to_json(values.tolist()).decode()[1:-1].replace("Infinity", "inf").split(",")
    texts = list(map(str, values if values.dtype == np.float32 else values.tolist()))
    if values.dtype != object or not _NEEDS_CARE.search("\0" + "\0".join(texts)):
        return texts
    return list(map(_csv_cell, values))


def _csv_cell(value: Any) -> str:
    text = f"'{value}" if isinstance(value, str) and _is_like_a_formula(value) else str(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _is_like_a_formula(text: str) -> bool:
    return text.lstrip("'").startswith(_FORMULA_STARTS)


def unquoted(cell: str) -> str:
    """The text that `write_csv` was given."""
    return cell[1:] if cell.startswith("'") and _is_like_a_formula(cell) else cell
