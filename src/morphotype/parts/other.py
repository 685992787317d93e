"""Objects of which nothing is known, in 3D or as outlines. They keep their pose."""

from functools import cached_property

from morphotype.geometry.cleaning import Cleaned
from morphotype.geometry.framing import Frame, frame_other, frame_outline
from morphotype.parts.base import Part
from morphotype.spaces.currents.exact import Current


class Other(Part):
    name = "other"
    framing_columns = ("unit", "unit_source", "up_axis", "front", "points", "triangles")
    may_be_a_face = True

    def find_frame(self, cleaned: Cleaned, units: str | None, up: str | None) -> Frame:
        return frame_other(cleaned.scan, units, up)


class Outline(Part):
    name = "outline"
    framing_columns = ("unit", "unit_source", "points")

    def find_frame(self, cleaned: Cleaned, units: str | None, up: str | None) -> Frame:
        return frame_outline(cleaned.scan, units, up)

    @cached_property
    def current(self) -> Current | None:
        return Current.of(self.scan)
