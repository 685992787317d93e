"""From points to the nearest triangle of a mesh."""

import numpy as np

from morphotype.compiled import kernel
from morphotype.geometry.model.patches import Patches
from morphotype.geometry.scan import Scan
from morphotype.geometry.surface import centres_and_normals


def closest_faces(mesh: Scan, points: np.ndarray, normals: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """For each point [n, 3] a face, and the distance to it. With `normals`, a face that looks the same way is preferred.

    The faces tried are those that touch the one whose centre is nearest.
    """
    centres, areas = centres_and_normals(mesh.vertices, mesh.triangles)
    sizes = np.linalg.norm(areas, axis=1, keepdims=True)
    edge, own = 1.5 * float(np.sqrt(np.median(sizes))), points.astype(np.float32)
    faces = Patches(centres.astype(np.float32), (areas / (sizes + 1e-300)).astype(np.float32), sizes, 0.7 * edge)
    reach = 2 * float(abs(points - centres[0]).max() + mesh.extent.max())
    nearest = faces.nearest(own, own if normals is None else normals, reach, 0.0 if normals is None else edge)
    by_vertex = np.argsort(mesh.triangles.ravel(), kind="stable")
    starts = np.append(0, np.cumsum(np.bincount(mesh.triangles.ravel())))
    return _closest_around(
        mesh.vertices, mesh.triangles, by_vertex // 3, starts, np.ascontiguousarray(points, float), nearest
    )


@kernel
def _closest_around(
    vertices: np.ndarray,
    faces: np.ndarray,
    around: np.ndarray,
    starts: np.ndarray,
    points: np.ndarray,
    first: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    found, squares = first.copy(), np.full(len(points), np.inf)
    for i in range(len(points)):
        for corner in range(3):
            vertex = faces[first[i], corner]
            for face in around[starts[vertex] : starts[vertex + 1]]:
                square = _to_triangle(
                    vertices, faces[face, 0], faces[face, 1], faces[face, 2], points[i, 0], points[i, 1], points[i, 2]
                )
                if square < squares[i]:
                    found[i], squares[i] = face, square
    return found, np.sqrt(squares)


@kernel
def _to_triangle(vertices: np.ndarray, a: int, b: int, c: int, x: float, y: float, z: float) -> float:
    """The squared distance: to the triangle's plane if the point lies over it, and else to the nearest side."""
    uu = uv = vv = up = vp = pp = 0.0
    for axis, coordinate in enumerate((x, y, z)):
        u, v, p = (
            vertices[b, axis] - vertices[a, axis],
            vertices[c, axis] - vertices[a, axis],
            coordinate - vertices[a, axis],
        )
        uu, uv, vv, up, vp, pp = uu + u * u, uv + u * v, vv + v * v, up + u * p, vp + v * p, pp + p * p
    determinant = uu * vv - uv * uv
    s, t = (up * vv - vp * uv) / determinant, (vp * uu - up * uv) / determinant
    if s >= 0 and t >= 0 and s + t <= 1:
        return max(pp - s * up - t * vp, 0.0)
    least = np.inf
    for side, along, whole in ((uu, up, pp), (vv, vp, pp), (uu - 2 * uv + vv, vp - up - uv + uu, pp - 2 * up + uu)):
        share = min(max(along / (side + 1e-300), 0.0), 1.0)
        least = min(least, whole - 2 * share * along + share * share * side)
    return max(least, 0.0)
