"""Where loose clothes hide a body. Lengths are at the usual stature."""

import numpy as np

from morphotype.geometry.body.anatomy import anatomy
from morphotype.geometry.model.fit import Fit

_LEAST_SKIRT = 25_000.0  # mm² off the legs; bare ones leave under half of that
_OVER_THE_NOISE = 3.0
_SKIRTS_TOP = 0.585  # a level: a skirt lies on the hips, and how loosely cannot be told
_UNDER_THE_HEM = 25.0
_LOOSE_ON_A_LIMB = 16.0  # outside what the rest of the body implies
_ROUNDS = 6


def skirt(fit: Fit) -> np.ndarray:
    """Which patches of the fit's remainder hang around both legs."""
    body, rest = anatomy(), fit.remainder
    is_leg = body.is_leg & ~body.is_foot
    is_cloth = is_leg[rest.nearest] & (rest.heights > 0) & (rest.nearest >= 0)
    areas = rest.patches.areas / fit.posture.scale**2
    least = min(areas[is_cloth & (side * body.x[rest.nearest] > 0)].sum() for side in (1, -1))
    noise = areas[~body.is_leg[rest.nearest] & ~body.is_head[rest.nearest]].sum() * is_leg.mean()
    return is_cloth & (2 * least > max(_LEAST_SKIRT, _OVER_THE_NOISE * noise))


def clothed(fit: Fit) -> np.ndarray:
    """[v] whether something loose lies over the skin."""
    body, rest, scale = anatomy(), fit.remainder, fit.posture.scale
    is_outside = (rest.heights > 0) & (rest.nearest >= 0)
    over = np.bincount(rest.nearest[is_outside], rest.patches.areas[is_outside], len(fit.vertices)) / fit.edge**2
    slack = np.einsum("ij,ij->i", fit.vertices - fit.expected, fit.normals) / scale
    over, slack = fit.model.smoother(np.column_stack([np.minimum(over, 4), slack]), _ROUNDS).T
    is_limb = (body.is_arm & (body.z < 0.72)) | (body.z < 0.4)
    is_clothed = ((over > 0.5) | (is_limb & (slack > _LOOSE_ON_A_LIMB))) & ~body.is_head & ~body.is_hand & ~body.is_foot
    is_clothed &= ~body.is_blind_spot
    if (is_cloth := skirt(fit)).any():
        hem = np.quantile(rest.patches.points[is_cloth, 2], 0.02) - _UNDER_THE_HEM * scale
        is_clothed |= ~body.is_arm & (body.z < _SKIRTS_TOP) & (fit.vertices[:, 2] > hem)
    return is_clothed
