"""PLY files."""

import io
import re
from pathlib import Path

import numpy as np

from morphotype.errors import InputError
from morphotype.io.meshes.polygons import CUT_OFF, Arrays, from_polygons, with_strips
from morphotype.libraries import loaded

_BYTES = {b"char": 1, b"short": 2, b"int": 4, b"float": 4, b"double": 8}


def parse_ply(data: bytes) -> Arrays:
    """trimesh is the quicker, but in a binary file it needs polygons of one size, and not a byte more."""
    meshio = loaded("meshio")
    load_ply = loaded("trimesh.exchange.ply").load_ply

    header, *rest = re.split(rb"(?<=end_header)\r?\n", data, maxsplit=1)
    if not rest:
        raise InputError(CUT_OFF)
    header = re.sub(rb"(?m)^(comment|obj_info).*\n", b"", header + b"\n")  # they may be in any encoding
    is_text = b"format ascii" in header
    elements = [
        (int(count), properties)
        for count, properties in re.findall(rb"element \S+ +(\d+)\s+((?:property.*\n)*)", header)
    ]
    least = sum(count * (1 if is_text else _least_bytes(properties)) for count, properties in elements)
    if (rest[0].count(b"\n") + 1 if is_text else len(rest[0])) < least:
        raise InputError(CUT_OFF)
    is_padded = not is_text and len(rest[0]) - least < 4 * 1024 and not rest[0][least:].strip(b"\0\r\n\x1a ")
    try:
        content = load_ply(
            io.BytesIO(header + rest[0][: least if is_padded else None]), fix_texture=False, skip_materials=True
        )
    except ValueError:
        mesh = meshio.read(io.BytesIO(header + rest[0]), "ply")
        return from_polygons(mesh.points, [row for block in mesh.cells for row in block.data])
    mesh = from_polygons(content.get("vertices", np.empty((0, 3))), content.get("faces"))
    strips = content["metadata"]["_ply_raw"].get("tristrips", {}).get("data")
    if strips is None:
        return mesh
    rows = strips["vertex_indices"] if is_text else strips["vertex_indices"]["f1"]
    corners = np.concatenate([np.append(row, -1) for row in np.atleast_2d(rows)]).astype(int)  # -1 ends a strip
    return with_strips(mesh, corners[corners >= 0], np.diff(np.flatnonzero(corners < 0), prepend=-1) - 1)


def _least_bytes(properties: bytes) -> int:
    """Of one row, if each list has three items."""

    def size(kind: bytes) -> int:
        return _BYTES.get(kind.removeprefix(b"u")) or int(re.sub(rb"\D", b"", kind)) // 8

    rows = [line.split()[1:] for line in properties.splitlines()]
    return sum(size(row[1]) + 3 * size(row[2]) if row[0] == b"list" else size(row[0]) for row in rows)


def write_ply(path: Path, vertices: np.ndarray, faces: np.ndarray | None) -> None:
    trimesh = loaded("trimesh")

    shape = trimesh.PointCloud(vertices) if faces is None else trimesh.Trimesh(vertices, faces, process=False)
    shape.export(str(path), file_type="ply")
