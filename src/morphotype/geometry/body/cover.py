"""Where loose clothes hide a body. Lengths are at the usual stature."""

from itertools import combinations

import numpy as np

from morphotype.geometry.body.anatomy import anatomy
from morphotype.geometry.model.fit import Fit

_LEAST_SKIRT = 25_000.0  # mm² off the legs; bare ones leave under half of that
_OVER_THE_NOISE = 3.0  # a noisy scan leaves something over everywhere
_SKIRTS_TOP = 0.585  # a level: a skirt lies on the hips, and how loosely cannot be told
_UNDER_THE_HEM = 25.0  # mm that the hem still hides from a scanner
_LOOSE_ON_A_LIMB = 16.0  # outside what the rest of the body implies
_HOLLOW_LEVELS, _LEAST_HOLLOW = np.linspace(0.53, 0.75, 9), 15.0  # a bare back sinks deeper than that, in mm
_UNDER_A_LOOSE_TOP, _UNLIKE_A_BODY = (0.5, 0.7), 4.0  # a few people have flat backs, but the model knows those
_ROUNDS = 6
_MOSTLY_COVERED = 0.5  # surface that lies over the skin, for each share of the skin's own


def skirt(fit: Fit) -> np.ndarray:
    """Which patches of the fit's remainder hang around both legs."""
    body, rest = anatomy(), fit.remainder
    is_leg = body.is_leg & ~body.is_foot
    is_cloth = is_leg[rest.nearest] & (rest.heights > 0) & (rest.nearest >= 0)
    areas = rest.patches.areas / fit.posture.scale**2
    least = min(areas[is_cloth & (side * body.x[rest.nearest] > 0)].sum() for side in (1, -1))
    noise = areas[~body.is_leg[rest.nearest] & ~body.is_head[rest.nearest]].sum() * is_leg.mean()
    return is_cloth & (2 * least > max(_LEAST_SKIRT, _OVER_THE_NOISE * noise))


def _waist_hollow(fit: Fit) -> float:
    """How far the back, or a side, sinks behind a string from the shoulder blades to the seat. Cloth hangs straight."""
    body = anatomy()
    rings = [fit.vertices[body.level(level)] / fit.posture.scale for level in _HOLLOW_LEVELS]
    ways = fit.posture.facing[:, :2] @ np.array([[0, 1, -1], [1, 0, 0]])
    outlines = np.array([ring[(ring @ ways).argmax(axis=0)] for ring in rings])
    reaches, heights = np.einsum("lwk,kw->lw", outlines, ways), outlines @ fit.posture.facing[:, 2]
    low, middle, high = np.array(list(combinations(range(len(rings)), 3))).T
    shares = (heights[middle] - heights[low]) / np.maximum(heights[high] - heights[low], 1)
    return float((reaches[low] + shares.clip(0, 1) * (reaches[high] - reaches[low]) - reaches[middle]).max())


def clothed(fit: Fit) -> np.ndarray:
    """[v] whether something loose lies over the skin."""
    body, rest, scale = anatomy(), fit.remainder, fit.posture.scale
    is_outside = (rest.heights > 0) & (rest.nearest >= 0)
    over = np.bincount(rest.nearest[is_outside], rest.patches.areas[is_outside], len(fit.vertices)) / fit.edge**2
    slack = np.einsum("ij,ij->i", fit.vertices - fit.expected, fit.normals) / scale
    over, slack = fit.model.smoother(np.column_stack([np.minimum(over, 4), slack]), _ROUNDS).T
    is_limb = (body.is_arm & (body.z < 0.72)) | (body.z < 0.4)
    is_clothed = (
        ((over > _MOSTLY_COVERED) | (is_limb & (slack > _LOOSE_ON_A_LIMB)))
        & ~body.is_head
        & ~body.is_hand
        & ~body.is_foot
    )
    is_clothed &= ~body.is_blind_spot
    midriff = ~body.is_arm & (body.z > _UNDER_A_LOOSE_TOP[0]) & (body.z < _UNDER_A_LOOSE_TOP[1])
    if np.sqrt(np.mean(slack[midriff] ** 2)) > _UNLIKE_A_BODY and _waist_hollow(fit) < _LEAST_HOLLOW:
        is_clothed |= midriff
    if (is_cloth := skirt(fit)).any():
        hem = np.quantile(rest.patches.points[is_cloth, 2], 0.02) - _UNDER_THE_HEM * scale
        is_clothed |= ~body.is_arm & (body.z < _SKIRTS_TOP) & (fit.vertices[:, 2] > hem)
    return is_clothed
