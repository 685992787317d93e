"""Typed values as plain JSON beside named arrays, and back. Nothing is run as code.

An element is a JSON object whose `kind` names a registered class, and whose other members are that class's fields.
docs/format.md lists the kinds that studies hold, and a test keeps the classes to that list.
"""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd

Class = TypeVar("Class", bound=type)
_MANY_ROWS = 1000  # from here on, a column of text is worth coding


@dataclasses.dataclass(frozen=True)
class Kind:
    """The constructor takes `fields`. `learnt` are an estimator's attributes, without their closing underscore."""

    name: str
    made_by: type
    fields: Sequence[str]
    learnt: Sequence[str] = ()


KINDS: dict[str, Kind] = {}
_KIND_OF: dict[type, Kind] = {}
CACHED = "cached "  # starts the name of a kind that only the cache holds, and which is therefore free to change


def register(name: str, made_by: type, fields: Sequence[str] | None = None, learnt: Sequence[str] = ()) -> None:
    """For a class of a lower layer. `fields` may be left out for a dataclass."""
    if fields is None:
        fields = [field.name for field in dataclasses.fields(made_by)]
    KINDS[name] = _KIND_OF[made_by] = Kind(name, made_by, fields, learnt)


def element(name: str) -> Callable[[Class], Class]:
    """Register a dataclass."""

    def registered(made_by: Class) -> Class:
        register(name, made_by)
        return made_by

    return registered


def encode(value: Any, arrays: dict[str, np.ndarray], path: str = "") -> Any:
    """The JSON for `value`. Its arrays are added to `arrays`, each under its place in the tree."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"kind": "number", "text": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray):
        name = path.lstrip("/") or "array"
        arrays[name] = value
        return {"kind": "array", "name": name}
    if isinstance(value, list | tuple):  # a million ids, perhaps
        is_text = set(map(type, value)) <= {str, type(None)}
        return list(value) if is_text else [encode(item, arrays, f"{path}/{i}") for i, item in enumerate(value)]
    if isinstance(value, Mapping):  # by number, since a key may be the user's text
        items = {key: encode(item, arrays, f"{path}/{i}") for i, (key, item) in enumerate(value.items())}
        return {"kind": "mapping", "items": items}
    if isinstance(value, pd.DataFrame):
        return _encode_table(value, arrays, path)
    kind = _KIND_OF[type(value)]
    members = {name: getattr(value, name) for name in kind.fields}
    members |= {name: getattr(value, f"{name}_") for name in kind.learnt}
    return {"kind": kind.name} | {name: encode(item, arrays, f"{path}/{name}") for name, item in members.items()}


def decode(tree: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    """Undo `encode`. A field that the tree lacks takes its default."""
    if isinstance(tree, list):
        return [item if type(item) is str else decode(item, arrays) for item in tree]
    if not isinstance(tree, dict):
        return tree
    match tree["kind"]:
        case "number":
            return float(tree["text"])
        case "array":
            return arrays[tree["name"]]
        case "mapping":
            return {key: decode(item, arrays) for key, item in tree["items"].items()}
        case "coded":
            return np.array([*tree["labels"], None], object)[decode(tree["codes"], arrays)].tolist()
        case "table":
            return _decode_table(tree, arrays)
    kind = KINDS[tree["kind"]]
    made = kind.made_by(**{name: decode(tree[name], arrays) for name in kind.fields if name in tree})
    for name in kind.learnt:
        setattr(made, f"{name}_", decode(tree[name], arrays))
    return made


def _encode_table(table: pd.DataFrame, arrays: dict[str, np.ndarray], path: str) -> dict[str, Any]:
    columns = {name: _plain_column(table[name]) for name in table.columns}
    ids = None if pd.api.types.is_integer_dtype(table.index) else table.index.tolist()
    return {"kind": "table", "ids": ids, "columns": encode(columns, arrays, path), "notes": encode(table.attrs, arrays)}


def _decode_table(tree: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> pd.DataFrame:
    ids = None if tree["ids"] is None else pd.Index(tree["ids"], dtype=object)
    table = pd.DataFrame(decode(tree["columns"], arrays), ids)
    table.attrs = decode(tree["notes"], arrays)
    return table


@element("coded")
@dataclasses.dataclass(frozen=True)
class _Coded:
    """A column of a few words, as each row's number among the `labels`, or -1. It is decoded as a list."""

    labels: list[str]
    codes: np.ndarray


def _plain_column(column: pd.Series) -> np.ndarray | list | _Coded:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufM":
        return column.to_numpy()
    cells = np.asarray(column, object)
    if len(cells) > _MANY_ROWS and pd.api.types.infer_dtype(cells) == "string":
        if len(pd.unique(cells[:_MANY_ROWS])) > _MANY_ROWS / 2:
            return column.to_numpy(object, na_value=None).tolist()
        codes, labels = pd.factorize(cells)
        return _Coded(labels.tolist(), codes.astype(np.int32))
    plain = (str, int, float, np.number, np.bool_)
    return [
        None if gap else item if isinstance(item, plain) else str(item)
        for item, gap in zip(column.tolist(), column.isna().tolist(), strict=True)
    ]
