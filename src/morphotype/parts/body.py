"""A standing body."""

from functools import cached_property

import numpy as np

from morphotype.geometry.body import USUAL_STATURE_MM, frame_body
from morphotype.geometry.cleaning import Cleaned
from morphotype.geometry.evidence import surface_evidence
from morphotype.geometry.framing import Frame
from morphotype.geometry.head import shoulder_height, with_neutral_head, without_head
from morphotype.geometry.measure.body import BODY_MEASUREMENTS, measure_body
from morphotype.geometry.measure.tape import Measurements
from morphotype.geometry.regions import name_place
from morphotype.geometry.scan import Scan
from morphotype.geometry.trunk import Profile, body_profile
from morphotype.parts.base import Part


class Body(Part):
    name = "body"
    reference = "stature_mm"
    measurement_names = BODY_MEASUREMENTS
    usual_size = USUAL_STATURE_MM
    even_cell_cm = 1.5
    framing_columns = ("unit", "unit_source", "up_axis", "front", "removed", "points", "triangles")

    def find_frame(self, cleaned: Cleaned, units: str | None, up: str | None) -> Frame:
        return frame_body(cleaned.scan, units, up, cleaned.planes)

    @cached_property
    def profile(self) -> Profile:
        return body_profile(self.scan)

    @cached_property
    def size(self) -> float:
        return float(self.scan.bounds[1, 2])

    def measure(self) -> Measurements:
        return measure_body(self.scan, self.profile, self.surface)

    def evidence(self) -> dict[str, np.ndarray]:
        return surface_evidence(self.shape, self.surface, self.name, self.size, self.profile)

    @classmethod
    def with_neutral_head(cls, framed: Scan) -> Scan:
        return with_neutral_head(framed, body_profile(framed))

    def for_drawing(self) -> tuple[Scan, float] | None:
        if self.frame.doubt:
            return None
        return without_head(self.scan.keeping(self.scan.is_used), self.profile), shoulder_height(self.profile)

    def in_trunk(self, points: np.ndarray) -> np.ndarray:
        return self.profile.is_trunk(points)

    def name_place(self, points: np.ndarray) -> str:
        return "" if self.frame.doubt else name_place(points, self.profile)
