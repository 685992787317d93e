"""The one way in which this package shares work among threads. Kernels and NumPy release the GIL."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ContextDecorator, ExitStack, contextmanager
from functools import cached_property
from threading import Lock
from typing import TypeVar

from joblib import Parallel, delayed, effective_n_jobs
from threadpoolctl import ThreadpoolController, threadpool_limits

from morphotype.libraries import loaded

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


class _OneThread(ContextDecorator):
    """Keep BLAS to one thread while any caller is inside: on one scan's small matrices, more only wait for each other."""

    def __init__(self) -> None:
        self._lock, self._callers, self._stack = Lock(), 0, ExitStack()

    @cached_property
    def _libraries(self) -> ThreadpoolController:
        loaded("scipy.linalg")  # it has a BLAS of its own, and only what is loaded can be found
        return ThreadpoolController()

    def __enter__(self) -> None:
        with self._lock:
            if not self._callers:
                self._stack.enter_context(self._libraries.limit(limits=1, user_api="blas"))
            self._callers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                self._stack.close()


one_thread = _OneThread()
