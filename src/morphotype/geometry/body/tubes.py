"""The scan itself, with its limbs straight, as tubes that are cut into slices: the trunk, the shoulders and the limbs.

The fitted mesh smooths over a seam or a hem. The tubes keep them. Lengths are mm at the usual stature.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from morphotype.compiled import kernel
from morphotype.geometry.body.anatomy import SIDES, anatomy
from morphotype.geometry.body.stance import (
    ARM_OVERHEAD,
    ARM_RAISED,
    ELBOW_BENT,
    FEET_APART,
    KNEE_BENT,
    SIDEWAYS,
    STRIDE,
    Stance,
)
from morphotype.geometry.sections import plane_axes

SLICE = 9.0  # as thick as the scan's finest patches are wide
ANGLES = np.arange(12) * np.pi / 6
DIRECTIONS = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
"""[12, 2] around a tube. On the trunk and the legs the first points left, and the fourth back."""

_BENT_ELBOW = np.radians(30)
_ACROSS = 3  # slices over which a step is taken
_BESIDE = 3  # slices on each side of those, which give the slope that is no step


@dataclass(frozen=True)
class Tube:
    """Its slices run upwards.

    Attributes
    ----------
    rows, slices, owners : [n] its points among the scan's patches, the slice of each, and the model's vertex at each.
    reaches : [k, 12] how far each slice reaches in each of the `DIRECTIONS`, or NaN if it is empty.
    """

    rows: np.ndarray
    slices: np.ndarray
    owners: np.ndarray
    reaches: np.ndarray

    def mean(self, values: np.ndarray) -> np.ndarray:
        """[k] over each slice, of values [v] at the model's vertices; 0 for an empty one."""
        return np.bincount(self.slices, values[self.owners], len(self.reaches)) / self._counts

    @cached_property
    def _counts(self) -> np.ndarray:
        return np.maximum(np.bincount(self.slices, minlength=len(self.reaches)), 1)

    @cached_property
    def levels(self) -> np.ndarray:
        """[k] as `anatomy` counts them."""
        return self.mean(anatomy().z)

    @cached_property
    def girths(self) -> np.ndarray:
        """[k] by Cauchy's formula: the perimeter of a convex outline is 2 pi times its mean reach."""
        return 2 * np.pi * self.reaches.mean(axis=1)

    @cached_property
    def steps(self) -> np.ndarray:
        """[k, 12] how much farther the tube reaches just above each slice than just under it, less its slope there."""
        count, margin = len(self.reaches), _BESIDE + _ACROSS // 2 + 1
        padded = np.full((count + 2 * margin + 1, len(ANGLES)), np.nan)
        padded[margin : margin + count] = self.reaches
        medians = np.sort([padded[:-2], padded[1:-1], padded[2:]], axis=0)[1]  # they keep steps, and drop spikes
        starts = np.cumsum([0, _BESIDE, _ACROSS, _BESIDE])
        far_under, under, over, far_over = (medians[start : start + count] for start in starts)
        return np.nan_to_num(over - under - (far_over - over + under - far_under) * _ACROSS / (2 * _BESIDE))


def tubes_of(stance: Stance) -> dict[str, Tube]:
    """By name: `trunk`, `shoulders`, `left leg`, `left arm` and so on. The fit is upright."""
    fit, tubes = stance.fit, {}
    owners = fit.rough_owners(fit.scanned.points)
    for name, (is_on_it, axes) in _layout().items():
        rows = np.flatnonzero(is_on_it[owners])
        points = fit.scanned.points[rows]
        # The fit bends to follow a seam, and undoing that blurs the seam. So what is straight is cut as it stands.
        if (along := _straight_along(stance, name)) is None:
            slices, reaches = _sliced(fit.unposed(points, owners[rows]), axes, DIRECTIONS)
        else:
            slices, reaches = _sliced(points, plane_axes(along) / fit.posture.scale, DIRECTIONS)
        tubes[name] = Tube(rows, slices, owners[rows], reaches)
    return tubes


def _straight_along(stance: Stance, name: str) -> np.ndarray | None:
    """The direction [3] in which a tube runs in the scan, or None if it is bent."""
    if name == "shoulders" and stance.has(ARM_RAISED, ARM_OVERHEAD, ELBOW_BENT):
        return None
    if not name.endswith("arm"):
        return None if stance.has(KNEE_BENT, STRIDE, FEET_APART, SIDEWAYS) else np.array([0.0, 0.0, 1.0])
    model, places = stance.fit.model, stance.fit.skeleton[1]
    shoulder, elbow, wrist = (model.joint(name.replace("arm", joint)) for joint in ("shoulder", "elbow", "wrist"))
    is_bent = np.linalg.norm(stance.fit.posture.angles[elbow]) > _BENT_ELBOW
    return None if is_bent else places[shoulder] - places[wrist]


@cache
def _layout() -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each tube's vertices [v], and its axes [3, 3], of which the last runs along it."""
    body, model = anatomy(), anatomy().model
    layout = {"trunk": (~body.is_arm & (body.z > 0.4) & (body.z < 0.79), np.eye(3))}
    # Above the armpits the trunk has no outline of its own, so the arms are taken in.
    layout["shoulders"] = (body.z > np.where(body.is_arm, 0.66, 0.69)) & (body.z < 0.87), np.eye(3)
    for side, sign in SIDES.items():
        along = model.joints[model.joint(f"{side} shoulder")] - model.joints[model.joint(f"{side} wrist")]
        layout[f"{side} leg"] = body.is_leg & (sign * body.x > 0), np.eye(3)
        layout[f"{side} arm"] = body.is_arm & (sign * body.x > 0), plane_axes(along)
    return layout


@kernel
def _sliced(points: np.ndarray, axes: np.ndarray, directions: np.ndarray) -> tuple:
    """The slice of each point, and how far each slice reaches in each direction."""
    turned, lowest, highest = np.empty((len(points), 3)), np.inf, -np.inf
    for i in range(len(points)):
        for k in range(3):
            turned[i, k] = points[i, 0] * axes[k, 0] + points[i, 1] * axes[k, 1] + points[i, 2] * axes[k, 2]
        lowest, highest = min(lowest, turned[i, 2]), max(highest, turned[i, 2])
    count = int(max(highest - lowest, 0) / SLICE) + 1
    slices, reaches = np.empty(len(points), np.int64), np.full((count, len(directions)), -np.inf)
    for i in range(len(points)):
        slices[i] = own = int((turned[i, 2] - lowest) / SLICE)
        for k in range(len(directions)):
            reaches[own, k] = max(reaches[own, k], turned[i, 0] * directions[k, 0] + turned[i, 1] * directions[k, 1])
    for own in range(count):
        if reaches[own, 0] == -np.inf:
            reaches[own] = np.nan
    return slices, reaches
