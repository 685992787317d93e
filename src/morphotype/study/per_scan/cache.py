"""Per-scan records on disk: a checksum, the length of a JSON header, that header, then the arrays' bytes.

A study reads tens of thousands of these, for which `.npz` is ten times slower.
"""

import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from morphotype.study.store.archive import decode, encode, replacing


def write_record(path: Path, record: Any) -> None:
    arrays: dict[str, np.ndarray] = {}
    tree = encode(record, arrays)
    header = json.dumps([tree, {name: (array.dtype.str, array.shape) for name, array in arrays.items()}]).encode()
    body = b"".join([len(header).to_bytes(4), header, *(array.tobytes() for array in arrays.values())])
    with replacing(path) as temporary:
        temporary.write_bytes(zlib.crc32(body).to_bytes(4) + body)


def read_record(path: Path) -> Any:
    """None if it is absent or damaged, so that it is made again."""
    try:
        data = memoryview(path.read_bytes())
    except OSError:
        return None
    if len(data) < 10 or zlib.crc32(data[4:]) != int.from_bytes(data[:4]):
        return None
    at = 8 + int.from_bytes(data[4:8])
    tree, layout = json.loads(bytes(data[8:at]))
    arrays = {}
    for name, (kind, shape) in layout.items():
        size = np.dtype(kind).itemsize * int(np.prod(shape))
        arrays[name] = np.frombuffer(data[at : at + size], kind).reshape(shape).copy()
        at += size
    return decode(tree, arrays, {})
