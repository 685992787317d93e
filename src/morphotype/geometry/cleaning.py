"""Take away what is not the subject: floors, platforms, walls and loose fragments.

A mesh only loses faces, so its vertices keep their numbers.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from morphotype.geometry.sampling import even_points, occupied_cells
from morphotype.geometry.scan import Scan

_CELLS = 64
_MOST_PLANES = 4
_LEAST_PLANE = 0.1  # of the surface
_LEAST_OVERHANG = 0.4  # a floor reaches out from under the subject, and a sole does not
_LARGEST_FRAGMENT = 0.04  # of the largest piece


@dataclass(frozen=True)
class Plane:
    """`normal` points to the subject's side, and `points @ normal == level` on the plane."""

    normal: np.ndarray
    level: float


@dataclass(frozen=True)
class Cleaned:
    """`planes` were removed, and may be what the subject stands on. `done` says what was removed, or is ""."""

    scan: Scan
    planes: list[Plane]
    done: str


def clean(scan: Scan) -> Cleaned:
    """Pass the result's `scan` and `planes` to `frame_body` or `frame_foot`. A scan that needs nothing is returned as it is."""
    planes: list[Plane] = []
    if scan.vertices.shape[1] == 2 or not 1e-30 < scan.extent.max() < 1e30:
        return Cleaned(scan, planes, "")
    kept = _without_fragments(scan)
    on_planes = 0
    while len(planes) < _MOST_PLANES and (found := _find_plane(kept)):
        plane, thickness = found
        above = _only(kept, kept.vertices @ plane.normal > plane.level + thickness)
        if len(above.points) < 100:
            break
        planes.append(plane)
        on_planes += len(kept.points) - len(above.points)
        kept = _without_fragments(above)
    counts = {"floor or platform": on_planes, "loose fragments": len(scan.points) - len(kept.points) - on_planes}
    return Cleaned(kept, planes, "; ".join(f"{what}, {count} points" for what, count in counts.items() if count))


def _only(scan: Scan, wanted: np.ndarray) -> Scan:
    faces = scan.triangles[wanted[scan.triangles].all(axis=1)]
    if len(faces):
        return Scan(scan.vertices, faces)
    return Scan(scan.vertices[wanted]) if wanted.any() else Scan(scan.vertices[:1])


def _without_fragments(scan: Scan) -> Scan:
    """Repeated, since one point far away makes the grid too coarse to see the near ones."""
    while scan.extent.max() > 0:
        occupied, cells = occupied_cells(scan, scan.extent.max() / _CELLS)
        if ndimage.label(occupied, np.ones((3, 3, 3)))[1] <= 1:
            break
        labels = ndimage.label(ndimage.maximum_filter(occupied, 2), np.ones((3, 3, 3)))[0][cells]
        sizes = np.bincount(labels[scan.is_used], minlength=labels.max() + 1)
        wanted = (sizes >= _LARGEST_FRAGMENT * sizes.max())[labels]
        if wanted[scan.is_used].all() or wanted[scan.is_used].mean() < 0.5:  # half is no fragments, but a sparse scan
            break
        scan = _only(scan, wanted)
    return scan


def _find_plane(scan: Scan) -> tuple[Plane, float] | None:
    """A large plane with the subject on one side of it, and the thickness of its noise."""
    cell = scan.extent.max() / _CELLS
    points = even_points(scan, cell) if cell > 0 else scan.vertices[:1]
    if len(points) < 100:
        return None
    seeds = points[:: len(points) // 80 + 1]
    patches = points[KDTree(points, balanced_tree=False).query(seeds, 16)[1]]
    middles = patches.mean(axis=1)
    offsets = patches - middles[:, None]
    normals = np.linalg.eigh(offsets.swapaxes(1, 2) @ offsets)[1][:, :, 0]
    near = abs(points[::2] @ normals.T - np.einsum("ij,ij->i", middles, normals)) < 0.3 * cell
    best = near.sum(axis=0).argmax()
    if near[:, best].mean() < 0.7 * _LEAST_PLANE:
        return None

    normal, middle = normals[best], middles[best]
    for _ in range(4):
        on_plane = abs((points - middle) @ normal) < 0.3 * cell
        middle, normal = _fit(points[on_plane])
    heights = (points - middle) @ normal
    if on_plane.mean() < _LEAST_PLANE or on_plane.mean() > 0.995:
        return None
    if (heights[~on_plane] ** 3).sum() < 0:  # a platform has its rim under it, but the subject reaches farther
        normal, heights = -normal, -heights
    flat = points - np.outer(heights, normal)
    is_above = heights > 0.3 * cell
    if is_above.sum() < 30 or heights.min() < -0.3 * heights.max():
        return None
    # In a low layer only: a body's arms reach out over much of its floor.
    shadow = KDTree(flat[is_above & (heights <= max(0.3 * heights.max(), heights[is_above].min()))])
    if (shadow.query(flat[on_plane])[0] > 2 * cell).mean() < _LEAST_OVERHANG:
        return None

    raw, band = scan.points[:: len(scan.points) // 100_000 + 1], 0.3 * cell
    for _ in range(4):
        if len(close := raw[abs((raw - middle) @ normal) < band]) >= 3:
            middle, fitted = _fit(close)
            normal = fitted * np.sign(fitted @ normal)
            band = min(cell, 6 * float(np.median(abs((close - middle) @ normal))) + 0.02 * cell)
    return Plane(normal, float(middle @ normal)), band


def _fit(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return points.mean(axis=0), np.linalg.eigh(np.cov(points.T))[1][:, 0]
