"""Per-scan records on disk: a checksum, the length of a JSON header, that header, then the arrays' bytes.

A study reads tens of thousands of these, for which `.npz` is ten times slower.
"""

import hashlib
import json
import math
import time
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from morphotype.io.sources import Source
from morphotype.study.store.archive import decode, encode, replacing
from morphotype.threads import in_threads

_SETTLED_SECONDS = 3  # FAT keeps times to 2 s, so a file any younger could change again under the same times
_BATCH = 50


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def content_digests(sources: Sequence[Source], memory: Path, jobs: int) -> list[str]:
    """Each source's `digest`. The record `memory` spares reading a file whose place, size and times are unchanged."""
    known = read_record(memory) or {}

    def stamped(source: Source) -> tuple[str, str]:
        stamp = _stamp(source.path) if source.path else ""
        return stamp, known.get(stamp) or source.digest()

    batches = (sources[start : start + _BATCH] for start in range(0, len(sources), _BATCH))
    pairs = [pair for batch in in_threads(lambda batch: list(map(stamped, batch)), batches, jobs) for pair in batch]
    if learnt := {stamp: digest for stamp, digest in pairs if stamp and digest and stamp not in known}:
        write_record(memory, known | learnt)
    return [digest for _, digest in pairs]


def _stamp(path: Path) -> str:
    """Empty where the times cannot vouch for the content."""
    try:
        status = path.stat()
    except OSError:
        return ""
    if time.time() - max(status.st_mtime, status.st_ctime) < _SETTLED_SECONDS:
        return ""
    return fingerprint(str(path), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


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
        size = np.dtype(kind).itemsize * math.prod(shape)
        arrays[name] = np.frombuffer(data[at : at + size], kind).reshape(shape).copy()
        at += size
    return decode(tree, arrays, {})
