"""One scan, read, cleaned and framed, with what several descriptors share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from morphotype.geometry.body import frame_body
from morphotype.geometry.cleaning import Cleaned, clean
from morphotype.geometry.foot import CROP_HEIGHT, foot_length, frame_foot
from morphotype.geometry.framing import Frame, frame_other, frame_outline
from morphotype.geometry.head import with_neutral_head
from morphotype.geometry.measure.body import BODY_MEASUREMENTS, measure_body
from morphotype.geometry.measure.foot import FOOT_MEASUREMENTS, measure_foot
from morphotype.geometry.measure.tape import Measurements
from morphotype.geometry.scan import Scan
from morphotype.geometry.surface import Surface, centres_and_normals, cropped, outward_surface
from morphotype.geometry.trunk import Profile, body_profile
from morphotype.io.sources import Source
from morphotype.spaces.currents.exact import Current

MEASUREMENTS = {"body": BODY_MEASUREMENTS, "foot": FOOT_MEASUREMENTS}
_MOST_CORRESPONDING = 200_000  # denser scans are raw, and their vertices would fill the cache
_FRAMERS: dict[str, Callable[..., Frame]] = {
    "body": frame_body,
    "foot": frame_foot,
    "other": frame_other,
    "outline": frame_outline,
}


@dataclass(frozen=True)
class Framing:
    part: str
    units: str | None
    up: str | None
    template_landmarks: np.ndarray | None = field(default=None, repr=False, compare=False)


class Prepared:
    """Part `auto` tries a body, then a foot."""

    def __init__(self, source: Source, framing: Framing) -> None:
        self.original = Scan(*source.read())
        cleaned = clean(self.original) if framing.part in ("auto", "body", "foot") else Cleaned(self.original, [], "")
        for self.part in ("body", "foot") if framing.part == "auto" else (framing.part,):
            standing = {"floors": cleaned.planes} if cleaned.planes else {}
            self.frame = _FRAMERS[self.part](cleaned.scan, framing.units, framing.up, **standing)
            if not self.frame.doubt:
                break
        self.scan, self.removed = self.frame.apply(cleaned.scan), cleaned.done
        self.diagrams: dict[object, list[np.ndarray]] = {}  # by how they were made
        self.landmarks = None if source.landmarks is None else self.frame.apply(Scan(source.landmarks)).vertices

    @cached_property
    def profile(self) -> Profile:
        return body_profile(self.scan)

    @cached_property
    def surface(self) -> Surface | None:
        return None if self.scan.faces is None else outward_surface(self.scan)

    @cached_property
    def size(self) -> float:
        """What the scan is divided by to leave its shape: stature, foot length, or else the longest extent."""
        if self.part == "foot":
            return foot_length(self.scan)
        return float(self.scan.bounds[1, 2] if self.part == "body" else self.scan.extent.max())

    @cached_property
    def shape(self) -> Scan:
        """What the spaces see. Scanners cut a foot's leg anywhere, and that height would dominate."""
        return (
            cropped(self.scan, CROP_HEIGHT * self.size) if self.part == "foot" and not self.frame.doubt else self.scan
        )

    @cached_property
    def current(self) -> Current:
        if self.shape is self.scan and self.surface:
            return Current(*centres_and_normals(self.surface.scan.vertices, self.surface.scan.triangles))
        return Current.of(self.shape)

    @cached_property
    def measurements(self) -> Measurements:
        names = MEASUREMENTS.get(self.part, ())
        if self.frame.doubt or not names:
            return Measurements.blank(names, self.frame.doubt)
        return measure_foot(self.scan) if self.part == "foot" else measure_body(self.scan, self.profile, self.surface)

    @property
    def has_current(self) -> bool:
        return self.part == "outline" or self.scan.faces is not None

    @property
    def may_correspond(self) -> bool:
        return len(self.scan.vertices) <= _MOST_CORRESPONDING

    @property
    def is_standing_body(self) -> bool:
        return self.part == "body" and not self.frame.doubt

    @property
    def has_no_face(self) -> bool:
        """A crouching body or an unknown object could have one anywhere, so nothing of it may be shown."""
        return self.part == "outline" or (self.part == "foot" and not self.frame.doubt)

    def for_export(self, keep_faces: bool) -> Scan | None:
        if keep_faces or self.has_no_face:
            return self.scan
        return with_neutral_head(self.scan, self.profile) if self.is_standing_body else None
