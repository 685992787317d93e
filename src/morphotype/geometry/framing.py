"""Bring a scan from its file's unit and axes into ours, and record what that took."""

from dataclasses import dataclass, replace

import numpy as np

from morphotype.dictionary.units import MILLIMETRES, SCAN_MILLIMETRES
from morphotype.errors import InputError
from morphotype.geometry.sampling import surface_moments
from morphotype.geometry.scan import Scan
from morphotype.geometry.surface import centres_and_normals, outline_segments

AXES = {f"{sign}{name}": float(f"{sign}1") * np.eye(3)[i] for i, name in enumerate("xyz") for sign in "+-"}

_FLAT = 1e-3  # the thinnest spread over the widest; a standing body has about 0.1
_NORMALISED = 2e-6  # a size so near to 1 or 2 has been scaled to that, and has lost its unit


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

    def undo(self, points: np.ndarray) -> np.ndarray:
        """Framed points [n, 3] in the file's coordinates."""
        return points @ (self.rotation / self.scale) + self.origin

    @property
    def front(self) -> np.ndarray:
        """The direction in which the scan faces, in the file's coordinates."""
        return -self.rotation[1]


@dataclass(frozen=True)
class Spread:
    """The mean and the covariance of a scan's surface."""

    centre: np.ndarray
    covariance: np.ndarray

    def widest_direction(self, up: np.ndarray) -> np.ndarray:
        """The level unit vector along which the scan spreads most."""
        level = upright_rotation(up)[:2]
        return np.linalg.eigh(level @ self.covariance @ level.T)[1][:, -1] @ level

    def own_axes(self, scan: Scan) -> tuple[np.ndarray, float]:
        """A rotation [3, 3] that turns with the scan, with its longest axis last; and its length along that."""
        axes = np.linalg.eigh(self.covariance)[1].T
        along = axes @ (scan.points - self.centre).T
        low, high = along.min(axis=1), along.max(axis=1)
        axes *= np.where(low + high < 0, -1, 1)[:, None]
        axes[np.argmin(abs(low + high))] *= np.linalg.det(axes).round()  # the most symmetric axis follows the others
        return axes, float(high[2] - low[2])


def spread_of(scan: Scan) -> Spread:
    """Refuses a flat scan."""
    if scan.vertices.shape[1] == 2:
        raise InputError("this is a flat outline among 3D scans; study outlines apart")
    if len(scan.points) >= 4 and scan.has_a_size:
        if scan.faces is None:
            spread = Spread(scan.points.mean(axis=0), np.cov(scan.points.T))
        else:
            spread = Spread(*surface_moments(scan.vertices, scan.faces))
        variances = np.linalg.eigvalsh(np.nan_to_num(spread.covariance))
        if variances[0] > _FLAT**2 * variances[2]:
            return spread
    raise InputError("the scan is flat: its points lie on one plane or line; export the whole 3D scan")


def upright_rotation(up: np.ndarray, sideways: np.ndarray | None = None) -> np.ndarray:
    """The rotation that takes the unit vector `up` to +Z and the level unit vector `sideways` to +X."""
    x = np.roll(np.abs(AXES[nearest_axis(up)]), 1) if sideways is None else sideways
    x = (x - (x @ up) * up) / np.linalg.norm(x - (x @ up) * up)
    return np.array([x, np.cross(up, x), up])


def snapped(direction: np.ndarray, degrees: float) -> np.ndarray:
    """Within so many degrees of a signed axis, the scanner's own vertical is trusted over an estimate."""
    axis = AXES[nearest_axis(direction)]
    return axis if axis @ direction > np.cos(np.radians(degrees)) else direction


def nearest_axis(direction: np.ndarray) -> str:
    return max(AXES, key=lambda name: AXES[name] @ direction)


def choose_unit(
    size: float,
    plausible_mm: tuple[float, float],
    usual_mm: float,
    given: str | None,
    likeliest_mm: float | None = None,
) -> tuple[float, str | None, str]:
    """`Frame.scale`, `unit` and `unit_source` for a part that is `size` long in the file."""
    low, high = plausible_mm
    candidates = [given] if given else list(MILLIMETRES)
    units = [unit for unit in candidates if low <= round(size * SCAN_MILLIMETRES[unit], 2) <= high]
    if not units or (given is None and min(abs(size - 1), abs(size - 2)) < _NORMALISED):
        return usual_mm / size, None, "unknown"
    unit = min(units, key=lambda unit: abs(np.log(size * SCAN_MILLIMETRES[unit] / (likeliest_mm or usual_mm))))
    return SCAN_MILLIMETRES[unit], unit, "given" if given else "guessed"


def frame_other(scan: Scan, units: str | None = None, up: str | None = None) -> Frame:
    """Any other object keeps its pose and, unless its unit is given, its coordinates' size."""
    origin = spread_of(scan).centre
    scale, source = (SCAN_MILLIMETRES[units], "given") if units else (1.0, "unknown")
    return Frame(upright_rotation(AXES[up or "+z"]), origin, scale, units, source, up or "+z")


def frame_outline(outline: Scan, units: str | None = None, up: str | None = None) -> Frame:
    """An outline is only centred, on the middle of its line."""
    if outline.vertices.shape[1] != 2:
        raise InputError("this is a 3D scan among flat outlines; study scans apart")
    centres, steps = outline_segments(outline.vertices)
    if len(centres) < 3 or not (centres[:, 0] * steps[:, 1]).sum():
        raise InputError("the outline encloses no area; give its points in order around it")
    origin = np.average(centres, axis=0, weights=np.linalg.norm(steps, axis=1))
    scale, source = (SCAN_MILLIMETRES[units], "given") if units else (1.0, "unknown")
    return Frame(np.eye(2), origin, scale, units, source, "+y")


def on_own_axes(frame: Frame, scan: Scan) -> Frame:
    """Turned so that the longest axis is the first, and each points the way in which the shape reaches farther."""
    framed = frame.apply(scan)
    if framed.vertices.shape[1] == 2:
        points, steps = outline_segments(framed.vertices)
    else:
        points, steps = (
            centres_and_normals(framed.vertices, framed.faces)
            if framed.faces is not None
            else (framed.points, np.ones((len(framed.points), 1)))
        )
    weights = np.linalg.norm(steps, axis=1)
    axes = np.linalg.eigh(np.cov(points.T, aweights=weights))[1].T[::-1]
    axes *= np.where(weights @ (points @ axes.T) ** 3 < 0, -1, 1)[:, None]
    axes[-1] *= np.sign(np.linalg.det(axes))
    return replace(frame, rotation=axes @ frame.rotation)
