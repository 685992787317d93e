"""CSV, TSV and XLSX tables as people save them, and CSV files in which text stays text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from morphotype.errors import InputError

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")

_ID_NAMES = ("id", "subjectid", "scanid", "participantid", "subject", "scan", "participant", "filename", "file")
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", ".", "?"}
MOST_TABLE_BYTES = 1_000_000_000
_MOST_SHEET_CELLS = 2_000_000
_UNITS = {"mm", "cm", "in", "inch", "inches", "kg", "lb", "lbs", "years", "unit", "units"}
_TOTALS = {"", "total", "totals", "grandtotal", "sum", "mean", "average", "median", "sd"}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_SEX_WORDS = dict.fromkeys(("f", "w", "female", "females", "woman", "women", "girl", "girls"), "female") | (
    dict.fromkeys(("m", "male", "males", "man", "men", "boy", "boys"), "male")
)


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{thousands} '\u2019\u00a0\u202f]\d{{3}})+|0|[1-9]\d{{0,14}})"
    return re.compile(rf"[+\-−]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?")


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def read_table(path: str | Path) -> pd.DataFrame:
    """Read a table. Columns of numbers become numeric; ids and codes such as `0013` stay text; blanks are missing."""
    path = Path(path)
    if path.is_file() and path.stat().st_size > MOST_TABLE_BYTES:
        raise InputError(
            f"{path}: is larger than the limit of {MOST_TABLE_BYTES / 1e9:.0f} GB; keep only the columns needed"
        )
    try:
        rows, delimiter = (_workbook_rows(path), ",") if path.suffix.lower() == ".xlsx" else _text_rows(path)
    except Exception as error:  # openpyxl and zipfile raise all kinds on a damaged workbook
        raise InputError(f"{path}: cannot be read as a table ({error}); save it as CSV or XLSX") from error
    cells, units = _without_notes(_below_header(path, rows))
    id_column = find_id_column(cells.columns)
    values = [name for name in cells.columns if name != id_column]
    distinct = {name: [cell for cell in cells[name].unique() if cell.casefold() not in _MISSING] for name in values}
    numeric = {
        name: marks
        for name, column in distinct.items()
        if column and (marks := {mark for mark, number in _NUMBER.items() if all(map(number.fullmatch, column))})
    }
    for name in cells.columns:
        if name in numeric:
            mark = _decimal_mark(path, name, distinct[name], numeric, delimiter)
            cells[name] = pd.to_numeric(cells[name].map({cell: _plain(cell, mark) for cell in distinct[name]}))
        else:
            cells[name] = cells[name].map({cell: _unquoted(cell) or None for cell in cells[name].unique()})
    cells.attrs["units"] = units
    return cells


def read_number_rows(path: Path) -> np.ndarray:
    """[n, k] from lines of numbers parted by spaces, commas or semicolons, after an optional count or header."""
    lines = read_text(path).strip().splitlines()
    while lines and (lines[0].lstrip()[:1] not in set("0123456789+-.") or lines[0].strip().isdigit()):
        del lines[0]
    has_decimal_commas = bool(lines) and (";" in lines[0] or len(lines[0].replace(", ", ",").split()) > 1)
    separators = str.maketrans(",;", ". " if has_decimal_commas else "  ")
    try:
        return np.loadtxt([line.translate(separators) for line in lines or ["nothing"]], ndmin=2)
    except ValueError as error:
        raise InputError(
            f"the file is cut off, or is not rows of numbers ({str(error)[:60]}); export it again"
        ) from error


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write UTF-8, with an apostrophe before any text that they would run as a formula."""
    safe = table.rename(columns=_quoted)
    for name in safe.columns:
        if not pd.api.types.is_numeric_dtype(safe[name]):
            safe[name] = safe[name].map(_quoted)
    safe.to_csv(path, index=False, encoding="utf-8", lineterminator="\n")


def write_workbook(tables: Mapping[str, pd.DataFrame], path: Path) -> None:
    """A sheet per table, in which text is never a formula or a link. A table too large to be useful there is left out."""
    import xlsxwriter

    with xlsxwriter.Workbook(path, {"constant_memory": True, "nan_inf_to_errors": True, "tmpdir": path.parent}) as book:
        for name, table in tables.items():
            sheet = book.add_worksheet(name)
            if table.size > _MOST_SHEET_CELLS:
                sheet.write_string(0, 0, f"This table is too large for a workbook: see {name}.csv.")
                continue
            sheet.freeze_panes(1, 1)
            sheet.set_column(0, len(table.columns), 16)
            bold = book.add_format({"bold": True})
            for column, name in enumerate(table.columns):
                sheet.write_string(0, column, name, bold)
            write = {float: sheet.write_number, int: sheet.write_number, bool: sheet.write_boolean}
            for row, values in enumerate(table.astype(object).where(table.notna(), None).to_numpy().tolist(), 1):
                for column, value in enumerate(values):
                    if type(value) in write:
                        write[type(value)](row, column, value)
                    elif value is not None:
                        sheet.write_string(row, column, str(value))


def name_key(name: str) -> str:
    """What is left of a column's name without letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def find_column(columns: Iterable[str], name: str) -> str | None:
    matches = [column for column in columns if name_key(column) == name_key(name)]
    return name if name in matches else next(iter(matches), None)


def find_id_column(columns: Iterable[str]) -> str | None:
    listed = list(columns)
    return next((found for name in _ID_NAMES if (found := find_column(listed, name))), None)


def sex_of(word: str) -> str | None:
    return _SEX_WORDS.get(word.casefold())


def unify_spellings(column: pd.Series) -> pd.Series:
    """Text labels, with values that differ only in letter case (or as `M` and `male`) given their commonest form."""
    text = column.map(lambda value: f"{value:.15g}" if isinstance(value, float) else str(value), na_action="ignore")
    counts = Counter(text.dropna())
    is_sex = name_key(str(column.name)) in ("sex", "gender")
    keys = {word: (is_sex and sex_of(word)) or word.casefold() for word in counts}
    commonest = {keys[word]: word for word in sorted(counts, key=lambda word: (counts[word], word))}
    return text.map({word: commonest[key] for word, key in keys.items()})


def _workbook_rows(path: Path) -> list[list[str]]:
    """The sheet with the most cells: a cover sheet often comes first."""
    sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=str, keep_default_na=False)
    return max(sheets.values(), key=lambda sheet: sheet.size).to_numpy().tolist()


def read_text(path: Path) -> str:
    from charset_normalizer import from_bytes

    return str(from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best() or "")


def _text_rows(path: Path) -> tuple[list[list[str]], str]:
    import clevercsv

    text = read_text(path)
    sample = "\n".join([line for line in text[:100_000].splitlines() if line.strip()][:30])
    dialect = clevercsv.Detector().detect(sample, delimiters=",;\t|") if sample else None
    delimiter = (dialect and dialect.delimiter) or ","
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)), delimiter


def _below_header(path: Path, rows: list[list[str]]) -> pd.DataFrame:
    """The cells under the header, as text, without titles, notes, blank rows and blank columns."""
    stripped = ([cell.strip() for cell in row] for row in rows)
    rows = [row for row in stripped if any(row)]
    filled = [sum(map(bool, row)) for row in rows[:100]]
    width = max(filled, default=0)
    start = next((i for i, count in enumerate(filled) if count > width / 2 and count >= width - 1), len(rows))
    if start + 1 >= len(rows):
        raise InputError(f"{path}: holds no table; it needs a header and at least one row under it")
    header = rows[start]
    for row in rows[start + 1 :]:
        if any(row[len(header) :]):
            raise InputError(
                f"{path}: the row that starts with {row[0]!r} has more cells than the header; "
                "put quotes around any value that holds the separator"
            )
    blank = [""] * len(header)
    cells = pd.DataFrame(
        [(row + blank)[: len(header)] for row in rows[start + 1 :] if row != header] or [blank], dtype=object
    )
    kept = [i for i, name in enumerate(header) if name or cells[i].any()]
    names = [_unquoted(header[i]) or f"column_{i + 1}" for i in kept]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{path}: more than one column is named {repeated[0]!r}; rename one")
    return cells[kept].set_axis(names, axis=1)


def _without_notes(cells: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """Take off a row of units under the header, and rows of totals at the foot. Return the units by column."""
    units = {name: cell.strip("()[] ").casefold() for name, cell in cells.iloc[0].items() if cell}
    start = int(
        len(cells) > 1
        and any(unit in _UNITS for unit in units.values())
        and not re.search(r"\d", "".join(units.values()))
    )
    end = len(cells)
    while end > start + 1 and name_key(next(filter(None, cells.iloc[end - 1]))) in _TOTALS:
        end -= 1
    return cells.iloc[start:end].reset_index(drop=True), units if start else {}


def _decimal_mark(path: Path, name: str, cells: list[str], numeric: dict[str, set[str]], delimiter: str) -> str:
    """A column's own cells decide, then the other columns, then the separator. Only 1,234 can stay ambiguous."""
    if len(numeric[name]) == 1:
        return min(numeric[name])
    elsewhere = {min(marks) for marks in numeric.values() if len(marks) == 1}
    if len(elsewhere) == 1:
        return elsewhere.pop()
    doubtful = next((cell for cell in cells if "," in cell or (delimiter == ";" and "." in cell)), None)
    if doubtful and delimiter != ",":
        raise InputError(
            f"{path}: {doubtful!r} in column {name!r} may have a decimal mark or a thousands separator; "
            "save the numbers without thousands separators, or as XLSX"
        )
    return "."


def _plain(cell: str, mark: str) -> str:
    return re.sub(rf"[^\deE+\-{mark}]", "", cell.replace("−", "-")).replace(mark, ".")


def _quoted(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.lstrip("'").startswith(_FORMULA_STARTS) else value


def _unquoted(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell.lstrip("'").startswith(_FORMULA_STARTS) else cell
