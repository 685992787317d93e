"""Local signs of scanning faults, mapped onto a chart that every scan of a part shares, whatever its triangulation.

The chart has tubes, each cut into bands along it and sectors around it. A body has five tubes: trunk with head, right
and left leg, right and left arm. Anything else has one. Lengths are fractions of the scan's size.
"""

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.spatial import KDTree

from morphotype.geometry.regions import region_at
from morphotype.geometry.relief import Smoother, relief
from morphotype.geometry.sampling import even_points, simplified
from morphotype.geometry.scan import Scan
from morphotype.geometry.surface import Surface
from morphotype.geometry.trunk import Profile

BANDS, SECTORS = 25, 12

_HIPS = 0.46
_SHOULDER = np.array([0.1, 0.0, 0.81])
_LEAST_REACH = 0.3
_CELL = {"body": 0.007, "foot": 0.016, "other": 0.016}  # finer triangles are merged, so that density does not count
_SIDES = ("", "right", "left", "right", "left")
_FOOT_PLACES = {"heel": 0.22, "midfoot": 0.58, "ball": 0.8, "toes": np.inf}


def surface_evidence(
    scan: Scan, surface: Surface | None, part: str, size: float, profile: Profile | None
) -> dict[str, np.ndarray]:
    """Maps [tubes, BANDS, SECTORS] and each cell's `centres` [..., 3] in mm.

    A map is 0 where there is no sign, and about in thousandths of `size`. Bare points show no relief and no open edges.
    """
    mesh = (
        simplified(surface.scan, _CELL[part] * size)
        if surface
        else Scan(even_points(scan, _CELL[part] * max(size, scan.extent.max() / 2)))
    )
    points = mesh.vertices
    tubes, bands = _tubes_and_bands(points, part, size, profile)
    shape = (5 if profile else 1, BANDS, SECTORS)
    rings = tubes * BANDS + bands
    middles = _means(rings, points, shape[0] * BANDS)
    offsets = points - middles[rings]
    across = offsets[:, 2] if part == "foot" else offsets[:, 1]
    cells = (
        rings * SECTORS + (np.arctan2(across, offsets[:, 0]) / (2 * np.pi) * SECTORS % SECTORS).astype(int) % SECTORS
    )

    def largest(values: np.ndarray, where: np.ndarray = cells) -> np.ndarray:
        result = np.zeros(np.prod(shape))
        np.maximum.at(result, where, values / size * 1000)
        return result.reshape(shape)

    maps = {"centres": _means(cells, points, int(np.prod(shape))).reshape(*shape, 3)}
    if surface and mesh.faces is not None:
        smoother = Smoother(mesh.faces, len(points))
        fine, coarse = relief(points, smoother, (1, 16))
        # Less its surroundings, so that the roundness of a limb does not count.
        swell = coarse - smoother(coarse, 16)
        maps |= {"roughness": largest(abs(fine - smoother(fine, 2))), "dent": largest(-swell), "bump": largest(swell)}
        ends = surface.scan.vertices[surface.open_edges]
        if part == "foot":  # the crop leaves an opening
            ends = ends[ends[:, :, 2].min(axis=1) < scan.bounds[1, 2] - 1e-3 * size]
        nearest = KDTree(points).query(ends.reshape(-1, 3))[1] if len(ends) else np.empty(0, int)
        halves = np.repeat(np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1) / 2, 2)
        maps["hole"] = np.bincount(cells[nearest], halves / size * 1000, np.prod(shape)).reshape(shape)
    if profile:
        # The number of cubes that a band's surface passes through stands for its girth.
        coarse_points = even_points(scan, 0.012 * size)
        coarse_tubes, coarse_bands = _tubes_and_bands(coarse_points, part, size, profile)
        amounts = np.bincount(coarse_tubes * BANDS + coarse_bands, minlength=5 * BANDS).reshape(5, BANDS)
        amounts = uniform_filter1d(amounts.astype(float), 5, mode="constant") + 10
        maps["thin limb"] = (
            np.repeat(np.maximum(np.log(amounts[[0, 2, 1, 4, 3]] / amounts), 0)[..., None], SECTORS, axis=2) * 33
        )
        legs = points[points[:, 2] < _HIPS * size, :2].mean(axis=0)
        lean = np.nan_to_num(np.linalg.norm(middles[:BANDS, :2] - legs, axis=1)) / size * 1000
        maps["posture"] = np.zeros(shape)
        maps["posture"][0, -BANDS // 2 :] = lean[-BANDS // 2 :, None]
    return maps


def name_cell(cell: tuple[int, ...], part: str) -> str:
    """Words for a place on the chart."""
    tube, band, sector = cell
    along = (band + 0.5) / BANDS
    if part == "foot":
        return next(name for name, end in _FOOT_PLACES.items() if along < end)
    if part != "body":
        return f"{('lower', 'middle', 'upper')[int(3 * along)]} part"
    if tube >= 3:
        return f"{_SIDES[tube]} {'upper arm' if along < 0.44 else 'forearm' if along < 0.8 else 'hand'}"
    if tube:
        return f"{_SIDES[tube]} {region_at(along * _HIPS)}"
    facing = ("left side", "back", "right side", "front")[int((sector + 0.5) / SECTORS * 4 + 0.5) % 4]
    return f"{facing} of the {region_at(_HIPS + along * (1 - _HIPS))}"


def _tubes_and_bands(
    points: np.ndarray, part: str, size: float, profile: Profile | None
) -> tuple[np.ndarray, np.ndarray]:
    x, y, z = points.T / size
    tubes, along = np.zeros(len(points), int), -y if part == "foot" else (z - z.min()) / (np.ptp(z) or 1)
    if profile:
        on_arm = profile.is_arm(points) & (z < 0.86)
        tubes = np.where(on_arm, 3 + (x > 0), np.where(z < _HIPS, 1 + (x > 0), 0))
        down_arm = np.linalg.norm(np.column_stack([abs(x), y, z]) - _SHOULDER, axis=1)
        down_arm /= down_arm[on_arm].max(initial=_LEAST_REACH)
        along = np.where(on_arm, down_arm, np.where(z < _HIPS, z / _HIPS, (z - _HIPS) / (1 - _HIPS)))
    return tubes, np.clip(along * BANDS, 0, BANDS - 1).astype(int)


def _means(labels: np.ndarray, points: np.ndarray, count: int) -> np.ndarray:
    sizes = np.bincount(labels, minlength=count)
    return (
        np.column_stack([np.bincount(labels, axis, count) for axis in points.T])
        / np.where(sizes, sizes, np.nan)[:, None]
    )
