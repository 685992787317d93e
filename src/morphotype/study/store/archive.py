"""Nested plain data, tables and fitted estimators in one `.npz` file, without pickles.

The entry `tree` holds JSON. In it, `{"$": kind, ...}` stands for what JSON lacks, and arrays are entries of their own.
"""

import json
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that takes the place of `path` only once it is written whole."""
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def save_tree(path: Path, tree: Any) -> None:
    arrays: dict[str, Any] = {}
    text = json.dumps(encode(tree, arrays))
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(file, tree=np.frombuffer(text.encode(), np.uint8), **arrays)


def load_tree(path: Path, classes: Mapping[str, type] | None = None) -> Any:
    """`classes` are the only ones that the file may ask for, by name."""
    with path.open("rb") as file, np.load(file) as arrays:
        return decode(json.loads(arrays["tree"].tobytes()), arrays, classes or {})


def encode(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray):
        name = f"array{len(arrays)}"
        arrays[name] = value
        return {"$": "array", "name": name}
    if isinstance(value, list | tuple):
        return [item if type(item) is str else encode(item, arrays) for item in value]  # a million ids, perhaps
    if isinstance(value, Mapping):
        return {"$": "dict", "items": {key: encode(item, arrays) for key, item in value.items()}}
    if isinstance(value, pd.DataFrame):
        columns = {name: _column_values(value[name]) for name in value.columns}
        return {"$": "table", "columns": encode(columns, arrays)}
    return {"$": "object", "class": type(value).__name__, "attributes": encode(vars(value), arrays)}


def _column_values(column: pd.Series) -> np.ndarray | list:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufM":
        return column.to_numpy()
    plain = (str, int, float, np.number, np.bool_)
    return [
        None if gap else item if isinstance(item, plain) else str(item)
        for item, gap in zip(column.tolist(), column.isna().tolist(), strict=True)
    ]


def decode(value: Any, arrays: Mapping[str, np.ndarray], classes: Mapping[str, type]) -> Any:
    if isinstance(value, list):
        return [decode(item, arrays, classes) for item in value]
    if not isinstance(value, dict):
        return value
    if value["$"] == "array":
        return arrays[value["name"]]
    if value["$"] == "dict":
        return {key: decode(item, arrays, classes) for key, item in value["items"].items()}
    if value["$"] == "table":
        return pd.DataFrame(decode(value["columns"], arrays, classes))
    instance: Any = object.__new__(classes[value["class"]])
    vars(instance).update(decode(value["attributes"], arrays, classes))
    return instance
