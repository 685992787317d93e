"""A size chart that is in use, as its owner wrote it."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from morphotype.errors import InputError, naming
from morphotype.io.tables.measurements import MILLIMETRES, recognise_measurements
from morphotype.io.tables.numbers import as_numbers
from morphotype.io.tables.reading import read_table

_END = re.compile(r"(?i)(?:^|[\s_.-]+)(min|max|from|to)(?=$|[\s_.(\[-])")
_RANGE = re.compile(r"^(\d+(?:[.,]\d+)?)\s*(?:-|–|to)\s*(\d+(?:[.,]\d+)?)(?: ?(?:mm|cm|in))?$")


def read_chart(path: Path) -> dict[str, tuple[np.ndarray, np.ndarray | None]]:
    """By key dimension, each size's least and greatest value [k, 2]: as given, and in mm if the key is one we know.

    A key is a pair of columns such as `chest_min` and `chest_max`, or one column of ranges such as `86-94`.
    """
    table = read_table(path)
    with naming(path):
        return {key: (edges, _in_mm(key, edges, table.attrs["units"])) for key, edges in _ranges(table).items()}


def _ranges(table: pd.DataFrame) -> dict[str, np.ndarray]:
    labels = [f"size {number}" for number in range(1, len(table) + 1)]
    ends: dict[str, dict[bool, pd.Series]] = {}
    for column in table.columns:
        ranges = table[column].astype(str).str.extract(_RANGE)
        if end := _END.search(column):
            key = _END.sub("", column).strip("_ ")
            ends.setdefault(key, {})[end[1].lower() in ("max", "to")] = as_numbers(table[column], labels)
        elif 2 * ranges[0].count() >= len(table) and not re.search("(?i)size|label", column):
            ends[column] = {bool(side): ranges[side].str.replace(",", ".").astype(float) for side in (0, 1)}
    if not ends:
        raise InputError("has no ranges; give each key dimension two columns, such as chest_min and chest_max")

    edges = {}
    for key, sides in ends.items():
        edges[key] = np.column_stack([sides.get(side, np.full(len(table), np.nan)) for side in (False, True)])
        if len(bad := np.flatnonzero(~(edges[key][:, 0] < edges[key][:, 1]))):
            raise InputError(f"{labels[bad[0]]} needs two values of {key}, the least and then the greatest; correct it")
    return edges


def _in_mm(key: str, edges: np.ndarray, units: dict[str, str]) -> np.ndarray | None:
    middles = pd.DataFrame({key: edges.mean(axis=1)})
    middles.attrs["units"] = {key: next((unit for name, unit in units.items() if key in name), "")}
    unit = next((origin.unit for origin in recognise_measurements(middles, None)[1].values()), None)
    return (edges * MILLIMETRES[unit]).round(6) if unit else None
