"""The one way in which this package calls Numba. Loading it takes half a second, so that waits until a kernel runs."""

from collections.abc import Callable
from functools import cached_property, partial, update_wrapper
from importlib import import_module
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable)


class _OnFirstUse:
    """Stands for what `compiler` makes of a function."""

    def __init__(self, compiler: Callable[[Callable], Any], function: Callable) -> None:
        update_wrapper(self, function)
        self.compiler, self.function = compiler, function

    @cached_property
    def _compiled(self) -> Any:
        return self.compiler(self.function)

    @property
    def _numba_type_(self) -> Any:
        """Numba asks for this when a kernel calls it."""
        return import_module("numba").typeof(self._compiled)

    def __call__(self, *arguments: Any) -> Any:
        return self._compiled(*arguments)


def _jitted(function: Callable) -> Any:
    jit = partial(import_module("numba").njit, function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    try:
        return jit(cache=True)
    except RuntimeError:  # Numba has found no folder that it may write to, so each process compiles anew
        return jit()


def _instruction(function: Callable) -> Any:
    return import_module("numba.extending").intrinsic(function)


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk and release the GIL. No `fastmath`: error bounds rely on IEEE rounding."""
    return cast(Function, _OnFirstUse(_jitted, function))


@partial(_OnFirstUse, _instruction)
def fused_multiply_add(_context: Any, a: Any, b: Any, c: Any) -> Any:
    """In a kernel, a * b + c with one rounding."""
    return a(a, b, c), lambda _, builder, __, arguments: builder.fma(*arguments)


def interpreted(function: Function) -> Function:
    """A kernel as plain Python, for work so slight that it is done before Numba would have loaded."""
    return cast(Function, cast(_OnFirstUse, function).function)
