"""Distinct, weighted rows as a centred Gram matrix: all that archetypal analysis needs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from morphotype.analyses.archetypal.simplex import project_onto_hull


@dataclass(frozen=True)
class Problem:
    """`gram` [n, n] is centred on the mean under the positive `weights` [n]. `features` [n, p] give it, if known."""

    gram: np.ndarray
    weights: np.ndarray
    features: np.ndarray | None = None

    @cached_property
    def squares(self) -> np.ndarray:
        return np.diag(self.gram).copy()

    @cached_property
    def total(self) -> float:
        return float(self.weights @ self.squares)

    def products_of(self, mixtures: np.ndarray) -> np.ndarray:
        """`mixtures @ gram`, by way of the features where they are few."""
        if self.features is None or 2 * self.features.shape[1] > len(self.gram):
            return mixtures @ self.gram
        return mixtures @ self.features @ self.features.T

    def solve(self, rows: np.ndarray, start: np.ndarray | None = None) -> tuple[float, np.ndarray]:
        """The sum of squares with these rows as archetypoids, and everyone's mixture [n, k]."""
        mixtures = np.zeros((len(self.gram), len(rows))) if start is None else start.copy()
        products = np.ascontiguousarray(self.gram[rows].T)
        return self.total + float(self.weights @ project_onto_hull(products[rows], products, mixtures)), mixtures
