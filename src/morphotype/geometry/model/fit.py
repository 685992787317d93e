"""A model as it lies on one scan, and what it leaves unexplained."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from morphotype.geometry.model.model import Model, Posture, skinned
from morphotype.geometry.model.patches import Patches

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

    def moved(self, rotation: np.ndarray, shift: np.ndarray, scale: float) -> "Fit":
        linear, posture = rotation.T * scale, self.posture
        return replace(
            self,
            posture=replace(
                posture,
                facing=rotation @ posture.facing,
                place=posture.place @ linear + shift,
                scale=posture.scale * scale,
            ),
            scanned=self.scanned.moved(rotation, shift, scale),
            expected=(self.expected @ linear + shift).astype(np.float32),
            vertices=(self.vertices @ linear + shift).astype(np.float32),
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
    def normals(self) -> np.ndarray:
        return self.model.smoother.normals(self.vertices)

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

    @cached_property
    def remainder(self) -> Remainder:
        scanned = self.scanned.coarser(1.6 * self.edge)
        nearest = self.mesh.nearest(scanned.points, scanned.normals, _FARTHEST * self.edge, 0.0)
        offsets = scanned.points - self.vertices[nearest]
        heights = np.einsum("ij,ij->i", offsets, self.normals[nearest])
        is_off = (abs(heights) > _EXPLAINED * self.edge) | (np.einsum("ij,ij->i", offsets, offsets) > 4 * self.edge**2)
        is_off |= nearest < 0
        return Remainder(scanned.keeping(is_off), nearest[is_off], heights[is_off])
