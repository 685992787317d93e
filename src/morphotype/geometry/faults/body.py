"""Every sign of a fault in a body. Lengths are mm at the usual stature; levels are those of `anatomy`.

The limits lie a little beyond what sound bodies reach, from small children to the very heavy.
"""

from functools import cache

import numpy as np

from morphotype.geometry.body.anatomy import SIDES, anatomy
from morphotype.geometry.body.framing import FoundBody
from morphotype.geometry.faults.mesh import signs_on_a_fit
from morphotype.geometry.faults.residuals import Residuals
from morphotype.geometry.faults.signs import Sign, graded, peak
from morphotype.geometry.faults.steps import OF_A_LIMB, OF_THE_TRUNK, largest_step
from morphotype.geometry.model.fit import Fit
from morphotype.geometry.sections import plane_axes

_MOST_ASYMMETRY, _MOST_RELIEF = 5.9, 8.6  # mm that a blob may stand out: against the other side, and against the model
_BLOB_RADIUS = 45.0  # about that of a dent that matters, and wider than a navel
_WHERE_LIMBS_MEET, _WORTH_A_LOOK = 2.2, 0.5  # a factor, and the score from which it could matter
_LARGEST_STEP = 6.8
_MOST_THINNING = 8.9  # against the other limb
_MOST_SURPLUS = 0.2  # of the model's own surface there
_MOST_UNSEEN = 0.7  # of a limb
_LARGE_HOLE, _ACROSS_A_GAP, _LEAST_BAND = 2.0, 25, 60  # a score, edges, vertices
_BY_A_HAND = 85.0  # about the reach of the fingers from the hand's middle
_WAIST, _LONG_HAIR = 0.62, 3000.0  # a level, and mm² behind the neck
_CLOSED = (40.0, np.inf)  # heights between which a mesh should have no rim: soles are often open
_MOST_LEAN = np.radians(13)
_AROUND_A_LIMB = 0.5  # the length of a gap's mean normal, under which the gap runs right around


def body_signs(found: FoundBody) -> dict[str, Sign]:
    """By kind. Nothing under clothes or hair is a sign."""
    fit, body, residuals = found.fit, anatomy(), Residuals(found.fit, found.surface)
    is_bare = _bare(found)
    noisiness = residuals.noisiness
    leeways = {name: each if is_bare.all() else np.where(is_bare, each, np.inf) for name, each in _leeways().items()}

    is_crowded = _crowded(fit)
    relief = _relief(residuals, leeways, is_crowded) / noisiness
    thickness = residuals.broadly(_BLOB_RADIUS) / noisiness
    is_surplus = (fit.remainder.heights > 0) & (np.isfinite(leeways["surplus"]) & ~is_crowded)[fit.remainder.nearest]
    signs = {
        "missing": _missing_limb(fit, is_bare, noisiness),
        "crushed": peak((thickness[body.mirror] - thickness) / (_MOST_THINNING * leeways["limb"]), fit.vertices),
        "step": _step(fit, leeways["step"] * noisiness**2 * (1 + fit.is_touching)),
        "surplus": peak(residuals.surplus(is_surplus) / (_MOST_SURPLUS * noisiness**2), fit.vertices),
        "lean": _lean(fit),
        "dent": peak(-relief, fit.vertices),
        "bump": peak(relief / leeways["hair"], fit.vertices),
    }
    if found.surface:
        signs |= signs_on_a_fit(
            found.surface,
            fit,
            leeways["hole"],
            _leeways()["mesh"] * np.where(fit.is_touching, _WHERE_LIMBS_MEET, 1),
            noisiness,
            _CLOSED,
        )
        signs["hole"] = _in_the_gap(signs["hole"], found) if signs["hole"].score > _LARGE_HOLE else signs["hole"]
    else:
        signs["hole"] = residuals.widest_gap(found.is_gap, leeways["hole"])
    return signs


@cache
def _leeways() -> dict[str, np.ndarray]:
    """By sign, [v] what its limit is multiplied by: more where people or scanners differ much, infinite where anything goes."""
    body, smoother = anatomy(), anatomy().model.smoother
    x, y, z = abs(body.x), body.y, body.z

    def near(mask: np.ndarray) -> np.ndarray:
        return smoother(mask, 12) > 0.1

    hands, feet, blind = near(body.is_hand), z < 0.07, body.is_blind_spot
    cleft = (x < 0.02) & (y > 0) & (z > 0.45) & (z < 0.55)
    hair = body.may_be_under_hair
    soft = (y < 0) & (x < 0.1) & ~body.is_arm & (z > 0.45) & (z < 0.8)
    return {
        "asymmetry": graded(
            (hands | body.is_sole | body.is_scalp, np.inf),
            (body.is_foot | body.is_head | (near(blind) & (z > 0.6)) | blind, 2),
            (feet | (z > 0.84), 1.3),
            (body.is_between_legs, 1.2),
        ),
        "relief": graded(
            (hands | feet | body.is_head | near(blind) | (soft & (z < 0.54)), np.inf), (soft | (z > 0.83), 1.6)
        ),
        "hair": graded((hair & (z > 0.8), np.inf)),
        "step": graded(((z < 0.08) | (z > 0.82) | body.is_hand | (body.is_arm & (z > 0.73)), np.inf), (z > 0.73, 1.9)),
        "limb": graded((hands | feet | (body.is_arm & (z > 0.74)) | (~body.is_arm & (z > 0.44)), np.inf)),
        "surplus": graded((hands | feet | body.is_head | hair | body.is_between_legs, np.inf)),
        "hole": graded(
            (body.is_sole, np.inf), (body.is_scalp | near(blind) | cleft | body.is_hand, 4), (feet | body.is_head, 1.5)
        ),
        "mesh": graded((hands | body.is_head | body.is_sole, 3), (feet | near(blind) | body.is_between_legs, 1.6)),
    }


def _bare(found: FoundBody) -> np.ndarray:
    """[v] whether it is clear of a garment and of long hair. Anything else that lies over the skin may be a fault."""
    body, rest = anatomy(), found.fit.remainder
    is_garment = found.has_skirt or found.is_clothed[body.level(_WAIST)].all()
    hair = rest.patches.areas[(body.may_be_under_hair & (body.z < 0.9))[rest.nearest] & (rest.heights > 0)].sum()
    is_covered = (found.is_clothed & is_garment) | (
        body.may_be_under_hair & (hair > _LONG_HAIR * found.fit.posture.scale**2)
    )
    return found.fit.model.smoother(is_covered, 20) < 0.01 if is_covered.any() else ~is_covered


def _crowded(fit: Fit) -> np.ndarray:
    """[v] where an arm meets the trunk, or a hand is close to it. There neither the scanner nor the fit is sure."""
    body, is_crowded = anatomy(), fit.model.smoother(fit.is_touching, 6) > 0.1
    for side in SIDES.values():
        hand = fit.vertices[body.is_hand & (side * body.x > 0)].mean(axis=0)
        is_crowded |= ~body.is_arm & (
            np.einsum("ij,ij->i", fit.vertices - hand, fit.vertices - hand) < (_BY_A_HAND * fit.posture.scale) ** 2
        )
    return is_crowded


def _relief(residuals: Residuals, leeways: dict[str, np.ndarray], is_crowded: np.ndarray) -> np.ndarray:
    """[v] scores for bumps and, below 0, for dents.

    People are nearly symmetric, so the other side says more of what to expect than the model does.
    """
    fit, mirror, heights = residuals.fit, anatomy().mirror, residuals.heights
    own = residuals.blobs(heights, _BLOB_RADIUS)
    one_sided = residuals.blobs(heights - heights[mirror], _BLOB_RADIUS) * (abs(own) >= abs(own[mirror]))
    one_sided, anywhere = one_sided / (_MOST_ASYMMETRY * leeways["asymmetry"]), own / (_MOST_RELIEF * leeways["relief"])
    scores = np.where(abs(one_sided) > abs(anywhere), one_sided, anywhere)
    rows = np.flatnonzero(abs(scores) > _WORTH_A_LOOK)
    is_unsure = [is_crowded[each] | fit.is_hidden(each) for each in (rows, mirror[rows])]
    scores[rows[is_unsure[0] | is_unsure[1]]] /= _WHERE_LIMBS_MEET
    return scores


def _in_the_gap(rim: Sign, found: FoundBody) -> Sign:
    """A band that is missing has two rims, and lies between them."""
    fit = found.fit
    rows = np.flatnonzero(
        found.is_gap & (np.linalg.norm(fit.vertices - rim.position, axis=1) < _ACROSS_A_GAP * fit.edge)
    )
    if len(rows) < _LEAST_BAND or np.linalg.norm(fit.normals[rows].mean(axis=0)) > _AROUND_A_LIMB:
        return rim
    return Sign(
        rim.score, fit.vertices[rows].mean(axis=0).astype(float), anatomy().name_ring(rows).replace("waist", "abdomen")
    )


def _missing_limb(fit: Fit, is_bare: np.ndarray, noisiness: float) -> Sign:
    """A hand alone is often outside a scanner's reach, and is no fault."""
    body, signs = anatomy(), []
    for side, sign in SIDES.items():
        for region, name in (("forearm", "arm"), ("calf", "leg"), ("foot", "foot")):
            rows = np.flatnonzero(body.region(region) & (sign * body.x > 0) & ~body.is_sole)
            share = (~fit.is_seen[rows] & is_bare[rows]).mean()
            signs.append(
                Sign(share**noisiness / _MOST_UNSEEN, fit.vertices[rows].mean(axis=0).astype(float), f"{side} {name}")
            )
    return max(signs, key=lambda each: min(each.score, 1.01))


def _step(fit: Fit, leeways: np.ndarray) -> Sign:
    """Along the trunk and the legs upwards, and along each arm."""
    body, points, joints = anatomy(), fit.scanned.points, fit.skeleton[1]
    is_arm, z, owners = body.is_arm, body.z, fit.rough_owners(points)
    tubes = [(~is_arm & (z > 0.4) & (z < 0.87), z > 0.44, np.eye(3), OF_THE_TRUNK)]
    for side, sign in SIDES.items():
        along = joints[fit.model.joint(f"{side} wrist")] - joints[fit.model.joint(f"{side} shoulder")]
        tubes.append((~is_arm & (z < 0.47) & (sign * body.x > 0), z < 0.43, np.eye(3), OF_A_LIMB))
        tubes.append((is_arm & (sign * body.x > 0), is_arm, plane_axes(along), OF_A_LIMB))
    steps = (
        largest_step(points, np.where(is_tube, counts / leeways, np.nan)[owners], axes / fit.posture.scale, weights)
        for is_tube, counts, axes, weights in tubes
    )
    step, ring = max(steps, key=lambda each: each[0])
    if not len(ring):
        return Sign(0.0, np.zeros(3))
    return Sign(step / _LARGEST_STEP, points[ring].mean(axis=0).astype(float), body.name_ring(owners[ring]))


def _lean(fit: Fit) -> Sign:
    """The trunk against the legs, so that a tilted scan does not lean."""
    body = anatomy()
    ankles, hips, neck = (fit.expected[body.level(level)].mean(axis=0) for level in (0.05, 0.5, 0.84))
    trunk, legs = ((end - start) / np.linalg.norm(end - start) for start, end in ((hips, neck), (ankles, hips)))
    return Sign(float(np.arccos(min(trunk @ legs, 1)) / _MOST_LEAN), (hips + neck).astype(float) / 2, "trunk")
