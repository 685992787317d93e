"""How a scan differs from the shape and pose that were fitted to it, as maps [v] in mm at the model's size."""

from functools import cache

import numpy as np

from morphotype.geometry.faults.signs import Marks
from morphotype.geometry.model.fit import Fit
from morphotype.geometry.model.model import Model
from morphotype.geometry.model.patches import Patches
from morphotype.geometry.surface import Surface

_FARTHEST = 4.0  # edges; what lies farther from the fit is another thing, and no relief of it
_FINE, _AROUND = 4, 20  # rounds of smoothing
_LEAST_WEIGHT = 0.15  # so that heights fade to 0 where little was seen
_QUIET_MISFIT, _LEAST_NOISINESS = 0.11, 1.4  # a clean scan's misfit, and the least factor on limits for bare points
_FINE_ENOUGH = 1.4  # edges of the model
_WIDEST_GAP = 0.3  # of the vertices around
_STRIDES = 2


class Residuals:
    """`heights` are the scan's over the model, without its noise.

    Limits are multiplied by its `noisiness`. For a mesh that is its `coarseness`: 1, or more if its triangles are large.
    """

    def __init__(self, fit: Fit, surface: Surface | None) -> None:
        self.fit, self.smoother, rest, count = fit, fit.model.smoother, fit.remainder, len(fit.vertices)
        is_near = (rest.nearest >= 0) & (abs(rest.heights) < _FARTHEST * fit.edge)
        shares = rest.patches.areas[is_near] / fit.edge**2
        left_over = np.bincount(rest.nearest[is_near], shares, count)
        beyond = np.bincount(rest.nearest[is_near], shares * rest.heights[is_near], count) / np.maximum(left_over, 1e-9)
        drawn = np.einsum("ij,ij->i", fit.vertices - fit.expected, self.smoother.normals(fit.expected, 2))
        weights = np.where(left_over > 0, np.minimum(left_over, 2), fit.is_seen)
        sums = self.smoother(np.column_stack([weights * (drawn + beyond) / fit.posture.scale, weights]), _FINE)
        self.heights = sums[:, 0] / (sums[:, 1] + _LEAST_WEIGHT)
        if surface:  # long edges cut corners
            edge = np.sqrt(fit.scanned.areas.sum() / len(surface.scan.triangles) * 4 / np.sqrt(3))
            self.noisiness = self.coarseness = max(float(edge) / (_FINE_ENOUGH * fit.edge), 1.0)
        else:  # bare points are noisy, and have strays
            self.coarseness = 1.0
            self.noisiness = max(fit.misfit / _QUIET_MISFIT, _LEAST_NOISINESS)

    def blobs(self, heights: np.ndarray, radius: float) -> np.ndarray:
        """How far a map stands above or below its surroundings in every direction. A fold or a slope gives 0."""
        rises = heights - heights[_compass(self.fit.model, radius)].mean(axis=0)
        return np.maximum(rises.min(axis=0), 0) + np.minimum(rises.max(axis=0), 0)

    def ridges(self, radius: float) -> np.ndarray:
        """How far the heights stand above or below those this far to their left and right, as in a fold that hangs."""
        return self.heights - self.heights[_compass(self.fit.model, radius)[:, 0]].mean(axis=0)

    def broadly(self, radius: float) -> np.ndarray:
        """The heights, averaged over about twice this radius."""
        around, heights = _compass(self.fit.model, radius).reshape(8, -1), self.heights
        for _ in range(2):
            heights = (heights + heights[around].sum(axis=0)) / 9
        return heights

    def gaps(self, is_gap: np.ndarray, leeways: np.ndarray) -> Marks:
        """For bare points, which have no open edges."""
        shares = self.smoother(is_gap & np.isfinite(leeways), _AROUND)
        return Marks(shares / leeways / (_WIDEST_GAP * self.noisiness), self.fit.vertices)

    def surplus(self, wanted: np.ndarray) -> np.ndarray:
        """How much of the `wanted` remainder lies around each vertex, for each share of the model's own surface."""
        rest = self.fit.remainder
        wanted = wanted & (rest.nearest >= 0)
        shares = np.bincount(rest.nearest[wanted], rest.patches.areas[wanted], len(self.heights)) / self.fit.edge**2
        return self.smoother(shares, _AROUND) if wanted.any() else shares


@cache
def _compass(model: Model, radius: float) -> np.ndarray:
    """[2, 4, v] the vertices that are reached by walking this far from each, both ways along four lines."""
    vertices, normals = model.mean.astype(np.float32), model.smoother.normals(model.mean, 6)
    mesh, level = Patches(vertices, normals, np.zeros(0), model.edge), np.cross(normals, [0, 0.01, 1])
    ends = []
    for angle in np.arange(8) * np.pi / 4:
        way = np.cos(angle) * level + np.sin(angle) * np.cross(normals, level)
        points, under = vertices, normals
        for _ in range(_STRIDES):
            way = way - under * np.einsum("ij,ij->i", way, under)[:, None]
            points = (points + way * (radius / _STRIDES / np.linalg.norm(way, axis=1, keepdims=True))).astype(
                np.float32
            )
            reached = mesh.nearest(points, under, 4 * radius, model.edge)
            under = normals[reached]
            points = points - under * np.einsum("ij,ij->i", points - vertices[reached], under)[:, None]
        ends.append(reached)
    return np.reshape(ends, (2, 4, -1))
