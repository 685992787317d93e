"""Classical archetypes: mixtures of rows, by exact steps on one block at a time."""

import numpy as np

from morphotype.analyses.archetypal.problem import Problem
from morphotype.analyses.archetypal.simplex import project_onto_hull


def fit_archetypes(problem: Problem, rows: np.ndarray, rounds: int, tolerance: float) -> tuple[float, np.ndarray]:
    """From archetypes at `rows`, the sum of squares and each archetype's convex weights over the rows [k, n]."""
    gram, k = problem.gram, len(rows)
    recipes = np.zeros((k, len(gram)))
    recipes[np.arange(k), rows] = 1
    products = gram[rows]  # of each archetype with every row
    mixtures, rss = np.zeros((len(gram), k)), np.inf
    for remaining in range(rounds, -1, -1):
        values = project_onto_hull(products @ recipes.T, np.ascontiguousarray(products.T), mixtures)
        previous, rss = rss, problem.total + float(problem.weights @ values)
        if not remaining or previous - rss <= tolerance * problem.total:
            break
        weighted = mixtures.T * problem.weights
        overlaps, pulls = weighted @ mixtures, problem.products_of(weighted)
        for j in np.flatnonzero(np.diag(overlaps) > 0):
            # With the others held, archetype j is best at the hull's point nearest to its least-squares place.
            target = products[j] + (pulls[j] - overlaps[j] @ products) / overlaps[j, j]
            project_onto_hull(gram, target[None], recipes[j : j + 1])
            used = np.flatnonzero(recipes[j])
            products[j] = recipes[j, used] @ gram[used]
    return rss, recipes
