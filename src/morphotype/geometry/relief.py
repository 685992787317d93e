"""The relief of a surface: how far it stands out from its own smoothed self, at several scales."""

from itertools import pairwise

import numpy as np

from morphotype.compiled import kernel
from morphotype.geometry.surface import centres_and_normals


class Smoother:
    """Averages values over a mesh's neighbouring vertices, so never across the gap between an arm and the trunk."""

    def __init__(self, faces: np.ndarray, n_vertices: int) -> None:
        self.faces = faces
        self.starts, self.neighbours = _adjacency(faces, n_vertices)

    def __call__(self, values: np.ndarray, rounds: int) -> np.ndarray:
        """`values` is [v] or [v, c]. The reach grows as the root of `rounds`."""
        columns = np.array(values, dtype=np.float32, order="C").reshape(len(values), -1)
        return _smooth(columns, self.starts, self.neighbours, rounds).reshape(values.shape)

    def normals(self, vertices: np.ndarray, rounds: int = 0) -> np.ndarray:
        """Unit normals [v, 3], by the faces' winding."""
        sums = _sum_to_vertices(centres_and_normals(vertices, self.faces)[1], self.faces, len(vertices))
        sums = self(sums, rounds) if rounds else sums
        return sums / (np.sqrt(np.einsum("ij,ij->i", sums, sums))[:, None] + 1e-30)


@kernel
def _sum_to_vertices(values: np.ndarray, faces: np.ndarray, n_vertices: int) -> np.ndarray:
    sums = np.zeros((n_vertices, 3))
    for face in range(len(faces)):
        for corner in range(3):
            for axis in range(3):
                sums[faces[face, corner], axis] += values[face, axis]
    return sums


@kernel
def _adjacency(faces: np.ndarray, n_vertices: int) -> tuple[np.ndarray, np.ndarray]:
    starts = np.zeros(n_vertices + 1, np.uint32)
    for face in range(len(faces)):
        for corner in range(3):
            starts[faces[face, corner] + 1] += 2
    for vertex in range(n_vertices):
        starts[vertex + 1] += starts[vertex]
    neighbours, ends = np.empty(starts[-1], np.uint32), starts.copy()
    for face in range(len(faces)):
        for corner in range(3):
            vertex = faces[face, corner]
            neighbours[ends[vertex]], neighbours[ends[vertex] + 1] = faces[face, corner - 1], faces[face, corner - 2]
            ends[vertex] += 2
    seen_from, count = np.full(n_vertices, -1), 0
    for vertex in range(n_vertices):  # each neighbour once
        first, starts[vertex] = starts[vertex], count
        for other in neighbours[first : ends[vertex]]:
            if seen_from[other] != vertex:
                seen_from[other], neighbours[count] = vertex, other
                count += 1
    starts[-1] = count
    return starts, neighbours[:count]


@kernel
def _smooth(values: np.ndarray, starts: np.ndarray, neighbours: np.ndarray, rounds: int) -> np.ndarray:
    width, result = values.shape[1], np.empty_like(values)
    for _ in range(rounds):
        for vertex in range(len(values)):
            share = np.float32(1 / (1 + starts[vertex + 1] - starts[vertex]))
            for column in range(width):
                result[vertex, column] = share * values[vertex, column]
            for entry in range(starts[vertex], starts[vertex + 1]):
                other = neighbours[entry]
                for column in range(width):
                    result[vertex, column] += share * values[other, column]
        values, result = result, values
    return values


def relief(vertices: np.ndarray, faces: np.ndarray, rounds: tuple[int, ...]) -> np.ndarray:
    """[len(rounds), v]: how far each vertex sinks along its normal during each further run of smoothing rounds."""
    smoother = Smoother(faces, len(vertices))
    normals, levels = smoother.normals(vertices, 3), [vertices - vertices.mean(axis=0)]
    for count in rounds:
        levels.append(smoother(levels[-1], count))
    return np.array([np.einsum("ij,ij->i", before - after, normals) for before, after in pairwise(levels)])


def bending(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """[v] the finest relief over the local length of edges: an angle, which stretched triangles do not enlarge."""
    sides = vertices[faces] - vertices[np.roll(faces, 1, axis=1)]
    longest = np.sqrt(np.einsum("ijk,ijk->ij", sides, sides).max(axis=1))
    lengths = np.bincount(faces.ravel(), np.repeat(longest, 3), len(vertices)) / np.maximum(
        np.bincount(faces.ravel(), minlength=len(vertices)), 1
    )
    return relief(vertices, faces, (1,))[0] / (Smoother(faces, len(vertices))(lengths, 6) + 1e-30)
