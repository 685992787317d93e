"""Where an arm lies against the body, so that a scanner sees one surface for both."""

import numpy as np

from morphotype.geometry.body.anatomy import anatomy
from morphotype.geometry.model.fit import Fit
from morphotype.geometry.model.patches import Patches

_REACH, _WIDEST_GAP = 5.0, 1.0  # edges
_STRIDE, _ROUNDS = 3, 3
_LEVELS = (0.38, 0.77)  # from the fingertips to the armpit
_SAME_SKIN = 1.5  # edges
_LEAST_AROUND = 0.3  # of a vertex's surroundings, so that a lone match is no contact


def touching(vertices: np.ndarray, normals: np.ndarray, edge: float) -> np.ndarray:
    """[v] whether each of the model's vertices is within a gap too narrow to scan of the other part, or sunk in it."""
    body, found = anatomy(), np.zeros(len(vertices), np.float32)
    arms, sides = (
        np.flatnonzero(part & (body.z > _LEVELS[0]) & (body.z < _LEVELS[1]))[::_STRIDE]
        for part in (body.is_arm, ~body.is_arm)
    )
    for own, others in ((arms, sides), (sides, arms)):
        surface = Patches(vertices[others], normals[others], np.zeros(0), 2 * edge)
        nearest = surface.nearest(vertices[own], -normals[own], _REACH * edge, 0.8 * _REACH * edge)
        own, faced = own[nearest >= 0], others[nearest[nearest >= 0]]
        offsets = vertices[own] - vertices[faced]
        gaps = np.einsum("ij,ij->i", offsets, normals[faced])
        is_over = np.einsum("ij,ij->i", offsets, offsets) - gaps**2 < (2 * edge) ** 2
        found[own[is_over & (gaps < _WIDEST_GAP * edge)]] = _STRIDE
    return body.model.smoother(found, _ROUNDS) > _LEAST_AROUND


def borrowing(fit: Fit) -> np.ndarray:
    """[v] where an arm lies on skin that the rest of the body lies on too.

    An arm that has nothing of its own to lie on sinks into the trunk, until its outside is level with the trunk's.
    """
    body, is_borrowing = anatomy(), np.zeros(len(fit.vertices), bool)
    if fit.is_touching.any():
        rest = Patches(fit.expected[~body.is_arm], fit.normals[~body.is_arm], np.zeros(0), fit.edge)
        arms = fit.vertices[body.is_arm], fit.normals[body.is_arm]
        is_borrowing[body.is_arm] = rest.nearest(*arms, _SAME_SKIN * fit.edge, fit.edge) >= 0
    return is_borrowing
