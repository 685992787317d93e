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
        """`values` is [v] or [v, 3]. The reach grows as the root of `rounds`."""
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
    """For one column or three. Each is summed in a register, which a loop over columns would not allow."""
    result, last = np.empty_like(values), values.shape[1] - 1
    for _ in range(rounds):
        for vertex in range(len(values)):
            x, y, z = values[vertex, 0], values[vertex, last // 2], values[vertex, last]
            for entry in range(starts[vertex], starts[vertex + 1]):
                other = neighbours[entry]
                x, y, z = x + values[other, 0], y + values[other, last // 2], z + values[other, last]
            share = np.float32(1 / (1 + starts[vertex + 1] - starts[vertex]))
            result[vertex, 0], result[vertex, last // 2], result[vertex, last] = share * x, share * y, share * z
        values, result = result, values
    return values


def relief(vertices: np.ndarray, smoother: Smoother, rounds: tuple[int, ...]) -> np.ndarray:
    """[len(rounds), v]: how far each vertex sinks along its normal during each further run of smoothing rounds."""
    normals, levels = smoother.normals(vertices, 3), [vertices - vertices.mean(axis=0)]
    for count in rounds:
        levels.append(smoother(levels[-1], count))
    return np.array([np.einsum("ij,ij->i", before - after, normals) for before, after in pairwise(levels)])


def bending(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """[v] the finest relief over the local length of edges: an angle, which stretched triangles do not enlarge."""
    smoother = Smoother(faces, len(vertices))
    return relief(vertices, smoother, (1,))[0] / (smoother(_edge_lengths(vertices, faces), 6) + 1e-30)


@kernel
def _edge_lengths(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """[v] the mean of the longest side over the triangles at each vertex."""
    sums, counts = np.zeros(len(vertices)), np.full(len(vertices), 1e-30)
    for face in range(len(faces)):
        longest = 0.0
        for corner in range(3):
            a, b = faces[face, corner], faces[face, corner - 1]
            longest = max(
                longest,
                (vertices[a, 0] - vertices[b, 0]) ** 2
                + (vertices[a, 1] - vertices[b, 1]) ** 2
                + (vertices[a, 2] - vertices[b, 2]) ** 2,
            )
        for corner in range(3):
            sums[faces[face, corner]] += np.sqrt(longest)
            counts[faces[face, corner]] += 1
    return sums / counts
