"""Archetypoids and archetypes of weighted rows, and everyone's mixture of them."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from morphotype.analyses.archetypal import proof
from morphotype.analyses.archetypal.classical import fit_archetypes
from morphotype.analyses.archetypal.problem import Problem
from morphotype.analyses.archetypal.simplex import convex_weights
from morphotype.analyses.archetypal.swaps import search_among_many, search_archetypoids
from morphotype.errors import InputError, SettingsError
from morphotype.weighted import checked_weights

_STARTS_BEFORE_A_PROOF = 4  # they only give it a sum of squares to beat
MOST_ROWS = 15_000  # the Gram matrix is held in memory


class ArchetypalAnalysis:
    """What the two share. A subclass finds `recipes` [k, distinct rows]: each archetype as convex weights."""

    def __init__(
        self, n_archetypes: int = 3, kernel: str = "linear", n_init: int = 60, random_state: Any = None
    ) -> None:
        self.n_archetypes = n_archetypes
        self.kernel = kernel
        self.n_init = n_init
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """`X` is features [n, p], or with `kernel="precomputed"` their inner products [n, n]."""
        if self.kernel not in ("linear", "precomputed") or not all(
            isinstance(n, Integral) and n >= 1 for n in (self.n_archetypes, self.n_init)
        ):
            raise SettingsError(
                "kernel must be linear or precomputed, and n_archetypes and n_init whole numbers from 1"
            )
        data = np.asarray(X, np.float64)
        problem, kept = _distinct_problem(data, checked_weights(sample_weight, len(data)), self.kernel)
        if self.n_archetypes > len(kept):
            raise InputError(
                f"{self.n_archetypes} archetypes need as many distinct rows, and there are {len(kept)} "
                f"(n_samples={len(data)}); ask for fewer"
            )
        recipes = self._find(problem, self._random())
        products = problem.products_of(recipes)
        gram = products @ recipes.T
        mixtures = convex_weights(gram, products.T)
        residuals = problem.squares - np.einsum("ij,ij->i", mixtures, 2 * products.T - mixtures @ gram)
        self.rss_, self.total_squares_ = float(problem.weights @ np.maximum(residuals, 0)), problem.total

        self.recipes_ = np.zeros((self.n_archetypes, len(data)))
        self.recipes_[:, kept] = recipes[
            np.argsort(-np.round(problem.weights @ mixtures / problem.weights.sum(), 9), kind="stable")
        ]
        if self.kernel == "linear":
            self.archetypes_ = self.recipes_ @ data
        else:
            self.gram_ = self.recipes_ @ data @ self.recipes_.T
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Convex weights [m, k] for features [m, p], or for inner products with the fitted rows [m, n]."""
        data = np.asarray(X, np.float64)
        if self.kernel == "precomputed":
            return convex_weights(self.gram_, data @ self.recipes_.T)
        return mixtures_of(data, self.archetypes_)

    def _random(self) -> np.random.RandomState:
        return np.random.RandomState(self.random_state)

    def _find(self, problem: Problem, random: np.random.RandomState) -> np.ndarray:
        raise NotImplementedError


class Archetypoids(ArchetypalAnalysis):
    """The real rows whose convex mixtures come nearest to all rows, in the sum of squares.

    Parameters
    ----------
    kernel
        `linear` for features, or `precomputed` for a Gram matrix.
    n_init
        Starts of the swap search. Among over 2,500 rows, ten at least.

    Attributes
    ----------
    indices_
        [k] the archetypoids' rows, from the one with the most weight in all.
    archetypes_
        [k, p] their features, unless the kernel is precomputed.
    rss_, total_squares_
        The weighted sum of squares left, and that about the mean.
    proven_
        Whether no other rows can do better. Tried for up to three among up to 2,500 distinct rows.

    Examples
    --------
    >>> X = [[0, 0], [1, 1], [4, 0], [2, 1], [0, 4]]
    >>> sorted(mt.Archetypoids(3).fit(X).indices_.tolist())
    [0, 2, 4]
    """

    def _find(self, problem: Problem, random: np.random.RandomState) -> np.ndarray:
        rows, self.proven_ = _best_rows(problem, self.n_archetypes, self.n_init, random)
        return (rows[:, None] == np.arange(len(problem))).astype(float)


class Archetypes(ArchetypalAnalysis):
    """Classical archetypes: extreme points that are themselves mixtures of rows. Parameters are as for `Archetypoids`.

    Attributes
    ----------
    archetypes_
        [k, p], unless the kernel is precomputed.
    recipes_
        [k, n] each archetype as convex weights of the rows.
    rss_, total_squares_
        The weighted sum of squares left, which is a local minimum, and that about the mean.

    Examples
    --------
    >>> square = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])
    >>> mt.Archetypes(4, random_state=0).fit(square).transform([[0.0, 0.0]]).max().round(3).item()
    1.0
    """

    def _find(self, problem: Problem, random: np.random.RandomState) -> np.ndarray:
        k, n = self.n_archetypes, len(problem)
        starts = [
            _best_rows(problem, k, 3, random, prove=False)[0],
            *(random.permutation(n)[:k] for _ in range(self.n_init // 6)),
        ]
        best = min(starts, key=lambda rows: fit_archetypes(problem, rows, 100, 1e-6)[0])
        return fit_archetypes(problem, best, 5000, 1e-12)[1]


def mixtures_of(X: np.ndarray, archetypes: np.ndarray) -> np.ndarray:
    """The convex weights [m, k] that bring `archetypes` [k, p] nearest to each row of `X` [m, p]."""
    middle = archetypes.mean(axis=0)
    corners = archetypes - middle
    return convex_weights(corners @ corners.T, (X - middle) @ corners.T)


def _best_rows(
    problem: Problem, k: int, n_starts: int, random: np.random.RandomState, prove: bool = True
) -> tuple[np.ndarray, bool]:
    if k == 1 or k == len(problem):
        return np.argsort(problem.squares, kind="stable")[:k], True
    is_provable = prove and k <= 3
    if len(problem) > proof.MOST_ROWS:
        rss, rows, promising = search_among_many(problem, k, 0 if is_provable else n_starts, random)
        return proof.best_of_promising(problem, rss, rows, promising) if is_provable else rows, False
    rss, rows = search_archetypoids(
        problem, k, min(n_starts, _STARTS_BEFORE_A_PROOF) if is_provable else n_starts, random
    )
    if rss <= 1e-12 * problem.total:
        return rows, True
    if not is_provable:
        return rows, False
    rows, is_proven = proof.prove_best(problem, rss, rows)
    if is_proven:
        return rows, True
    searched = search_archetypoids(problem, k, n_starts, random)
    return (searched[1] if searched[0] < problem.solve(rows)[0] else rows), False


def _distinct_problem(data: np.ndarray, weights: np.ndarray, kernel: str) -> tuple[Problem, np.ndarray]:
    """Equal rows become one with their summed weight. Sorting them makes the result independent of their order."""
    if kernel == "precomputed" and (
        data.shape[0] != data.shape[1] or not np.allclose(data, data.T, atol=1e-9 * abs(data).max())
    ):
        raise InputError("a precomputed kernel must be a square, symmetric matrix of inner products")
    used = np.flatnonzero(weights)
    if kernel == "linear":
        keys = np.ascontiguousarray(data[used] + 0.0).view(f"V{8 * data.shape[1]}").ravel()
    else:
        gram, squares = data[np.ix_(used, used)], np.diag(data)[used]
        keys = (squares[:, None] + squares - 2 * gram <= 1e-14 * squares.max()).argmax(axis=1)
    _, firsts, copies = np.unique(keys, return_index=True, return_inverse=True)
    if len(firsts) > MOST_ROWS:
        raise InputError(f"{len(firsts):,} rows are more than the limit of {MOST_ROWS:,}; fit on a weighted sample")
    kept, summed = used[firsts], np.bincount(copies, weights[used])
    if kernel == "linear":
        return Problem.of_features(data[kept], summed), kept
    return Problem.of_gram(data[np.ix_(kept, kept)], summed), kept
