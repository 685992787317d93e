"""Search for archetypoids by swapping one at a time, from several starts."""

from collections.abc import Iterable

import numpy as np

from morphotype.analyses.archetypal.classical import fit_archetypes
from morphotype.analyses.archetypal.problem import Cells, Problem
from morphotype.analyses.archetypal.simplex import project_onto_hull
from morphotype.compiled import kernel

Ends = dict[tuple[int, ...], float]
"""By sets of rows that no swap improves, their sum of squares."""

# How many of the best-ranked swaps are solved exactly, among how many of the outermost rows.
_NARROW, _WIDE, _CANDIDATES = 4, 20, 400
_FINALISTS = 3  # the best ends, which get the costly last search
_OUTER_PER_RANK = 12  # in a few dimensions the very outermost rows are worth trying, however they have ranked
_ROUGH_ROUNDS, _ROUGHLY = 15, 1e-4  # classical archetypes only give a start
# Among many rows: the cells that stand for them, and the starts that may try any of so many outermost ones.
_CELLS, _SCOUTS, _SCOUTED = 500, 10, 3000


def search_archetypoids(
    problem: Problem, k: int, n_starts: int, random: np.random.RandomState
) -> tuple[float, np.ndarray]:
    """The least sum of squares found, and its rows."""
    outermost = _Search(problem, np.sort(np.argsort(-problem.squares)[:_CANDIDATES]), _NARROW)
    ends = _ends_of_starts(outermost, k, n_starts, random, {})
    return _Search(problem, np.arange(len(problem)), _WIDE).best_from(sorted(ends, key=ends.__getitem__)[:_FINALISTS])


def search_among_many(
    problem: Problem, k: int, n_starts: int, random: np.random.RandomState
) -> tuple[float, np.ndarray, np.ndarray]:
    """The least sum of squares found, its rows, and the rows that seemed most promising, from the most.

    The starts are scored on the means of cells, which stand for the rows far better than a sample does.
    A few of them try nearly every row, and show which are worth trying. The best ends go on, scored on everyone.
    """
    cells, outermost = problem.cells(_CELLS, random), np.argsort(-problem.squares)[:_SCOUTED]
    scouts = _Search(problem, outermost, _NARROW, cells)
    ends = _ends_of_starts(scouts, k, _SCOUTS, random, {})
    ranked = outermost[
        np.argsort(np.minimum(scouts.best_ranks, np.arange(len(outermost)) // _OUTER_PER_RANK), kind="stable")
    ]
    promising = np.union1d(ranked[:_CANDIDATES], list(ends))
    ends = _ends_of_starts(_Search(problem, promising, _NARROW, cells), k, max(n_starts - _SCOUTS, 0), random, ends)
    best = sorted(ends, key=lambda rows: problem.solve(np.array(rows))[0])[:_FINALISTS]
    rss, rows = _Search(problem, promising, _NARROW).best_from(best)
    return rss, rows, ranked[:_CANDIDATES]


def _ends_of_starts(search: "_Search", k: int, n_starts: int, random: np.random.RandomState, ends: Ends) -> Ends:
    problem = search.problem
    for start in range(n_starts):
        if start % 2 and start >= n_starts // 4:  # a good end, with two rows drawn anew: no single swap leaves it
            good = sorted(ends, key=ends.__getitem__)[:_FINALISTS]
            rows = _spread_rows(problem, k, random, random.permutation(good[random.randint(len(good))])[2:])
        else:
            rows = _spread_rows(problem, k, random, [])
        if start % 3 == 0:
            rows = search.near_archetypes(rows)
        rss, rows = search.descend(rows)
        ends[tuple(rows)] = rss
    return ends


def _spread_rows(problem: Problem, k: int, random: np.random.RandomState, first: Iterable[int]) -> np.ndarray:
    """`first`, then random rows, each likelier the farther it is from those before."""
    rows = list(first)
    while len(rows) < k:
        distances = problem.squares - 2 * problem.columns(np.array(rows, int)).T + problem.squares[rows, None]
        nearest = np.maximum(np.vstack([problem.squares, distances]).min(axis=0), 0)
        chances = (nearest / max(nearest.max(), 1e-300)) ** 2 + 1e-12
        chances[rows] = 0
        rows.append(random.choice(len(chances), p=chances / chances.sum()))
    return np.array(rows)


class _Search:
    """Among some `candidates`, scored on everyone or else on `cells`. `best_ranks` [c] say how near each came to a swap."""

    def __init__(self, problem: Problem, candidates: np.ndarray, breadth: int, cells: Cells | None = None) -> None:
        self.problem, self.candidates, self.breadth, self.cells = problem, candidates, breadth, cells
        self.scored = cells or problem
        self.columns = self.scored.columns(candidates)
        self.best_ranks = np.full(len(candidates), len(candidates))
        self.best_swaps: dict[tuple[int, ...], tuple[float, int]] = {}  # starts soon run into each other's paths

    def near_archetypes(self, rows: np.ndarray) -> np.ndarray:
        """The rows nearest to the classical archetypes that these lead to."""
        problem, cells = self.problem, self.cells
        if cells:
            products = fit_archetypes(cells.means, cells.labels[rows], _ROUGH_ROUNDS, _ROUGHLY)[1] @ cells.products
        else:
            products = problem.products_of(fit_archetypes(problem, rows, _ROUGH_ROUNDS, _ROUGHLY)[1])
        distances = problem.squares - 2 * products
        for slot in range(len(rows)):
            rows[slot] = distances[slot].argmin()
            distances[:, rows[slot]] = np.inf
        return rows

    def best_from(self, starts: Iterable[tuple[int, ...]]) -> tuple[float, np.ndarray]:
        return min((self.descend(np.array(rows)) for rows in starts), key=lambda end: end[0])

    def descend(self, rows: np.ndarray) -> tuple[float, np.ndarray]:
        products, own = self.scored.columns(rows), rows.tolist()
        rss = self._left(project_onto_hull(self.problem.between(rows, rows), products, np.zeros(products.shape)))
        slot, unchanged = 0, 0
        while unchanged < len(own):
            others = tuple(sorted(own[:slot] + own[slot + 1 :]))
            if others not in self.best_swaps:
                self.best_swaps[others] = self._best_addition(np.array(others))
            value, row = self.best_swaps[others]
            if value < rss - 1e-12 * self.problem.total:
                rss, own[slot], unchanged = value, row, 0
            slot, unchanged = (slot + 1) % len(own), unchanged + 1
        return rss, np.sort(own)

    def _left(self, values: np.ndarray) -> float:
        return self.problem.total + float(self.scored.weights @ values)

    def _best_addition(self, others: np.ndarray) -> tuple[float, int]:
        problem, products, weights = self.problem, self.scored.columns(others), self.scored.weights
        gram, mixtures = problem.between(others, others), np.zeros(products.shape)
        values, with_corners = project_onto_hull(gram, products, mixtures), problem.between(others, self.candidates)
        own_products = np.einsum("ij,ij->i", mixtures, products)
        squares = problem.squares[self.candidates]
        gains = _line_search_gains(
            self.columns, mixtures, with_corners, squares, values + 2 * own_products, own_products, weights
        )
        is_taken = (self.candidates == others[:, None]).any(axis=0)
        order = np.argsort(np.where(is_taken, np.inf, -gains))
        self.best_ranks[order] = np.minimum(self.best_ranks[order], np.arange(len(order)))
        tried = order[: min(self.breadth, len(order) - is_taken.sum())]
        gains = _exact_gains(
            gram, products, mixtures, values, own_products, weights, self.columns, with_corners, squares, tried
        )
        return min(
            zip((self._left(values) - gains).tolist(), self.candidates[tried].tolist(), strict=True),
            default=(np.inf, 0),
        )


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


@kernel
def _exact_gains(
    gram: np.ndarray,
    products: np.ndarray,
    mixtures: np.ndarray,
    values: np.ndarray,
    projection_products: np.ndarray,
    weights: np.ndarray,
    columns: np.ndarray,
    corner_columns: np.ndarray,
    candidate_squares: np.ndarray,
    tried: np.ndarray,
) -> np.ndarray:
    """What each candidate that is `tried` saves as one more corner. Only the rows that it pulls on are solved again."""
    n, k = products.shape
    gains, pulled = np.zeros(len(tried)), np.empty(n, np.int64)
    wider_gram, wider, starts = np.empty((k + 1, k + 1)), np.empty((n, k + 1)), np.empty((n, k + 1))
    for number, c in enumerate(tried):
        for a in range(k):
            wider_gram[a, k] = wider_gram[k, a] = corner_columns[a, c]
            for b in range(k):
                wider_gram[a, b] = gram[a, b]
        wider_gram[k, k], count = candidate_squares[c], 0
        for row in range(n):
            pull = columns[row, c] + values[row] + projection_products[row]
            for a in range(k):
                pull -= mixtures[row, a] * corner_columns[a, c]
                wider[count, a], starts[count, a] = products[row, a], mixtures[row, a]
            wider[count, k], starts[count, k], pulled[count] = columns[row, c], 0.0, row
            count += pull > 0
        solved = project_onto_hull(wider_gram, wider[:count], starts[:count])
        for i in range(count):
            gains[number] += weights[pulled[i]] * (values[pulled[i]] - solved[i])
    return gains
