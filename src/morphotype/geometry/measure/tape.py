"""A tape laid around a section, and the sheet on which its readings are noted."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from morphotype.compiled import kernel
from morphotype.geometry.scan import Scan
from morphotype.geometry.sections import cut_sections

WIDEST_BRIDGE = np.radians(35)  # a gap in a section, seen from its middle, that the tape may span
_SECTORS = 144


class UnmeasurableError(Exception):
    """A measurement cannot be taken. The message says why."""


@dataclass(frozen=True)
class Tape:
    """A reading in the scan's unit, and the path [k, 3] that gave it. A loop ends where it starts."""

    value: float
    path: np.ndarray

    @classmethod
    def along(cls, path: np.ndarray) -> "Tape":
        return cls(float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum()), path)

    @classmethod
    def height_of(cls, point: np.ndarray) -> "Tape":
        return cls.along(np.array([point * [1, 1, 0], point]))

    @property
    def centre(self) -> np.ndarray:
        """The middle of the line, however its points are spread along it."""
        lengths = np.linalg.norm(np.diff(self.path, axis=0), axis=1)
        return lengths @ (self.path[1:] + self.path[:-1]) / (2 * lengths.sum())

    def farthest(self, direction: np.ndarray | list[float]) -> np.ndarray:
        return self.path[(self.path @ direction).argmax()]


@dataclass
class Measurements:
    """By column name: values in mm (volume in litres), the tape's paths [k, 3], and the reasons for blanks."""

    values: dict[str, float] = field(default_factory=dict)
    paths: dict[str, np.ndarray] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)

    @classmethod
    def taken(cls, takers: dict[str, Callable[[], Tape]]) -> "Measurements":
        """A landmark that is not found blanks only the measurements that need it."""
        sheet = cls()
        for name, take in takers.items():
            try:
                tape = take()
                sheet.values[name], sheet.paths[name] = tape.value, tape.path
            except UnmeasurableError as error:
                sheet.values[name], sheet.reasons[name] = np.nan, str(error)
        return sheet

    @classmethod
    def blank(cls, names: tuple[str, ...], reason: str) -> "Measurements":
        return cls(dict.fromkeys(names, np.nan), {}, dict.fromkeys(names, reason))


def loop_around(
    segments: np.ndarray,
    origin: np.ndarray,
    axes: np.ndarray,
    limits: tuple[float, float] = (-np.inf, np.inf),
    bridge: float = WIDEST_BRIDGE,
    slack: float = 0.0,
) -> Tape:
    """The convex hull of a section's segments [s, 4], whose x and y run along `axes` [2, 3] from `origin`.

    Only what lies between the `limits` of x counts. For a cloud, `slack` is the spacing of its points.
    """
    hull, _, gap = _wrap(segments, limits[0], limits[1], slack)
    if len(hull) < 4:
        raise UnmeasurableError("the scan has no surface there")
    if gap > bridge:
        raise UnmeasurableError("the surface has a gap there that is too wide to bridge")
    return Tape.along(origin + hull @ axes)


def plane_axes(normal: np.ndarray) -> np.ndarray:
    """[3, 3]: two directions in the plane, then its normal. The first is as near to X as it can be."""
    normal = normal / np.linalg.norm(normal)
    first = np.eye(3)[0 if abs(normal[0]) < 0.95 else 1]
    first = first - (first @ normal) * normal
    first /= np.linalg.norm(first)
    return np.array([first, np.cross(normal, first), normal])


class Slicer:
    """Parallel cuts through a scan, at distances from `origin` along `normal`. `spacing` is a cloud's, or 0."""

    def __init__(self, scan: Scan, origin: np.ndarray, normal: np.ndarray, spacing: float) -> None:
        self.origin, self.axes, self.spacing = origin, plane_axes(normal), spacing
        self.turned = Scan((scan.vertices - origin) @ self.axes.T, scan.faces)

    def loop(self, distance: float, bridge: float = WIDEST_BRIDGE, floor: float = -np.inf) -> Tape:
        """What lies under the height `floor` stands on the ground, which closes the section where a sole is unseen."""
        segments = cut_sections(self.turned, distance, 1.0, 1, self.spacing)[0]
        origin = self.origin + distance * self.axes[2]
        ends = segments.reshape(-1, 2)
        if len(low := ends[origin[2] + ends @ self.axes[:2, 2] < floor]):
            segments = np.vstack([segments, low[[low[:, 0].argmin(), low[:, 0].argmax()]].ravel()])
        return loop_around(segments, origin, self.axes[:2], bridge=bridge, slack=self.spacing)

    def girths(self, distances: np.ndarray, bridge: float = WIDEST_BRIDGE) -> np.ndarray:
        """At evenly spaced distances; NaN where there is no closed section."""
        sections = cut_sections(self.turned, distances[0], distances[1] - distances[0], len(distances), self.spacing)
        limits = np.tile([-np.inf, np.inf], (len(distances), 1))
        return girths(sections.segments, sections.starts, limits, bridge, self.spacing)


def extreme(values: np.ndarray, largest: bool) -> int:
    """Where some girths are largest or smallest, provided that no gap could hide the true place."""
    gaps = np.isnan(values)
    if (
        gaps.mean() > 0.5
        or gaps[max((best := int(np.nanargmax(values if largest else -values))) - 1, 0) : best + 2].any()
    ):
        raise UnmeasurableError("the surface has a gap there that is too wide to bridge")
    return best


@kernel
def girths(segments: np.ndarray, starts: np.ndarray, limits: np.ndarray, bridge: float, slack: float) -> np.ndarray:
    values = np.empty(len(limits))
    for i in range(len(limits)):
        hull, girth, gap = _wrap(segments[starts[i] : starts[i + 1]], limits[i, 0], limits[i, 1], slack)
        values[i] = girth if len(hull) >= 4 and gap <= bridge else np.nan
    return values


@kernel
def _wrap(segments: np.ndarray, left: float, right: float, slack: float) -> tuple[np.ndarray, float, float]:
    """The closed hull [k, 2] of the segments between two x, its length, and the widest angle without surface."""
    # Two more segments stand for the cut faces, which are no gaps.
    ends = np.empty((2 * len(segments) + 4, 2))
    cut_low, cut_high = np.full(2, np.inf), np.full(2, -np.inf)
    count = 0
    for row in range(len(segments)):
        x0, y0, x1, y1 = segments[row, 0], segments[row, 1], segments[row, 2], segments[row, 3]
        if max(x0, x1) < left or min(x0, x1) > right:
            continue
        for x, y in ((x0, y0), (x1, y1)):
            clipped = min(max(x, left), right)
            ends[count, 0], ends[count, 1] = clipped, y if clipped == x else y0 + (y1 - y0) * (clipped - x0) / (x1 - x0)
            for side, limit in enumerate((left, right)):
                if abs(clipped - limit) <= 3 * slack:
                    cut_low[side], cut_high[side] = (
                        min(cut_low[side], ends[count, 1]),
                        max(cut_high[side], ends[count, 1]),
                    )
            count += 1
    if count < 6:
        return ends[:0], 0.0, 2 * np.pi
    hull = _hull(ends[:count])
    for side, limit in enumerate((left, right)):
        if cut_low[side] <= cut_high[side]:
            ends[count, 0], ends[count, 1], ends[count + 1, 0], ends[count + 1, 1] = (
                limit,
                cut_low[side],
                limit,
                cut_high[side],
            )
            count += 2

    girth, middle_x, middle_y = 1e-300, 0.0, 0.0
    for i in range(1, len(hull)):
        length = np.hypot(hull[i, 0] - hull[i - 1, 0], hull[i, 1] - hull[i - 1, 1])
        girth += length
        middle_x += length * (hull[i, 0] + hull[i - 1, 0]) / 2
        middle_y += length * (hull[i, 1] + hull[i - 1, 1]) / 2
    covered = np.zeros(_SECTORS, np.bool_)
    for i in range(0, count, 2):
        first = _sector(ends[i, 0] - middle_x / girth, ends[i, 1] - middle_y / girth)
        turn = (
            _sector(ends[i + 1, 0] - middle_x / girth, ends[i + 1, 1] - middle_y / girth) - first + _SECTORS // 2
        ) % _SECTORS - _SECTORS // 2
        for step in range(min(turn, 0), max(turn, 0) + 1):
            covered[(first + step) % _SECTORS] = True
    widest, run = 0, 0
    for sector in range(2 * _SECTORS):
        run = 0 if covered[sector % _SECTORS] else run + 1
        widest = max(widest, run)
    # Between a cloud's points there are chance gaps of a few spacings.
    return hull, girth, 2 * np.pi * (widest / _SECTORS - 4 * slack / girth)


@kernel
def _sector(x: float, y: float) -> int:
    """Sectors are nearly equal in angle: the way around a diamond stands in for the arc tangent."""
    way = 1 - x / (abs(x) + abs(y) + 1e-300)
    return int((way if y > 0 else 4 - way) * (_SECTORS / 4)) % _SECTORS


@kernel
def _hull(points: np.ndarray) -> np.ndarray:
    """Andrew's monotone chain, anticlockwise and closed."""
    # A slight shear orders the points on a cut, which all have one x.
    order = np.argsort(points[:, 0] + 1e-7 * points[:, 1])
    hull = np.empty((2 * len(points), 2))
    size, floor = 0, 1
    for step in range(2 * len(points) - 1):
        point = order[step if step < len(points) else 2 * len(points) - 2 - step]
        x, y = points[point, 0], points[point, 1]
        if step == len(points):
            floor = size
        while size > floor and (hull[size - 1, 0] - hull[size - 2, 0]) * (y - hull[size - 2, 1]) <= (
            hull[size - 1, 1] - hull[size - 2, 1]
        ) * (x - hull[size - 2, 0]):
            size -= 1
        hull[size, 0], hull[size, 1] = x, y
        size += 1
    return hull[:size]
