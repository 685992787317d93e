"""Mesh and point-cloud files. Vertices keep the file's order and units."""

import io
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from morphotype.errors import InputError
from morphotype.io.meshes import gltf, obj, ply, vtk
from morphotype.io.meshes.polygons import CUT_OFF, Arrays, from_polygons, triangulated, weld
from morphotype.io.outlines import OUTLINE_SUFFIXES, read_outline
from morphotype.io.text import read_number_rows
from morphotype.libraries import loaded

MOST_BYTES = 2_000_000_000

_EXPORT = "export it as PLY, OBJ, STL or GLB"
_OTHER_3D = "3dm 3ds 3mf abc blend c4d dae drc e57 fbx iges igs las laz max ptx"
_OTHER_3D += " sldprt step stp usd usda usdc usdz vrml vtu wrl x3d"
UNREAD = {f".{suffix}": f"{suffix.upper()} files are not read; {_EXPORT}" for suffix in _OTHER_3D.split()}
"""By suffix, what to do about a file that may well hold a scan."""
UNREAD |= dict.fromkeys(
    (".zip", ".7z", ".rar", ".tar", ".tgz"), "this is an archive; unpack it, or export the scan as PLY or OBJ"
)
_SIGNATURES = {
    ".ply": rb"ply",
    ".glb": rb"glTF",
    ".gltf": rb"\{",
    ".vtk": rb"# vtk",
    ".vtp": rb"<",
    ".off": rb"(#.*\s+)*\w*OFF",
}
_SIGNATURES |= {".pcd": rb"#|VERSION|FIELDS"}


def read_mesh(path: Path) -> Arrays:
    """Read any format of `MESH_SUFFIXES`. Errors give the cause and the remedy; the caller adds the file's name."""
    suffix = path.suffix.lower()
    if suffix in OUTLINE_SUFFIXES:
        return read_outline(path), None
    if suffix not in _READERS:
        packed = "the scan is gzipped; unpack it" if suffix == ".gz" else ""
        raise InputError(
            UNREAD.get(suffix)
            or packed
            or f"this is no mesh or point-cloud file; use one of {', '.join(MESH_SUFFIXES)}"
        )
    size = path.stat().st_size
    if size == 0:
        raise InputError("the file is empty; copy or export it again")
    if size > MOST_BYTES:
        raise InputError(f"the file is larger than the limit of {MOST_BYTES / 1e9:.0f} GB; decimate the scan")
    with path.open("rb") as file:
        start = file.read(4000).removeprefix(b"\xef\xbb\xbf").lstrip()
    if start.startswith(b"version https://git-lfs"):
        raise InputError("the file is only a Git LFS pointer; fetch the scan with `git lfs pull`")
    if not re.match(_SIGNATURES.get(suffix, b""), start, re.IGNORECASE):
        raise InputError(
            f"the file is not in {suffix[1:].upper()} format, despite its suffix; rename it, or export it again"
        )
    try:
        return _READERS[suffix](path)
    except (InputError, OSError):
        raise
    except Exception as error:  # the parsers raise all kinds
        problem = f"the file is damaged, or is a kind of {suffix[1:].upper()} that cannot be read; {_EXPORT} from a mesh viewer"
        raise InputError(problem, str(error) or type(error).__name__) from error


def _read_off(path: Path) -> Arrays:
    load_off = loaded("trimesh.exchange.off").load_off

    lines = [content for line in path.read_bytes().splitlines() if (content := line.partition(b"#")[0].strip())]
    if len(lines) <= sum(map(int, b" ".join(lines[:2]).partition(b"OFF")[2].split()[:2])):
        raise InputError(CUT_OFF)
    content = load_off(io.BytesIO(b"\n".join(lines)))
    return from_polygons(content["vertices"], content["faces"])


def _read_stl(path: Path) -> Arrays:
    """STL lists corners, not vertices: equal corners become one vertex, in order of first use."""
    load_stl = loaded("trimesh.exchange.stl").load_stl

    data = path.read_bytes()
    binary_size = 84 + 50 * int.from_bytes(data[80:84], "little")
    is_text = binary_size > len(data) and b"\0" not in data[:200]
    if is_text and b"solid" not in data[:200].lower():
        raise InputError("the file is not in STL format, despite its suffix; rename it, or export it again")
    if binary_size > len(data) and not (is_text and b"endsolid" in data[-1000:].lower()):
        raise InputError(CUT_OFF)
    content = load_stl(io.BytesIO(data.translate(None, bytes(range(128, 256))) if is_text else data[:binary_size]))
    solids = content["geometry"].values() if "geometry" in content else [content]
    vertices, labels = weld(np.concatenate([np.empty((0, 3)), *(solid["vertices"] for solid in solids)]))
    return vertices, labels.reshape(-1, 3)


def _read_xyz(path: Path) -> Arrays:
    """Further columns, such as colours, are ignored."""
    rows = read_number_rows(path)
    if rows.shape[1] < 3:
        raise InputError(f"a point needs three numbers, and the rows have {rows.shape[1]}; name an outline .xy")
    return rows[:, :3], None


def _read_pcd(path: Path) -> Arrays:
    PointCloud = loaded("pypcd4").PointCloud

    with path.open("rb") as file:
        declared = max(map(int, re.findall(rb"(?m)^(?:POINTS|WIDTH|HEIGHT) +(\d{1,30})", file.read(4000))), default=0)
    if declared > 50 * path.stat().st_size:  # no compression here gets near that
        raise InputError(CUT_OFF)
    cloud = PointCloud.from_path(path)
    points = cloud.numpy(("x", "y", "z"))
    if len(points) < cloud.metadata.points:
        raise InputError(CUT_OFF)
    return points, None


_READERS: dict[str, Callable[[Path], Arrays]] = {
    ".obj": lambda path: triangulated(*obj.parse_obj(path.read_bytes())),
    ".ply": lambda path: ply.parse_ply(path.read_bytes()),
    ".stl": _read_stl,
    ".off": _read_off,
    ".glb": gltf.read_gltf,
    ".gltf": gltf.read_gltf,
    ".xyz": _read_xyz,
    ".pcd": _read_pcd,
    ".vtk": lambda path: vtk.parse_legacy(path.read_bytes()),
    ".vtp": lambda path: vtk.parse_vtp(path.read_bytes()),
}
MESH_SUFFIXES = tuple(_READERS)
