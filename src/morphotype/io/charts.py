"""A size chart that is in use, as its owner wrote it."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from morphotype.errors import InputError
from morphotype.io.columns import MILLIMETRES, recognise_measurements
from morphotype.io.tables import read_table

_END = re.compile(r"(?i)(?:^|[\s_.-]+)(min|max|from|to)(?=$|[\s_.(\[-])")
_RANGE = re.compile(r"(\d+(?:[.,]\d+)?)\s*(?:-|–|to)\s*(\d+(?:[.,]\d+)?)")


def read_chart(path: Path) -> dict[str, tuple[np.ndarray, np.ndarray | None]]:
    """By key dimension, each size's least and greatest value [k, 2]: as given, and in mm if the key is one we know.

    A key is a pair of columns such as `chest_min` and `chest_max`, or one column of ranges such as `86-94`.
    """
    table = read_table(path)
    ends: dict[str, dict[bool, pd.Series]] = {}
    for column in table.columns:
        ranges = table[column].astype(str).str.extract(rf"^{_RANGE.pattern}$")
        if end := _END.search(column):
            key = _END.sub("", column).strip("_ ")
            ends.setdefault(key, {})[end[1].lower() in ("max", "to")] = pd.to_numeric(table[column], errors="coerce")
        elif ranges.notna().all(axis=None) and not re.search("(?i)size|label", column):
            ends[column] = {bool(side): ranges[side].str.replace(",", ".").astype(float) for side in (0, 1)}
    if not ends:
        raise InputError(f"{path}: has no ranges; give each key dimension two columns, such as chest_min and chest_max")

    chart = {}
    for key, sides in ends.items():
        edges = np.column_stack([sides.get(side, np.full(len(table), np.nan)) for side in (False, True)]).astype(float)
        if len(bad := np.flatnonzero(~(edges[:, 0] < edges[:, 1]))):
            raise InputError(
                f"{path}: size {bad[0] + 1} needs a least and a greater greatest value of {key}; correct it"
            )
        middles = pd.DataFrame({key: edges.mean(axis=1)})
        middles.attrs["units"] = {key: next((unit for name, unit in table.attrs["units"].items() if key in name), "")}
        unit = next((unit for _, unit, _ in recognise_measurements(middles, None)[1].values()), None)
        chart[key] = (edges, (edges * MILLIMETRES[unit]).round(6) if unit else None)
    return chart
