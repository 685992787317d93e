"""Bring a scan from its file's unit and axes into ours, and record what that took."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import ConvexHull

from morphotype.errors import InputError
from morphotype.geometry.sampling import even_points, surface_moments
from morphotype.geometry.scan import Scan
from morphotype.geometry.surface import centres_and_normals, outline_segments
from morphotype.io.tables.measurements import MILLIMETRES

AXES = {f"{sign}{name}": float(f"{sign}1") * np.eye(3)[i] for i, name in enumerate("xyz") for sign in "+-"}

_FLAT = 1e-3  # the thinnest spread over the widest; a standing body has about 0.1
_SKETCH_CELLS = 80
_SOLES_TRIED = 5


@dataclass(frozen=True)
class Frame:
    """The map `(file coordinates - origin) @ rotation.T * scale`.

    Attributes
    ----------
    rotation : [3, 3] our axes in the file's coordinates.
    unit : the file's unit, or None if it is unknown. Then `scale` gives a usual size, and no millimetres.
    unit_source : `given`, `guessed` or `unknown`.
    up : the file's signed axis that is nearest to pointing up.
    doubt : why the scan does not look like the part that it was framed as, or "".
    side : `left` or `right` for a foot. For a left one `rotation` mirrors too, and the faces are rewound.
    """

    rotation: np.ndarray
    origin: np.ndarray
    scale: float
    unit: str | None
    unit_source: str
    up: str
    doubt: str = ""
    side: str | None = None

    def apply(self, scan: Scan) -> Scan:
        faces = scan.triangles[:, ::-1] if self.side == "left" else scan.faces
        return Scan((scan.vertices - self.origin) @ (self.rotation.T * self.scale), faces)

    @property
    def front(self) -> np.ndarray:
        """The direction in which the scan faces, in the file's coordinates."""
        return -self.rotation[1]


@dataclass(frozen=True)
class Sketch:
    """Enough of a scan to frame it by: a few thousand even points [k, 3], and its surface's mean and covariance."""

    points: np.ndarray
    centre: np.ndarray
    covariance: np.ndarray

    def widest_direction(self, up: np.ndarray) -> np.ndarray:
        """The level unit vector along which the scan spreads most."""
        level = upright_rotation(up)[:2]
        return np.linalg.eigh(level @ self.covariance @ level.T)[1][:, -1] @ level


def sketch_scan(scan: Scan) -> Sketch:
    """Refuses a flat scan."""
    if scan.vertices.shape[1] == 2:
        raise InputError("this is a flat outline among 3D scans; study outlines apart")
    points = even_points(scan, scan.extent.max() / _SKETCH_CELLS) if 1e-30 < scan.extent.max() < 1e30 else ()
    if len(points) >= 4:
        points = np.asarray(points)
        if scan.faces is None:
            sketch = Sketch(points, points.mean(axis=0), np.cov(points.T))
        else:
            sketch = Sketch(points, *surface_moments(scan.vertices, scan.faces))
        spreads = np.linalg.eigvalsh(sketch.covariance)
        if spreads[0] > _FLAT**2 * spreads[2]:
            return sketch
    raise InputError("the scan is flat: its points lie on one plane or line; export the whole 3D scan")


def upright_rotation(up: np.ndarray, sideways: np.ndarray | None = None) -> np.ndarray:
    """The rotation that takes the unit vector `up` to +Z and the level unit vector `sideways` to +X."""
    x = np.roll(np.abs(AXES[nearest_axis(up)]), 1) if sideways is None else sideways
    x = (x - (x @ up) * up) / np.linalg.norm(x - (x @ up) * up)
    return np.array([x, np.cross(up, x), up])


def sole_normals(
    points: np.ndarray, near: np.ndarray | None = None, wobble: float = np.radians(6)
) -> Iterator[np.ndarray]:
    """Upward normals of the hull's largest flat stretches, best first; or of the one `near` a direction.

    The hull spans soles that were not scanned. Its faces within about `wobble` of each other count as one stretch.
    """
    hull = ConvexHull(points, qhull_options="QJ")
    normals, areas = -hull.equations[:, :3], np.linalg.norm(centres_and_normals(points, hull.simplices)[1], axis=1)
    seeds = normals[np.argsort(-areas)[:200]] if near is None else near[None]

    def weights(directions: np.ndarray) -> np.ndarray:
        return np.exp((directions @ normals.T - 1) / wobble**2) * areas + 1e-300

    support = weights(seeds).sum(axis=1)
    for _ in range(_SOLES_TRIED):
        normal = seeds[support.argmax()]
        support[seeds @ normal > 0.85] = 0
        for _ in range(5):
            normal = weights(normal) @ normals
            normal /= np.linalg.norm(normal)
        yield normal


def snapped(direction: np.ndarray, degrees: float) -> np.ndarray:
    """Within so many degrees of a signed axis, the scanner's own vertical is trusted over an estimate."""
    axis = AXES[nearest_axis(direction)]
    return axis if axis @ direction > np.cos(np.radians(degrees)) else direction


def nearest_axis(direction: np.ndarray) -> str:
    return max(AXES, key=lambda name: AXES[name] @ direction)


def outside(value: float, low: float, high: float) -> float:
    """How far a proportion lies outside its range: 0 within it, and 1 at most."""
    return min(1.0, max(low - value, value - high, 0.0) / high)


def choose_unit(
    size: float, plausible_mm: tuple[float, float], usual_mm: float, given: str | None
) -> tuple[float, str | None, str]:
    """`Frame.scale`, `unit` and `unit_source` for a part that is `size` long in the file."""
    is_normalised = given is None and min(abs(size - 1), abs(size - 2)) < 2e-6
    for unit in [given] if given else MILLIMETRES:
        if plausible_mm[0] <= round(size * MILLIMETRES[unit], 2) <= plausible_mm[1] and not is_normalised:
            return MILLIMETRES[unit], unit, "given" if given else "guessed"
    return usual_mm / size, None, "unknown"


def frame_other(scan: Scan, units: str | None = None, up: str | None = None) -> Frame:
    """Any other object keeps its pose and, unless its unit is given, its coordinates' size."""
    origin = sketch_scan(scan).centre
    scale, source = (MILLIMETRES[units], "given") if units else (1.0, "unknown")
    return Frame(upright_rotation(AXES[up or "+z"]), origin, scale, units, source, up or "+z")


def frame_outline(outline: Scan, units: str | None = None, up: str | None = None) -> Frame:
    """An outline is only centred, on the middle of its line."""
    if outline.vertices.shape[1] != 2:
        raise InputError("this is a 3D scan among flat outlines; study scans apart")
    centres, steps = outline_segments(outline.vertices)
    if len(centres) < 3 or not (centres[:, 0] * steps[:, 1]).sum():
        raise InputError("the outline encloses no area; give its points in order around it")
    origin = np.average(centres, axis=0, weights=np.linalg.norm(steps, axis=1))
    scale, source = (MILLIMETRES[units], "given") if units else (1.0, "unknown")
    return Frame(np.eye(2), origin, scale, units, source, "+y")
