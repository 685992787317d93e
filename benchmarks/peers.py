"""The public routes that morphotype is timed against, and tested against."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist


def gudhi_diagram(points, min_persistence):
    import gudhi

    tree = gudhi.AlphaComplex(points=points, precision="fast").create_simplex_tree()
    tree.compute_persistence(homology_coeff_field=2, min_persistence=min_persistence)
    parts = [tree.persistence_intervals_in_dimension(degree).reshape(-1, 2) for degree in range(3)]
    return [part[np.isfinite(part[:, 1])] for part in parts]


def scipy_wasserstein(first, second):
    """The textbook assignment, with a copy of the diagonal for each point."""
    total = 0.0
    for a, b in zip(first, second, strict=True):
        if len(a) + len(b):
            costs = np.zeros((len(a) + len(b),) * 2)
            costs[: len(a), : len(b)] = cdist(a, b, "sqeuclidean")
            costs[: len(a), len(b) :] = ((a[:, 1] - a[:, 0]) ** 2 / 2)[:, None]
            costs[len(a) :, : len(b)] = (b[:, 1] - b[:, 0]) ** 2 / 2
            total += costs[linear_sum_assignment(costs)].sum()
    return np.sqrt(total)


def double_sum(first, second, bandwidth):
    """The inner product of two meshes' currents, in blocks that fit the processor's cache."""
    (x, u), (y, v) = (
        (
            (corners := scan.vertices[scan.faces]).mean(axis=1) / bandwidth,
            np.cross(*np.diff(corners, axis=1).swapaxes(0, 1)) / 2,
        )
        for scan in (first, second)
    )
    total, y_squares = 0.0, (y**2).sum(axis=1)
    for start in range(0, len(x), 16):
        block = x[start : start + 16]
        total += np.vdot(
            u[start : start + 16], np.exp(2 * block @ y.T - y_squares - (block**2).sum(axis=1)[:, None]) @ v
        )
    return total


def batched_procrustes(coordinates):
    shapes = coordinates - coordinates.mean(axis=1, keepdims=True)
    shapes /= np.linalg.norm(shapes, axis=(1, 2), keepdims=True)
    mean, change = shapes[0], 1
    while change > 1e-10:
        left, singular, right = np.linalg.svd(shapes.swapaxes(1, 2) @ mean)
        sign = np.sign(np.linalg.det(left @ right))
        left[:, :, -1] *= sign[:, None]
        singular[:, -1] *= sign
        aligned, cosines = shapes @ (left @ right), singular.sum(axis=1)
        previous, mean = mean, np.tensordot(cosines, aligned, 1)
        mean /= np.linalg.norm(mean)
        change = np.linalg.norm(mean - previous)
    return (aligned - cosines[:, None, None] * mean).reshape(len(shapes), -1)
