"""Search for archetypoids by swapping one at a time, from several starts."""

from collections.abc import Iterable

import numpy as np

from morphotype.analyses.archetypal.classical import fit_archetypes
from morphotype.analyses.archetypal.problem import Problem
from morphotype.compiled import kernel

# How many of the best-ranked swaps are solved exactly, among how many of the outermost rows.
_NARROW, _WIDE, _CANDIDATES = 4, 20, 400
_FINALISTS = 3
_ROUGH_ROUNDS = 15


def search_archetypoids(
    problem: Problem, k: int, n_starts: int, random: np.random.RandomState
) -> tuple[float, np.ndarray]:
    """The least sum of squares found, and its rows."""
    n = len(problem.gram)
    outermost = _Search(problem, np.sort(np.argsort(-problem.squares)[:_CANDIDATES]), _NARROW)
    ends: dict[tuple[int, ...], float] = {}
    for start in range(n_starts):
        if start % 2 and start >= n_starts // 4:  # a good end, with two rows drawn anew: no single swap leaves it
            good = sorted(ends, key=ends.__getitem__)[:_FINALISTS]
            rows = _spread_rows(problem, k, random, random.permutation(good[random.randint(len(good))])[2:])
        else:
            rows = _spread_rows(problem, k, random, [])
        if start % 3 == 0:  # the rows nearest to the classical archetypes
            recipes = fit_archetypes(problem, rows, _ROUGH_ROUNDS, 1e-4)[1]
            distances = problem.squares - 2 * problem.products_of(recipes)
            for slot in range(k):
                rows[slot] = distances[slot].argmin()
                distances[:, rows[slot]] = np.inf
        rss, rows = outermost.descend(rows)
        ends[tuple(rows)] = rss
    everyone = _Search(problem, np.arange(n), _WIDE)
    return min(
        (everyone.descend(np.array(rows)) for rows in sorted(ends, key=ends.__getitem__)[:_FINALISTS]),
        key=lambda end: end[0],
    )


def _spread_rows(problem: Problem, k: int, random: np.random.RandomState, first: Iterable[int]) -> np.ndarray:
    """`first`, then random rows, each likelier the farther it is from those before."""
    rows = list(first)
    while len(rows) < k:
        distances = problem.squares - 2 * problem.gram[rows] + problem.squares[rows, None]
        nearest = np.maximum(np.vstack([problem.squares, distances]).min(axis=0), 0)
        chances = (nearest / max(nearest.max(), 1e-300)) ** 2 + 1e-12
        chances[rows] = 0
        rows.append(random.choice(len(chances), p=chances / chances.sum()))
    return np.array(rows)


class _Search:
    def __init__(self, problem: Problem, candidates: np.ndarray, breadth: int) -> None:
        self.problem, self.candidates, self.breadth = problem, candidates, breadth
        self.columns = (
            problem.gram if len(candidates) == len(problem.gram) else np.ascontiguousarray(problem.gram[:, candidates])
        )
        self.best_swaps: dict[tuple[int, ...], tuple[float, int]] = {}  # starts soon run into each other's paths

    def descend(self, rows: np.ndarray) -> tuple[float, np.ndarray]:
        rows, rss = rows.copy(), self.problem.solve(rows)[0]
        slot, unchanged = 0, 0
        while unchanged < len(rows):
            value, row = self._best_addition(np.sort(np.delete(rows, slot)))
            if value < rss - 1e-12 * self.problem.total:
                rss, rows[slot], unchanged = value, row, 0
            slot, unchanged = (slot + 1) % len(rows), unchanged + 1
        return rss, np.sort(rows)

    def _best_addition(self, others: np.ndarray) -> tuple[float, int]:
        if tuple(others) not in self.best_swaps:
            problem = self.problem
            mixtures = problem.solve(others)[1]
            own_squares = np.einsum("ij,ij->i", mixtures @ problem.gram[np.ix_(others, others)], mixtures)
            gains = _line_search_gains(
                self.columns,
                mixtures,
                self.columns[others],
                problem.squares[self.candidates],
                own_squares,
                np.einsum("ij,ji->i", mixtures, problem.gram[others]),
                problem.weights,
            )
            gains[np.isin(self.candidates, others)] = -np.inf
            ranked = self.candidates[np.argsort(-gains)[: min(self.breadth, np.isfinite(gains).sum())]]
            start = np.pad(mixtures, ((0, 0), (0, 1)))
            trials = ((problem.solve(np.append(others, row), start)[0], int(row)) for row in ranked)
            self.best_swaps[tuple(others)] = min(trials, default=(np.inf, 0))
        return self.best_swaps[tuple(others)]


@kernel
def _line_search_gains(
    columns: np.ndarray,
    mixtures: np.ndarray,
    corner_columns: np.ndarray,
    candidate_squares: np.ndarray,
    projection_squares: np.ndarray,
    projection_products: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """What each candidate would save if every row's projection only slid straight towards it: a lower bound."""
    count = columns.shape[1]
    gains, with_projection = np.zeros(count), np.empty(count)
    for row in range(len(columns)):
        for c in range(count):
            with_projection[c] = 0.0
        for corner in range(mixtures.shape[1]):
            share = mixtures[row, corner]
            if share > 0:
                for c in range(count):
                    with_projection[c] += share * corner_columns[corner, c]
        own, offset, weight = projection_squares[row], projection_squares[row] - projection_products[row], weights[row]
        for c in range(count):
            pull = columns[row, c] - with_projection[c] + offset
            length = candidate_squares[c] - 2 * with_projection[c] + own
            length = length if length > 1e-300 else 1e-300
            step = pull / length
            step = 0.0 if step < 0 else 1.0 if step > 1 else step
            gains[c] += weight * step * (2 * pull - step * length)
    return gains
