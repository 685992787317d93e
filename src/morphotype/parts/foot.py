"""A foot, as a right one."""

from functools import cached_property

from morphotype.geometry.cleaning import Cleaned
from morphotype.geometry.foot import CROP_HEIGHT, USUAL_FOOT_LENGTH_MM, foot_length, frame_foot
from morphotype.geometry.framing import Frame
from morphotype.geometry.measure.foot import FOOT_MEASUREMENTS, measure_foot
from morphotype.geometry.measure.tape import Measurements
from morphotype.geometry.scan import Scan
from morphotype.geometry.surface import cropped
from morphotype.parts.base import Part


class Foot(Part):
    name = "foot"
    reference = "foot_length_mm"
    measurement_names = FOOT_MEASUREMENTS
    usual_size = USUAL_FOOT_LENGTH_MM
    even_cell_cm = 2.0
    framing_columns = ("unit", "unit_source", "up_axis", "front", "side", "removed", "points", "triangles")

    def find_frame(self, cleaned: Cleaned, units: str | None, up: str | None) -> Frame:
        return frame_foot(cleaned.scan, units, up, cleaned.planes)

    @cached_property
    def size(self) -> float:
        return foot_length(self.scan)

    @cached_property
    def shape(self) -> Scan:
        """Scanners cut the leg anywhere, and that height would dominate."""
        return self.scan if self.frame.doubt else cropped(self.scan, CROP_HEIGHT * self.size)

    @property
    def has_the_papers_density(self) -> bool:
        return False

    def measure(self) -> Measurements:
        return measure_foot(self.scan)
