"""A stored portrait as pictures, with its homology classes drawn on it."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from morphotype.report import charts
from morphotype.report.pictures import Picture, draw_scan


@dataclass(frozen=True)
class Mark:
    """A line drawn over a picture: an SVG path, and where its label goes."""

    path: str
    colour: str
    label: str
    x: float
    y: float
    faint: bool = False


class PortraitView:
    def __init__(self, portrait: dict[str, Any]) -> None:
        vertices, faces = portrait["vertices"].astype(np.float64), portrait["faces"]
        self.pictures = [draw_scan(vertices, faces, view) for view in ("front", "side")]
        self.classes = portrait["classes"]

    def class_marks(self, picture: Picture, degrees: tuple[int, ...]) -> list[Mark]:
        """Birth simplices and loops in full colour, death simplices faint."""
        marks = []
        for number, found in enumerate(self.classes):
            if found["degree"] not in degrees:
                continue
            shade = charts.colour(number)
            at_birth, at_death = picture.pixels(found["at_birth"]), picture.pixels(found["at_death"])
            if len(at_death):
                edges = " ".join(svg_path(np.array(pair)) for pair in combinations(at_death, 2))
                x, y = at_death.mean(axis=0)
                marks.append(Mark(edges, shade, str(number), x, y, faint=True))
            if len(at_birth):
                marks.append(Mark(svg_path(at_birth) + "Z", shade, "", 0, 0))
        return marks

    def diagram_charts(self, weighting: str) -> list[charts.Chart]:
        pairs = [[(c["birth"], c["death"]) for c in self.classes if c["degree"] == degree] for degree in range(3)]
        diagram = [np.reshape(part, (-1, 2)) for part in pairs]
        return [
            charts.barcode_chart(diagram),
            charts.diagram_chart(diagram),
            charts.landscape_chart(diagram, weighting),
        ]


def svg_path(pixels: np.ndarray) -> str:
    return "M" + "L".join(f"{x:.0f},{y:.0f}" for x, y in pixels)
