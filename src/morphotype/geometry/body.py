"""Frame a standing body from its geometry. Lengths here are fractions of stature."""

import numpy as np

from morphotype.geometry.framing import AXES, Frame, Sketch, choose_unit, outside, sketch_scan, upright_rotation
from morphotype.geometry.scan import Scan

STATURE_MM = (850.0, 2150.0)  # narrow enough to keep centimetres and inches apart
USUAL_STATURE_MM = 1700.0

_SHORTEST_UP_EXTENT = 0.7  # of the longest: outstretched arms can span a little more than the stature


def frame_body(scan: Scan, units: str | None = None, up: str | None = None) -> Frame:
    """Find the unit, the up axis among the six signed ones, and the facing.

    A scan that is no standing body gets the likeliest frame, with a `doubt` that says what is amiss.
    """
    sketch = sketch_scan(scan)
    tall = [
        name for name, axis in AXES.items() if scan.extent @ np.abs(axis) >= _SHORTEST_UP_EXTENT * scan.extent.max()
    ]
    trials = [_frame_along(name, scan, sketch, units) for name in ([up] if up else tall)]
    return min(trials, key=lambda trial: trial[0])[1]


def _frame_along(up: str, scan: Scan, sketch: Sketch, units: str | None) -> tuple[float, Frame]:
    """How unlike a standing body the scan is with this axis up, and the frame."""
    floor, top = np.sort(scan.bounds @ AXES[up])
    rotation = upright_rotation(up, sketch.widest_direction(up))
    origin = sketch.centre + (floor - sketch.centre @ AXES[up]) * AXES[up]
    upright = (sketch.points - origin) @ rotation.T / (top - floor)

    # Feet reach forward from the shins.
    if _band(upright, 0.0, 0.035).mean(axis=0)[1] > _band(upright, 0.07, 0.16).mean(axis=0)[1]:
        rotation[:2] *= -1
    misfits = _misfits(upright)
    amiss = [cause for cause, misfit in misfits.items() if misfit > 0]
    doubt = f"not a whole standing body: {amiss[0]}" if amiss else ""
    frame = Frame(rotation, origin, *choose_unit(top - floor, STATURE_MM, USUAL_STATURE_MM, units), up, doubt)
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
        "there are no shoulders under the head": outside(head_width / max(shoulder_width, 1e-9), 0.0, 0.62),
        "the legs are bent or astride": outside(leg_depth, 0.025, 0.19) + outside(thigh_depth, 0.035, 0.24),
        "the head is not above the feet": outside(float(np.linalg.norm(head_centre - leg_centre)), 0.0, 0.13),
        "part of the height is empty": float((counts == 0).mean()),
    }
