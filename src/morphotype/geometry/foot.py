"""Frame a foot from its geometry: sole on the floor, heel at y = 0, toes to -Y, a left foot mirrored to a right one.

Lengths here are fractions of the foot's length.
"""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import ConvexHull

from morphotype.geometry.cleaning import Plane
from morphotype.geometry.framing import (
    AXES,
    Frame,
    choose_unit,
    nearest_axis,
    outside,
    sketch_scan,
    snapped,
    sole_normals,
)
from morphotype.geometry.sampling import even_points
from morphotype.geometry.scan import Scan

FOOT_LENGTH_MM = (130.0, 360.0)  # narrow enough to keep centimetres and inches apart
USUAL_FOOT_LENGTH_MM = 250.0
CROP_HEIGHT = 0.28  # over the instep, and under where scanners cut the leg

_LEVEL_ENOUGH = 2.0  # degrees


def frame_foot(scan: Scan, units: str | None = None, up: str | None = None, floors: Sequence[Plane] = ()) -> Frame:
    """Find the sole under any rotation, then the toes, the side and the unit. It may stand on one of `floors`."""
    points = sketch_scan(scan).points
    for floor in floors[::-1]:
        misfit, frame = _frame_on(floor.normal, scan, points, units, floor.level)
        if not misfit:
            return frame
    trials = []
    for normal in [AXES[up]] if up else sole_normals(points):
        trials.append(_frame_on(normal, scan, points, units))
        if not trials[-1][0]:
            break
    _, rough = min(trials, key=lambda trial: trial[0])
    # Once more, on points that are spread in the foot's own axes, so that the file's axes leave next to no trace.
    upright = rough.apply(scan)
    cell = max(foot_length(upright) / 80, upright.extent.max() / 250)
    points = even_points(upright, cell) @ rough.rotation / rough.scale + rough.origin
    return _frame_on(
        AXES[up] if up else snapped(next(sole_normals(points, rough.rotation[2])), _LEVEL_ENOUGH), scan, points, units
    )[1]


def foot_length(foot: Scan) -> float:
    """Of a framed foot, whose heel is at y = 0."""
    return float(-foot.points[foot.points[:, 2] < 0.2 * foot.extent[1], 1].min())


def _frame_on(
    up: np.ndarray, scan: Scan, points: np.ndarray, units: str | None, floor: float | None = None
) -> tuple[float, Frame]:
    """How unlike a foot the scan is when it stands on this normal, and the frame."""
    floor = (scan.points @ up).min() if floor is None else floor
    heights = points @ up - floor
    level = points - np.outer(points @ up, up)
    low = level[heights <= max(0.1 * np.ptp(level, axis=0).max(), np.quantile(heights, 0.05))]
    back = np.linalg.eigh(np.cov(low.T))[1][:, -1]
    along = (level @ back - (low @ back).min()) / np.ptp(low @ back)
    if np.quantile(heights[along < 0.35], 0.9) > np.quantile(heights[along > 0.65], 0.9):  # toes are the lower end
        back = -back

    for _ in range(3):  # the axis runs from the middle of the heel to the middle of the ball
        across = np.cross(back, up)
        x, y = level @ across, level @ back
        length = np.ptp(low @ back)
        ahead, z = ((low @ back).max() - y) / length, heights / length
        heel, ball = (_middle(x[(abs(ahead - place) < 0.06) & (z < 0.15)]) for place in (0.15, 0.7))
        back = back + across * (heel - ball) / (0.55 * length)
        back /= np.linalg.norm(back)
    across = np.cross(back, up)
    lengthwise = (scan.points @ back)[scan.points @ up - floor <= max(0.2 * length, heights.min())]
    length = max(np.ptp(lengthwise), 1e-3 * length)
    origin = (heel + ball) / 2 * across + lengthwise.max() * back + floor * up
    rotation = np.array([across, back, up])
    upright = (points - origin) @ rotation.T / length

    is_left = _inner_side(upright) < 0
    rotation[0] *= -1 if is_left else 1
    misfits = _misfits(upright)
    amiss = [cause for cause, misfit in misfits.items() if misfit > 0]
    unit = choose_unit(length, (80.0, 420.0) if units else FOOT_LENGTH_MM, USUAL_FOOT_LENGTH_MM, units)
    doubt = f"not a whole foot: {amiss[0]}" if amiss else ""
    return sum(misfits.values()), Frame(
        rotation, origin, *unit, nearest_axis(up), doubt, "left" if is_left else "right"
    )


def _middle(values: np.ndarray) -> float:
    return float(np.quantile(values, [0.02, 0.98]).mean()) if len(values) else 0.0


def _inner_side(upright: np.ndarray) -> float:
    """Positive if the big toe's side is +X. There the arch is hollow, the instep highest and the toes longest."""
    x, ahead, z = upright[:, 0], -upright[:, 1], upright[:, 2]
    midfoot, forefoot = (abs(ahead - 0.45) < 0.12) & (z < CROP_HEIGHT), abs(ahead - 0.62) < 0.06
    sole, ridge = midfoot & (z < 0.03), forefoot & (z >= z[forefoot].max(initial=0) - 0.02)
    return (
        _middle(x[midfoot])
        - _middle(x[sole])
        + _middle(x[ridge])
        - _middle(x[forefoot])
        + _middle(x[ahead > 0.94])
        - _middle(x[abs(ahead - 0.8) < 0.04])
    )


def _misfits(upright: np.ndarray) -> dict[str, float]:
    x, ahead, z = upright[:, 0], -upright[:, 1], upright[:, 2]

    def top(place: float) -> float:
        return float(z[(abs(ahead - place) < 0.04) & (z < 0.45)].max(initial=0))

    def width(place: float, under: float = 0.2) -> float:
        across = x[(abs(ahead - place) < 0.05) & (z < under)]
        return float(np.ptp(across)) if len(across) else 0.0

    def off_the_rim(place: float) -> float:
        """The share of a cross-section's points that lie well inside it."""
        section = upright[(abs(ahead - place) < 0.02) & (z < 0.45)][:, ::2]
        if len(section) < 10:
            return 1.0
        rim = ConvexHull(section, qhull_options="QJ").equations
        return float(((section @ rim[:, :2].T + rim[:, 2]).max(axis=1) < -0.035).mean())

    return {
        "its sections are not those of a foot": outside(
            max(off_the_rim(place) for place in (0.5, 0.6, 0.7, 0.8)), 0, 0.15
        ),
        "the ball is too wide or too narrow": outside(width(0.7), 0.28, 0.55),
        "there is no flat sole": outside(width(0.7, 0.06), 0.22, 0.6) + outside(width(0.15, 0.06), 0.1, 0.5),
        "there are no toes": outside(top(0.9), 0.04, 0.19),
        "there is no instep": outside(top(0.5) - top(0.85), 0.05, 0.4),
        "there is no heel": outside(top(0.08), 0.15, 0.5) + outside(width(0.15) / max(width(0.7), 1e-9), 0.45, 0.95),
    }
