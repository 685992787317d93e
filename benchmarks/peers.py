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
