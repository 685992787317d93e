"""Landmarks in tables, R files and NumPy files."""

import re
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from morphotype.errors import InputError
from morphotype.io.landmarks.text import Specimen
from morphotype.io.tables.names import find_column, find_id_column, row_labels
from morphotype.io.tables.numbers import as_numbers

_AXIS_FIRST, _AXIS_LAST = (
    re.compile(r"([xyz])([\W_]*\d+|[\W_]+.+)", re.I),
    re.compile(r"(.*[\d\W_])([xyz])(\.\d+)?", re.I),
)
_LANDMARK_COLUMNS = ("landmark", "lm", "point", "label")


def names_coordinates(columns: Iterable[str]) -> bool:
    """Whether headers are those of landmarks: `x` and `y`, or three or more pairs such as `x1` and `y1`."""
    listed = list(columns)
    return all(find_column(listed, axis) for axis in "xy") or len(_coordinate_columns(listed)) >= 3


def _coordinate_columns(columns: list[str]) -> list[list[str]]:
    """Each landmark's x, y and perhaps z column, in the order of their numbers, or else the table's."""
    landmarks: dict[str, dict[str, str]] = {}
    for column in columns:
        if first := _AXIS_FIRST.fullmatch(column):
            landmarks.setdefault(first[2].casefold(), {})[first[1].lower()] = column
        elif last := _AXIS_LAST.fullmatch(column):
            landmarks.setdefault(last[1].casefold() + (last[3] or ""), {})[last[2].lower()] = column
    whole = [name for name, axes in landmarks.items() if {"x", "y"} <= set(axes)]
    if len({re.sub(r"\d+", "0", name) for name in whole}) == 1:  # numbered, so that half a landmark can be told too
        whole = [name for name in landmarks if re.sub(r"\d+", "0", name) == re.sub(r"\d+", "0", whole[0])]
        whole.sort(key=lambda name: [int(number) for number in re.findall(r"\d+", name)])
    return [[landmarks[name][axis] for axis in sorted(landmarks[name])] for name in whole]


def from_table(table: pd.DataFrame) -> list[Specimen]:
    """Wide, with a row per specimen; or long, with a row per landmark."""
    axes = [found for axis in "xyz" if (found := find_column(table.columns, axis))]
    landmarks = [axes] if len(axes) >= 2 else _coordinate_columns(list(table.columns))
    if not landmarks:
        raise InputError("the headers do not name the coordinates; call them x1, y1, z1, x2 and so on")
    if len(fewest := min(landmarks, key=len)) < max(map(len, landmarks)):
        raise InputError(f"the landmark of column {fewest[0]!r} lacks a coordinate that others have; add its column")
    names, labels = [column for landmark in landmarks for column in landmark], row_labels(table)
    table = table.assign(**{name: as_numbers(table[name], labels) for name in names})
    numbering = next((found for name in _LANDMARK_COLUMNS if (found := find_column(table.columns, name))), None)
    texts = [name for name in table.columns if not pd.api.types.is_numeric_dtype(table[name]) and name != numbering]
    id_column = find_id_column(table.columns) or next(
        (name for name in texts if len(axes) >= 2 or table[name].is_unique), None
    )
    if len(axes) >= 2:
        return _from_long(table, axes, id_column, numbering)
    points = table[names].to_numpy(float).reshape(len(table), len(landmarks), -1)
    ids = table[id_column].fillna("").astype(str) if id_column else [""] * len(table)
    return _specimens(points, ids, {name: table[name] for name in table.columns if name not in [id_column, *names]})


def _from_long(table: pd.DataFrame, axes: list[str], id_column: str | None, numbering: str | None) -> list[Specimen]:
    specimens = []
    order = None if numbering is None else table[numbering].drop_duplicates()
    if order is not None and pd.api.types.is_numeric_dtype(order):
        order = order.sort_values()
    for subject, rows in table.groupby(id_column, sort=False) if id_column else [("", table)]:
        if numbering and rows[numbering].duplicated().any():
            raise InputError(
                f"a landmark is listed twice for {subject or 'one specimen'}; name the column of specimens `id`"
            )
        points = rows.set_index(numbering)[axes].reindex(order) if numbering else rows[axes]
        constant = [name for name in rows.columns if name not in [id_column, *axes] and rows[name].nunique() == 1]
        specimens.append(
            Specimen(str(subject), points.to_numpy(float), {name: rows[name].dropna().iloc[0] for name in constant})
        )
    return specimens


def _specimens(points: np.ndarray, ids: Iterable[Any], columns: Mapping[str, Any]) -> list[Specimen]:
    lists = {
        str(name): np.asarray(values).tolist() for name, values in columns.items() if np.shape(values) == (len(points),)
    }
    return [
        Specimen(str(subject), each, {name: values[row] for name, values in lists.items()})
        for row, (subject, each) in enumerate(zip(ids, np.asarray(points, float), strict=True))
    ]


def _only_stack(arrays: Mapping[str, Any], axis: int) -> str:
    """The name of the one array that has 2 or 3 coordinates along `axis`."""
    stacks = [name for name, array in arrays.items() if np.ndim(array) == 3 and np.shape(array)[axis] in (2, 3)]
    if len(stacks) != 1:
        found = f"several ({', '.join(stacks)})" if stacks else "none"
        raise InputError(
            f"there must be one array of landmarks, and the file has {found}; save the one to be used alone"
        )
    return stacks[0]


def read_numpy(path: Path) -> list[Specimen]:
    """[specimen, landmark, coordinate], with `ids` and per-specimen columns beside it in an archive."""
    with path.open("rb") as file:
        loaded = np.load(file)
        arrays = {"landmarks": np.array(loaded, ndmin=3)} if isinstance(loaded, np.ndarray) else dict(loaded)
    points = arrays.pop(_only_stack(arrays, 2))
    return _specimens(points, arrays.pop("ids", np.full(len(points), "")).astype(str), arrays)


def read_r(path: Path) -> list[Specimen]:
    """An array [landmark, coordinate, specimen], alone or in a list; or a data frame."""
    import rdata
    from rdata.conversion import DEFAULT_CLASS_MAP

    parsed = rdata.parser.parse_file(path)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about R classes and encodings that do not bear on numbers
        _mend_repeated_names(parsed.object)
        content = rdata.conversion.convert(parsed, DEFAULT_CLASS_MAP)
    objects = dict(content) if isinstance(content, dict) else {"landmarks": content}
    for value in list(objects.values()):
        objects |= value if isinstance(value, dict) else {}
    frames = [value for value in objects.values() if isinstance(value, pd.DataFrame)]
    if len(frames) == 1 and not any(np.ndim(value) == 3 for value in objects.values()):
        table = frames[0].rename(columns=str)
        return from_table(table.astype(dict.fromkeys(table.select_dtypes("number").columns, float)))
    stack = objects.pop(_only_stack(objects, 1))
    names = stack.coords.get(stack.dims[2]) if hasattr(stack, "coords") else None
    return _specimens(
        np.moveaxis(np.asarray(stack), 2, 0), [""] * stack.shape[2] if names is None else names.values, objects
    )


def _mend_repeated_names(pair: Any) -> None:
    """R lets columns share a name, and rdata then keeps only the last. Three alike in a row are one landmark's x, y, z."""
    while pair is not None and isinstance(pair.value, tuple):
        item, pair = pair.value
        attribute = item.attributes
        while attribute is not None and isinstance(attribute.value, tuple):
            names, attribute = attribute.value
            words = names.value if isinstance(names.value, list) else []
            for i in range(len(words) - 2):
                if isinstance(name := words[i].value, bytes) and name == words[i + 1].value == words[i + 2].value:
                    for word, axis in zip(words[i : i + 3], (b"x", b"y", b"z"), strict=True):
                        word.value = name[:-1] + axis
