"""The current of a surface or an outline, and inner products by the plain double sum."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from morphotype.errors import InputError
from morphotype.geometry.scan import Scan
from morphotype.geometry.surface import centres_and_normals, outline_segments, outward_surface

Shape = Scan | ArrayLike
"""A mesh, or a closed outline as a `Scan` or an array [n, 2]."""

_PAIRS_PER_BLOCK = 250_000  # stays in the processor's cache


@dataclass(frozen=True)
class Current:
    """Triangles' centres [m, 3] and outward normals, as long as their areas; or an outline's midpoints [m, 2] and
    anticlockwise segments."""

    centres: np.ndarray
    vectors: np.ndarray

    @cached_property
    def bounds(self) -> np.ndarray:
        columns = np.ascontiguousarray(self.centres.T)
        return np.array([columns.min(axis=1), columns.max(axis=1)])

    @classmethod
    def of(cls, shape: "Shape | Current") -> "Current":
        if isinstance(shape, Current):
            return shape
        scan = shape if isinstance(shape, Scan) else Scan(shape)
        if scan.vertices.shape[1] == 2:
            return cls(*outline_segments(scan.vertices))
        if scan.faces is None:
            raise InputError("currents need triangles, and this scan is bare points; mesh it first")
        mesh = outward_surface(scan).scan
        return cls(*centres_and_normals(mesh.vertices, mesh.triangles))


def paper_bandwidth(shapes: Iterable[Shape | Current]) -> float:
    """The paper's λ: the standard deviation of all centres' coordinates, pooled after centring each shape."""
    spreads, counts = np.transpose([(c.centres.var(axis=0).mean(), len(c.centres)) for c in map(Current.of, shapes)])
    return float(np.sqrt(np.average(spreads, weights=counts)))


def currents_inner_product(first: Shape | Current, second: Shape | Current, bandwidth: float) -> float:
    """Σᵢ Σⱼ exp(-|xᵢ - yⱼ|² / λ²) τᵢ·σⱼ, with λ = `bandwidth`. Exact, and slow: use `CurrentsEmbedding` for many."""
    a, b = Current.of(first), Current.of(second)
    middle = a.centres.mean(axis=0)
    x, y = (a.centres - middle) / bandwidth, (b.centres - middle) / bandwidth
    # One product of these gives -|x - y|².
    left = np.column_stack([2 * x, -(x**2).sum(axis=1), np.ones(len(x))])
    right = np.vstack([y.T, np.ones(len(y)), -(y**2).sum(axis=1)])
    total, step = 0.0, max(1, _PAIRS_PER_BLOCK // len(y))
    for start in range(0, len(x), step):
        block = left[start : start + step] @ right
        total += np.vdot(a.vectors[start : start + step], np.exp(block, out=block) @ b.vectors)
    return float(total)


def currents_distance(first: Shape | Current, second: Shape | Current, bandwidth: float) -> float:
    """The exact distance, from three inner products."""
    a, b = Current.of(first), Current.of(second)
    own = currents_inner_product(a, a, bandwidth) + currents_inner_product(b, b, bandwidth)
    return float(np.sqrt(max(own - 2 * currents_inner_product(a, b, bandwidth), 0)))
