"""Mesh and point-cloud files. Vertices keep the file's order and units."""

import io
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from morphotype.errors import InputError
from morphotype.io.meshes import obj, vtk
from morphotype.io.outlines import OUTLINE_SUFFIXES, read_outline
from morphotype.io.text import read_number_rows

Arrays = tuple[np.ndarray, np.ndarray | None]
"""Vertices [n, 3], and triangles [m, 3] or None for a point cloud."""

MOST_BYTES = 2_000_000_000
_DECLARED_COUNT = re.compile(rb"(?m)^(?:element \w+|POINTS|WIDTH|HEIGHT|POLYGONS|CELLS|OFF)\s+(\d{1,30})")


def read_mesh(path: Path) -> Arrays:
    """Read any format of `MESH_SUFFIXES`. Errors give the cause and the remedy; the caller adds the file's name."""
    suffix = path.suffix.lower()
    if suffix in OUTLINE_SUFFIXES:
        return read_outline(path), None
    if suffix not in _READERS:
        raise InputError(f"this is no mesh or point-cloud file; use one of {', '.join(MESH_SUFFIXES)}")
    size = path.stat().st_size
    if size == 0:
        raise InputError("the file is empty; copy or export it again")
    if size > MOST_BYTES:
        raise InputError(f"the file is larger than the limit of {MOST_BYTES / 1e9:.0f} GB; decimate the scan")
    with path.open("rb") as file:
        declared = max(map(int, _DECLARED_COUNT.findall(file.read(4000))), default=0)
    if suffix in (".ply", ".pcd", ".vtk", ".off") and declared > 50 * size:  # no compression here gets near that
        raise InputError(
            f"the header declares {declared:,} elements, so the file is cut off or damaged; export it again"
        )
    try:
        return _READERS[suffix](path)
    except (InputError, OSError):
        raise
    except Exception as error:  # the parsers raise all kinds on a damaged file
        problem = f"the file is cut off or is not in {suffix[1:].upper()} format; export the scan again"
        raise InputError(problem, str(error) or type(error).__name__) from error


def write_ply(path: Path, vertices: np.ndarray, faces: np.ndarray | None) -> None:
    import trimesh

    shape = trimesh.PointCloud(vertices) if faces is None else trimesh.Trimesh(vertices, faces, process=False)
    shape.export(str(path), file_type="ply")


def _triangulated(vertices: np.ndarray, corners: np.ndarray, sizes: np.ndarray) -> Arrays:
    """Split each polygon into a fan of triangles."""
    if not len(sizes):
        return vertices, None
    if (sizes == 3).all():
        return vertices, corners.reshape(-1, 3)
    counts = np.maximum(sizes - 2, 0)
    hubs = np.repeat(np.cumsum(sizes) - sizes, counts)
    steps = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    return vertices, corners[np.column_stack([hubs, hubs + steps + 1, hubs + steps + 2])]


def _from_polygons(vertices: np.ndarray, polygons: np.ndarray | list | None) -> Arrays:
    if polygons is None or not len(polygons):
        return vertices, None
    if isinstance(polygons, np.ndarray) and polygons.ndim == 2:
        return _triangulated(vertices, polygons.ravel(), np.full(len(polygons), polygons.shape[1]))
    return _triangulated(vertices, np.concatenate(polygons), np.array([len(polygon) for polygon in polygons]))


def _read_obj(path: Path) -> Arrays:
    return _triangulated(*obj.parse_obj(path.read_bytes()))


def _read_ply(path: Path) -> Arrays:
    from trimesh.exchange.ply import load_ply

    with path.open("rb") as file:
        loaded = load_ply(file, fix_texture=False, skip_materials=True)
    # trimesh returns what there is of a text file, whatever its header declares.
    for name, element in loaded["metadata"]["_ply_raw"].items():
        data = element.get("data", ())
        rows = min(map(len, data.values()), default=0) if isinstance(data, dict) else len(data)
        if name in ("vertex", "face") and rows < element["length"] and element["length"] > 1:
            raise ValueError(f"{rows:,} of {element['length']:,} {name} rows")
    return _from_polygons(loaded.get("vertices", np.empty((0, 3))), loaded.get("faces"))


def _read_off(path: Path) -> Arrays:
    from trimesh.exchange.off import load_off

    with path.open("rb") as file:
        loaded = load_off(file)
    lines = [line for line in path.read_bytes().splitlines() if line.partition(b"#")[0].strip()]
    declared = int(b" ".join(line.partition(b"#")[0] for line in lines[:2]).partition(b"OFF")[2].split()[1])
    if len(loaded["faces"]) < declared:
        raise ValueError(f"{len(loaded['faces']):,} of {declared:,} faces")
    return _from_polygons(loaded["vertices"], loaded["faces"])


def _read_stl(path: Path) -> Arrays:
    """STL lists corners, not vertices: equal corners become one vertex, in order of first use."""
    from trimesh.exchange.stl import load_stl

    with path.open("rb") as file:
        loaded = load_stl(file)
    solids = loaded["geometry"].values() if "geometry" in loaded else [loaded]
    if not solids:
        raise ValueError("no whole solid")
    vertices, labels = weld(np.concatenate([solid["vertices"] for solid in solids]))
    return vertices, labels.reshape(-1, 3)


def weld(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct points among `corners` [n, 3], in order of first use, and each corner's row [n] in them."""
    import pandas as pd

    table = pd.DataFrame(corners + 0.0)  # adding zero makes -0.0 equal to 0.0
    labels = table.groupby([0, 1, 2], sort=False, dropna=False).ngroup().to_numpy()
    vertices = np.empty((labels.max(initial=-1) + 1, 3))
    vertices[labels] = corners
    return vertices, labels


def _read_glb(path: Path) -> Arrays:
    import trimesh

    scene = trimesh.load_scene(io.BytesIO(path.read_bytes()), file_type="glb", process=False, skip_materials=True)
    parts = scene.dump()
    meshes = [part for part in parts if isinstance(part, trimesh.Trimesh)]
    if not meshes:
        return np.concatenate([part.vertices for part in parts]), None  # type: ignore[attr-defined]
    return trimesh.util.append_faces([mesh.vertices for mesh in meshes], [mesh.faces for mesh in meshes])


def _read_xyz(path: Path) -> Arrays:
    """Further columns, such as colours, are ignored."""
    return read_number_rows(path)[:, [0, 1, 2]], None


def _read_pcd(path: Path) -> Arrays:
    from pypcd4 import PointCloud

    cloud = PointCloud.from_path(path)
    points = cloud.numpy(("x", "y", "z"))
    if len(points) < cloud.metadata.points:
        raise ValueError(f"{len(points):,} of {cloud.metadata.points:,} points")
    # In this format a row of NaN is a pixel that saw nothing.
    return points[~np.isnan(points).all(axis=1)], None


def _read_vtk(path: Path) -> Arrays:
    import meshio

    data = path.read_bytes()
    if vtk.is_polydata(data):
        return _triangulated(*vtk.parse_polydata(data))
    mesh = meshio.vtk.read(str(path))
    blocks = [block.data for block in mesh.cells if block.type in ("triangle", "quad", "polygon")]
    return _from_polygons(mesh.points, blocks[0] if len(blocks) == 1 else [row for block in blocks for row in block])


_READERS: dict[str, Callable[[Path], Arrays]] = {
    ".obj": _read_obj,
    ".ply": _read_ply,
    ".stl": _read_stl,
    ".off": _read_off,
    ".glb": _read_glb,
    ".xyz": _read_xyz,
    ".pcd": _read_pcd,
    ".vtk": _read_vtk,
}
MESH_SUFFIXES = tuple(_READERS)
