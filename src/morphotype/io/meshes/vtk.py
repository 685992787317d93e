"""Legacy VTK files of the POLYDATA kind, in which most programs save surfaces and which meshio does not read."""

import re

import numpy as np

from morphotype.errors import InputError

_TYPES = {b"float": ">f4", b"double": ">f8", b"int": ">i4", b"vtktypeint32": ">i4", b"vtktypeint64": ">i8"}


def is_polydata(data: bytes) -> bool:
    return re.search(rb"DATASET\s+POLYDATA", data[:1024], re.IGNORECASE) is not None


def parse_polydata(data: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Vertices [n, 3], the polygons' corners in one list, and each polygon's count of corners."""
    binary = data.split(b"\n", 3)[2].strip().upper() == b"BINARY"

    def heading(pattern: bytes, start: int) -> re.Match[bytes] | None:
        return re.compile(pattern + rb"[ \t\r]*\n").search(data, start)

    def numbers(after: re.Match[bytes], count: int, kind: bytes) -> np.ndarray:
        if binary:
            return np.frombuffer(data, _TYPES[kind], count, after.end())
        return np.array(data[after.end() :].split(None, count)[:count], _TYPES[kind]).reshape(count)

    points = heading(rb"POINTS +(\d+) +(\w+)", 0)
    if points is None:
        raise InputError("the file has no POINTS section; export the scan again")
    vertices = numbers(points, 3 * int(points[1]), points[2]).reshape(-1, 3)
    if heading(rb"TRIANGLE_STRIPS +\d+ +\d+", points.end()):
        raise InputError("the surface is saved as triangle strips; triangulate it, or export it as PLY")
    polygons = heading(rb"POLYGONS +(\d+) +(\d+)", points.end())
    if polygons is None:
        return vertices, np.empty(0, int), np.empty(0, int)

    offsets = heading(rb"OFFSETS +(\w+)", polygons.end())
    connectivity = heading(rb"CONNECTIVITY +(\w+)", polygons.end())
    if offsets and connectivity:  # version 5.1
        sizes = np.diff(numbers(offsets, int(polygons[1]), offsets[1]))
        return vertices, numbers(connectivity, int(polygons[2]), connectivity[1]), sizes
    cells = numbers(polygons, int(polygons[2]), b"int").astype(np.int64)
    is_size, at, listed = np.zeros(len(cells), bool), 0, cells.tolist()
    for _ in range(min(int(polygons[1]), len(cells))):
        is_size[at] = True
        at += listed[at] + 1
    return vertices, cells[~is_size], cells[is_size]
