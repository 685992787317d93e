"""Geometric tests and circumcentres: floating point where an error bound allows it, exact arithmetic otherwise.

Vectors are tuples of whole-number floats, the differences of snapped points.
"""

import numpy as np

from morphotype.compiled import fused_multiply_add, kernel
from morphotype.spaces.topology import exact

Vector = tuple[float, float, float]

# Rounding errs by at most 7 (orientation) or 16 (in-sphere) units of 2**-53 times the determinant's permanent, and a
# 3 × 3 permanent is at most 1.16 times the product of its rows' norms. Both bounds are doubled, then squared.
_ORIENTATION_BOUND = 2e-15**2
_IN_SPHERE_BOUND = 4e-15**2
# Cancellation that a circumcentre may suffer in floating point. It leaves twelve good digits or more.
_MOST_CANCELLATION = 500.0


@kernel
def between(points: np.ndarray, start: int, end: int) -> Vector:
    i, j = np.uint32(start), np.uint32(end)  # unsigned, so that Numba adds no test for a negative index
    return points[j, 0] - points[i, 0], points[j, 1] - points[i, 1], points[j, 2] - points[i, 2]


@kernel
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def _determinant2(a: float, b: float, c: float, d: float) -> float:
    """a * d - b * c to the last two bits, however much cancels (Kahan's method)."""
    product = b * c
    return fused_multiply_add(a, d, -product) + fused_multiply_add(-b, c, product)


@kernel
def cross(a: Vector, b: Vector) -> Vector:
    return (
        _determinant2(a[1], a[2], b[1], b[2]),
        _determinant2(a[2], a[0], b[2], b[0]),
        _determinant2(a[0], a[1], b[0], b[1]),
    )


@kernel
def _triple(a: Vector, b: Vector, c: Vector) -> float:
    return a[2] * (b[0] * c[1] - b[1] * c[0]) + b[2] * (c[0] * a[1] - c[1] * a[0]) + c[2] * (a[0] * b[1] - a[1] * b[0])


@kernel
def rough_orientation(a: Vector, b: Vector, c: Vector) -> float:
    """det[a, b, c], or zero if rounding leaves its sign in doubt."""
    value = _triple(a, b, c)
    return value if value * value > _ORIENTATION_BOUND * dot(a, a) * dot(b, b) * dot(c, c) else 0.0


@kernel
def exact_orientation(scratch: np.ndarray, a: Vector, b: Vector, c: Vector) -> float:
    for slot, vector in enumerate((a, b, c)):
        exact.load_point(scratch, slot, vector)
    return exact.minor(scratch, (0, 1, 2), (0, 1, 2))


@kernel
def rough_power(a: Vector, b: Vector, c: Vector, d: Vector) -> float:
    """Negative if the origin is inside the sphere of the positive tetrahedron a, b, c, d; zero if in doubt."""
    aa, bb, cc, dd = dot(a, a), dot(b, b), dot(c, c), dot(d, d)
    value = (bb * _triple(c, d, a) - aa * _triple(b, c, d)) + (dd * _triple(a, b, c) - cc * _triple(d, a, b))
    return value if value * value > _IN_SPHERE_BOUND * (aa * bb) * (cc * dd) * 4 * (aa + bb + cc + dd) else 0.0


@kernel
def exact_power(scratch: np.ndarray, a: Vector, b: Vector, c: Vector, d: Vector) -> float:
    for slot, vector in enumerate((a, b, c, d)):
        exact.load_point(scratch, slot, vector)
    return exact.lifted_determinant(scratch)


@kernel
def rough_circumcentre(a: Vector, b: Vector, c: Vector) -> tuple[Vector, bool]:
    """Centre of the sphere through the origin, a, b and c, and whether it can be trusted."""
    bc, ca, ab = cross(b, c), cross(c, a), cross(a, b)
    aa, bb, cc = dot(a, a), dot(b, b), dot(c, c)
    volume = dot(a, bc)
    top = (
        aa * bc[0] + bb * ca[0] + cc * ab[0],
        aa * bc[1] + bb * ca[1] + cc * ab[1],
        aa * bc[2] + bb * ca[2] + cc * ab[2],
    )
    volume_terms = abs(a[0] * bc[0]) + abs(a[1] * bc[1]) + abs(a[2] * bc[2])
    squared_top_terms = aa * aa * dot(bc, bc) + bb * bb * dot(ca, ca) + cc * cc * dot(ab, ab)
    trusted = volume_terms < _MOST_CANCELLATION * volume and squared_top_terms < _MOST_CANCELLATION**2 * dot(top, top)
    scale = 0.5 / volume
    return (top[0] * scale, top[1] * scale, top[2] * scale), trusted


@kernel
def exact_circumcentre(scratch: np.ndarray, a: Vector, b: Vector, c: Vector) -> Vector:
    scale = 0.5 / exact_orientation(scratch, a, b, c)
    return (
        scale * exact.minor(scratch, (0, 1, 2), (exact.LIFT, 1, 2)),
        scale * exact.minor(scratch, (0, 1, 2), (exact.LIFT, 2, 0)),
        scale * exact.minor(scratch, (0, 1, 2), (exact.LIFT, 0, 1)),
    )
