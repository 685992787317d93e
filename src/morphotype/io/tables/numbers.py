"""Numbers in cells of text: decimal commas, thousands separators, units and blanks."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from morphotype.errors import InputError

UNITS = ("mm", "cm", "in", "inch", "inches", "kg", "lb", "lbs")  # not m, which is months and male too

_BLANK = re.compile(r"(?i)|n/?a|nan|null|none|[-–.?]|[+-]?inf(inity)?|#(n/a|div/0!|value!|ref!|num!|name\?|null!)")
_WITH_UNIT = re.compile(rf"(?i)(.*\d) ?({'|'.join(UNITS)})")


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{thousands} '\u2019]\d{{3}})+|0|[1-9]\d{{0,14}})"
    return re.compile(rf"[+-]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?")


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def is_blank(cell: str) -> bool:
    return bool(_BLANK.fullmatch(cell))


def parse_numbers(cells: pd.DataFrame, delimiter: str) -> tuple[dict[str, pd.Series], dict[str, str]]:
    """The columns of text that hold only numbers and blanks, as numbers; and the unit of those whose cells give one."""
    written, marks = {}, {}
    units: dict[str, str] = {}
    for name in cells.columns:
        written[name], unit = _written_numbers(cells[name].unique())
        possible = {mark for mark, number in _NUMBER.items() if all(map(number.fullmatch, written[name].values()))}
        if written[name] and possible:
            marks[name] = possible
            units |= {name: unit} if unit else {}
    numbers = {}
    for name in marks:
        mark = _decimal_mark(name, written[name].values(), marks, delimiter)
        plain = str.maketrans(mark, ".", " '\u2019" + ".,".replace(mark, ""))
        numbers[name] = pd.to_numeric(
            cells[name].map({cell: number.translate(plain) for cell, number in written[name].items()}), errors="coerce"
        )
    return numbers, units


def as_numbers(column: pd.Series, labels: Iterable[object]) -> pd.Series:
    """Floats, from a column that must hold numbers. An error names the first cell that does not, by its row's label."""
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    rows = np.flatnonzero(numbers.isna() & column.notna())
    words = {row: cell for row, cell in zip(rows, column.iloc[rows].astype(str), strict=True) if not is_blank(cell)}
    if words:
        # A decimal comma is no fault of its own: it is left unread only where another cell keeps the column text.
        row = next((row for row, cell in words.items() if not _NUMBER[","].fullmatch(cell)), min(words))
        raise InputError(
            f"column {column.name!r} must hold numbers, but {list(labels)[row]} has {words[row]!r}; "
            "correct it or leave it blank"
        )
    return numbers.where(np.isfinite(numbers))


def _written_numbers(cells: Iterable[str]) -> tuple[dict[str, str], str]:
    """Each cell that is not blank, in plain characters and without the unit that all of them end in; and that unit."""
    written = {cell: unicodedata.normalize("NFKC", cell).replace("−", "-") for cell in cells if not is_blank(cell)}
    if not all(map(_WITH_UNIT.fullmatch, written.values())):
        return written, ""
    units = {_WITH_UNIT.sub(r"\2", text).casefold() for text in written.values()}
    if len(units) != 1:
        return written, ""
    return {cell: _WITH_UNIT.sub(r"\1", text) for cell, text in written.items()}, units.pop()


def _decimal_mark(name: str, cells: Iterable[str], marks: dict[str, set[str]], delimiter: str) -> str:
    """A column's own cells decide, then the other columns, then the separator. Only 1,234 can stay ambiguous."""
    if len(marks[name]) == 1:
        return min(marks[name])
    elsewhere = {min(each) for each in marks.values() if len(each) == 1}
    if len(elsewhere) == 1:
        return elsewhere.pop()
    doubtful = next((cell for cell in cells if "," in cell or (delimiter == ";" and "." in cell)), None)
    if doubtful and delimiter != ",":
        raise InputError(
            f"{doubtful!r} in column {name!r} may have a decimal mark or a thousands separator; "
            "save the numbers without thousands separators, or as XLSX"
        )
    return "."
