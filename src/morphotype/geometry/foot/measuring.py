"""The eight foot measurements of Alcacer and others, PLOS ONE 15(1), 2020, and two more.

Constants are fractions of foot length.
"""

from functools import cached_property

import numpy as np

from morphotype.geometry.foot.framing import foot_length
from morphotype.geometry.sampling import point_spacing
from morphotype.geometry.scan import Scan
from morphotype.geometry.sections import cut_sections
from morphotype.geometry.tape import Measurements, Slicer, Tape, UnmeasurableError, taken

FOOT_MEASUREMENTS = tuple(
    f"{name}_mm"
    for name in (
        *("foot_length", "ball_girth", "ball_width", "ball_position"),
        *("toe_height", "instep_height", "instep_girth", "instep_to_heel_girth"),
        *("heel_width", "arch_height"),
    )
)

# The heads of the first and the fifth metatarsal: their usual distance from the heel, and its spread.
_INNER_HEAD, _OUTER_HEAD, _HEAD_SPREAD = 0.73, 0.64, 0.035
_PROMINENCE = 0.003  # a bulge this much prouder than another is e times as likely to be a head
_TOES, _INSTEP = 0.88, 0.5
_HEEL, _UNDER_THE_ANKLE_BONES = 0.16, 0.13
_ARCH, _INSIDE_THE_EDGE, _HIGHEST_ARCH = (0.35, 0.55), 0.04, 0.17
_ON_THE_FLOOR = 0.07  # what is lower rests on the ground, and is often unseen
_FORWARD = np.array([0.0, -1.0, 0.0])
_POSSIBLE_HEIGHTS = (0.03, 0.42)  # a lower top is the sole, and a higher one the shin


def measure_foot(foot: Scan) -> Measurements:
    """All of `FOOT_MEASUREMENTS`, from a framed, uncropped foot in mm.

    Returns
    -------
    Measurements
        `values` by name, the tapes' `paths`, and the `reasons` for any blanks.

    Examples
    --------
    >>> foot = mt.bundled_template("foot").scan
    >>> bool(220 < mt.measure_foot(foot).values["foot_length_mm"] < 290)
    True
    """
    f = _Foot(foot)
    takers = (
        lambda: Tape.along(np.outer([0, f.length], _FORWARD)),
        lambda: f.ball,
        lambda: f.ball_width,
        lambda: Tape.along(np.outer([0, -f.ball_origin[1]], _FORWARD)),
        lambda: f.height_at(_TOES),
        lambda: f.height_at(_INSTEP),
        lambda: f.across.loop(_INSTEP * f.length, floor=f.floor),
        lambda: f.heel_loop,
        lambda: f.heel_width,
        lambda: f.arch_height,
    )
    tapes, reasons = taken(dict(zip(FOOT_MEASUREMENTS, takers, strict=True)))
    values = {name: tapes[name].value if name in tapes else np.nan for name in FOOT_MEASUREMENTS}
    return Measurements(values, {name: tape.path for name, tape in tapes.items()}, reasons)


class _Foot:
    def __init__(self, scan: Scan) -> None:
        self.length = foot_length(scan)
        self.spacing, self.floor = point_spacing(scan), _ON_THE_FLOOR * self.length
        self.scan = scan.keeping(scan.vertices[:, 2] < 0.6 * self.length)  # a leaning shin must not reach the sections
        self.across = Slicer(self.scan, np.zeros(3), _FORWARD, self.spacing)

    def _section(self, place: float) -> np.ndarray:
        """[k, 3] so far ahead of the heel, about a hundredth of the length apart at most."""
        segments = cut_sections(self.across.turned, place * self.length, 1.0, 1, self.spacing / 2)[0]
        ends = np.linspace(segments[:, :2], segments[:, 2:], 5).reshape(-1, 2)
        return ends @ self.across.axes[:2] + place * self.length * _FORWARD

    @cached_property
    def heel_width(self) -> Tape:
        points = self._section(_HEEL)
        points = points[points[:, 2] < _UNDER_THE_ANKLE_BONES * self.length]
        if not points[:, 0].min(initial=0) < -0.05 * self.length < 0.05 * self.length < points[:, 0].max(initial=0):
            raise UnmeasurableError("a side of the heel is missing")
        return Tape.along(points[[points[:, 0].argmin(), points[:, 0].argmax()]] * [1, 1, 0])

    @cached_property
    def arch_height(self) -> Tape:
        """The greatest height of the sole, a little inside the foot's inner edge."""
        undersides = []
        for points in map(self._section, np.linspace(*_ARCH, 9)):
            points = points[points[:, 2] < _HIGHEST_ARCH * self.length]
            if not len(points):
                raise UnmeasurableError("the arch is missing")
            inner = points[points[:, 0] > points[:, 0].max() - _INSIDE_THE_EDGE * self.length]
            undersides.append(inner[inner[:, 2].argmin()])
        return Tape.height_of(max(undersides, key=lambda point: point[2]))

    def height_at(self, place: float) -> Tape:
        points = self._section(place)
        if not _POSSIBLE_HEIGHTS[0] < points[:, 2].max(initial=0) / self.length < _POSSIBLE_HEIGHTS[1]:
            raise UnmeasurableError("the top of the foot is missing there, or the shin leans over it")
        return Tape.height_of(points[points[:, 2].argmax()])

    @cached_property
    def metatarsal_heads(self) -> np.ndarray:
        """[2, 3] inner and outer: where the outline bulges, as a mean by likelihood."""
        sections = cut_sections(self.across.turned, 0.52 * self.length, 0.005 * self.length, 65, self.spacing)
        if (np.diff(sections.starts) == 0).any():
            raise UnmeasurableError("the scan has no surface at the ball")
        heads = []
        for sign, usual in ((1, _INNER_HEAD), (-1, _OUTER_HEAD)):
            reach = np.maximum.reduceat((sign * sections.segments[:, ::2]).max(axis=1), sections.starts[:-1])
            proud = (reach - reach.max()) / self.length / _PROMINENCE
            weights = np.exp(proud - ((sections.heights / self.length - usual) / _HEAD_SPREAD) ** 2 / 2)
            ahead = np.average(sections.heights, weights=weights)
            heads.append([sign * np.interp(ahead, sections.heights, reach), -ahead, 0])
        return np.array(heads)

    @cached_property
    def ball_origin(self) -> np.ndarray:
        """Where the line between the heads crosses the foot's axis."""
        inner, outer = self.metatarsal_heads
        return inner + (outer - inner) * inner[0] / (inner[0] - outer[0])

    @cached_property
    def ball_slicer(self) -> Slicer:
        inner, outer = self.metatarsal_heads
        return Slicer(self.scan, self.ball_origin, np.cross(inner - outer, [0, 0, 1]), self.spacing)

    @cached_property
    def ball(self) -> Tape:
        return self.ball_slicer.loop(0.0, floor=self.floor)

    @cached_property
    def ball_width(self) -> Tape:
        loop, sideways = self.ball, self.ball_slicer.axes[0]
        return Tape.along(np.array([loop.farthest(sideways), loop.farthest(-sideways)]) * [1, 1, 0])

    @cached_property
    def heel_loop(self) -> Tape:
        """Through the corner of the heel and the top of the instep."""
        points = self.scan.points
        proud = (points[:, 1] - points[:, 2]) / self.length
        corner = np.average(points, axis=0, weights=np.exp((proud - proud.max()) / 0.002))
        normal = np.cross(self.height_at(_INSTEP).path[1] - corner, [1, 0, 0])
        return Slicer(self.scan, corner, normal, self.spacing).loop(0.0, floor=self.floor)
