"""Frame a standing body from its geometry. Lengths here are fractions of stature."""

from collections.abc import Sequence

import numpy as np

from morphotype.geometry.cleaning import Plane
from morphotype.geometry.framing import (
    AXES,
    Frame,
    Sketch,
    choose_unit,
    nearest_axis,
    outside,
    sketch_scan,
    snapped,
    sole_normals,
    upright_rotation,
)
from morphotype.geometry.scan import Scan

STATURE_MM = (850.0, 2150.0)  # narrow enough to keep centimetres and inches apart
USUAL_STATURE_MM = 1700.0

_SHORTEST_UP_SPREAD = 0.5  # of the widest: outstretched arms spread nearly as far as the height
_LEVEL_ENOUGH = 4.0  # degrees


def frame_body(scan: Scan, units: str | None = None, up: str | None = None, floors: Sequence[Plane] = ()) -> Frame:
    """Find the unit, the vertical under any rotation, and the facing. The body may stand on one of `floors`.

    A scan that is no standing body gets the likeliest frame, with a `doubt` that says what is amiss.
    """
    sketch = sketch_scan(scan)
    for floor in floors[::-1]:
        misfit, frame = _frame_along(snapped(floor.normal, 0.1), scan, sketch, units, floor.level)
        if not misfit and frame.origin @ floor.normal > (scan.points @ floor.normal).min() - 0.03 * np.ptp(
            scan.points @ floor.normal
        ):
            return frame
    if up:
        return _frame_along(AXES[up], scan, sketch, units)[1]
    variances, axes = np.linalg.eigh(sketch.covariance)
    tall = axes.T[variances >= _SHORTEST_UP_SPREAD**2 * variances[-1]]
    trials = [_frame_along(sign * axis, scan, sketch, units) for axis in tall for sign in (1, -1)]
    return _frame_along(_vertical(scan, min(trials, key=lambda trial: trial[0])[1].rotation[2]), scan, sketch, units)[1]


def _vertical(scan: Scan, long_axis: np.ndarray) -> np.ndarray:
    """People lean a little, and soles are seldom scanned well. A file's axis near either is the scanner's vertical.

    Failing that, the long axis is the better guess: on real scans it is within 3°, and the soles within 6°.
    """
    if (axis := snapped(long_axis, _LEVEL_ENOUGH)) is not long_axis:
        return axis
    heights = scan.points @ long_axis
    feet = scan.points[heights < heights.min() + 0.08 * np.ptp(heights)]
    if len(feet) < 20:
        return long_axis
    axis = AXES[nearest_axis(long_axis)]
    return (
        axis
        if axis @ next(sole_normals(feet[:: len(feet) // 5000 + 1], long_axis)) > np.cos(np.radians(3))
        else long_axis
    )


def _frame_along(
    up: np.ndarray, scan: Scan, sketch: Sketch, units: str | None, floor: float | None = None
) -> tuple[float, Frame]:
    """How unlike a standing body the scan is with this direction up, and the frame."""
    heights = scan.points @ up
    floor, top = heights.min() if floor is None else floor, heights.max()
    rotation = upright_rotation(up, sketch.widest_direction(up))
    origin = sketch.centre + (floor - sketch.centre @ up) * up
    upright = (sketch.points - origin) @ rotation.T / (top - floor)

    # Feet reach forward from the shins.
    if _band(upright, 0.0, 0.035).mean(axis=0)[1] > _band(upright, 0.07, 0.16).mean(axis=0)[1]:
        rotation[:2] *= -1
    misfits = _misfits(upright)
    amiss = [cause for cause, misfit in misfits.items() if misfit > 0]
    doubt = f"not a whole standing body: {amiss[0]}" if amiss else ""
    frame = Frame(
        rotation, origin, *choose_unit(top - floor, STATURE_MM, USUAL_STATURE_MM, units), nearest_axis(up), doubt
    )
    return sum(misfits.values()), frame


def _band(upright: np.ndarray, low: float, high: float) -> np.ndarray:
    """The points between two heights, or one point on the axis if there are none."""
    points = upright[(upright[:, 2] >= low) & (upright[:, 2] <= high)]
    return points if len(points) else np.zeros((1, 3))


def _misfits(upright: np.ndarray) -> dict[str, float]:
    """How far each proportion lies outside what people from toddlers to very heavy adults have; 0 if within."""

    def box(low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
        least, most = np.quantile(_band(upright, low, high)[:, :2], [0.01, 0.99], axis=0)
        return most - least, (least + most) / 2

    (head_width, head_depth), head_centre = box(0.89, 1.0)
    (shoulder_width, _), _ = box(0.70, 0.82)
    (_, leg_depth), leg_centre = box(0.08, 0.30)
    (_, thigh_depth), _ = box(0.30, 0.36)
    counts = np.histogram(upright[:, 2], bins=25, range=(0, 1))[0]
    return {
        "there is no head on top": outside(head_width, 0.06, 0.19) + outside(head_depth, 0.07, 0.23),
        "there is clutter, or a floor too rough to remove": outside(box(0.0, 0.06)[0].min(), 0.0, 0.45),
        "there are no shoulders under the head": outside(head_width / max(shoulder_width, 1e-9), 0.0, 0.62),
        "the legs are bent or astride": outside(leg_depth, 0.025, 0.19) + outside(thigh_depth, 0.035, 0.24),
        "the head is not above the feet": outside(float(np.linalg.norm(head_centre - leg_centre)), 0.0, 0.13),
        "part of the height is empty": float((counts == 0).mean()),
    }
