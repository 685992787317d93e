"""A right foot with given measurements, closed at the shin. Places are shares of its length."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from morphotype.errors import InputError
from morphotype.geometry.avatars.sculpting import EXACT, Sculptor, slopes_of
from morphotype.geometry.foot.framing import foot_length, frame_foot
from morphotype.geometry.foot.measuring import measure_foot
from morphotype.geometry.model.model import bundled_model
from morphotype.geometry.scan import Scan

MAIN = ("foot_length_mm", "ball_girth_mm")
OTHERS = ("ball_width_mm", "instep_girth_mm", "instep_height_mm", "heel_width_mm")
TOLERANCE_MM = 1.0  # what is promised for length and ball girth

# Each stretches one axis about one place: the axis, the place, and its reach.
_STRETCHES = ((1, 0.5, np.inf), (0, 0.5, np.inf), (2, 0.5, np.inf), (0, 0.72, 0.2), (2, 0.72, 0.16), (0, 0.12, 0.2))
_SPREAD, _MOST_STRETCH = 0.05, 0.45  # in logs; beyond the second it is no longer a foot
_CLOSELY, _LOOSELY = 0.001, 0.02  # leeways, as shares: of the ball's width, and of the rest
_ROUGH_ROUNDS, _MOST_ROUNDS, _NEAR_ENOUGH_MM = 3, 5, 0.4


def make_foot(wanted: Mapping[str, float], start: np.ndarray | None = None) -> tuple[Scan, dict[str, float]]:
    """The mesh in mm, and what measuring it again gives. `wanted` must have `MAIN`. `start` [v, 3] is on the model's mesh."""
    first = _usual_foot() if start is None else _framed(start)
    first = first * wanted["foot_length_mm"] / foot_length(Scan(first))
    leeways = dict.fromkeys(MAIN, EXACT) | {
        name: _CLOSELY if name == OTHERS[0] else _LOOSELY for name in OTHERS if name in wanted
    }
    parameters, mesh = np.zeros(len(_STRETCHES)), _stretched(first, np.zeros(len(_STRETCHES)))
    found = measure_foot(mesh).values
    for round_number in range(_ROUGH_ROUNDS + _MOST_ROUNDS):
        parameters = _sculptor().step(parameters, found, wanted, leeways)
        if not abs(parameters).max() < _MOST_STRETCH:
            break
        mesh, is_rough = _stretched(first, parameters), round_number < _ROUGH_ROUNDS - 1
        found = measure_foot(mesh if is_rough else frame_foot(mesh, "mm").apply(mesh)).values
        miss = np.max([abs(found[name] - wanted[name]) for name in MAIN])
        if not is_rough and miss < (
            _NEAR_ENOUGH_MM if round_number < _ROUGH_ROUNDS + _MOST_ROUNDS - 2 else TOLERANCE_MM
        ):
            return mesh, {name: found[name] for name in MAIN}
    raise InputError("no foot has this length, girth and width together; check them")


def _stretched(vertices: np.ndarray, parameters: np.ndarray) -> Scan:
    places, changed = vertices[:, 1] / vertices[:, 1].min(), vertices.copy()
    for (axis, place, reach), stretch in zip(_STRETCHES, parameters, strict=True):
        changed[:, axis] *= np.exp(stretch * np.exp(-(((places - place) / reach) ** 2) / 2))
    rim, faces = closing()
    changed[:, 2] = np.minimum(changed[:, 2], changed[rim, 2].min())
    return Scan(np.vstack([changed, changed[rim].mean(axis=0)]), faces)


@cache
def closing() -> tuple[np.ndarray, np.ndarray]:
    """The vertices of the open rim, and the faces with a fan from there to one more vertex."""
    model = bundled_model("foot")
    edges = model.edges
    rim = edges[~np.isin(edges @ [len(model.mean), 1], edges @ [1, len(model.mean)])]
    return rim[:, 0], np.vstack([model.faces, np.column_stack([rim[:, ::-1], np.full(len(rim), len(model.mean))])])


def _framed(vertices: np.ndarray) -> np.ndarray:
    return vertices - [0, vertices[vertices[:, 2] < 0.2 * np.ptp(vertices[:, 1]), 1].max(), vertices[:, 2].min()]


@cache
def _usual_foot() -> np.ndarray:
    mesh = Scan(bundled_model("foot").mean, bundled_model("foot").faces)
    return frame_foot(mesh, "mm").apply(mesh).vertices


@cache
def _sculptor() -> Sculptor:
    def measure(parameters: np.ndarray) -> dict[str, float]:
        values = measure_foot(_stretched(_usual_foot(), parameters)).values
        return {name: values[name] for name in (*MAIN, *OTHERS)}

    return Sculptor(
        [*MAIN, *OTHERS], slopes_of(measure, np.full(len(_STRETCHES), 0.05)), _SPREAD**2 * np.eye(len(_STRETCHES))
    )
