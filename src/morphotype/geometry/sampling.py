"""Evenly spread points from a scan of any density."""

import numpy as np
from scipy.spatial import KDTree

from morphotype.compiled import kernel
from morphotype.geometry.scan import Scan

_NEIGHBOURS = 12


def even_points(scan: Scan, cell: float) -> np.ndarray:
    """The mean [k, 3] of the surface, or of the cloud, within each occupied cube of a grid.

    The order of vertices and faces does not matter. Keep `cell`, the cubes' side, above 1/300 of the scan's extent:
    the grid is dense.
    """
    corner, rows, sums = _grid(scan, cell)
    sums = sums[rows[rows > 0]]
    sums = sums[sums[:, 3] > 0]
    return corner + cell * sums[:, :3] / sums[:, 3:]


def occupied_cells(scan: Scan, cell: float) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
    """Which cubes of a grid the scan passes through, and each vertex's index into that grid."""
    corner, rows, _ = _grid(scan, cell)
    cells = tuple(np.clip((scan.vertices - corner) / cell, 0, np.array(rows.shape) - 1).astype(int).T)
    occupied = rows > 0
    occupied[tuple(axis[scan.is_used] for axis in cells)] = True
    return occupied, cells


def _grid(scan: Scan, cell: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    # The odd offset keeps flat soles and mirror planes off the cubes' walls, where rounding would decide.
    corner = scan.bounds[0] - 0.3183 * cell
    shape = ((scan.bounds[1] - corner) / cell).astype(np.int64) + 2
    sums = np.zeros((shape.prod() + 1, 4))  # only the pages in use take memory
    rows = np.zeros(shape, np.int32)
    _sum_by_cell((scan.vertices - corner) / cell, scan.triangles, rows, sums)
    return corner, rows, sums


def point_spacing(scan: Scan) -> float:
    """The side of the square of surface that each point of a cloud stands for; 0 for a mesh."""
    if scan.faces is not None or len(scan.vertices) <= _NEIGHBOURS:
        return 0.0
    tree = KDTree(scan.vertices, balanced_tree=False, compact_nodes=False)
    radii = tree.query(scan.vertices[:: len(scan.vertices) // 2000 + 1], [_NEIGHBOURS + 1])[0]
    return float(np.quantile(radii, 0.75) * np.sqrt(np.pi / _NEIGHBOURS))


def simplified(scan: Scan, cell: float) -> Scan:
    """A lighter scan: the vertices within each cube of side `cell` merge into one."""
    shapes, faces = merged_into_cells(scan.vertices[None], scan.triangles, cell)
    return Scan(shapes[0], faces)


def merged_into_cells(shapes: np.ndarray, faces: np.ndarray, cell: float) -> tuple[np.ndarray, np.ndarray]:
    """As `simplified`, for shapes [k, v, 3] on one mesh. The first decides which vertices merge."""
    columns = np.ascontiguousarray(shapes[0].T)
    cells = ((columns - columns.min(axis=1, keepdims=True)) / cell + 0.3183).astype(np.int64)
    labels = np.unique(np.ravel_multi_index(tuple(cells), cells.max(axis=1) + 1), return_inverse=True)[1]
    sums = np.array([[np.bincount(labels, column) for column in shape.T] for shape in shapes])
    a, b, c = merged = labels[faces.T]
    return (sums / np.bincount(labels)).transpose(0, 2, 1), merged.T[(a != b) & (b != c) & (c != a)]


@kernel
def surface_moments(vertices: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The exact mean [3] and covariance [3, 3] of a surface, which no subdivision changes."""
    origin = vertices[faces[0, 0]]
    total, first, second = 0.0, np.zeros(3), np.zeros((3, 3))
    corners = np.empty((4, 3))  # the last row is the sum of the others
    for face in range(len(faces)):
        for axis in range(3):
            for corner in range(3):
                corners[corner, axis] = vertices[faces[face, corner], axis] - origin[axis]
            corners[3, axis] = corners[0, axis] + corners[1, axis] + corners[2, axis]
        area = _area(vertices, faces[face, 0], faces[face, 1], faces[face, 2])
        total += area
        for i in range(3):
            first[i] += area * corners[3, i] / 3
            for j in range(3):
                for corner in range(4):
                    second[i, j] += area * corners[corner, i] * corners[corner, j] / 12
    for i in range(3):
        for j in range(3):
            second[i, j] = second[i, j] / total - first[i] * first[j] / total**2
    return origin + first / total, second


@kernel
def _area(vertices: np.ndarray, a: int, b: int, c: int) -> float:
    ux, uy, uz = vertices[b, 0] - vertices[a, 0], vertices[b, 1] - vertices[a, 1], vertices[b, 2] - vertices[a, 2]
    vx, vy, vz = vertices[c, 0] - vertices[a, 0], vertices[c, 1] - vertices[a, 1], vertices[c, 2] - vertices[a, 2]
    return np.sqrt((uy * vz - uz * vy) ** 2 + (uz * vx - ux * vz) ** 2 + (ux * vy - uy * vx) ** 2) / 2


@kernel
def _sum_by_cell(vertices: np.ndarray, faces: np.ndarray, rows: np.ndarray, sums: np.ndarray) -> None:
    """Give each occupied cell a row of `sums`: weighted x, y, z, and weight. Coordinates are in cells."""
    count = np.zeros(1, np.int32)

    def add(x: float, y: float, z: float, weight: float) -> None:
        row = rows[int(x), int(y), int(z)]
        if row == 0:
            count[0] += 1
            row = rows[int(x), int(y), int(z)] = count[0]
        sums[row, 0] += weight * x
        sums[row, 1] += weight * y
        sums[row, 2] += weight * z
        sums[row, 3] += weight

    for vertex in range(0 if len(faces) else len(vertices)):
        add(vertices[vertex, 0], vertices[vertex, 1], vertices[vertex, 2], 1.0)
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        x, y, z = vertices[a, 0], vertices[a, 1], vertices[a, 2]
        ux, uy, uz = vertices[b, 0] - x, vertices[b, 1] - y, vertices[b, 2] - z
        vx, vy, vz = vertices[c, 0] - x, vertices[c, 1] - y, vertices[c, 2] - z
        area = _area(vertices, a, b, c)
        third_side = (ux - vx) ** 2 + (uy - vy) ** 2 + (uz - vz) ** 2
        longest = np.sqrt(max(ux**2 + uy**2 + uz**2, vx**2 + vy**2 + vz**2, third_side))
        # The centres of the steps² equal triangles that this one splits into, each under half a cell across.
        steps = int(2 * longest) + 1
        for i in range(steps):
            for j in range(2 * (steps - i) - 1):
                s, t = (i + (1 + j % 2) / 3) / steps, (j // 2 + (1 + j % 2) / 3) / steps
                add(x + s * ux + t * vx, y + s * uy + t * vy, z + s * uz + t * vz, area / steps**2)
