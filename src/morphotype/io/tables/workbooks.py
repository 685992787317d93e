"""Workbooks in which text stays text.

XlsxWriter lays the sheets out. It takes five microseconds a cell, so the rows of the tables are put in afterwards.
"""

import io
import math
import re
import zipfile
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from morphotype.io.tables.writing import csv_cells, written_rows

_MOST_SHEET_CELLS, _MOST_CHARACTERS = 2_000_000, 32_767  # the second is Excel's, for one cell
_A4 = 9  # Excel's code
_BLANK = "<c/>"
# What XML cannot hold is written as _xHHHH_, and so must be the underscore of text that already looks like that.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def write_workbook(
    tables: Mapping[str, pd.DataFrame], printed: Mapping[str, Sequence[tuple[str, pd.DataFrame]]], path: Path
) -> None:
    """A sheet per table, in which text is never a formula or a link. A table too large to be useful there is left out.

    `printed` are further sheets of one page each: tables with named rows, under headings.
    """
    import xlsxwriter

    laid_out, bodies = io.BytesIO(), {}
    with xlsxwriter.Workbook(laid_out, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        bold = book.add_format({"bold": True})
        for number, (name, table) in enumerate(tables.items(), 1):
            sheet = book.add_worksheet(name)
            if table.size > _MOST_SHEET_CELLS:
                sheet.write_string(0, 0, f"This table is too large for a workbook: see {name}.csv.")
                continue
            sheet.freeze_panes(1, 1)
            sheet.set_column(0, len(table.columns), 16)
            _write_headings(sheet, 0, table, bold)
            bodies[f"xl/worksheets/sheet{number}.xml"] = table
        for name, blocks in printed.items():
            _write_page(book, name, blocks, bold)
    with zipfile.ZipFile(laid_out) as parts, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as whole:
        for name in parts.namelist():
            part = parts.read(name)
            whole.writestr(name, _with_rows(part.decode(), bodies[name]) if name in bodies else part)


def _write_headings(sheet: Any, row: int, table: pd.DataFrame, look: Any) -> None:
    for column, name in enumerate(table.columns):
        sheet.write_string(row, column, name, look)


def _write_page(book: Any, name: str, blocks: Sequence[tuple[str, pd.DataFrame]], bold: Any) -> None:
    ruled = {"bottom": 1, "bottom_color": "#BBBBBB"}
    heading, cell = (
        book.add_format(ruled | {"bold": True, "text_wrap": True, "align": "center"}),
        book.add_format(ruled),
    )
    sheet, top = book.add_worksheet(name), 0
    sheet.set_paper(_A4)
    sheet.fit_to_pages(1, 1)
    if len(blocks) == 1:
        sheet.set_landscape()
    sheet.set_column(0, 0, 28)
    sheet.set_column(1, max(len(table.columns) for _, table in blocks), 10)
    for title, table in blocks:
        sheet.write_string(top, 0, title, bold)
        sheet.set_row(top + 1, 48)
        _write_headings(sheet, top + 1, table.rename_axis("measurement").reset_index(), heading)
        for row, (label, values) in enumerate(table.iterrows(), top + 2):
            sheet.write_string(row, 0, str(label), cell)
            for column in np.flatnonzero(values.notna()).tolist():
                sheet.write_number(row, column + 1, values.iloc[column], cell)
        top += len(table) + 3


def _with_rows(sheet: str, table: pd.DataFrame) -> str:
    """A cell without an address follows the one before it."""
    cells = (row for block in written_rows(table, _cells, _BLANK) for row in block)
    rows = "".join(f'<row r="{number}">{"".join(row)}</row>' for number, row in enumerate(cells, 2))
    sheet = re.sub(
        r'<dimension ref="(?:A1:)?([A-Z]+)1"/>', rf'<dimension ref="A1:\g<1>{len(table) + 1}"/>', sheet, count=1
    )
    return sheet.replace("</sheetData>", f"{rows}</sheetData>")


def _cells(values: np.ndarray) -> list[str]:
    if values.dtype.kind in "iuf" and np.isfinite(values).all():
        return [f"<c><v>{number}</v></c>" for number in csv_cells(values)]
    return list(map(_cell, values.tolist()))


def _cell(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return f'<c t="b"><v>{int(value)}</v></c>'
    if isinstance(value, float | int | np.integer | np.floating) and math.isfinite(value):
        return f"<c><v>{value}</v></c>"
    text = _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", escape(str(value)[:_MOST_CHARACTERS], quote=False))
    return f'<c t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>'
