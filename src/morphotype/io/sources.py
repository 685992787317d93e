"""From what the user names as input to a list of subjects with distinct ids."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from morphotype.errors import InputError, SettingsError
from morphotype.io.meshes.files import MESH_SUFFIXES, MOST_BYTES, UNREAD, read_mesh
from morphotype.io.meshes.polygons import Arrays
from morphotype.io.tables.names import composed, sex_of

MOST_ARCHIVE_BYTES = 16_000_000_000
SCAN_SUFFIXES = (*MESH_SUFFIXES, ".npz")
STUDY_FOLDERS = ("avatars", "cache", "models", "registered", "state")
STUDY_MARKER = "cache/MORPHOTYPE"  # a folder with this file is a study, whose meshes are no input


@dataclass(frozen=True)
class Source:
    """One subject's scan: a file, arrays in memory, or the reason why there is neither.

    Attributes
    ----------
    name : the file as shown to the user, without the folders above the input.
    columns : what the input itself says about the subject.
    landmarks : [k, 3] placed on the scan, in its own coordinates.
    archive : names the archive whose rows correspond point for point, if the scan is one of them.
    """

    id: str
    name: str
    path: Path | None = None
    arrays: Arrays | None = None
    problem: str = ""
    detail: str = ""
    columns: dict[str, Any] = field(default_factory=dict)
    archive: str = ""
    landmarks: np.ndarray | None = None

    def read(self) -> Arrays:
        if self.arrays is not None:
            return self.arrays
        if self.path is None:
            raise InputError(self.problem, self.detail)
        return read_mesh(self.path)

    def digest(self) -> str:
        """A hash of the content, or "" if it cannot be read."""
        if self.arrays is not None:
            return digest_arrays(*self.arrays)
        if self.path is None or self.path.suffix.lower() in UNREAD:
            return ""
        if not os.access(self.path, os.R_OK) or not 0 < self.path.stat().st_size <= MOST_BYTES:
            return ""
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() + self.path.suffix.lower()


def digest_arrays(*arrays: np.ndarray | None) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        if array is not None:
            digest.update(f"{array.dtype}{array.shape}".encode())
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def find_sources(inputs: Sequence[Path], suffixes: tuple[str, ...] = SCAN_SUFFIXES) -> list[Source]:
    """Folders are searched recursively for `suffixes`. A file that is named twice counts once."""
    files: dict[Path, tuple[Path, Path]] = {}
    for given in inputs:
        if not given.exists():
            raise SettingsError(f"{given}: there is no such file or folder; check the path")
        for path in files_under(given, suffixes) if given.is_dir() else [given]:
            shown = path.relative_to(given) if given.is_dir() else Path(path.name)
            files.setdefault(path.parent.resolve() / path.name, (path, shown))

    sources, places = [], []
    for place, (path, shown) in files.items():
        columns: dict[str, Any] = {"folder": as_text(shown.parent.as_posix())} if shown.parent.name else {}
        if sex := next(filter(sex_of, reversed([*shown.parent.parts] or [place.parent.name])), None):
            columns["sex"] = sex
        source = Source(as_text(path.stem), as_text(shown.as_posix()), place, columns=columns)
        found = _archive_rows(source, path) if path.suffix.lower() == ".npz" else [source]
        sources += found
        places += [place] * len(found)
    return _with_distinct_ids(sources, places)


def as_text(name: str) -> str:
    """A file name as text that can be written, even if its bytes are in another system's encoding."""
    return composed(os.fsencode(name).decode(errors="backslashreplace"))


def files_under(folder: Path, suffixes: tuple[str, ...]) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        if (Path(parent) / STUDY_MARKER).exists():
            folders[:] = [name for name in folders if name not in STUDY_FOLDERS]
            names = [name for name in names if not name.startswith("aligned.") and not name.endswith(".csv")]
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        for name in sorted(names):
            if not name.startswith(".") and name.lower().endswith(suffixes):
                yield Path(parent, name)


def _archive_rows(archive: Source, path: Path) -> list[Source]:
    try:
        with np.load(path) as file:
            if sum(entry.file_size for entry in file.zip.infolist()) > MOST_ARCHIVE_BYTES:
                problem = f"the archive unpacks to more than the limit of {MOST_ARCHIVE_BYTES / 1e9:.0f} GB; split it"
                return [replace(archive, path=None, problem=problem)]
            arrays = dict(file)
    except Exception as error:  # zipfile, zlib and NumPy each raise their own
        problem = "the file is cut off, holds Python objects or is no NumPy archive; save plain arrays with numpy.savez"
        return [replace(archive, path=None, problem=problem, detail=str(error))]
    vertices, faces = arrays.pop("vertices", np.empty(0)), arrays.pop("faces", None)
    if vertices.ndim == 2:
        return [replace(archive, path=None, arrays=(vertices, faces))]
    ids = arrays.pop(
        "ids", np.array([f"{archive.id}_{row:0{len(str(vertices.shape[0]))}}" for row in range(len(vertices))])
    )
    if vertices.ndim != 3 or not len(vertices) or ids.shape != vertices.shape[:1]:
        problem = "the archive needs `vertices` of shape [n, V, 3] and, if it has `ids`, n of them; save it again"
        return [replace(archive, path=None, problem=problem)]

    def plain(column: np.ndarray) -> list:
        if column.dtype == np.float32:  # by its digits, so that 41.3 does not become 41.29999923706055
            return column.astype(str).astype(float).tolist()
        return (column if column.dtype.kind in "biuf" else column.astype(str)).tolist()

    columns = {name: plain(column) for name, column in arrays.items() if column.shape == ids.shape}
    return [
        Source(
            subject,
            archive.name,
            arrays=(vertices[row], faces[row] if faces is not None and faces.ndim == 3 else faces),
            columns=archive.columns | {name: column[row] for name, column in columns.items()},
            archive=f"{archive.name} {vertices.shape[1]}" if faces is None else "",
        )
        for row, subject in enumerate(ids.astype(str).tolist())
    ]


def _with_distinct_ids(sources: list[Source], places: list[Path]) -> list[Source]:
    """Clashing ids get as much of their path as tells them apart: first folders, then the suffix, then a number."""
    clashes: dict[str, list[int]] = {}
    for index, source in enumerate(sources):
        clashes.setdefault(source.id.casefold(), []).append(index)
    distinct = list(sources)
    for indices in (indices for indices in clashes.values() if len(indices) > 1):
        shared = len(Path(os.path.commonpath([places[index].parent for index in indices])).parts)
        folders = {index: [as_text(part) for part in places[index].parent.parts[shared:]] for index in indices}
        ids = {index: "/".join([*folders[index], sources[index].id]) for index in indices}
        counts, seen = Counter(ids.values()), Counter[str]()
        for index in indices:
            if counts[ids[index]] > 1:
                own = [] if sources[index].path else [sources[index].id]
                ids[index] = "/".join([*folders[index], as_text(places[index].name), *own])
            seen[ids[index]] += 1
            number = f"#{seen[ids[index]]}" if seen[ids[index]] > 1 else ""
            distinct[index] = replace(sources[index], id=ids[index] + number)
    return distinct
