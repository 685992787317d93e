"""Keep faces out of pictures and exported meshes, whichever way a body faces. Constants are fractions of stature."""

import numpy as np

from morphotype.geometry.body.anatomy import anatomy
from morphotype.geometry.body.framing import FoundBody
from morphotype.geometry.body.tailor import Tailor
from morphotype.geometry.relief import Smoother
from morphotype.geometry.scan import Scan
from morphotype.geometry.tape import Tape

_HIGHEST_CUT = 0.84  # under the chin of anyone who stands upright
_UNDER_THE_CHIN = 0.015
_HEAD_REACH = 0.13  # from the head's axis; a raised arm is farther out
_COLLAR = 0.009  # kept above the narrowest loop, so that the triangles which it crosses stay as they are
# Up to the middle of the head, so that the person's own neck stays the narrowest place.
_NECK_FLARE, _WIDEST_FLARE = 0.12, 0.3
_INTO_THE_EGG = 2.5  # over this last part of the way up, the neck narrows to nothing
_RELAXING_ROUNDS = 12
_BROW = 0.94  # a level: above it the head is the skull alone, without nose and chin


def shoulder_height(found: FoundBody) -> float:
    """A height just under the top of the shoulders, and so under all of the face."""
    chin = float(found.fit.vertices[anatomy().is_head, 2].min())
    return min(found.floor + _HIGHEST_CUT * found.stature, chin - _UNDER_THE_CHIN * found.stature)


def with_neutral_head(body: Scan, found: FoundBody) -> Scan:
    """A mesh or cloud that lies on the found body, with all its vertices above the narrowest of the neck moved on to an egg."""
    stature, top = found.stature, found.floor + found.stature
    low, high = (
        end(found.fit.vertices[anatomy().is_head & (anatomy().z > _BROW), :2], axis=0) for end in (np.min, np.max)
    )
    neck = Tape.along(found.unposed.on_the_scan(Tailor.of(found).neck.path))
    origin, normal = neck.centre, np.linalg.eigh(np.cov(neck.path.T))[1][:, 0]
    normal *= np.sign(normal[2])
    # Nothing stays above the loop's highest point, whichever way the loop slopes: so a wrong facing shows no face.
    over = np.maximum((body.vertices - origin) @ normal, body.vertices[:, 2] - neck.path[:, 2].max())
    is_head = (over > _COLLAR * stature) & (
        np.linalg.norm(body.vertices[:, :2] - (low + high) / 2, axis=1) < _HEAD_REACH * stature
    )

    centre = np.append((low + high) / 2, (origin[2] + top) / 2)
    radii = np.append((high - low) / 2, top - centre[2])
    directions = _relaxed(body, is_head, centre)
    reach = np.maximum(
        1 / np.linalg.norm(directions / radii, axis=1), _to_neck(directions, centre, origin, normal, neck)
    )
    vertices = body.vertices.copy()
    vertices[is_head] = centre + reach[:, None] * directions
    return Scan(vertices, body.faces)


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
    directions: np.ndarray, centre: np.ndarray, origin: np.ndarray, normal: np.ndarray, loop: Tape
) -> np.ndarray:
    """How far each ray from the centre runs inside the neck, drawn on from its loop up to the centre."""
    descent = np.maximum(directions @ normal / ((origin - centre) @ normal), 0)  # of the way to the plane, a unit
    outwards = directions - np.outer(descent, origin - centre)
    rim = loop.path[:-1] - origin
    around, rim_around = (np.arctan2(each[:, 1], each[:, 0]) for each in (outwards, rim))
    radius = np.interp(around, rim_around, np.linalg.norm(rim, axis=1), period=2 * np.pi)
    flare = _NECK_FLARE + 3 * (
        np.linalg.norm(centre - origin) / ((centre - origin) @ normal) - 1
    )  # a slant makes it thinner
    flare = min(flare, _WIDEST_FLARE)
    to_wall = radius * (1 + flare) / (np.linalg.norm(outwards, axis=1) + flare * radius * descent + 1e-12)
    to_wall *= np.clip(_INTO_THE_EGG * descent * to_wall, 0, 1)
    return np.where(descent > 0, np.minimum(to_wall, 1 / np.maximum(descent, 1e-12)), 0)
