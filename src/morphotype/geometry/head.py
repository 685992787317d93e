"""Keep faces out of pictures and exported meshes. Constants are fractions of stature."""

import numpy as np

from morphotype.geometry.scan import Scan
from morphotype.geometry.surface import cropped
from morphotype.geometry.trunk import LEVELS, Profile

_HIGHEST_CUT = 0.84  # under the chin of anyone who stands upright
_HIGHEST_THROAT = 0.875
_CRANIUM = 0.92
_SHOULDERS_OVER_HEAD = 1.5  # in width
_JAW_SLOPE = 0.6


def shoulder_height(profile: Profile) -> float:
    """A height just under the top of the shoulders, and so under all of the face."""
    widths = np.isfinite(profile.front).sum(axis=1)
    cranium = round(_CRANIUM * LEVELS)
    wide = np.flatnonzero(widths[:cranium] > _SHOULDERS_OVER_HEAD * widths[cranium:].max())
    return min(_HIGHEST_CUT, (wide.max(initial=2) - 1) / LEVELS) * profile.stature


def without_head(body: Scan, profile: Profile) -> Scan:
    """The framed body up to its shoulders."""
    return cropped(body, shoulder_height(profile))


def with_blank_face(body: Scan, profile: Profile) -> Scan:
    """The framed body with every vertex kept, and those of the face and ears moved onto an ellipsoid."""
    stature = profile.stature
    throat_y, throat_z = _throat(profile)
    _, y, z = body.vertices.T

    head = body.points[body.points[:, 2] > throat_z + 0.3 * (stature - throat_z)]
    low, high = np.quantile(head, [0.02, 0.98], axis=0)
    low[2], high[2] = throat_z - 0.01 * stature, stature
    centre, radii = (low + high) / 2, np.maximum(high - low, 0.01 * stature) / 2

    def ramp(distance: np.ndarray) -> np.ndarray:
        return np.clip(distance / (0.01 * stature), 0, 1)

    above_jaw = z - throat_z - np.maximum(_JAW_SLOPE * (y - throat_y), -0.02 * stature) + 0.005 * stature
    weights = ramp(above_jaw) * ramp((centre[1] + 0.7 * radii[1] - y) / 2) * ramp((stature - z) / 2)
    offsets = body.vertices - centre
    is_inner = np.linalg.norm(offsets / radii, axis=1) < 0.7
    offsets[is_inner, 1] = -radii[1]  # the inside of a modelled mouth would otherwise come out behind
    on_ellipsoid = centre + offsets / np.maximum(np.linalg.norm(offsets / radii, axis=1, keepdims=True), 1e-9)
    return Scan(body.vertices + weights[:, None] * (on_ellipsoid - body.vertices), body.faces)


def _throat(profile: Profile) -> tuple[float, float]:
    """The y and z at which the front of the neck lies farthest back."""
    shoulders = round(shoulder_height(profile) / profile.stature * LEVELS)
    levels = np.arange(shoulders, round(_HIGHEST_THROAT * LEVELS))
    fronts = profile.front[levels].min(axis=1)
    best = int(np.argmax(np.where(np.isfinite(fronts), fronts, -np.inf)))
    return float(np.nan_to_num(fronts[best], posinf=0.0)), float(profile.sections.heights[levels[best]])
