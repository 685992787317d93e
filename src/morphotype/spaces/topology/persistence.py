"""Persistence diagrams of the alpha complex of points in 3D."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from morphotype.errors import InputError
from morphotype.spaces.topology.alpha import Filtration, alpha_filtration
from morphotype.spaces.topology.delaunay import Triangulation, triangulate
from morphotype.spaces.topology.pairing import pair_cavities, pair_components, pair_loops

Diagram = list[np.ndarray]
"""H0, H1 and H2, each [n, 2] as (birth, death)."""

MOST_POINTS = 5_000_000
# Values are good to twelve digits, so a shorter life is rounding and no class.
_RELATIVE_NOISE = 1e-12


@dataclass(frozen=True)
class Persistence:
    """A diagram with the simplices that make it.

    Attributes
    ----------
    simplices : for each degree, [n, 2] rows of the birth and death simplices, in the diagram's order.
    edge_order : the edges in the order of the filtration.
    """

    diagram: Diagram
    simplices: list[np.ndarray]
    triangulation: Triangulation
    filtration: Filtration
    edge_order: np.ndarray


def persistence_diagram(points: ArrayLike, min_persistence: float = 0.0) -> Diagram:
    """The persistence diagram of the alpha complex, which equals that of the Čech complex.

    Parameters
    ----------
    points
        [n, 3] or [n, 2], used as given. They may repeat, or lie on a plane, a sphere or a grid.
    min_persistence
        Keep the pairs whose death minus birth exceeds this, in squared units of `points`.

    Returns
    -------
    [H0, H1, H2], each [k, 2] as (birth, death) in **squared** radii, longest life first.
    The one component that never dies is left out.

    Examples
    --------
    >>> angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    >>> circle = np.column_stack([np.cos(angles), np.sin(angles)])
    >>> mt.persistence_diagram(circle, 0.1)[1].round(2).tolist()
    [[0.01, 1.0]]
    """
    checked = as_points(points)
    if not len(checked):
        return [np.empty((0, 2)) for _ in range(3)]
    return compute_persistence(checked, min_persistence).diagram


def as_points(points: ArrayLike) -> np.ndarray:
    array = np.asarray(points, dtype=np.float64)
    if array.ndim != 2 or array.shape[1] not in (2, 3):
        raise InputError(f"points must have shape [n, 3] or [n, 2], not {list(array.shape)}")
    if len(array) > MOST_POINTS:
        raise InputError(f"{len(array):,} points are more than the limit of {MOST_POINTS:,}; thin them first")
    if not np.isfinite(array).all():
        raise InputError("points hold NaN or infinity; remove those rows")
    return np.pad(array, ((0, 0), (0, 3 - array.shape[1])))


def compute_persistence(points: np.ndarray, min_persistence: float) -> Persistence:
    """As `persistence_diagram`, for checked points [n, 3], n >= 1."""
    triangulation = triangulate(points)
    f = alpha_filtration(triangulation)
    edge_order = _ascending(f.edge_values)
    components, loop_edges = pair_components(len(triangulation.points), f.edges, edge_order)
    cavities, fillers = pair_cavities(
        f.triangle_sides, f.triangle_values, f.tetrahedron_values, _ascending(f.triangle_values)
    )
    loops = pair_loops(f.triangle_edges, f.edge_values, f.triangle_values, loop_edges, fillers)

    # The balls' union is contractible once they reach around the bounding box, and a far corner joins only at 1.5
    # times that radius. Whatever dies later involves the corners.
    last_death = 1.5 * (np.abs(triangulation.points[:-4]).max() ** 2 * 3)
    values = [np.zeros(len(triangulation.points)), f.edge_values, f.triangle_values, f.tetrahedron_values]
    diagram, simplices = [], []
    for degree, pairs in enumerate((components, loops, cavities)):
        births, deaths = values[degree][pairs[:, 0]], values[degree + 1][pairs[:, 1]]
        scaled = np.column_stack([births, deaths]) * triangulation.quantum**2
        lives = scaled[:, 1] - scaled[:, 0]
        snapping_noise = 4 * np.sqrt(deaths)
        real = (deaths - births > _RELATIVE_NOISE * deaths + snapping_noise) & (deaths < last_death)
        kept = np.flatnonzero(real & (lives > min_persistence))
        kept = kept[np.argsort(-lives[kept])]
        diagram.append(scaled[kept])
        simplices.append(pairs[kept])
    return Persistence(diagram, simplices, triangulation, f, edge_order)


def _ascending(values: np.ndarray) -> np.ndarray:
    """`argsort` of positive floats. A plain sort, with the index in the lowest bits, is several times faster."""
    index_mask = (1 << len(values).bit_length()) - 1
    keys = values.view(np.int64) & ~index_mask
    keys |= np.arange(len(values))
    keys.sort()
    keys &= index_mask
    nearly_sorted = values[keys]
    if (nearly_sorted[1:] < nearly_sorted[:-1]).any():
        return keys[np.argsort(nearly_sorted, kind="stable")]
    return keys
