"""Tell the trunk from the arms, on a mesh or on bare points. Constants are fractions of stature.

Seen from the front, each level of a body has a depth at each x. Between trunk and arm that depth has a valley: down to
nothing where they are apart, and a crease where they touch. The valley is the trunk's side.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from morphotype.geometry.sampling import point_spacing
from morphotype.geometry.scan import Scan
from morphotype.geometry.sections import Sections, cut_sections

LEVELS = 200  # level i is at i / LEVELS of the stature
TRUNK_HEIGHTS = (66.5 / 170, 146.5 / 170)  # de Rose, Meyer and Bertrand 2023, section 4.2

_STRIP = 0.002
_STRIPS_A_SIDE = 200
# Near the middle, whatever is nearly as deep as the deepest strip is trunk or leg, and so is all inside it.
_CORE, _CORE_DEPTH = 0.11, 0.7
_LEAST_CREASE, _FINEST_CREASE = 0.008, 0.006  # in depth, and in half its width
CLEAR_OF_ARM = 0.004  # the arm's wall rises steeply from a crease, and must stay outside the cut
_PLAIN_CREASE = 0.04
_FLOOR = 0.5  # of a crease's depth
_ARM_LEVELS = slice(round(0.30 * LEVELS), round(0.78 * LEVELS))
_UNDER_RAISED_ARMS, _MOST_FLARE = round(0.68 * LEVELS), 0.02


@dataclass(frozen=True)
class Profile:
    """A framed body, level by level, in its own unit.

    Attributes
    ----------
    spacing : of a cloud's points; 0 for a mesh.
    x : [strips] the middle of each strip.
    front, back : [LEVELS, strips] the least and the greatest y, or ±inf where the strip is empty.
    sides : [LEVELS, 2] the x beyond which all is arm, or ±inf at levels without arms.
    """

    stature: float
    spacing: float
    sections: Sections
    x: np.ndarray
    front: np.ndarray
    back: np.ndarray
    sides: np.ndarray

    def level_of(self, heights: np.ndarray) -> np.ndarray:
        return np.clip(np.rint(heights / self.stature * LEVELS).astype(int), 0, LEVELS - 1)

    def is_arm(self, points: np.ndarray) -> np.ndarray:
        sides = self.sides[self.level_of(points[:, 2])]
        return (points[:, 0] < sides[:, 0]) | (points[:, 0] > sides[:, 1])

    def is_trunk(self, points: np.ndarray) -> np.ndarray:
        heights = points[:, 2] / self.stature
        return (heights >= TRUNK_HEIGHTS[0]) & (heights <= TRUNK_HEIGHTS[1]) & ~self.is_arm(points)


def body_profile(body: Scan) -> Profile:
    """`body` is framed."""
    stature = float(body.bounds[1, 2])
    spacing = point_spacing(body)
    sections = cut_sections(body, 0.0, stature / LEVELS, LEVELS, max(spacing, 0.5 * stature / LEVELS))
    front, back = sections.depths(-_STRIPS_A_SIDE * _STRIP * stature, _STRIP * stature, 2 * _STRIPS_A_SIDE)
    if spacing:  # fill the strips in which a cloud happens to lack a point in front or behind
        front, back = _closed(front, back, 1.5 * spacing / stature)
    # Meshes are blurred as much as clouds must be, so that both have their sides in the same place.
    near, far = _closed(front, back, _FINEST_CREASE)
    depths = np.maximum(far - near, 0) / stature
    right, left = _trunk_side(depths[:, _STRIPS_A_SIDE - 1 :: -1]), _trunk_side(depths[:, _STRIPS_A_SIDE:])
    x = (np.arange(-_STRIPS_A_SIDE, _STRIPS_A_SIDE) + 0.5) * _STRIP * stature
    return Profile(stature, spacing, sections, x, front, back, np.column_stack([-right, left]) * _STRIP * stature)


def _closed(front: np.ndarray, back: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """With the grooves filled that are narrower than twice `radius`."""
    window = 2 * int(np.ceil(radius / _STRIP)) + 1
    return maximum_filter1d(minimum_filter1d(front, window), window), minimum_filter1d(
        maximum_filter1d(back, window), window
    )


def _trunk_side(depths: np.ndarray) -> np.ndarray:
    """Where the arm begins [LEVELS], in strips, from depths [LEVELS, strips] that run outwards from the middle."""
    levels, strips = np.arange(LEVELS), np.arange(depths.shape[1])
    inner_peak = np.maximum.accumulate(depths, axis=1)
    outer_peak = np.maximum.accumulate(depths[:, ::-1], axis=1)[:, ::-1]
    valleys = np.minimum(inner_peak, outer_peak) - depths
    core = depths[:, : round(_CORE / _STRIP)]
    core_end = core.shape[1] - (core >= _CORE_DEPTH * core.max(axis=1, keepdims=True))[:, ::-1].argmax(axis=1)
    valleys[strips < core_end[:, None]] = 0
    side = valleys.argmax(axis=1)
    is_gap = (depths[levels, side] == 0) & (valleys[levels, side] > 0)
    is_found = is_gap | (valleys[levels, side] > _LEAST_CREASE)
    # Under arms that are held out level, the trunk goes on upwards at little more than its width.
    edges = ((depths == 0) & (strips >= core_end[:, None])).argmax(axis=1)
    flare = np.minimum(0.5 * (levels - _UNDER_RAISED_ARMS) / LEVELS, _MOST_FLARE) / _STRIP
    widest = np.where(levels >= _UNDER_RAISED_ARMS, (edges[_UNDER_RAISED_ARMS] or np.inf) + 3 + flare, np.inf)
    found = levels[_ARM_LEVELS][(is_found & (side <= widest))[_ARM_LEVELS]]
    if len(found) < 10:  # arms that are held out level, or missing
        return widest
    # A gap is certain. A crease has a broad floor, whose middle is trusted only together with its neighbours'.
    floors = np.maximum(valleys - _FLOOR * valleys.max(axis=1, keepdims=True), 0)[found]
    floors *= abs(strips - side[found, None]) <= 0.025 / _STRIP
    middles = floors @ strips / floors.sum(axis=1) - CLEAR_OF_ARM / _STRIP
    # Creases fade towards the shoulder. Weighting by depth keeps the last, faint one from deciding all levels above.
    trust = np.where(
        is_gap[found], _PLAIN_CREASE, np.minimum(valleys[found, side[found]] - _LEAST_CREASE, _PLAIN_CREASE)
    )
    weights = trust**2 * np.exp(-abs(levels[:, None] - found) / 1.2)
    sides = weights @ np.where(is_gap[found], side[found] + 2, middles) / weights.sum(axis=1) + 0.5
    sides[found[is_gap[found]]] = side[found[is_gap[found]]] + 2.5
    sides[: found[0]] = np.inf
    fingertips = slice(found[0] - 2, found[0])  # they can end between two levels
    sides[fingertips] = edges[fingertips] + 0.5
    return sides


def trunk_points(body: Scan) -> np.ndarray:
    """The points [k, 3] of a framed body without legs, arms and head."""
    return body.points[body_profile(body).is_trunk(body.points)]
