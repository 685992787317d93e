"""The alpha filtration: the squared radius at which each simplex of a Delaunay triangulation appears.

A simplex appears at its own smallest sphere if that sphere is empty, and otherwise with its first coface.
"""

from dataclasses import dataclass

import numpy as np

from morphotype.compiled import kernel
from morphotype.spaces.topology.delaunay import FACES, Triangulation
from morphotype.spaces.topology.exact import new_scratch
from morphotype.spaces.topology.predicates import between, cross, dot, exact_circumcentre, minus, rough_circumcentre


@dataclass(frozen=True)
class Filtration:
    """Simplices and their squared radii, in snapped units. No face has a greater value than its cofaces.

    Attributes
    ----------
    edges : [e, 2] vertices.
    triangles : [f, 3] vertices, ascending.
    triangle_edges : [f, 3] rows of `edges`.
    triangle_sides : [f, 2] the tetrahedra on either side; their count stands for the outside.
    """

    edges: np.ndarray
    edge_values: np.ndarray
    triangles: np.ndarray
    triangle_edges: np.ndarray
    triangle_sides: np.ndarray
    triangle_values: np.ndarray
    tetrahedron_values: np.ndarray


def alpha_filtration(triangulation: Triangulation) -> Filtration:
    points, tetrahedra = triangulation.points, triangulation.tetrahedra
    tetrahedron_values, hidden_faces = _tetrahedron_values(points, tetrahedra)
    triangles, sides, triangle_values = _triangles(
        points, tetrahedra, triangulation.neighbours, tetrahedron_values, hidden_faces
    )
    # By Euler's formula for a ball, less the repeated points.
    edges, triangle_edges = _edges(triangles, len(points), len(points) + len(triangles) - len(tetrahedra))
    edge_values = _edge_values(points, edges, triangles, triangle_edges, triangle_values)
    return Filtration(edges, edge_values, triangles, triangle_edges, sides, triangle_values, tetrahedron_values)


@kernel
def _tetrahedron_values(points: np.ndarray, tetrahedra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Squared circumradii, and a bit for each face whose smallest sphere holds the opposite vertex.

    That is so when the circumcentre lies beyond the face. Where rounding could get the side wrong, the face and the
    tetrahedron have the same radius, so the choice does not matter.
    """
    values = np.empty(len(tetrahedra))
    hidden_faces = np.empty(len(tetrahedra), np.uint8)
    scratch = new_scratch()
    for t in range(len(tetrahedra)):
        a = between(points, tetrahedra[t, 0], tetrahedra[t, 1])
        b = between(points, tetrahedra[t, 0], tetrahedra[t, 2])
        c = between(points, tetrahedra[t, 0], tetrahedra[t, 3])
        centre, trusted = rough_circumcentre(a, b, c)
        if not trusted:
            centre = exact_circumcentre(scratch, a, b, c)
        values[t] = dot(centre, centre)
        hidden_faces[t] = (
            (dot(minus(centre, a), cross(minus(b, a), minus(c, a))) > 0)
            + 2 * (dot(centre, cross(b, c)) < 0)
            + 4 * (dot(centre, cross(c, a)) < 0)
            + 8 * (dot(centre, cross(a, b)) < 0)
        )
    return values, hidden_faces


@kernel
def _triangles(
    points: np.ndarray,
    tetrahedra: np.ndarray,
    neighbours: np.ndarray,
    tetrahedron_values: np.ndarray,
    hidden_faces: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    outside = len(tetrahedra)
    count = 2 * outside + 2
    owners = np.empty(count + 1, np.int32)
    f = 0
    for half in range(4 * outside):
        owners[f] = half
        f += neighbours[half >> 2, half & 3] < half

    triangles = np.empty((count, 3), np.int32)
    sides = np.empty((count, 2), np.int32)
    values = np.empty(count)
    for f in range(count):
        t, face = owners[f] >> 2, owners[f] & 3
        i, j, k = tetrahedra[t, FACES[face, 0]], tetrahedra[t, FACES[face, 1]], tetrahedra[t, FACES[face, 2]]
        low, high = min(i, j, k), max(i, j, k)
        triangles[f, 0], triangles[f, 1], triangles[f, 2] = low, i + j + k - low - high, high
        sides[f, 0], sides[f, 1] = t, outside
        value = tetrahedron_values[t]
        hidden = hidden_faces[t] >> face
        across = neighbours[t, face]
        if across >= 0:
            sides[f, 1] = across >> 2
            value = min(value, tetrahedron_values[across >> 2])
            hidden |= hidden_faces[across >> 2] >> (across & 3)
        a, b = between(points, i, j), between(points, i, k)
        c, normal = minus(a, b), cross(a, b)
        own = dot(a, a) * dot(b, b) * dot(c, c) / (4 * dot(normal, normal))
        values[f] = value if hidden & 1 else min(value, own)
    return triangles, sides, values


@kernel
def _edges(triangles: np.ndarray, n_points: int, most_edges: int) -> tuple[np.ndarray, np.ndarray]:
    """Number the edges. Edge i of a triangle lies opposite its vertex i."""
    # An edge is numbered at its lower vertex, which is the first or the second of each triangle around it.
    ends = np.zeros(n_points + 1, np.int32)
    for f in range(len(triangles)):
        ends[triangles[f, 0] + 1] += 2
        ends[triangles[f, 1] + 1] += 1
    for vertex in range(n_points):
        ends[vertex + 1] += ends[vertex]
    uses = np.empty((3 * len(triangles), 2), np.int32)
    for f in range(len(triangles)):
        for corner, lower, upper in ((0, 1, 2), (1, 0, 2), (2, 0, 1)):
            vertex = triangles[f, lower]
            uses[ends[vertex], 0], uses[ends[vertex], 1] = 3 * f + corner, triangles[f, upper]
            ends[vertex] += 1

    edges = np.empty((most_edges, 2), np.int32)
    triangle_edges = np.empty(3 * len(triangles), np.int32)
    latest_edge_to = np.full(n_points, -1, np.int32)
    count, start = 0, 0
    for vertex in range(n_points):
        first = count
        for use in range(start, ends[vertex]):
            other = uses[use, 1]
            is_new = latest_edge_to[other] < first
            edge = count if is_new else latest_edge_to[other]
            count += is_new
            edges[edge, 0], edges[edge, 1] = vertex, other
            latest_edge_to[other] = triangle_edges[uses[use, 0]] = edge
        start = ends[vertex]
    return edges[:count], triangle_edges.reshape(-1, 3)


@kernel
def _edge_values(
    points: np.ndarray,
    edges: np.ndarray,
    triangles: np.ndarray,
    triangle_edges: np.ndarray,
    triangle_values: np.ndarray,
) -> np.ndarray:
    values = np.full(len(edges), np.inf)
    hidden = np.zeros(len(edges), np.bool_)
    for f in range(len(triangles)):
        a = between(points, triangles[f, 1], triangles[f, 2])
        b = between(points, triangles[f, 2], triangles[f, 0])
        c = between(points, triangles[f, 0], triangles[f, 1])
        # An obtuse corner lies inside the smallest sphere of the edge opposite.
        for corner, turn in enumerate((dot(b, c), dot(c, a), dot(a, b))):
            edge = triangle_edges[f, corner]
            hidden[edge] |= turn > 0
            values[edge] = min(values[edge], triangle_values[f])
    for edge in range(len(edges)):
        if not hidden[edge]:
            span = between(points, edges[edge, 0], edges[edge, 1])
            values[edge] = min(values[edge], dot(span, span) / 4)
    return values
