"""Delaunay triangulation in 3D by Bowyer-Watson insertion, right on degenerate input.

Points are snapped to whole numbers, so that every test can be exact, and enclosed by four far corners. The corners
spare all special cases for the hull and for flat input, and they are too far away to touch the persistence diagram.
A point that lies on a sphere counts as outside it. With exact tests, that rule never makes a flat tetrahedron.
"""

from dataclasses import dataclass

import numpy as np

from morphotype.compiled import kernel
from morphotype.errors import InputError
from morphotype.spaces.topology.exact import new_scratch
from morphotype.spaces.topology.predicates import (
    between,
    exact_orientation,
    exact_power,
    rough_orientation,
    rough_power,
)

# Face i lies opposite vertex i, and (i, *FACES[i]) is an even permutation.
FACES = np.array([[1, 2, 3], [0, 3, 2], [0, 1, 3], [0, 2, 1]], np.int32)
MOST_TETRAHEDRA = 40_000_000

_HALF_BOX_BITS = 49
_CORNERS = np.array([[1, 1, 1], [1, -1, -1], [-1, -1, 1], [-1, 1, -1]]) * 2.0 ** (_HALF_BOX_BITS + 2)
_MORTON_BITS = 19
_HASH = np.uint64(0x9E3779B97F4A7C15)
_FREE = -1


@dataclass(frozen=True)
class Triangulation:
    """Tetrahedra over the snapped points, followed by the four far corners.

    Attributes
    ----------
    points : [n + 4, 3] whole numbers, in insertion order. A repeated point is in no tetrahedron.
    source : [n] each point's row in the input.
    quantum : the length, in input units, of one snapped unit.
    tetrahedra : [t, 4] positively oriented rows of `points`.
    neighbours : [t, 4] `4 * tetrahedron + face` of the other side of each face, or -1 outside.
    """

    points: np.ndarray
    source: np.ndarray
    quantum: float
    tetrahedra: np.ndarray
    neighbours: np.ndarray


def triangulate(points: np.ndarray) -> Triangulation:
    """Triangulate finite float64 points [n, 3], n >= 1. Snapping moves them by under 2e-15 of their extent."""
    snapped, quantum = _snap(points)
    source = np.argsort(_insertion_keys(snapped))
    ordered = np.concatenate([snapped[source], _CORNERS])

    room = 8 * len(points) + 256  # scans need 6.5 to 7 a point; points along curves can need far more
    while True:
        tetrahedra, neighbours = np.empty((2, min(room, MOST_TETRAHEDRA), 4), np.int32)
        count = _insert_all(ordered, tetrahedra, neighbours)
        if count:
            return Triangulation(ordered, source, quantum, tetrahedra[:count], neighbours[:count])
        if room >= MOST_TETRAHEDRA:
            raise InputError(f"these points make more than {MOST_TETRAHEDRA:,} tetrahedra; thin them first")
        room *= 4


def _snap(points: np.ndarray) -> tuple[np.ndarray, float]:
    columns = np.ascontiguousarray(points.T)
    low, high = columns.min(axis=1), columns.max(axis=1)
    exponent = int(np.frexp((high - low).max())[1]) - 1 - _HALF_BOX_BITS
    return np.rint(np.ldexp(points - (low + (high - low) / 2), -exponent)), 2.0**exponent


@kernel
def _insertion_keys(points: np.ndarray) -> np.ndarray:
    """Random rounds that grow eightfold, each in Morton order: cavities stay small and walks short."""
    keys = np.empty(len(points), np.int64)
    for i in range(len(points)):
        code = 0
        for axis in range(3):
            cell = (int(points[i, axis]) + (1 << _HALF_BOX_BITS)) >> (_HALF_BOX_BITS + 1 - _MORTON_BITS)
            for bit in range(_MORTON_BITS):
                code |= ((cell >> bit) & 1) << (3 * bit + axis)
        mixed = np.uint64(i + 1) * _HASH
        luck = np.int64(((mixed ^ (mixed >> np.uint64(29))) * _HASH) >> np.uint64(34))
        round_ = 10
        while round_ > 0 and luck & 7 == 0:
            luck >>= 3
            round_ -= 1
        keys[i] = (round_ << (3 * _MORTON_BITS)) | code
    return keys


@kernel
def _locate(
    points: np.ndarray, tetrahedra: np.ndarray, neighbours: np.ndarray, scratch: np.ndarray, point: int, start: int
) -> int:
    """Walk from `start` to a tetrahedron that holds the point."""
    current, entry = start, -1
    luck = point
    while True:
        # A random first face keeps the walk from circling among cospherical points.
        luck = (luck * 1103515245 + 12345) & 0x7FFFFFFF
        for turn in range(4):
            face = (turn + (luck >> 16)) & 3
            if face == entry:
                continue
            a = between(points, point, tetrahedra[current, FACES[face, 0]])
            b = between(points, point, tetrahedra[current, FACES[face, 1]])
            c = between(points, point, tetrahedra[current, FACES[face, 2]])
            side = rough_orientation(a, b, c)
            if side == 0:
                side = exact_orientation(scratch, a, b, c)
            if side < 0:
                across = neighbours[current, face]
                current, entry = across >> 2, across & 3
                break
        else:
            return current


@kernel
def _insert_all(points: np.ndarray, tetrahedra: np.ndarray, neighbours: np.ndarray) -> int:
    """Fill `tetrahedra` and `neighbours`. Return their count, or 0 if they do not fit."""
    n_points, room = len(points) - 4, len(tetrahedra)
    scratch = new_scratch()
    verdict = np.zeros(room, np.int32)  # point + 1 if in that point's cavity, minus that if tested and outside
    spare = np.empty(room, np.int32)  # slots to reuse; the current cavity is pushed on top
    rim = np.empty((2 * n_points + 8, 5), np.int32)  # a cavity's faces: three vertices, the outer side, the new slot
    edge_keys = np.full(2048, _FREE, np.int64)
    edge_faces = np.empty(2048, np.int32)

    for corner in range(4):
        tetrahedra[0, corner] = n_points + corner
        neighbours[0, corner] = -1
    count, n_spare, latest = 1, 0, 0

    for point in range(n_points):
        latest = _locate(points, tetrahedra, neighbours, scratch, point, latest)
        repeated = False
        for corner in range(4):
            repeated |= between(points, point, tetrahedra[latest, corner]) == (0.0, 0.0, 0.0)
        if repeated:
            continue

        inside = point + 1
        verdict[latest] = inside
        spare[n_spare] = latest
        visited, n_rim = n_spare, 0
        n_spare += 1
        while visited < n_spare:
            current = spare[visited]
            visited += 1
            for face in range(4):
                across = neighbours[current, face]
                if across >= 0:
                    other = across >> 2
                    if verdict[other] == inside:
                        continue
                    if verdict[other] != -inside:
                        a = between(points, point, tetrahedra[other, 0])
                        b = between(points, point, tetrahedra[other, 1])
                        c = between(points, point, tetrahedra[other, 2])
                        d = between(points, point, tetrahedra[other, 3])
                        power = rough_power(a, b, c, d)
                        if power == 0:
                            power = exact_power(scratch, a, b, c, d)
                        if power < 0:
                            verdict[other] = inside
                            spare[n_spare] = other
                            n_spare += 1
                            continue
                        verdict[other] = -inside
                for corner in range(3):
                    rim[n_rim, corner] = tetrahedra[current, FACES[face, corner]]
                rim[n_rim, 3] = across
                n_rim += 1

        if count + n_rim - n_spare > room:
            return 0
        for i in range(n_rim):
            if n_spare:
                n_spare -= 1
                latest = spare[n_spare]
            else:
                latest = count
                count += 1
            rim[i, 4] = latest
            tetrahedra[latest, 0] = point
            for corner in range(3):
                tetrahedra[latest, corner + 1] = rim[i, corner]
            across = rim[i, 3]
            neighbours[latest, 0] = across
            if across >= 0:
                neighbours[across >> 2, across & 3] = 4 * latest

        if 8 * n_rim > len(edge_keys):
            size = 1 << int(np.log2(16 * n_rim))
            edge_keys, edge_faces = np.full(size, _FREE, np.int64), np.empty(size, np.int32)
        _join_new_tetrahedra(rim, n_rim, neighbours, edge_keys, edge_faces)

    return _close_gaps(tetrahedra, neighbours, count, spare[:n_spare])


@kernel
def _join_new_tetrahedra(
    rim: np.ndarray, n_rim: int, neighbours: np.ndarray, edge_keys: np.ndarray, edge_faces: np.ndarray
) -> None:
    """Two new tetrahedra touch where their rim faces share an edge, which they run along in opposite senses."""
    mask = len(edge_keys) - 1
    for i in range(n_rim):
        for corner in range(3):
            key = (np.int64(rim[i, (corner + 1) % 3]) << 32) | rim[i, (corner + 2) % 3]
            slot = np.int64((np.uint64(key) * _HASH) >> np.uint64(38)) & mask
            while edge_keys[slot] != _FREE:
                slot = (slot + 1) & mask
            edge_keys[slot] = key
            edge_faces[slot] = 4 * rim[i, 4] + corner + 1
    for i in range(n_rim):
        for corner in range(3):
            key = (np.int64(rim[i, (corner + 2) % 3]) << 32) | rim[i, (corner + 1) % 3]
            slot = np.int64((np.uint64(key) * _HASH) >> np.uint64(38)) & mask
            while edge_keys[slot] != key:  # the key is there, so the search may pass freed slots
                slot = (slot + 1) & mask
            edge_keys[slot] = _FREE
            neighbours[rim[i, 4], corner + 1] = edge_faces[slot]


@kernel
def _close_gaps(tetrahedra: np.ndarray, neighbours: np.ndarray, count: int, gaps: np.ndarray) -> int:
    """Move the last tetrahedra into unused slots, and return the new count."""
    for gap in gaps:
        tetrahedra[gap, 0] = _FREE
    for gap in gaps:
        while tetrahedra[count - 1, 0] == _FREE:
            count -= 1
        if gap < count:
            count -= 1
            for face in range(4):
                tetrahedra[gap, face] = tetrahedra[count, face]
                across = neighbours[gap, face] = neighbours[count, face]
                if across >= 0:
                    neighbours[across >> 2, across & 3] = 4 * gap + face
    while tetrahedra[count - 1, 0] == _FREE:
        count -= 1
    return count
