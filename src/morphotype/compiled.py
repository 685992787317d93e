"""The one way in which this package calls Numba. Loading it takes half a second, so that waits until a kernel runs."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from typing import Any, TypeVar, cast

from filelock import FileLock

from morphotype.libraries import loaded

Function = TypeVar("Function", bound=Callable)
_POLL_SECONDS = 0.005


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk and release the GIL. No `fastmath`: error bounds rely on IEEE rounding."""
    return cast(Function, _Kernel(function))


def interpreted(function: Function) -> Function:
    """A kernel as plain Python, for work so slight that it is done before Numba would have loaded."""
    return cast(Function, cast(_Kernel, function).function)


class _Kernel:
    def __init__(self, function: Callable) -> None:
        update_wrapper(self, function)
        self.function = function
        self._compiled: Any = None

    def __call__(self, *arguments: Any) -> Any:
        if self._compiled is None:
            self._compiled = self._compiled_for(arguments)
        return self._compiled(*arguments)

    def _compiled_for(self, arguments: tuple) -> Any:
        """While one process compiles it, the others wait for the result and leave their cores free."""
        try:
            compiled = _jit(self.function, cache=True)
            turn: Any = FileLock(Path(compiled.stats.cache_path, f"{self.function.__name__}.lock"))
        except RuntimeError:  # Numba has found no folder that it may write to, so each process compiles anew
            compiled, turn = _jit(self.function), None
        with turn.acquire(poll_interval=_POLL_SECONDS) if turn else nullcontext():
            compiled.compile(tuple(map(_numba().typeof, arguments)))
        return compiled

    @cached_property
    def _inner(self) -> Any:
        """Most of the time for compiling a short function goes on its way in from Python."""
        return _jit(self.function, no_cpython_wrapper=True)

    @property
    def _numba_type_(self) -> Any:
        """Numba asks for this when a kernel calls it."""
        return _numba().typeof(self._inner)


class _FusedMultiplyAdd:
    """In a kernel, a * b + c with one rounding."""

    @cached_property
    def _numba_type_(self) -> Any:
        @_numba().extending.intrinsic
        def instruction(_context: Any, a: Any, b: Any, c: Any) -> Any:
            return a(a, b, c), lambda _, builder, __, arguments: builder.fma(*arguments)

        self._inner = _jit(lambda a, b, c: instruction(a, b, c), no_cpython_wrapper=True)
        return _numba().typeof(self._inner)


fused_multiply_add: Any = _FusedMultiplyAdd()


def _jit(function: Callable, **options: bool) -> Any:
    return _numba().njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)


@cache
def _numba() -> Any:
    loaded("scipy.linalg")  # Numba would import it later, whatever other threads are importing
    return loaded("numba")
