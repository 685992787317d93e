"""Published charts and body-shape rules. They follow secondary sources, not the standards' own text."""

import numpy as np
from numpy.typing import ArrayLike

from morphotype.analyses.boxes import Boxes
from morphotype.dictionary.units import MILLIMETRES

_LETTER_EDGES_CM = {
    "female": (66, 74, 82, 90, 98, 107, 119, 131, 143),
    "male": (70, 78, 86, 94, 102, 110, 118, 129, 141),
}
CHILD_STEP_MM, CHILD_EDGE_MM = 60.0, 1190.0  # heights of 119 to 125 cm are size 122


def _from_edges(edges: ArrayLike) -> Boxes:
    column = np.asarray(edges, dtype=float)[:, None]
    return Boxes(column[:-1], column[1:])


def standard_charts(sex: str | None, is_child: bool) -> dict[str, tuple[str, Boxes]]:
    """By name, the key dimension and the sizes in mm of the charts that apply to a group."""
    charts = {"Mondopoint lengths": ("foot_length_mm", _from_edges(np.arange(97.5, 360, 5)))}
    if is_child:
        return charts | {
            "EN 13402-3 children's heights": ("stature_mm", _from_edges(np.arange(470, 1920, CHILD_STEP_MM)))
        }
    for who in [sex] if sex else _LETTER_EDGES_CM:
        name = f"EN 13402-3 letter codes, {'women' if who == 'female' else 'men'} (before 2017)"
        charts[name] = ("chest_girth_mm", _from_edges(10 * np.array(_LETTER_EDGES_CM[who])))
    return charts


def ffit_shapes(
    bust: ArrayLike, waist: ArrayLike, high_hip: ArrayLike, hip: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    """Adult women's FFIT shapes from girths in mm, by the rules of Sokolowski and Bettencourt (2020).

    Rules overlap, so the first that matches counts, and they leave gaps, which are `unclassified`.

    Returns
    -------
    shapes
        [n] names.
    margins
        [n] the least change of one girth, in mm, that gives another shape; 50 at most.

    Examples
    --------
    >>> str(mt.ffit_shapes([960], [680], [880], [970])[0][0])
    'hourglass'
    """
    girths = np.array([bust, waist, high_hip, hip], dtype=float).reshape(4, -1)
    shapes, margins = _ffit(girths), np.full(girths.shape[1], 50.0)
    for change in range(49, 0, -1):
        for nudge in np.vstack([np.eye(4), -np.eye(4)]) * change:
            margins[_ffit(girths + nudge[:, None]) != shapes] = change
    return np.array(_FFIT_NAMES)[shapes], margins


_FFIT_NAMES = (
    *("hourglass", "bottom hourglass", "top hourglass", "spoon", "triangle"),
    *("inverted triangle", "rectangle", "diamond", "oval", "unclassified"),
)


def _ffit(girths: np.ndarray) -> np.ndarray:
    """The limits are the paper's, in inches."""
    bust, waist, high_hip, hip = girths / MILLIMETRES["in"]
    bh, bw, hw = (difference.round(9) for difference in (bust - hip, bust - waist, hip - waist))
    shelf = high_hip / waist >= 1.193
    rules = [
        (bh <= 1) & (-bh < 3.6) & ((bw >= 9) | (hw >= 10)),
        (-bh >= 3.6) & (-bh < 10) & (hw >= 9) & ~shelf,
        (bh > 1) & (bh < 10) & (bw >= 9),
        (-bh > 2) & (hw >= 7) & shelf,
        (hw >= 0) & (((-bh >= 3.6) & (hw < 9)) | (bw < 0)),
        (bh >= 3.6) & (bw < 9) & (hw >= 0),
        (abs(bh) < 3.6) & (bw < 9) & (hw < 10) & (bw >= 0) & (hw >= 0),
        (hw < 0) & (bw < 0),
        (hw < 0) & (bw >= 0),
    ]
    return np.select(rules, list(range(len(rules))), len(rules))
