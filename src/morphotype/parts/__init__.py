"""What a scan can be of. Each part is one class, listed here."""

from morphotype.parts.base import Part
from morphotype.parts.body import Body
from morphotype.parts.foot import Foot
from morphotype.parts.other import Other, Outline

PARTS: dict[str, type[Part]] = {part.name: part for part in (Body, Foot, Other, Outline)}
