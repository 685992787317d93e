"""The one way in which this package calls Numba."""

from collections.abc import Callable
from typing import TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable)


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk and release the GIL. No `fastmath`: error bounds rely on IEEE rounding."""
    try:
        return cast(Function, njit(cache=True, nogil=True, error_model="numpy")(function))
    except RuntimeError:  # Numba has found no folder that it may write to, so each process compiles anew
        return cast(Function, njit(nogil=True, error_model="numpy")(function))
