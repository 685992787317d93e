"""Signs in a mesh's own triangles: holes, spikes and noise. Lengths are mm at the usual stature of a body."""

from collections.abc import Callable

import numpy as np

from morphotype.compiled import kernel
from morphotype.geometry.faults.signs import Marks, Sign
from morphotype.geometry.model.fit import Fit
from morphotype.geometry.surface import OPEN, Surface, components

Leeway = Callable[[np.ndarray], np.ndarray]
"""For any points [n, 3], the length [n] that counts as 1 mm there: infinite where nothing is a fault."""

EVERYWHERE = "whole scan"

_LONGEST_RIM = 150.0  # of a hole about 5 cm across, which a tape still bridges
_TALLEST_SPIKE = 13.0  # over the highest of its neighbours
_SHARPNESS = 0.6  # a spike's least height over the radius of its foot
_OFF_THE_FIT = 0.9  # edges
_ROUGHEST = 1.6  # the typical jitter of a stretch of surface that sound scans stay under
_ROUGH_ROUNDS = 20  # of smoothing, which give that stretch
_LEAST_JITTER = 0.1  # so that one vertex that happens to lie well does not decide the mean
_MOST_JITTER = 6.0  # nor does one spike
_SCRAP = 100  # triangles; a smaller piece is a scrap that the scanner left, and no surface of the subject
_USUAL_EDGE = 22.0
_MOST_JUDGED = 2000  # smoothed values are alike at neighbouring vertices
_MOSTLY_ROUGH = 0.7  # a median score from which noise has no one place


def marks_on_a_fit(
    surface: Surface,
    fit: Fit,
    for_holes: np.ndarray,
    for_the_rest: np.ndarray,
    noisiness: float,
    closed: tuple[float, float],
) -> dict[str, Marks]:
    """With leeways [v] on a fitted model. The mesh should be `closed` between two heights.

    A sharp place that the model has too, such as a fingertip, is no spike.
    """

    def leeway(factors: np.ndarray, heights: tuple[float, float] = (-np.inf, np.inf)) -> Leeway:
        low, high = np.multiply(heights, fit.posture.scale)
        return lambda at: np.where(
            (at[:, 2] > low) & (at[:, 2] < high), factors[fit.owners(at)] * fit.posture.scale, np.inf
        )

    def for_spikes(tips: np.ndarray) -> np.ndarray:
        owners = fit.owners(tips)
        is_off = np.linalg.norm(tips - fit.vertices[owners], axis=1) > _OFF_THE_FIT * fit.edge
        return np.where(is_off, for_the_rest[owners] * noisiness * fit.posture.scale, np.inf)

    unit = float(np.min(for_the_rest)) * fit.posture.scale
    return {"hole": _holes(surface, leeway(for_holes, closed))} | _spikes_and_noise(
        surface, unit, for_spikes, leeway(for_the_rest)
    )


def mesh_signs(surface: Surface, unit: float) -> dict[str, Sign]:
    """For an object of which nothing is known. `unit` is the length that counts as 1 mm."""

    def leeway(points: np.ndarray) -> np.ndarray:
        return np.full(len(points), unit)

    marks = {"hole": _holes(surface, leeway)} | _spikes_and_noise(surface, unit, leeway, leeway)
    return {kind: each.worst for kind, each in marks.items()}


def _holes(surface: Surface, leeway: Leeway) -> Marks:
    """Each rim, by its length as far as that counts."""
    edges = surface.open_edges
    if not len(edges):
        return Marks(np.zeros(0), np.zeros((0, 3)))
    ends = surface.scan.vertices[edges]
    numbers = np.unique(edges, return_inverse=True)[1].reshape(-1, 2)
    rims = components(numbers, numbers.max() + 1)[numbers[:, 0]]
    middles = ends.mean(axis=1)
    lengths = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1) / leeway(middles) + 1e-12
    totals = np.bincount(rims, lengths)
    return Marks(
        totals / _LONGEST_RIM, np.column_stack([np.bincount(rims, lengths * axis) / totals for axis in middles.T])
    )


def _spikes_and_noise(surface: Surface, unit: float, for_spikes: Leeway, leeway: Leeway) -> dict[str, Marks]:
    vertices, smoother = surface.scan.vertices, surface.smoother
    bases, radii = _rings(vertices, smoother.starts, smoother.neighbours)
    rises = vertices - bases
    is_scrap = np.bincount(surface.pieces)[surface.pieces] < min(_SCRAP, len(surface.pieces) / 2)
    rises[surface.scan.triangles[is_scrap | (surface.mates == OPEN).any(axis=1)]] = 0
    reliefs = np.einsum("ij,ij->i", rises, smoother.normals(vertices, 2))
    heights = np.linalg.norm(rises, axis=1)
    sharp = np.flatnonzero((heights > _SHARPNESS * radii) & (heights > 0.3 * _TALLEST_SPIKE * unit))
    # A vertex in a fold is sharp too, but some of its neighbours are as deep as it is.
    gaps = _least_rises(vertices, rises, sharp, smoother.starts, smoother.neighbours)
    spike = Marks(gaps / for_spikes(vertices[sharp]) / _TALLEST_SPIKE, bases[sharp])

    # A round surface rises alike at neighbouring vertices, and noise does not.
    squares = radii**2 + 1e-30
    usual = smoother(np.column_stack([reliefs, squares]), 1)
    coarseness = np.maximum(usual[:, 1] / (_USUAL_EDGE * unit) ** 2, 1)  # long edges cut corners unevenly
    jitter = np.minimum(abs(reliefs - usual[:, 0] / usual[:, 1] * squares) / coarseness, _MOST_JITTER * unit)
    some = slice(None, None, len(vertices) // _MOST_JUDGED + 1)
    # A fold is rough along one line only. A geometric mean is high only where nearly every vertex is rough.
    typical = np.exp(smoother(np.log(jitter / unit + _LEAST_JITTER), _ROUGH_ROUNDS)[some]) - _LEAST_JITTER
    scores, points = typical / _ROUGHEST, vertices[some]
    rough = np.argsort(scores)[-(len(scores) // 8) :]
    place = EVERYWHERE if np.median(scores) > _MOSTLY_ROUGH else ""
    return {
        "noise": Marks(scores[rough] * unit / leeway(points[rough]), points[rough], place),
        "spike": spike,
    }


@kernel
def _rings(vertices: np.ndarray, starts: np.ndarray, neighbours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The middle [v, 3] of each vertex's neighbours, and their mean distance [v] from it."""
    middles, radii = vertices.copy(), np.zeros(len(vertices))
    for vertex in range(len(vertices)):
        ring = neighbours[starts[vertex] : starts[vertex + 1]]
        if len(ring):
            x = y = z = 0.0
            for other in ring:
                x, y, z = x + vertices[other, 0], y + vertices[other, 1], z + vertices[other, 2]
            x, y, z = x / len(ring), y / len(ring), z / len(ring)
            middles[vertex, 0], middles[vertex, 1], middles[vertex, 2] = x, y, z
            for other in ring:
                radii[vertex] += np.sqrt(
                    (vertices[other, 0] - x) ** 2 + (vertices[other, 1] - y) ** 2 + (vertices[other, 2] - z) ** 2
                )
            radii[vertex] /= len(ring)
    return middles, radii


@kernel
def _least_rises(
    vertices: np.ndarray, rises: np.ndarray, tips: np.ndarray, starts: np.ndarray, neighbours: np.ndarray
) -> np.ndarray:
    """For each of the `tips`, how far it stands over the highest of its neighbours, along its own rise [v, 3]."""
    least = np.full(len(tips), np.inf)
    for i, tip in enumerate(tips):
        length = np.sqrt(rises[tip, 0] ** 2 + rises[tip, 1] ** 2 + rises[tip, 2] ** 2)
        for other in neighbours[starts[tip] : starts[tip + 1]]:
            over = 0.0
            for axis in range(3):
                over += (vertices[tip, axis] - vertices[other, axis]) * rises[tip, axis] / length
            least[i] = min(least[i], over)
    return least
