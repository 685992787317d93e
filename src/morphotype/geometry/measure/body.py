"""Measurements of a framed, standing body. Constants are fractions of stature. Limbs are the right ones."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from morphotype.geometry.measure.arm import Arm
from morphotype.geometry.measure.tape import (
    WIDEST_BRIDGE,
    Measurements,
    Slicer,
    Tape,
    UnmeasurableError,
    extreme,
    girths,
    loop_around,
)
from morphotype.geometry.scan import Scan
from morphotype.geometry.sections import cut_sections
from morphotype.geometry.surface import Surface, centres_and_normals, outward_surface
from morphotype.geometry.trunk import CLEAR_OF_ARM, LEVELS, Profile, body_profile

BODY_MEASUREMENTS = (
    "stature_mm",
    *(f"{name}_girth_mm" for name in ("neck", "chest", "underbust", "waist", "high_hip", "hip")),
    *(f"{name}_girth_mm" for name in ("thigh", "knee", "calf", "ankle", "upper_arm", "wrist")),
    *("crotch_height_mm", "waist_height_mm", "hip_height_mm", "shoulder_width_mm", "arm_length_mm", "back_length_mm"),
    "volume_l",
)

# Where each is looked for, in people from three years up.
_CHEST, _CHEST_SPREAD = 0.725, 0.018
_WAIST = (0.58, 0.65)
_HIP, _HIP_SPREAD = 0.515, 0.03
_CROTCH = (0.34, 0.56)
_ELBOWS = 0.66
_KNEE = 0.28
_CALF = (0.16, 0.235)
_ANKLE = (0.055, 0.12)
_NECK = (0.79, 0.90)
_NECK_TILT = np.radians(18)
# A bulge this much prouder than another is e times as likely to be the landmark.
_CHEST_PROMINENCE, _HIP_PROMINENCE = 0.003, 0.004
_OVERHANG = 0.07
_BETWEEN_LEGS = 0.035
_JOINED = 0.55  # legs count as joined where the depth between them is this share of their own


def measure_body(body: Scan, profile: Profile | None = None, surface: Surface | None = None) -> Measurements:
    """All of `BODY_MEASUREMENTS`, from a mesh or a cloud in mm. Pass `profile` and `surface` if they are at hand."""
    b = Body(body, profile or body_profile(body))
    takers = (
        lambda: Tape.height_of(np.array([0, 0, b.stature])),
        lambda: b.neck,
        lambda: b.around_trunk(b.chest_level),
        lambda: b.around_trunk(b.underbust_level),
        lambda: b.around_trunk(b.waist_level),
        lambda: b.around_trunk((b.waist_level + b.hip_level) / 2),
        lambda: b.around_trunk(b.hip_level),
        lambda: b.extreme_of_leg(b.crotch[2] / b.stature - 0.04, b.crotch[2] / b.stature - 0.015, largest=True),
        lambda: b.around_leg(round(_KNEE * LEVELS)),
        lambda: b.extreme_of_leg(*_CALF, largest=True),
        lambda: b.extreme_of_leg(*_ANKLE, largest=False),
        lambda: b.arm.upper_arm,
        lambda: b.arm.wrist,
        lambda: Tape.height_of(b.crotch),
        lambda: Tape.height_of(np.array([0, 0, b.waist_level * b.stature])),
        lambda: Tape.height_of(np.array([0, 0, b.hip_level * b.stature])),
        lambda: b.from_shoulder(lambda: Tape.along(b.shoulder_points)),
        lambda: b.from_shoulder(lambda: b.arm.length),
        lambda: b.back_length,
        lambda: _volume(body, surface),
    )
    return Measurements.taken(dict(zip(BODY_MEASUREMENTS, takers, strict=True)))


def _volume(body: Scan, surface: Surface | None) -> Tape:
    """The divergence theorem gives it along each axis. Where the three disagree, holes matter."""
    if body.faces is None:
        raise UnmeasurableError("bare points enclose no volume")
    mesh = (surface or outward_surface(body)).scan
    centres, normals = centres_and_normals(mesh.vertices, mesh.triangles)
    litres = np.einsum("ij,ij->j", centres, normals) / 1e6
    if np.ptp(litres) > 0.01 * np.median(litres):
        raise UnmeasurableError("the surface has holes that are too large")
    return Tape(float(np.median(litres)), np.empty((0, 3)))


def _levels(low: float, high: float) -> np.ndarray:
    return np.arange(round(low * LEVELS), round(high * LEVELS) + 1)


class Body:
    """Landmarks, found as they are needed. Levels are fractions of stature."""

    def __init__(self, scan: Scan, profile: Profile) -> None:
        self.scan, self.profile, self.stature = scan, profile, profile.stature
        self.depths = np.maximum(profile.back - profile.front, 0)

    def around_trunk(self, level: float) -> Tape:
        height, profile = level * self.stature, self.profile
        below, above = profile.sides[int(level * LEVELS) :][:2]
        share = level * LEVELS % 1
        sides = above if np.isinf(below).any() else (1 - share) * below + share * above
        origin, spacing = np.array([0, 0, height]), profile.spacing
        segments = cut_sections(self.scan, height, 1.0, 1, spacing)[0]
        tape = loop_around(segments, origin, np.eye(3)[:2], tuple(sides), slack=spacing)
        if spacing:
            # A thick slab of a cloud shows whether the section is closed, but on a slope it gives too large a girth. It
            # is kept only where the arms are cut off, since the loop has corners there that few points would miss.
            corners = segments[(abs(segments[:, :1] - sides) < 0.7 * spacing).any(axis=1)]
            thin = np.vstack([cut_sections(self.scan, height, 1.0, 1, 0.45 * spacing)[0], corners])
            tape = loop_around(thin, origin, np.eye(3)[:2], tuple(sides), bridge=np.pi, slack=spacing)
        # An arm that touches is cut off a little inside the crease. The tape itself goes out to the crease.
        points = [tape.path[:, :2]]
        for side in sides:
            if len(on_cut := tape.path[abs(tape.path[:, 0] - side) <= 0.7 * spacing + 1e-6, 1]):
                bulge = min(np.ptp(on_cut) ** 2 / (8 * abs(side)), CLEAR_OF_ARM * self.stature)  # that of a round trunk
                points.append(np.array([[side + np.sign(side) * bulge, (on_cut.min() + on_cut.max()) / 2]]))
        return loop_around(np.tile(np.vstack(points), 2), origin, np.eye(3)[:2], bridge=2 * np.pi)

    def around_leg(self, level: int) -> Tape:
        sections = self.profile.sections
        origin = np.array([0, 0, sections.heights[level]])
        return loop_around(
            sections[level], origin, np.eye(3)[:2], tuple(self.leg_limits[level]), slack=self.profile.spacing
        )

    def extreme_of_leg(self, low: float, high: float, largest: bool) -> Tape:
        levels = _levels(low, high)
        return self.around_leg(levels[extreme(self._girths(levels, self.leg_limits), largest)])

    def _girths(self, levels: np.ndarray, limits: np.ndarray) -> np.ndarray:
        sections = self.profile.sections
        return girths(
            sections.segments, sections.starts[levels[0] :], limits[levels], WIDEST_BRIDGE, self.profile.spacing
        )

    @cached_property
    def outline(self) -> tuple[np.ndarray, np.ndarray]:
        """The trunk seen from the side: its least and its greatest y [LEVELS]."""
        profile = self.profile
        is_trunk = (profile.x > profile.sides[:, :1]) & (profile.x < profile.sides[:, 1:])
        return profile.front.min(axis=1, where=is_trunk, initial=np.inf), profile.back.max(
            axis=1, where=is_trunk, initial=-np.inf
        )

    def _bulge(self, reach: np.ndarray, usual: float, spread: float, prominence: float) -> float:
        """The level at which an outline [LEVELS] stands out most. A mean by likelihood moves steadily with the shape,
        where the single farthest point would jump about on a flat chest."""
        levels = _levels(usual - 3 * spread, usual + 3 * spread)
        proud = reach[levels] / self.stature
        if not np.isfinite(proud).all():
            raise UnmeasurableError("the scan has no surface there")
        weights = np.exp((proud - proud.max()) / prominence - ((levels / LEVELS - usual) / spread) ** 2 / 2)
        return float(np.average(levels, weights=weights) / LEVELS)

    @cached_property
    def chest_level(self) -> float:
        """A belly can reach farther forward than the chest, but only a chest overhangs what lies under it."""
        front = np.where(np.isfinite(self.outline[0]), self.outline[0], np.nan)
        recess = np.fmax.reduce([np.roll(front, shift) for shift in range(round(_OVERHANG * LEVELS))])
        return self._bulge(recess - front, _CHEST, _CHEST_SPREAD, _CHEST_PROMINENCE)

    @cached_property
    def hip_level(self) -> float:
        return self._bulge(self.outline[1], _HIP, _HIP_SPREAD, _HIP_PROMINENCE)

    @cached_property
    def underbust_level(self) -> float:
        """Where the front stops falling back under the bust."""
        levels = _levels(self.chest_level - 0.06, self.chest_level - 0.025)
        return float(levels[np.argmax(self.outline[0][levels] / self.stature + 0.25 * levels / LEVELS)] / LEVELS)

    @cached_property
    def waist_level(self) -> float:
        levels = _levels(*_WAIST)
        return float(levels[extreme(self._girths(levels, self.profile.sides), largest=False)] / LEVELS)

    @cached_property
    def between_legs(self) -> np.ndarray:
        """[LEVELS] the strip near the middle where the body is least deep: the gap, or the crease of touching legs."""
        x = self.profile.x
        near = np.flatnonzero(abs(x) < _BETWEEN_LEGS * self.stature)
        return near[(self.depths[:, near] + 0.05 * abs(x[near])).argmin(axis=1)]

    @cached_property
    def leg_limits(self) -> np.ndarray:
        return np.column_stack([self.profile.sides[:, 0], self.profile.x[self.between_legs]])

    @cached_property
    def crotch(self) -> np.ndarray:
        levels = _levels(*_CROTCH)
        middle = self.depths[levels, self.between_legs[levels]]
        legs = self.depths[levels][:, abs(self.profile.x) < 0.1 * self.stature].max(axis=1)
        parted = np.flatnonzero((middle < _JOINED * legs) & (legs > 0))
        if not len(parted) or parted[-1] == len(levels) - 1:
            raise UnmeasurableError("the legs cannot be told apart")
        top = parted[-1]
        apart = np.flatnonzero(middle[max(top - 4, 0) : top + 1] == 0)
        if len(apart):  # the legs are apart right up to the crotch, so it is the lowest point over the gap
            level = levels[max(top - 4, 0) + apart[-1]]
            x = self.profile.x[self.between_legs[level + 1]]
            swapped = Scan(self.scan.vertices[:, [1, 2, 0]], self.scan.faces)
            y, z = cut_sections(swapped, x, 1.0, 1, self.profile.spacing / 2)[0].reshape(-1, 2).T
            over = np.flatnonzero((z > (level - 1) / LEVELS * self.stature) & (z < (level + 4) / LEVELS * self.stature))
            if len(over):
                lowest = over[z[over].argmin()]
                return np.array([x, y[lowest], z[lowest]])
        height = np.interp(0, (middle - _JOINED * legs)[top : top + 2], levels[top : top + 2]) / LEVELS * self.stature
        return np.array([self.profile.x[self.between_legs[levels[top]]], 0, height])

    @cached_property
    def neck(self) -> Tape:
        front, back = (side[round(0.9 * LEVELS)] for side in self.outline)
        top = self.scan.keeping(self.scan.vertices[:, 2] > (_NECK[0] - 0.07) * self.stature)
        normal = np.array([0, -np.sin(_NECK_TILT), np.cos(_NECK_TILT)])
        slicer = Slicer(top, np.array([0, (front + back) / 2, 0]), normal, self.profile.spacing)
        distances = np.linspace(*_NECK, 34) * self.stature * normal[2]
        return slicer.loop(distances[extreme(slicer.girths(distances), largest=False)])

    @cached_property
    def shoulder_points(self) -> np.ndarray:
        """[2, 3] right and left: where the shoulder's outline falls at 35°, no farther out than the armpit."""
        profile = self.profile
        sections = profile.sections
        points = np.column_stack([sections.segments[:, :2], np.repeat(sections.heights, np.diff(sections.starts))])
        points = points[sections.starts[round(0.74 * LEVELS)] : sections.starts[round(0.87 * LEVELS)]]
        found = []
        for sign, side in zip((-1, 1), profile.sides[-1], strict=True):
            out = sign * points[:, 0]
            near = points[(out > 0.075 * self.stature) & (out < abs(side) + 0.012 * self.stature)]
            if not len(near):
                raise UnmeasurableError("a shoulder is missing")
            proud = (near[:, 2] + np.tan(np.radians(35)) * sign * near[:, 0]) / self.stature
            found.append(np.average(near, axis=0, weights=np.exp((proud - proud.max()) / 0.0007)))
        return np.array(found)

    def from_shoulder(self, take: Callable[[], Tape]) -> Tape:
        if np.isinf(self.profile.sides[round(_ELBOWS * LEVELS)]).any():
            raise UnmeasurableError("an arm is raised or missing, which hides the shoulder point")
        return take()

    @cached_property
    def arm(self) -> Arm:
        return Arm(self.scan, self.profile, self.shoulder_points[0])

    @cached_property
    def back_length(self) -> Tape:
        nape = self.neck.farthest([0, 1, 0])
        levels = np.arange(int(nape[2] / self.stature * LEVELS), round(self.waist_level * LEVELS) - 1, -1)
        spine = self.profile.back[levels][:, abs(self.profile.x - nape[0]) < 0.008 * self.stature].max(axis=1)
        if not len(levels) or np.isinf(spine).any() or (spine < self.outline[1][levels] - 0.06 * self.stature).any():
            raise UnmeasurableError("the back has a gap")
        path = np.column_stack([np.full(len(levels), nape[0]), spine, self.profile.sections.heights[levels]])
        return Tape.along(np.vstack([nape, path[2:-1:3], path[-1]]))
