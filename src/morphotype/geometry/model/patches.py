"""A surface as small flat patches, and the nearest of them that faces the same way."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from morphotype.compiled import kernel
from morphotype.geometry.sampling import even_patches, point_spacing
from morphotype.geometry.scan import Scan

_CUBE = 2.2  # of the search grid, in spacings
_MIDDLING = 2.25  # times the finest spacing
_NEIGHBOURHOOD = 2.3  # spacings from which a bare point gets its normal
_STRAY = 0.45  # of that radius: a point farther from its neighbours' plane is no part of the surface
_LEAST_WEIGHT = 2.5  # of a point and its neighbours; with less it has no plane
_SLIVER = 0.08  # of a cube's face: such patches cost time and say little


@dataclass(frozen=True)
class Patches:
    """`points` [n, 3], about `spacing` apart, with unit `normals`. These point outwards if `is_signed`."""

    points: np.ndarray
    normals: np.ndarray
    areas: np.ndarray
    spacing: float
    is_signed: bool = True

    @classmethod
    def of(cls, scan: Scan, spacing: float) -> "Patches":
        """A mesh must be wound outwards. A sparse cloud keeps its own spacing, and loses its stray points."""
        points, normals, areas = even_patches(scan, spacing)
        if scan.faces is not None:
            return cls(points.astype(np.float32), normals.astype(np.float32), areas, spacing)
        spacing = max(spacing, point_spacing(Scan(points)))
        bare = cls(points.astype(np.float32), normals.astype(np.float32), areas, spacing, False)
        normals, is_surface = _plane_normals(*bare.grid[:4], _NEIGHBOURHOOD * spacing)
        points, kept = bare.grid[0][:, :3], is_surface if is_surface.sum() > len(points) / 2 else slice(None)
        count = len(points[kept])
        return cls(points[kept].copy(), normals[kept], np.full(count, 0.7 * spacing**2), spacing, False)

    def coarser(self, spacing: float) -> "Patches":
        if spacing <= self.spacing:
            return self
        normals = self.normals * self.areas[:, None]
        if not self.is_signed:  # so that opposite normals add up
            normals *= np.sign(np.take_along_axis(normals, abs(normals).argmax(axis=1)[:, None], axis=1))
        points, normals, areas = even_patches(Scan(self.points), spacing, normals)
        kept = areas > _SLIVER * spacing**2
        kept |= not kept.any()
        return Patches(
            points[kept].astype(np.float32), normals[kept].astype(np.float32), areas[kept], spacing, self.is_signed
        )

    def keeping(self, wanted: np.ndarray) -> "Patches":
        return replace(self, points=self.points[wanted], normals=self.normals[wanted], areas=self.areas[wanted])

    def moved(self, rotation: np.ndarray, shift: np.ndarray, scale: float = 1.0) -> "Patches":
        turn = rotation.T.astype(np.float32)
        points = self.points @ (turn * np.float32(scale)) + shift.astype(np.float32)
        return Patches(points, self.normals @ turn, self.areas * scale**2, self.spacing * scale, self.is_signed)

    def nearest(
        self, points: np.ndarray, normals: np.ndarray, reach: float, turn: float, is_signed: bool = True
    ) -> np.ndarray:
        """For each point, the row of its nearest patch within `reach`, or -1. A normal at 90° counts as `turn` away."""
        return _nearest(*self.grid, points, normals, float(reach), float(turn), self.is_signed and is_signed)

    @cached_property
    def grid(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, float, np.ndarray]:
        """Points and normals [n, 6] by cube, where each cube's start, the grid's corner, the cubes' side, and their rows."""
        return _sorted_into_cubes(self.points, self.normals, float(_CUBE * self.spacing))


class Pyramid:
    """A scan's patches at any spacing, each made once."""

    def __init__(self, fine: Patches) -> None:
        self.fine, self._levels = fine, {fine.spacing: fine}

    @property
    def middling(self) -> Patches:
        return self[_MIDDLING * self.fine.spacing]

    def __getitem__(self, spacing: float) -> Patches:
        if spacing not in self._levels:  # wide spacings start from a middling one, which has far fewer patches
            is_wide = spacing > 2 * _MIDDLING * self.fine.spacing
            self._levels[spacing] = (self.middling if is_wide else self.fine).coarser(spacing)
        return self._levels[spacing]


@kernel
def _sorted_into_cubes(points: np.ndarray, normals: np.ndarray, side: float) -> tuple:
    low, high = np.full(3, np.inf), np.full(3, -np.inf)
    for i in range(len(points)):
        for axis in range(3):
            low[axis], high[axis] = min(low[axis], points[i, axis]), max(high[axis], points[i, axis])
    for axis in range(3):
        side = max(side, (high[axis] - low[axis]) / 200)  # a fit that has run wild must not fill the memory
    nx, ny, nz = (
        int((high[0] - low[0]) / side) + 1,
        int((high[1] - low[1]) / side) + 1,
        int((high[2] - low[2]) / side) + 2,
    )
    cubes, starts = np.empty(len(points), np.int64), np.zeros(nx * ny * nz + 1, np.int32)
    for i in range(len(points)):
        x, y, z = (points[i, 0] - low[0]) / side, (points[i, 1] - low[1]) / side, (points[i, 2] - low[2]) / side
        cubes[i] = (int(x) * ny + int(y)) * nz + int(z)
        starts[cubes[i]] += 1
    for cube in range(1, len(starts)):
        starts[cube] += starts[cube - 1]
    rows, table = np.empty(len(points), np.int64), np.empty((len(points), 6), np.float32)
    for i in range(len(points) - 1, -1, -1):
        starts[cubes[i]] -= 1
        rows[starts[cubes[i]]] = i
        for axis in range(3):
            table[starts[cubes[i]], axis], table[starts[cubes[i]], 3 + axis] = points[i, axis], normals[i, axis]
    return table, starts[:-1].reshape(nx, ny, nz), low, side, rows


@kernel
def _nearest(
    table: np.ndarray,
    starts: np.ndarray,
    corner: np.ndarray,
    side: float,
    rows: np.ndarray,
    points: np.ndarray,
    normals: np.ndarray,
    reach: float,
    turn: float,
    is_signed: bool,
) -> np.ndarray:
    """Columns of cubes are searched from the point's own outwards, as far as they could hold anything better."""
    found, penalty, per_side = np.full(len(points), -1), np.float32(turn * turn), 1 / side
    for i in range(len(points)):
        px, py, pz, nx, ny, nz = points[i, 0], points[i, 1], points[i, 2], normals[i, 0], normals[i, 1], normals[i, 2]
        x, y, z = (px - corner[0]) * per_side, (py - corner[1]) * per_side, (pz - corner[2]) * per_side
        own_x, own_y = int(np.floor(x)), int(np.floor(y))
        best, best_row, radius = np.float32(reach * reach), np.int64(-1), reach * per_side
        for way_x in range(2):
            column_x = max(own_x, 0) if way_x == 0 else min(own_x, starts.shape[0]) - 1
            while 0 <= column_x < starts.shape[0]:
                gap_x = max(column_x - x, x - column_x - 1, 0.0)
                if gap_x >= radius:
                    break
                for way_y in range(2):
                    column_y = max(own_y, 0) if way_y == 0 else min(own_y, starts.shape[1]) - 1
                    while 0 <= column_y < starts.shape[1]:
                        gap_y = max(column_y - y, y - column_y - 1, 0.0)
                        if gap_x * gap_x + gap_y * gap_y >= radius * radius:
                            break
                        lowest, highest = max(int(z - radius), 0), min(int(z + radius + 1), starts.shape[2] - 1)
                        if lowest < highest:
                            first, last = starts[column_x, column_y, lowest], starts[column_x, column_y, highest]
                            for row in range(np.uint64(first), np.uint64(last)):
                                dx, dy, dz = table[row, 0] - px, table[row, 1] - py, table[row, 2] - pz
                                alike = table[row, 3] * nx + table[row, 4] * ny + table[row, 5] * nz
                                cost = dx * dx + dy * dy + dz * dz
                                cost += penalty * (np.float32(1) - (alike if is_signed else abs(alike)))
                                best_row = np.int64(row) if cost < best else best_row
                                best = min(cost, best)
                            if first < last:
                                radius = np.sqrt(max(best, np.float32(0))) * per_side
                        column_y += 1 - 2 * way_y
                column_x += 1 - 2 * way_x
        if best_row >= 0:
            found[i] = rows[best_row]
    return found


@kernel
def _plane_normals(
    table: np.ndarray, starts: np.ndarray, corner: np.ndarray, side: float, radius: float
) -> tuple[np.ndarray, np.ndarray]:
    """In the table's order: the normal of the plane through each point's neighbours, and whether it lies on that plane."""
    normals, is_surface = np.zeros((len(table), 3), np.float32), np.zeros(len(table), np.bool_)
    sums, adjugate, low, high = np.empty((4, 4)), np.empty((3, 3)), np.empty(3, np.int64), np.empty(3, np.int64)
    for i in range(len(table)):
        for axis in range(3):
            low[axis] = max(int((table[i, axis] - radius - corner[axis]) / side), 0)
            high[axis] = min(int((table[i, axis] + radius - corner[axis]) / side) + 1, starts.shape[axis] - (axis == 2))
        sums[:] = 0
        for x in range(low[0], high[0]):
            for y in range(low[1], high[1]):
                for row in range(starts[x, y, low[2]], starts[x, y, high[2]]):
                    offset = (
                        table[row, 0] - table[i, 0],
                        table[row, 1] - table[i, 1],
                        table[row, 2] - table[i, 2],
                        np.float32(1),
                    )
                    weight = 1 - (offset[0] ** 2 + offset[1] ** 2 + offset[2] ** 2) / radius**2
                    if weight > 0:
                        for a in range(4):
                            for b in range(4):
                                sums[a, b] += weight * offset[a] * offset[b]
        for a in range(3):
            for b in range(3):
                sums[a, b] -= sums[a, 3] * sums[b, 3] / sums[3, 3]
        # The least eigenvector of the scatter is the greatest of its adjugate, which a few products find.
        for a in range(3):
            for b in range(3):
                a1, a2, b1, b2 = (a + 1) % 3, (a + 2) % 3, (b + 1) % 3, (b + 2) % 3
                adjugate[a, b] = sums[a1, b1] * sums[a2, b2] - sums[a1, b2] * sums[a2, b1]
        start = (
            0 if adjugate[0, 0] > max(adjugate[1, 1], adjugate[2, 2]) else 1 if adjugate[1, 1] > adjugate[2, 2] else 2
        )
        nx, ny, nz = adjugate[start, 0], adjugate[start, 1], adjugate[start, 2]
        for _ in range(3):
            nx, ny, nz = (
                adjugate[0, 0] * nx + adjugate[0, 1] * ny + adjugate[0, 2] * nz,
                adjugate[1, 0] * nx + adjugate[1, 1] * ny + adjugate[1, 2] * nz,
                adjugate[2, 0] * nx + adjugate[2, 1] * ny + adjugate[2, 2] * nz,
            )
            length = np.sqrt(nx * nx + ny * ny + nz * nz) + 1e-300
            nx, ny, nz = nx / length, ny / length, nz / length
        normals[i, 0], normals[i, 1], normals[i, 2] = nx, ny, nz
        off_plane = abs(sums[0, 3] * nx + sums[1, 3] * ny + sums[2, 3] * nz) / max(sums[3, 3] - 1, 1e-9)
        is_surface[i] = sums[3, 3] > _LEAST_WEIGHT and off_plane < _STRAY * radius
    return normals, is_surface
