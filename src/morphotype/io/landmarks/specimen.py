"""One specimen as its file has it, and the codes by which digitisers write a landmark that they skipped."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

LPS_TO_RAS = np.array([-1.0, -1.0, 1.0])
_CODES = (-999, 9999, -9999, 99999, -99999)
_FAR = 1.5  # times the specimen's size


@dataclass
class Specimen:
    """`id` is "" where the file gives none. `scale` is yet to be applied: 0 if absent, None if the format has none.

    Attributes
    ----------
    labels : the landmarks' names, if it has any.
    is_outline : whether the points run round an outline, and need not correspond to another's.
    unused_curves : how many curves or other markups it has besides.
    """

    id: str
    coordinates: np.ndarray
    columns: dict[str, Any] = field(default_factory=dict)
    scale: float | None = None
    labels: tuple[str, ...] = ()
    is_outline: bool = False
    unused_curves: int = 0


def with_codes_missing(points: np.ndarray) -> np.ndarray:
    """A code has one value on every axis. It is a known one, a run of zeros, a lone -1, or far from the specimen."""
    points = np.where(np.isfinite(points), points, np.nan)
    is_level, value = (points == points[:, :1]).all(axis=1), points[:, 0]
    is_code = (value == 0) & ((points == 0).all(axis=1).sum() > 1)
    others = points[~is_level & np.isfinite(points).all(axis=1)]
    if len(others):
        is_code |= (value == -1) & (others.min(axis=0) > -1).any()
    if len(others) > 2:
        low, high = others.min(axis=0), others.max(axis=0)
        gaps = abs(points - points.clip(low, high)).max(axis=1)
        is_code |= (value != 0) & (gaps > _FAR * (high - low).max())
    is_known = np.isin(points, _CODES).all(axis=1)
    return np.where((is_known | (is_level & is_code))[:, None], np.nan, points)
