"""The exact (2, 2)-Wasserstein distance between persistence diagrams.

Sending every point to the diagonal costs a fixed sum, and matching two points can only save on it. So the distance is
an assignment of the smaller diagram into the larger over those savings: n × m, not the usual (n + m) × (n + m).
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from numpy.typing import ArrayLike

from morphotype.compiled import kernel
from morphotype.errors import InputError

Diagrams = Sequence[Sequence[ArrayLike]]

_PAIRS_PER_THREAD = 20_000  # fewer take less time than starting a thread


def wasserstein_matrix(diagrams: Diagrams, others: Diagrams | None = None, *, n_jobs: int = -1) -> np.ndarray:
    """Distances between diagrams: the root of the sum, over degrees, of the squared (2, 2)-Wasserstein distances.

    Parameters
    ----------
    diagrams
        n diagrams, each a list with one [k, 2] array of finite (birth, death) pairs per degree.
    others
        m diagrams to compare with, instead of `diagrams` themselves.
    n_jobs
        threads, -1 for all cores. The result does not depend on it.

    Returns
    -------
    [n, n], or [n, m] with `others`, in the diagrams' unit.

    Examples
    --------
    >>> diagrams = [[np.empty((0, 2)), np.array([[0.0, death]]), np.empty((0, 2))] for death in (4, 5, 9)]
    >>> mt.wasserstein_matrix(diagrams)[0, :2].round(3).tolist()
    [0.0, 1.0]
    """
    n_rows = len(diagrams)
    first_column = 0 if others is None else n_rows
    points, starts = pack_diagrams([*diagrams, *(() if others is None else others)])
    distances = np.zeros((n_rows, len(starts) - first_column))
    if distances.size:
        threads = max(1, min(effective_n_jobs(n_jobs), distances.size // _PAIRS_PER_THREAD))
        Parallel(threads, require="sharedmem")(
            delayed(_fill_rows)(points, starts, first_column, offset, threads, distances) for offset in range(threads)
        )
    return distances


def pack_diagrams(diagrams: Diagrams) -> tuple[np.ndarray, np.ndarray]:
    """All pairs [p, 2], and `starts` [n, degrees + 1]: diagram i has rows starts[i, d] to starts[i, d + 1] in Hd."""
    degrees = {len(diagram) for diagram in diagrams} or {0}
    if len(degrees) > 1:
        raise InputError(f"all diagrams must list the same degrees, but they list {sorted(degrees)}")
    parts = [np.asarray(part, dtype=np.float64) for diagram in diagrams for part in diagram]
    if any(part.size and part.shape[1:] != (2,) for part in parts):
        raise InputError("a diagram is a list with one [k, 2] array per degree, as persistence_diagram returns it")
    points = np.concatenate([np.empty((0, 2)), *(part for part in parts if part.size)])
    if not np.isfinite(points).all():
        raise InputError("diagrams hold NaN or infinity; leave out the classes that never die")
    bounds = np.cumsum([0, *(part.size // 2 for part in parts)])
    n_degrees = degrees.pop()
    return points, bounds[n_degrees * np.arange(len(diagrams))[:, None] + np.arange(n_degrees + 1)]


def unpack_diagrams(points: np.ndarray, starts: np.ndarray) -> list[list[np.ndarray]]:
    return [[points[low:high] for low, high in pairwise(row)] for row in starts]


@kernel
def _fill_rows(
    points: np.ndarray, starts: np.ndarray, first_column: int, offset: int, step: int, distances: np.ndarray
) -> None:
    births, deaths = points[:, 0].copy(), points[:, 1].copy()
    to_diagonal = (deaths - births) ** 2 / 2
    most = 1
    for i in range(len(starts)):
        most = max(most, starts[i, -1] - starts[i, 0])
    reals, indices = np.empty((3, most)), np.empty((4, most), np.int64)

    for i in range(offset, len(distances), step):
        for j in range(first_column if first_column else i + 1, len(starts)):
            total = 0.0
            for degree in range(starts.shape[1] - 1):
                a, b = starts[i, degree], starts[j, degree]
                n, m = starts[i, degree + 1] - a, starts[j, degree + 1] - b
                if n > m:
                    a, b, n, m = b, a, m, n
                total += _matching_cost(births, deaths, to_diagonal, a, n, b, m, reals, indices)
            distances[i, j - first_column] = np.sqrt(total)
            if not first_column:
                distances[j, i] = distances[i, j]


@kernel
def _matching_cost(
    births: np.ndarray,
    deaths: np.ndarray,
    to_diagonal: np.ndarray,
    a: int,
    n: int,
    b: int,
    m: int,
    reals: np.ndarray,
    indices: np.ndarray,
) -> float:
    """Least cost of matching points a..a + n with points b..b + m, n <= m, by shortest augmenting paths."""
    row_price, column_price, reach = 0, 1, 2  # rows of `reals`
    owner, choice, came_from, columns = 0, 1, 2, 3  # rows of `indices`
    for j in range(m):
        reals[column_price, j] = 0.0
        indices[owner, j] = -1

    for start in range(n):
        for j in range(m):
            reals[reach, j] = np.inf
            indices[columns, j] = j
        reals[row_price, start] = 0.0
        row, unsettled, length = start, m, 0.0
        while row >= 0:
            birth, death, alone = births[a + row], deaths[a + row], to_diagonal[a + row]
            base = length - reals[row_price, row]
            length, nearest = np.inf, 0
            for place in range(unsettled):
                j = indices[columns, place]
                saving = (birth - births[b + j]) ** 2 + (death - deaths[b + j]) ** 2 - alone - to_diagonal[b + j]
                through = base + min(saving, 0.0) - reals[column_price, j]
                shorter = through < reals[reach, j]
                indices[came_from, j] = row if shorter else indices[came_from, j]
                through = through if shorter else reals[reach, j]
                reals[reach, j] = through
                # Among equals a free column ends the search, and savings of zero make many equals.
                better = (through < length) | ((through == length) & (indices[owner, j] < 0))
                nearest = place if better else nearest
                length = min(through, length)
            unsettled -= 1
            column = indices[columns, nearest]
            indices[columns, nearest], indices[columns, unsettled] = indices[columns, unsettled], column
            row = indices[owner, column]

        reals[row_price, start] = length
        for place in range(unsettled + 1, m):
            j = indices[columns, place]
            reals[row_price, indices[owner, j]] += length - reals[reach, j]
            reals[column_price, j] -= length - reals[reach, j]
        while row != start:
            row = indices[came_from, column]
            indices[owner, column] = row
            indices[choice, row], column = column, indices[choice, row]

    # Summed afresh: adding the savings to the fixed sum would lose the digits of a small distance.
    cost = 0.0
    for j in range(m):
        row = indices[owner, j]
        if row < 0:
            cost += to_diagonal[b + j]
        else:
            paired = (births[a + row] - births[b + j]) ** 2 + (deaths[a + row] - deaths[b + j]) ** 2
            cost += min(paired, to_diagonal[a + row] + to_diagonal[b + j])
    return cost
