"""Keep faces out of pictures and exported meshes, whichever way a body faces. Constants are fractions of stature."""

import numpy as np

from morphotype.geometry.measure.tape import Slicer, Tape, UnmeasurableError
from morphotype.geometry.relief import Smoother
from morphotype.geometry.scan import Scan
from morphotype.geometry.surface import cropped
from morphotype.geometry.trunk import LEVELS, Profile

_HIGHEST_CUT = 0.84  # under the chin of anyone who stands upright
_CRANIUM = 0.92
_SHOULDERS_OVER_HEAD = 1.5  # in width
_HEAD_REACH = 0.13  # from the head's axis; a raised arm is farther out
_NECK_OVER_SHOULDERS = np.linspace(-0.01, 0.05, 25)
_NECK_TILT = np.radians(18)
_COLLAR = 0.005  # kept above the narrowest loop, so that the triangles which it crosses stay as they are
_NECK_FLARE = 0.15  # up to the middle of the head, so that the person's own neck stays the narrowest place
_RELAXING_ROUNDS = 12


def shoulder_height(profile: Profile) -> float:
    """A height just under the top of the shoulders, and so under all of the face."""
    widths = np.isfinite(profile.front).sum(axis=1)
    cranium = round(_CRANIUM * LEVELS)
    wide = np.flatnonzero(widths[:cranium] > _SHOULDERS_OVER_HEAD * widths[cranium:].max())
    return min(_HIGHEST_CUT, (wide.max(initial=2) - 1) / LEVELS) * profile.stature


def without_head(body: Scan, profile: Profile) -> Scan:
    """The framed body up to its shoulders."""
    return cropped(body, shoulder_height(profile))


def with_neutral_head(body: Scan, profile: Profile) -> Scan:
    """The framed body with every vertex kept, and all those above the narrowest of the neck moved on to an egg."""
    stature = profile.stature
    cranium = body.points[body.points[:, 2] > _CRANIUM * stature, :2]
    axis = np.median(cranium, axis=0)
    is_near = np.linalg.norm(body.vertices[:, :2] - axis, axis=1) < _HEAD_REACH * stature
    origin, normal, loop = _neck(body.keeping(is_near), axis, profile)
    is_head = is_near & ((body.vertices - origin) @ normal > _COLLAR * stature)

    low, high = np.quantile(cranium, [0.01, 0.99], axis=0)
    centre = np.append((low + high) / 2, (origin[2] + stature) / 2)
    radii = np.append(np.clip((high - low) / 2, 0.03 * stature, 0.075 * stature), stature - centre[2])
    directions = _relaxed(body, is_head, centre)
    reach = np.maximum(
        1 / np.linalg.norm(directions / radii, axis=1), _to_neck(directions, centre, origin, normal, loop)
    )
    vertices = body.vertices.copy()
    vertices[is_head] = centre + reach[:, None] * directions
    return Scan(vertices, body.faces)


def _neck(top: Scan, axis: np.ndarray, profile: Profile) -> tuple[np.ndarray, np.ndarray, Tape | None]:
    """A point and the normal of the plane of the narrowest loop, and that loop. The chin is above it, or it would be wider.

    Where hair or a collar hides the neck, the plane is level with the shoulders.
    """
    shoulders = shoulder_height(profile)
    loops = []
    for tilt in (-_NECK_TILT, _NECK_TILT):
        normal = np.array([0, np.sin(tilt), np.cos(tilt)])
        slicer = Slicer(top, np.append(axis, shoulders), normal, profile.spacing)
        distances = _NECK_OVER_SHOULDERS * profile.stature * normal[2]
        best = int(np.nan_to_num(slicer.girths(distances), nan=np.inf).argmin())
        if best < len(distances) - 1:
            try:
                loops.append((slicer.loop(distances[best]), normal))
            except UnmeasurableError:
                continue
    if not loops:
        return np.append(axis, shoulders), np.array([0.0, 0.0, 1.0]), None
    loop, normal = min(loops, key=lambda each: each[0].value)
    return loop.centre, normal, loop


def _relaxed(body: Scan, is_head: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Unit vectors [h, 3] from the centre to the head's vertices, evened out so that no fold traces a nose or an ear."""

    def unit(vectors: np.ndarray) -> np.ndarray:
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)

    directions = unit(body.vertices - centre + [0, 0, 1e-6])
    if body.faces is not None:
        smoother = Smoother(body.faces[is_head[body.faces].any(axis=1)], len(directions))
        for _ in range(_RELAXING_ROUNDS):
            directions[is_head] = unit(smoother(directions, 3)[is_head])
    return directions[is_head]


def _to_neck(
    directions: np.ndarray, centre: np.ndarray, origin: np.ndarray, normal: np.ndarray, loop: Tape | None
) -> np.ndarray:
    """How far each ray from the centre runs inside the neck, drawn on from its loop up to the centre."""
    if loop is None:
        return np.zeros(len(directions))
    descent = np.maximum(directions @ normal / ((origin - centre) @ normal), 0)  # of the way to the plane, a unit
    outwards = directions - np.outer(descent, origin - centre)
    rim = loop.path[:-1] - origin
    around, rim_around = (np.arctan2(each[:, 1], each[:, 0]) for each in (outwards, rim))
    radius = np.interp(around, rim_around, np.linalg.norm(rim, axis=1), period=2 * np.pi)
    to_wall = radius * (1 + _NECK_FLARE) / (np.linalg.norm(outwards, axis=1) + _NECK_FLARE * radius * descent + 1e-12)
    return np.where(descent > 0, np.minimum(to_wall, 1 / np.maximum(descent, 1e-12)), 0)
