"""CSV files and workbooks in which text stays text."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

_MOST_SHEET_CELLS = 2_000_000
_A4 = 9
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write UTF-8, with an apostrophe before any text that a spreadsheet would run as a formula."""
    safe = table.rename(columns=_quoted)
    for name in safe.columns:
        if not pd.api.types.is_numeric_dtype(safe[name]):
            risky = [value for value in safe[name].dropna().unique().tolist() if _quoted(value) is not value]
            safe[name] = safe[name].map(_quoted) if risky else safe[name]
    safe.to_csv(path, index=False, encoding="utf-8", lineterminator="\n")


def write_workbook(
    tables: Mapping[str, pd.DataFrame], printed: Mapping[str, Sequence[tuple[str, pd.DataFrame]]], path: Path
) -> None:
    """A sheet per table, in which text is never a formula or a link. A table too large to be useful there is left out.

    `printed` are further sheets of one page each: tables with named rows, under headings.
    """
    import xlsxwriter

    with xlsxwriter.Workbook(path, {"constant_memory": True, "nan_inf_to_errors": True, "tmpdir": path.parent}) as book:
        bold, ruled = book.add_format({"bold": True}), {"bottom": 1, "bottom_color": "#BBBBBB"}
        for name, table in tables.items():
            sheet = book.add_worksheet(name)
            if table.size > _MOST_SHEET_CELLS:
                sheet.write_string(0, 0, f"This table is too large for a workbook: see {name}.csv.")
                continue
            sheet.freeze_panes(1, 1)
            sheet.set_column(0, len(table.columns), 16)
            _write_table(sheet, 0, table, bold, None)
        heading, cell = (
            book.add_format(ruled | {"bold": True, "text_wrap": True, "align": "center"}),
            book.add_format(ruled),
        )
        for name, blocks in printed.items():
            sheet, row = book.add_worksheet(name), 0
            sheet.set_paper(_A4)
            sheet.fit_to_pages(1, 1)
            if len(blocks) == 1:
                sheet.set_landscape()
            sheet.set_column(0, 0, 28)
            sheet.set_column(1, max(len(table.columns) for _, table in blocks), 10)
            for title, table in blocks:
                sheet.write_string(row, 0, title, bold)
                sheet.set_row(row + 1, 48)
                _write_table(sheet, row + 1, table.rename_axis("measurement").reset_index(), heading, cell)
                row += len(table) + 3


def _write_table(sheet: Any, top: int, table: pd.DataFrame, heading: Any, cell: Any) -> None:
    for column, name in enumerate(table.columns):
        sheet.write_string(top, column, name, heading)
    write = {float: sheet.write_number, int: sheet.write_number, bool: sheet.write_boolean}
    for row, values in enumerate(table.astype(object).where(table.notna(), None).to_numpy().tolist(), top + 1):
        for column, value in enumerate(values):
            if type(value) in write:
                write[type(value)](row, column, value, cell)
            elif value is not None:
                sheet.write_string(row, column, str(value), cell)


def _quoted(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.lstrip("'").startswith(_FORMULA_STARTS) else value


def unquoted(cell: str) -> str:
    """The text that `write_csv` was given."""
    return cell[1:] if cell.startswith("'") and cell.lstrip("'").startswith(_FORMULA_STARTS) else cell
