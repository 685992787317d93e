"""A mesh or a point cloud."""

import os
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from morphotype.errors import InputError, naming
from morphotype.io.meshes.files import read_mesh

MOST_VERTICES = 20_000_000
_LARGEST = 1e30


class Scan:
    """Vertices and, for a mesh, triangles. Nothing is moved, merged or reordered.

    Parameters
    ----------
    vertices
        [n, 3] finite coordinates, kept as float64; or [n, 2], in order around a closed outline.
    faces
        [m, 3] zero-based rows of `vertices`, or None for a point cloud.

    Examples
    --------
    >>> mt.Scan([[0, 0, 0], [2, 0, 0], [0, 1, 0]], [[0, 1, 2]]).extent.tolist()
    [2.0, 1.0, 0.0]
    """

    def __init__(self, vertices: ArrayLike, faces: ArrayLike | None = None) -> None:
        self.vertices = _checked_vertices(vertices)
        self.faces = None if faces is None else _checked_faces(faces, len(self.vertices))

    def __repr__(self) -> str:
        return f"Scan({len(self.vertices):,} vertices, {0 if self.faces is None else len(self.faces):,} faces)"

    @cached_property
    def is_used(self) -> np.ndarray:
        """[n] whether each vertex counts: those of a mesh's faces do, and all of a cloud's."""
        used = np.full(len(self.vertices), self.faces is None)
        used[self.triangles.ravel()] = True
        return used

    @cached_property
    def points(self) -> np.ndarray:
        """The vertices that count."""
        return self.vertices if self.is_used.all() else self.vertices[self.is_used]

    @cached_property
    def bounds(self) -> np.ndarray:
        """[2, 3]: the least and the greatest coordinates of `points`."""
        columns = np.ascontiguousarray(self.points.T)  # reducing along rows is far quicker
        return np.array([columns.min(axis=1), columns.max(axis=1)])

    @property
    def extent(self) -> np.ndarray:
        return self.bounds[1] - self.bounds[0]

    @property
    def has_a_size(self) -> bool:
        """Whether it is more than a point, and within what single precision can hold."""
        return bool(1 / _LARGEST < self.extent.max() < _LARGEST)

    @property
    def triangles(self) -> np.ndarray:
        """`faces`, with shape [0, 3] for a cloud."""
        return np.empty((0, 3), np.int64) if self.faces is None else self.faces

    def keeping(self, wanted: np.ndarray) -> "Scan":
        """The vertices where `wanted` [n] is true, and the faces among them."""
        faces = self.triangles[wanted[self.triangles].all(axis=1)]
        return Scan(self.vertices[wanted], (np.cumsum(wanted) - 1)[faces])


def read_scan(path: str | os.PathLike[str]) -> Scan:
    """Read an OBJ, PLY, STL, OFF, glTF, XYZ, PCD or VTK file, in the file's own vertex order and units.

    A silhouette image, or a table of x and y, gives an outline. Points that are not finite are dropped.

    Returns
    -------
    Scan
        Its `faces` are None for bare points.

    Examples
    --------
    >>> np.savetxt("points.xyz", np.random.default_rng(0).random((500, 3)))
    >>> mt.read_scan("points.xyz").vertices.shape
    (500, 3)
    """
    with naming(path):
        return finite_scan(*read_mesh(Path(path)))[0]


def finite_scan(vertices: np.ndarray, faces: np.ndarray | None) -> tuple[Scan, int]:
    """Without the points that are not finite, and how many those were. A mesh keeps its vertex numbers, and loses their faces."""
    is_finite = np.isfinite(vertices).all(axis=-1)
    if is_finite.all() or not is_finite.any():
        return Scan(vertices, faces), 0
    mesh = Scan(np.where(is_finite[:, None], vertices, vertices[is_finite][0]), faces)
    kept = mesh.triangles[is_finite[mesh.triangles].all(axis=1)]
    return Scan(mesh.vertices, kept) if len(kept) else Scan(vertices[is_finite]), int((~is_finite).sum())


def _checked_vertices(vertices: ArrayLike) -> np.ndarray:
    array = np.ascontiguousarray(vertices, dtype=np.float64)
    if not array.size:
        raise InputError("there are no vertices, so this is no scan; export it again as a mesh or a point cloud")
    if array.ndim != 2 or array.shape[1] not in (2, 3):
        raise InputError(f"vertices must have shape [n, 3], or [n, 2] for an outline, not {list(array.shape)}")
    if len(array) > MOST_VERTICES:
        raise InputError(f"{len(array):,} vertices are more than the limit of {MOST_VERTICES:,}; decimate the scan")
    if not np.isfinite(array).all():
        first = np.flatnonzero(~np.isfinite(array).all(axis=1))[0]
        raise InputError(f"vertex {first} has a coordinate that is not finite; remove it or export the scan again")
    return array


def _checked_faces(faces: ArrayLike, n_vertices: int) -> np.ndarray | None:
    array = np.asarray(faces)
    if not array.size:
        return None
    if array.ndim != 2 or array.shape[1] != 3 or (array.dtype.kind not in "iu" and (array % 1 != 0).any()):
        raise InputError(f"faces must be whole numbers of shape [m, 3], not {array.dtype} of {list(array.shape)}")
    if array.min() < 0 or array.max() >= n_vertices:
        raise InputError(
            f"faces name vertices {array.min()} to {array.max()}, counted from zero, but there are only "
            f"{n_vertices:,}; export the scan again"
        )
    return np.ascontiguousarray(array, dtype=np.int64)
