"""How a mesh's triangles hang together: neighbours, open edges, a consistent outward winding, and cropping."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from morphotype.compiled import kernel
from morphotype.geometry.relief import Smoother
from morphotype.geometry.scan import Scan
from morphotype.io.meshes.polygons import weld, with_three_corners

OPEN, SHARED_BY_MANY = -1, -2


@dataclass(frozen=True)
class Surface:
    """A welded mesh whose triangles are all wound outwards.

    Attributes
    ----------
    mates : [m, 3] for the edge from corner i to the next, `3 * triangle + corner` of its other use, `OPEN`, or
        `SHARED_BY_MANY`.
    pieces : [m] the connected piece of each triangle.
    """

    scan: Scan
    mates: np.ndarray
    pieces: np.ndarray

    @cached_property
    def smoother(self) -> Smoother:
        return Smoother(self.scan.triangles, len(self.scan.vertices))

    @cached_property
    def open_edges(self) -> np.ndarray:
        """[e, 2] vertices."""
        faces, corners = np.nonzero(self.mates == OPEN)
        return np.column_stack([self.scan.triangles[faces, corners], self.scan.triangles[faces, (corners + 1) % 3]])


def outward_surface(mesh: Scan, welding: bool = True) -> Surface:
    """Whatever the file's winding: inside out, mixed, or in loose triangles. Without `welding`, vertices keep their numbers."""
    vertices, faces = mesh.vertices, mesh.triangles
    mates = _mates(faces, len(vertices))
    if welding and (mates == OPEN).any():  # perhaps only a seam along which vertices are repeated
        vertices, labels = weld(vertices)
        faces = with_three_corners(labels[faces])
        mates = _mates(faces, len(vertices))
    pieces, flipped = _spread_winding(faces, mates)

    centres, normals = centres_and_normals(vertices, faces)
    normals[flipped] *= -1
    areas = np.sqrt(np.einsum("ij,ij->i", normals, normals)) + 1e-300
    own_middle = (
        np.column_stack([np.bincount(pieces, areas * axis) for axis in centres.T]) / np.bincount(pieces, areas)[:, None]
    )
    # A piece faces away from its own middle. A flat piece cannot, so the whole scan's middle has a small say.
    middles = 0.99 * own_middle + 0.01 * (areas @ centres) / areas.sum()
    flipped ^= (np.bincount(pieces, np.einsum("ij,ij->i", centres - middles[pieces], normals)) < 0)[pieces]
    if flipped.any():
        faces = np.where(flipped[:, None], faces[:, ::-1], faces)
        mates = _mates(faces, len(vertices))
    return Surface(Scan(vertices, faces), mates, pieces)


@kernel
def centres_and_normals(vertices: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each triangle's centre [m, 3], and its normal [m, 3], as long as its area."""
    centres, normals = np.empty((len(faces), 3)), np.empty((len(faces), 3))
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
            centres[face, i] = (vertices[a, i] + vertices[b, i] + vertices[c, i]) / 3
            normals[face, i] = (
                (vertices[b, j] - vertices[a, j]) * (vertices[c, k] - vertices[a, k])
                - (vertices[b, k] - vertices[a, k]) * (vertices[c, j] - vertices[a, j])
            ) / 2
    return centres, normals


def outline_segments(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The midpoints [n, 2] and the vectors [n, 2] of a closed outline's segments, turned to run anticlockwise."""
    following = np.roll(points, -1, axis=0)
    centres, steps = (points + following) / 2, following - points
    kept = steps.any(axis=1)  # an outline may repeat its first point at the end
    return centres[kept], steps[kept] * (1 if ((centres[:, 0] - points[0, 0]) * steps[:, 1]).sum() >= 0 else -1)


def cropped(scan: Scan, height: float) -> Scan:
    """What lies under a height. Triangles that cross it are cut along it."""
    under = scan.vertices[:, 2] <= height
    counts = under[scan.triangles].sum(axis=1)
    vertices, faces = [scan.vertices], [scan.triangles[counts == 3]]
    for count in (1, 2):
        crossing = scan.triangles[counts == count]
        # Turn each triangle so that the corner which is alone on its side comes first.
        lone = (under[crossing] == (count == 1)).argmax(axis=1)
        a, b, c = np.take_along_axis(crossing, (lone[:, None] + np.arange(3)) % 3, axis=1).T
        on_ab, on_ac = sum(map(len, vertices)) + np.arange(2 * len(a)).reshape(2, -1)
        for other in (b, c):
            low, high = (scan.vertices[end] for end in ((a, other) if count == 1 else (other, a)))
            vertices.append(low + (high - low) * ((height - low[:, 2]) / (high[:, 2] - low[:, 2]))[:, None])
        kept = [(a, on_ab, on_ac)] if count == 1 else [(on_ab, b, c), (on_ab, c, on_ac)]
        faces += [np.column_stack(corners) for corners in kept]
    whole = Scan(np.concatenate(vertices), np.concatenate(faces))
    return whole.keeping(under if scan.faces is None else whole.is_used)


@kernel
def _mates(faces: np.ndarray, n_vertices: int) -> np.ndarray:
    ends = np.zeros(n_vertices + 1, np.int64)
    for face in range(len(faces)):
        for corner in range(3):
            ends[min(faces[face, corner], faces[face, (corner + 1) % 3]) + 1] += 1
    for vertex in range(n_vertices):
        ends[vertex + 1] += ends[vertex]
    uses = np.empty((3 * len(faces), 2), np.int64)  # by the edge's lower vertex: the use, and the upper vertex
    for face in range(len(faces)):
        for corner in range(3):
            start, end = faces[face, corner], faces[face, (corner + 1) % 3]
            uses[ends[min(start, end)], 0], uses[ends[min(start, end)], 1] = 3 * face + corner, max(start, end)
            ends[min(start, end)] += 1

    mates = np.empty(3 * len(faces), np.int64)
    counts, totals = np.zeros(n_vertices, np.int64), np.zeros(n_vertices, np.int64)
    first = 0
    for vertex in range(n_vertices):
        for row in range(first, ends[vertex]):
            counts[uses[row, 1]] += 1
            totals[uses[row, 1]] += uses[row, 0]
        for row in range(first, ends[vertex]):
            use, count = uses[row, 0], counts[uses[row, 1]]
            mates[use] = totals[uses[row, 1]] - use if count == 2 else OPEN if count == 1 else SHARED_BY_MANY
        for row in range(first, ends[vertex]):
            counts[uses[row, 1]] = totals[uses[row, 1]] = 0
        first = ends[vertex]
    return mates.reshape(-1, 3)


@kernel
def _spread_winding(faces: np.ndarray, mates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each triangle's piece, and whether to flip it to agree with the first triangle of that piece."""
    pieces = np.full(len(faces), -1, np.int64)
    flipped = np.zeros(len(faces), np.bool_)
    stack = np.empty(len(faces), np.int64)
    n_pieces = 0
    for seed in range(len(faces)):
        if pieces[seed] >= 0:
            continue
        pieces[seed], stack[0], size = n_pieces, seed, 1
        while size:
            size -= 1
            face = stack[size]
            for corner in range(3):
                mate = mates[face, corner]
                if mate >= 0 and pieces[mate // 3] < 0:
                    pieces[mate // 3], stack[size] = n_pieces, mate // 3
                    flipped[mate // 3] = flipped[face] != (faces[mate // 3, mate % 3] == faces[face, corner])
                    size += 1
        n_pieces += 1
    return pieces, flipped
