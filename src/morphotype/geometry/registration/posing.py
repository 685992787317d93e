"""A first guess: the template at the scan's size and, for a body, in its pose. Constants are fractions of stature."""

from itertools import pairwise

import numpy as np
from scipy.spatial.transform import Rotation

from morphotype.geometry.foot import foot_length
from morphotype.geometry.measure.body import Body
from morphotype.geometry.measure.tape import UnmeasurableError
from morphotype.geometry.registration.template import Template
from morphotype.geometry.scan import Scan
from morphotype.geometry.trunk import body_profile

EITHER, TRUNK, RIGHT_ARM, LEFT_ARM, RIGHT_LEG, LEFT_LEG = range(6)
_MIRROR = np.array([-1.0, 1.0, 1.0])
_JOINT_UNDER_SHOULDER = np.array([0.0, 0.0, 0.03])


class Skeleton:
    """The joints of a framed body, as far as they can be found, and the limb of any point on it."""

    def __init__(self, scan: Scan) -> None:
        self.body, self.stature = Body(scan, body_profile(scan)), float(scan.bounds[1, 2])
        mirrored = Scan(scan.vertices * _MIRROR, scan.faces)
        self.sides = {-1: self.body, 1: Body(mirrored, body_profile(mirrored))}

    def arm(self, side: int) -> np.ndarray | None:
        """Shoulder, elbow and wrist [3, 3]; `side` is -1 for the right."""
        try:
            arm = self.sides[side].arm
        except UnmeasurableError:
            return None
        shoulder = arm.shoulder - _JOINT_UNDER_SHOULDER * self.stature
        try:
            joints = np.array([shoulder, arm.elbow.centre, arm.wrist.centre])
        except UnmeasurableError:  # then it is taken to be straight
            joints = shoulder + np.outer([0, 0.44, 0.8], arm.tip - shoulder)
        return joints * (_MIRROR if side > 0 else 1)

    @property
    def crotch_height(self) -> float:
        try:
            return float(self.body.crotch[2])
        except UnmeasurableError:
            return 0.46 * self.stature

    def limbs(self, points: np.ndarray) -> np.ndarray:
        """Near the joints a point may be of `EITHER` part. Elsewhere it must not be matched with another."""
        heights, is_left = points[:, 2] / self.stature, points[:, 0] > 0
        on_arm = self.body.profile.is_arm(points)
        split = self.body.leg_limits[self.body.profile.level_of(points[:, 2]), 1]
        legs = np.where(points[:, 0] > split, LEFT_LEG, RIGHT_LEG)
        limbs = np.where(on_arm, RIGHT_ARM + is_left, np.where(points[:, 2] < self.crotch_height, legs, TRUNK))
        return np.where(
            (heights > 0.69) | (~on_arm & (abs(heights - self.crotch_height / self.stature) < 0.03)), EITHER, limbs
        )


def first_guess(template: Template, scan: Scan, own: Skeleton | None, target: Skeleton | None) -> np.ndarray:
    """The template's vertices [v, 3]. The skeletons are those of the template and the scan, for bodies."""
    vertices = template.scan.vertices
    if template.part == "foot":
        return vertices * foot_length(scan) / foot_length(template.scan)
    if own is None or target is None:
        return (vertices - template.scan.bounds.mean(axis=0)) * scan.extent / template.scan.extent + scan.bounds.mean(
            axis=0
        )

    scale = target.stature / own.stature
    on_arm = own.body.profile.is_arm(vertices) & (vertices[:, 2] < 0.85 * own.stature)
    posed = vertices * scale
    old, new = ([0, each.crotch_height, 0.75 * each.stature, each.stature] for each in (own, target))
    posed[:, 2] = np.interp(vertices[:, 2], old, new)
    posed[:, :2] = _matched_sections(template, posed, on_arm, scan, target)
    for side in (-1, 1):
        start, end = own.arm(side), target.arm(side)
        if start is not None and end is not None:
            share = template.smoother(1.0 * (on_arm & (side * vertices[:, 0] > 0)), 12)[:, None]
            posed += share * (_along_bones(vertices * scale, start * scale, end) - posed)
    return posed


def _matched_sections(
    template: Template, posed: np.ndarray, on_arm: np.ndarray, scan: Scan, target: Skeleton
) -> np.ndarray:
    """x and y [v, 2] after giving the trunk and each leg the scan's width, depth and place, band by band."""
    points = scan.points[~target.body.profile.is_arm(scan.points)]
    crotch, stature, moved = target.crotch_height, target.stature, posed[:, :2].copy()
    for side, heights in (
        (0, np.linspace(crotch, stature, 16)),
        (-1, np.linspace(0, crotch, 14)),
        (1, np.linspace(0, crotch, 14)),
    ):

        def boxes(cloud: np.ndarray, side: int = side, heights: np.ndarray = heights) -> np.ndarray:
            cloud = cloud[side * cloud[:, 0] >= 0]
            bands = (cloud[(cloud[:, 2] >= low) & (cloud[:, 2] <= high), :2] for low, high in pairwise(heights))
            return np.array(
                [[band.min(axis=0), band.max(axis=0)] if len(band) > 3 else np.full((2, 2), np.nan) for band in bands]
            )

        source, aim = boxes(posed[~on_arm]), boxes(points)
        known = np.isfinite(source + aim).all(axis=(1, 2))
        rows = (posed[:, 2] >= crotch) if side == 0 else (posed[:, 2] < crotch) & (side * posed[:, 0] >= 0)
        for axis in range(2 if known.any() else 0):
            middles = (heights[1:] + heights[:-1])[known] / 2
            low, high, new_low, new_high = (
                np.interp(posed[rows, 2], middles, box[known, end, axis]) for box in (source, aim) for end in (0, 1)
            )
            moved[rows, axis] = new_low + (posed[rows, axis] - low) * (new_high - new_low) / (high - low)
    shift = np.pad(moved - posed[:, :2], ((0, 0), (0, 1)))
    return posed[:, :2] + template.smoother(shift, 15)[:, :2]


def _along_bones(points: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Carry points with two bones from the joints `start` [3, 3] to `end`, turning and stretching each."""
    carried = []
    for bone in (0, 1):
        old, new = start[bone + 1] - start[bone], end[bone + 1] - end[bone]
        offsets = points - start[bone]
        along = offsets @ old / (old @ old)
        turn = Rotation.align_vectors([new], [old])[0]
        inside = np.clip(along, 0, 1)[:, None]
        carried.append(end[bone] + inside * new + turn.apply(offsets - inside * old))
    past_elbow = np.clip(0.5 + 3 * along, 0, 1)[:, None]
    return carried[0] + past_elbow * (carried[1] - carried[0])
