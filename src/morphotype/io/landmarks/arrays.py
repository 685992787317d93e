"""Landmarks in tables, R files and NumPy files."""

import re
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from morphotype.errors import InputError
from morphotype.extras import from_extra
from morphotype.io.landmarks.specimen import Specimen
from morphotype.io.tables.names import find_column, find_id_column, row_labels
from morphotype.io.tables.numbers import as_numbers

_AXIS_FIRST, _AXIS_LAST = (
    re.compile(r"([xyz])([\W_]*\d+|[\W_]+.+)", re.I),
    re.compile(r"(.*[\d\W_])([xyz])(\.\d+)?", re.I),
)
_NUMBERED = re.compile(r"(?i)(raw|proc)?coord\w*?\d+")
_CLEARLY = 0.2  # by so much, in correlation, must two or three axes win
_FEWEST_COORDINATES = 6  # three landmarks in 2D
_LANDMARK_COLUMNS = ("landmark", "lm", "point", "label")


def holds_coordinates(table: pd.DataFrame) -> bool:
    """Whether it has the columns `x` and `y`, three or more pairs such as `x1` and `y1`, or coordinates in turn."""
    listed = list(table.columns)
    return (
        all(find_column(listed, axis) for axis in "xy")
        or len(_coordinate_columns(listed)) >= 3
        or bool(_in_turn(table))
    )


def _in_turn(table: pd.DataFrame) -> list[str]:
    """Columns that give each landmark's coordinates in turn without naming the axes, as MorphoJ's do."""
    is_unnamed = not table.attrs.get("has_header", True)
    names = [name for name in table.select_dtypes("number").columns if is_unnamed or _NUMBERED.fullmatch(name)]
    return names if len(names) >= _FEWEST_COORDINATES else []


def _axes_among(values: np.ndarray) -> int:
    """2 or 3, for rows of coordinates in turn. Specimens lie in different places, so columns of one axis vary together."""
    fitting = [axes for axes in (2, 3) if not values.shape[1] % axes]
    whole = values[np.isfinite(values).all(axis=1)]
    if len(fitting) == 2 and len(whole) > 3 and whole.std(axis=0).all():
        likeness = {axes: np.diag(np.corrcoef(whole.T), axes).mean() for axes in fitting}
        fitting = [axes for axes in fitting if likeness[axes] > max(likeness.values()) - _CLEARLY]
    if len(fitting) != 1:
        raise InputError(
            f"{values.shape[1]} unnamed coordinates a row could be 2D or 3D, or neither; name them x1, y1, z1, x2 and so on"
        )
    return fitting[0]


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
    if not landmarks and (names := _in_turn(table)):
        landmarks = np.reshape(names, (-1, _axes_among(table[names].to_numpy(float)))).tolist()
    if not landmarks:
        raise InputError("the headers do not name the coordinates; call them x1, y1, z1, x2 and so on")
    if len(fewest := min(landmarks, key=len)) < max(map(len, landmarks)):
        raise InputError(f"the landmark of column {fewest[0]!r} lacks a coordinate that others have; add its column")
    names, labels = [column for landmark in landmarks for column in landmark], row_labels(table)
    table = table.assign(**{name: as_numbers(table[name], labels) for name in names})
    numbering = find_column(table.columns, *_LANDMARK_COLUMNS)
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


def _chosen(names: list[str], choice: str) -> str:
    """The one of a file's arrays of landmarks that is meant."""
    if choice in names or (len(names) == 1 and not choice):
        return choice or names[0]
    if not names:
        raise InputError("the file holds no array of landmarks; save one as [landmark, coordinate, specimen] from R")
    problem = f"has no landmarks named {choice!r}" if choice else "holds several arrays of landmarks"
    raise InputError(f"the file {problem}; choose one as FILE:NAME, from {', '.join(names)}")


def _stacks(arrays: Mapping[str, Any], axis: int) -> list[str]:
    """The names of the arrays that have 2 or 3 coordinates along `axis`."""
    return [name for name, array in arrays.items() if getattr(array, "ndim", 0) == 3 and array.shape[axis] in (2, 3)]


def read_numpy(path: Path, choice: str) -> list[Specimen]:
    """[specimen, landmark, coordinate], with `ids` and per-specimen columns beside it in an archive."""
    with path.open("rb") as file:
        loaded = np.load(file)
        arrays = {"landmarks": np.array(loaded, ndmin=3)} if isinstance(loaded, np.ndarray) else dict(loaded)
    points = arrays.pop(_chosen(_stacks(arrays, 2), choice))
    return _specimens(points, arrays.pop("ids", np.full(len(points), "")).astype(str), arrays)


def read_r(path: Path, choice: str) -> list[Specimen]:
    """An array [landmark, coordinate, specimen], alone or in a list; or a data frame or matrix with a row per specimen."""
    rdata = from_extra("rdata", "r", "R's files")
    parsed = rdata.parser.parse_file(path)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about R classes and encodings that do not bear on numbers
        _mend_repeated_names(parsed.object)
        content = rdata.conversion.convert(parsed, rdata.conversion.DEFAULT_CLASS_MAP)
    objects: dict[str, Any] = {}
    for name, value in content.items() if isinstance(content, dict) else [("landmarks", content)]:
        members = value if isinstance(value, dict) else {name: value}
        objects |= {f"{name}${own}" if own in objects else str(own): each for own, each in members.items()}
        choice = next(iter(_stacks(members, 1)), choice) if choice == name and isinstance(value, dict) else choice
    stacks, flat = _stacks(objects, 1), [name for name, value in objects.items() if getattr(value, "ndim", 0) == 2]
    found = objects.pop(_chosen(stacks + flat if choice or not stacks else stacks, choice))
    if found.ndim == 2:
        return from_table(_as_table(found))
    names = found.coords.get(found.dims[2]) if hasattr(found, "coords") else None
    columns = {name: value for name, value in objects.items() if hasattr(value, "shape")}
    return _specimens(
        np.moveaxis(np.asarray(found), 2, 0), [""] * found.shape[2] if names is None else names.values, columns
    )


def _as_table(rows: Any) -> pd.DataFrame:
    """R's row names are ids."""
    table = rows.to_pandas() if hasattr(rows, "to_pandas") else pd.DataFrame(rows)
    has_header = not all(re.fullmatch(r"[VX]?\d+", str(name)) for name in table.columns)
    table = table.rename(columns=str)
    table = table.astype(dict.fromkeys(table.select_dtypes("number").columns, float))
    if (
        not find_id_column(table.columns)
        and not pd.api.types.is_integer_dtype(table.index)
        and not find_column(table.columns, "x")
    ):
        table = table.assign(id=table.index.astype(str))
    table.attrs["has_header"] = has_header
    return table.reset_index(drop=True)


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
