"""A model as it lies on one scan, and what it leaves unexplained."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from morphotype.compiled import kernel
from morphotype.geometry.model.model import Found, Model, Posture
from morphotype.geometry.model.patches import Patches, Pyramid
from morphotype.geometry.model.skinning import skinned

_LEAST_SEEN = 0.3  # of a vertex's neighbours
# In edges of the model's mesh:
_FACING, _FACING_REACH = 1.0, 3.0
_EXPLAINED, _FARTHEST = 0.8, 16.0


@dataclass(frozen=True)
class Remainder:
    """The `patches` of a scan that lie off the fit, the nearest vertex of each or -1, and how far outside it they lie."""

    patches: Patches
    nearest: np.ndarray
    heights: np.ndarray

    @classmethod
    def of(cls, scanned: Patches, mesh: Patches) -> "Remainder":
        nearest = mesh.nearest(scanned.points, scanned.normals, _FARTHEST * mesh.spacing, 0.0)
        offsets = scanned.points - mesh.points[nearest]
        heights = np.einsum("ij,ij->i", offsets, mesh.normals[nearest])
        is_far = (np.einsum("ij,ij->i", offsets, offsets) > 4 * mesh.spacing**2) | (nearest < 0)
        is_off = is_far | (abs(heights) > _EXPLAINED * mesh.spacing)
        return cls(scanned.keeping(is_off), nearest[is_off], heights[is_off])


@dataclass(frozen=True)
class Fit:
    """Everything is in the scan's coordinates.

    Attributes
    ----------
    misfit : from 0, if shape and pose alone put all of the model and the scan on each other, to 1.
    scanned : the scan's surface.
    expected : [v, 3] the vertices as shape and pose alone give them.
    vertices : [v, 3] the same, drawn on to the scan where it `is_seen` [v].
    is_touching : [v] where limbs lie against each other.
    """

    model: Model
    posture: Posture
    misfit: float
    scanned: Patches
    expected: np.ndarray
    vertices: np.ndarray
    is_seen: np.ndarray
    is_touching: np.ndarray
    normals: np.ndarray
    remainder: Remainder

    @classmethod
    def of(
        cls,
        model: Model,
        found: Found,
        scan: Pyramid,
        expected: np.ndarray,
        drawn: tuple[np.ndarray, np.ndarray],
        is_touching: np.ndarray,
    ) -> "Fit":
        """`drawn` is what `draw_onto` gave."""
        normals = model.smoother.normals(drawn[0])
        mesh = Patches(drawn[0], normals, np.zeros(0), found.posture.scale * model.edge)
        return cls(model, *found, scan.fine, expected, *drawn, is_touching, normals, Remainder.of(scan.middling, mesh))

    def moved(self, rotation: np.ndarray, shift: np.ndarray, scale: float) -> "Fit":
        linear, posture, rest = rotation.T * scale, self.posture, self.remainder
        turn, offset = rotation.T.astype(np.float32), shift.astype(np.float32)
        return replace(
            self,
            posture=replace(
                posture,
                facing=rotation @ posture.facing,
                place=posture.place @ linear + shift,
                scale=posture.scale * scale,
            ),
            scanned=self.scanned.moved(rotation, shift, scale),
            expected=self.expected @ (turn * np.float32(scale)) + offset,
            vertices=self.vertices @ (turn * np.float32(scale)) + offset,
            normals=self.normals @ turn,
            remainder=Remainder(rest.patches.moved(rotation, shift, scale), rest.nearest, rest.heights * scale),
        )

    @property
    def edge(self) -> float:
        """About the length of the mesh's edges."""
        return self.posture.scale * self.model.edge

    @cached_property
    def skeleton(self) -> tuple[np.ndarray, np.ndarray]:
        """Each joint's map [j, 3, 4] from the model's standard stance, and its place [j, 3]."""
        return self.posture.skeleton(self.model)[:2]

    @cached_property
    def mesh(self) -> Patches:
        """The vertices, to search among."""
        return Patches(self.vertices, self.normals, np.zeros(0), self.edge)

    def unposed(self, points: np.ndarray, owners: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Points [n, 3] that go with the vertices `owners` [n], in the standard stance at the model's size."""
        bones, weights = self.model.bones[owners], self.model.weights[owners]
        return skinned(points.astype(np.float32), self.vertices[:0], bones, weights, self.skeleton[0], True)[0]

    def posed(self, points: np.ndarray, owners: np.ndarray) -> np.ndarray:
        """The inverse of `unposed`."""
        bones, weights = self.model.bones[owners], self.model.weights[owners]
        return skinned(points.astype(np.float32), self.vertices[:0], bones, weights, self.skeleton[0], False)[0]

    def owners(self, points: np.ndarray) -> np.ndarray:
        """The vertex nearest to each point [n, 3], however far."""
        own = np.ascontiguousarray(points, np.float32)
        return self.mesh.nearest(own, own, 1e6 * self.edge, 0.0)

    def rough_owners(self, points: np.ndarray) -> np.ndarray:
        """Far quicker, for many points: any vertex in the same cube of one edge, or else the nearest."""
        owners = _in_the_same_cube(self.vertices, points, self.edge)
        missed = np.flatnonzero(owners < 0)
        shift = np.float32(self.edge / 2)  # most of the others share a cube of a second grid, between the first one's
        owners[missed] = _in_the_same_cube(self.vertices + shift, points[missed] + shift, self.edge)
        missed = missed[owners[missed] < 0]
        owners[missed] = self.owners(points[missed])
        return owners

    @cached_property
    def is_gap(self) -> np.ndarray:
        """[v] whether the scan lacks a stretch of surface that no other part hides."""
        is_gap = self.model.smoother(self.is_seen, 2) < _LEAST_SEEN
        is_gap[is_gap] = ~self.is_hidden(is_gap)
        return is_gap

    def is_hidden(self, rows: np.ndarray) -> np.ndarray:
        """Whether another part faces each of these vertices too closely for a scanner to look between."""
        ahead = self.vertices[rows] + np.float32(_FACING * self.edge) * self.normals[rows]
        reach = _FACING_REACH * self.edge
        return self.is_touching[rows] | (self.mesh.nearest(ahead, -self.normals[rows], reach, 1.2 * reach) >= 0)


@kernel
def _in_the_same_cube(vertices: np.ndarray, points: np.ndarray, side: float) -> np.ndarray:
    """Cubes are hashed, so a vertex is taken only if it is near."""
    table, found = np.full(1 << 16, -1, np.int32), np.full(len(points), -1)
    for i in range(len(vertices)):
        table[_cube(vertices, i, side)] = i
    for i in range(len(points)):
        j = table[_cube(points, i, side)]
        if (
            j >= 0
            and abs(vertices[j, 0] - points[i, 0])
            + abs(vertices[j, 1] - points[i, 1])
            + abs(vertices[j, 2] - points[i, 2])
            < 2 * side
        ):
            found[i] = j
    return found


@kernel
def _cube(points: np.ndarray, i: int, side: float) -> int:
    x, y, z = np.floor(points[i, 0] / side), np.floor(points[i, 1] / side), np.floor(points[i, 2] / side)
    return int(x * 1291 + y * 7919 + z) & 0xFFFF
