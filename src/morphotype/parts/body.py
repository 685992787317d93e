"""A standing body."""

from functools import cached_property

import numpy as np

from morphotype.geometry.body.anatomy import anatomy
from morphotype.geometry.body.framing import USUAL_STATURE_MM, clean_and_find, find_framed
from morphotype.geometry.body.head import shoulder_height, with_neutral_head
from morphotype.geometry.body.measuring import BODY_MEASUREMENTS, MAIN_MEASUREMENTS, measure_found
from morphotype.geometry.body.trunk import in_trunk
from morphotype.geometry.cleaning import Cleaned
from morphotype.geometry.faults.body import body_signs
from morphotype.geometry.faults.signs import Sign
from morphotype.geometry.framing import Frame
from morphotype.geometry.model.fit import Fit
from morphotype.geometry.scan import Scan
from morphotype.geometry.surface import Surface, cropped
from morphotype.geometry.tape import Measurements
from morphotype.parts.base import Part

_MOST_UNKNOWN = 0.08  # of the skin, for the person's shape to be known


class Body(Part):
    name = "body"
    reference = "stature_mm"
    measurement_names = BODY_MEASUREMENTS
    main_measurements = MAIN_MEASUREMENTS
    usual_size = USUAL_STATURE_MM
    even_cell_cm = 1.5
    framing_columns = ("unit", "unit_source", "up_axis", "front", "removed", "points", "triangles")
    has_joints = True

    def locate(self, original: Scan, units: str | None, up: str | None) -> tuple[Cleaned, Frame]:
        self.found = clean_and_find(original, units, up)
        return self.found.cleaned, self.found.frame

    @property
    def fit(self) -> Fit:
        return self.found.fit

    @cached_property
    def size(self) -> float:
        return self.found.stature

    @cached_property
    def surface(self) -> Surface | None:
        return self.found.surface

    @cached_property
    def neutral(self) -> Scan | None:
        is_unknown = (self.found.is_gap | self.found.is_clothed)[anatomy().is_shape]
        if self.frame.doubt or self.found.has_skirt or is_unknown.mean() > _MOST_UNKNOWN:
            return None
        return Scan(self.found.unposed.neutral, self.fit.model.faces)

    def measure(self) -> Measurements:
        return measure_found(self.found)

    def signs(self) -> dict[str, Sign]:
        return body_signs(self.found)

    def with_neutral_head(self, framed: Scan) -> Scan:
        return with_neutral_head(framed, self.found)

    @classmethod
    def mean_with_neutral_head(cls, mean: Scan) -> Scan:
        return with_neutral_head(mean, find_framed(mean))

    def for_drawing(self) -> tuple[Scan, float] | None:
        if self.frame.doubt:
            return None
        return cropped(self.scan.keeping(self.scan.is_used), shoulder_height(self.found)), shoulder_height(self.found)

    def in_trunk(self, points: np.ndarray) -> np.ndarray:
        return in_trunk(points, self.found)

    def name_point(self, point: np.ndarray) -> str:
        return anatomy().name_place(self.fit.owners(point[None])[0])

    def name_place(self, points: np.ndarray) -> str:
        return "" if self.frame.doubt else anatomy().name_outline(self.fit.owners(points))
