"""Level cuts through a scan."""

from dataclasses import dataclass

import numpy as np

from morphotype.compiled import kernel
from morphotype.geometry.scan import Scan


@dataclass(frozen=True)
class Sections:
    """Cuts at evenly spaced heights, as loose segments. A cloud gives the points near each height, as segments of no
    length, so that whatever is built on sections works on bare points too.

    Attributes
    ----------
    heights : [k]
    segments : [s, 4] as x0, y0, x1, y1.
    starts : [k + 1] cut i has segments[starts[i] : starts[i + 1]].
    """

    heights: np.ndarray
    segments: np.ndarray
    starts: np.ndarray

    def __getitem__(self, level: int) -> np.ndarray:
        return self.segments[self.starts[level] : self.starts[level + 1]]


def plane_axes(normal: np.ndarray) -> np.ndarray:
    """[3, 3]: two directions in the plane, then its normal. The first is as near to X as it can be."""
    x, y, z = normal = normal / np.linalg.norm(normal)
    second = np.array([0, z, -y] if abs(x) < 0.95 else [-z, 0, x])
    u, v, w = second = second / np.linalg.norm(second)
    return np.array([[v * z - w * y, w * x - u * z, u * y - v * x], second, normal])


def cut_sections(scan: Scan, lowest: float, step: float, count: int, reach: float) -> Sections:
    """Cut at `count` heights, `step` apart. A cloud's points count for the heights within `reach`."""
    segments, starts = _cut(scan.vertices, scan.triangles, lowest, step, count, reach)
    return Sections(lowest + step * np.arange(count), segments, starts)


@kernel
def _cut(
    vertices: np.ndarray, faces: np.ndarray, lowest: float, step: float, count: int, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    levels = (vertices[:, 2] - lowest) / step
    # Item i meets the cuts from spans[i, 0] up to spans[i, 1]. A vertex on a cut counts as above it, so loops close.
    spans = np.empty((len(faces) or len(vertices), 2), np.int32)
    starts = np.zeros(count + 1, np.int64)
    for item in range(len(spans)):
        if len(faces):
            a, b, c = levels[faces[item, 0]], levels[faces[item, 1]], levels[faces[item, 2]]
            low, high = min(a, b, c), max(a, b, c)
        else:
            low, high = levels[item] - reach / step, levels[item] + reach / step
        spans[item, 0], spans[item, 1] = min(max(np.floor(low) + 1, 0), count), min(max(np.floor(high) + 1, 0), count)
        for level in range(spans[item, 0], spans[item, 1]):
            starts[level + 1] += 1
    for level in range(count):
        starts[level + 1] += starts[level]

    segments = np.empty((starts[-1], 4))
    filled = starts.copy()
    for item in range(len(spans)):
        for level in range(spans[item, 0], spans[item, 1]):
            row = filled[level]
            filled[level] += 1
            if not len(faces):
                for axis in range(4):
                    segments[row, axis] = vertices[item, axis % 2]
                continue
            for corner in range(3):
                start, end = faces[item, corner], faces[item, (corner + 1) % 3]
                rises = levels[start] < level
                if rises != (levels[end] < level):
                    under, over = (start, end) if rises else (end, start)
                    share = (level - levels[under]) / (levels[over] - levels[under])
                    for axis in range(2):
                        along = vertices[under, axis] + share * (vertices[over, axis] - vertices[under, axis])
                        segments[row, 2 * rises + axis] = along
    return segments, starts
