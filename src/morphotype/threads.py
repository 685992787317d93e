"""The one way in which this package shares work among threads. Kernels and NumPy release the GIL."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from joblib import Parallel, delayed, effective_n_jobs
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_MOST_THREADS = 4  # each holds large arrays, and more gain little against the GIL


def in_threads(function: Callable[[Item], Outcome], items: Iterable[Item], jobs: int) -> Iterator[Outcome]:
    """The outcomes, in the order of `items`. `jobs` is -1 for all cores."""
    listed = list(items)
    count = max(1, min(effective_n_jobs(jobs), _MOST_THREADS, len(listed)))
    return Parallel(count, backend="threading", return_as="generator")(delayed(function)(item) for item in listed)


@contextmanager
def own_threads() -> Iterator[None]:
    """Keep BLAS to one thread, so that `jobs` bounds the cores in use and no sum depends on their number.

    The warning filters are restored too, since libraries that change them in several threads can leave them changed.
    """
    with threadpool_limits(1), warnings.catch_warnings():
        yield
