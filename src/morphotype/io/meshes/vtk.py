"""Surfaces in VTK's legacy and XML files. VTK itself is over 500 MB, and meshio reads no polygonal data."""

import base64
import re
import zlib
from typing import Literal
from xml.etree import ElementTree

import numpy as np

from morphotype.errors import InputError
from morphotype.io.meshes.polygons import CUT_OFF, Arrays, triangulated, with_strips

_TYPES = {b"float": ">f4", b"double": ">f8", b"int": ">i4", b"vtktypeint32": ">i4", b"vtktypeint64": ">i8"}
_SURFACE_CELLS, _STRIP, _FIRST_SOLID = (5, 7, 9), 6, 10  # VTK's cell types
_NO_CELLS = np.empty(0, int), np.empty(0, int)


def parse_legacy(data: bytes) -> Arrays:
    """Polygonal data, or an unstructured grid of surface cells."""
    binary = data.split(b"\n", 3)[2].strip().upper() == b"BINARY"

    def heading(pattern: bytes, start: int) -> re.Match[bytes] | None:
        return re.compile(pattern + rb"[ \t\r]*\n").search(data, start)

    def numbers(after: re.Match[bytes], count: int, kind: bytes) -> np.ndarray:
        rest = data[after.end() :]
        words = [] if binary else rest.split(None, min(count, len(rest)))[:count]
        if (len(rest) // np.dtype(_TYPES[kind]).itemsize if binary else len(words)) < count:
            raise InputError(CUT_OFF)
        return np.frombuffer(rest, _TYPES[kind], count) if binary else np.array(words, _TYPES[kind])

    def cells(name: bytes, start: int) -> tuple[np.ndarray, np.ndarray]:
        """Their corners in one list, and each one's count of them."""
        if not (found := heading(name + rb" +(\d+) +(\d+)", start)):
            return _NO_CELLS
        if offsets := heading(rb"OFFSETS +(\w+)", found.end()):  # version 5.1
            sizes = np.diff(numbers(offsets, int(found[1]), offsets[1]))
            if not (connectivity := heading(rb"CONNECTIVITY +(\w+)", found.end())):
                raise InputError(CUT_OFF)
            return numbers(connectivity, int(found[2]), connectivity[1]), sizes
        values = numbers(found, int(found[2]), b"int").astype(np.int64)
        is_size, at, listed = np.zeros(len(values), bool), 0, values.tolist()
        for _ in range(min(int(found[1]), len(values))):
            is_size[at] = True
            at += listed[at] + 1
        return values[~is_size], values[is_size]

    points = heading(rb"POINTS +(\d+) +(\w+)", 0)
    if points is None:
        raise InputError("the file has no POINTS section, so it holds no surface; export the surface as PLY")
    vertices = numbers(points, 3 * int(points[1]), points[2]).reshape(-1, 3)
    corners, sizes = cells(b"CELLS", points.end())
    if not len(sizes):
        return with_strips(
            triangulated(vertices, *cells(b"POLYGONS", points.end())), *cells(b"TRIANGLE_STRIPS", points.end())
        )
    if not (types := heading(rb"CELL_TYPES +\d+", points.end())):
        raise InputError(CUT_OFF)
    kinds = numbers(types, len(sizes), b"int")
    if kinds.min() >= _FIRST_SOLID:
        raise InputError("the file holds solid cells; extract their surface, and export that")
    polygons, strips = (
        (corners[np.repeat(each, sizes)], sizes[each]) for each in (np.isin(kinds, _SURFACE_CELLS), kinds == _STRIP)
    )
    return with_strips(triangulated(vertices, *polygons), *strips)


def parse_vtp(data: bytes) -> Arrays:
    """Arrays may be text, base64 or raw, in place or appended, and packed by zlib."""
    if b"</VTKFile>" not in data[-200:]:
        raise InputError(CUT_OFF)
    head, *rest = re.split(rb"(?s)<AppendedData([^>]*)>\s*_", data, maxsplit=1)
    root = ElementTree.fromstring(head + b"</VTKFile>" * bool(rest))
    order: Literal["<", ">"] = ">" if root.get("byte_order") == "BigEndian" else "<"
    compressor = root.get("compressor", "")
    count = np.dtype(root.get("header_type", "UInt32").lower()).newbyteorder(order)
    if compressor not in ("", "vtkZLibDataCompressor"):
        raise InputError(f"the file is packed by {compressor}; save it with zlib, or as PLY")

    def unpacked(content: bytes, is_raw: bool) -> bytes:
        def take(start: int, size: int) -> tuple[bytes, int]:
            end = start + (size if is_raw else -(-size // 3) * 4)
            return (content[start:end] if is_raw else base64.b64decode(content[start:end]))[:size], end

        first = int(np.frombuffer(take(0, count.itemsize)[0], count)[0])  # bytes, or else blocks
        if not compressor:
            return take(0, count.itemsize + first)[0][count.itemsize :]
        header, end = take(0, (3 + first) * count.itemsize)
        ends = np.cumsum(np.frombuffer(header, count)[3:]).tolist()
        packed = take(end, ends[-1] if ends else 0)[0]
        return b"".join(zlib.decompress(packed[start:stop]) for start, stop in zip([0, *ends], ends, strict=False))

    def array(piece: ElementTree.Element, path: str) -> np.ndarray:
        if (node := piece.find(path)) is None:
            return np.empty(0, int)
        kind, text = np.dtype(node.attrib["type"].lower()).newbyteorder(order), node.text or ""
        if node.get("format") == "ascii":
            return np.array(text.split(), kind)
        if node.get("format") == "binary":
            return np.frombuffer(unpacked("".join(text.split()).encode(), False), kind)
        return np.frombuffer(unpacked(rest[1][int(node.attrib["offset"]) :], b"raw" in rest[0]), kind)

    def cells(piece: ElementTree.Element, name: str) -> tuple[np.ndarray, np.ndarray]:
        corners, ends = (
            array(piece, f"{name}/DataArray[@Name='{each}']").astype(int) for each in ("connectivity", "offsets")
        )
        return corners, np.diff(ends, prepend=0)

    pieces = root.findall("PolyData/Piece")
    if len(pieces) != 1:
        raise InputError(f"the file has {len(pieces)} pieces of polygonal data; merge them, or export the scan as PLY")
    vertices = array(pieces[0], "Points/DataArray").reshape(-1, 3)
    return with_strips(triangulated(vertices, *cells(pieces[0], "Polys")), *cells(pieces[0], "Strips"))
