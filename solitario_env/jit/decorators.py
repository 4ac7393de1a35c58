"""The ways to compile a function. None of them can allocate, and none checks bounds."""

import gc
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from solitario_env.jit.cache import KernelCache
from solitario_env.jit.numba_internals import compile_helper, compile_kernel
from solitario_env.support.compile_notice import compile_begins

F = TypeVar("F", bound=Callable[..., Any])

_config: Any = numba.config
_event: Any = event

if _config.DISABLE_JIT:
    raise RuntimeError(
        "NUMBA_DISABLE_JIT is set, but Solitario's engine uses SIMD instructions and runs only"
        " compiled: unset that variable"
    )


class _CompileListener(_event.Listener):  # type: ignore[misc]
    """Gives notice, and pauses the garbage collector, which would take a tenth of the time.

    Compilations nest, but Numba's lock keeps those of two threads apart.
    """

    _paused_for: object = None

    def on_start(self, compilation: Any) -> None:
        if compilation.data["dispatcher"].py_func.__module__.startswith("solitario_env"):
            compile_begins()
            if gc.isenabled():
                self._paused_for = compilation.data
                gc.disable()

    def on_end(self, compilation: Any) -> None:
        if compilation.data is self._paused_for:
            gc.enable()


_event.register("numba:compile", _CompileListener())


def inlined(function: F) -> F:
    """Compile a small function that only compiled code calls."""
    return cast("F", compile_helper(function, inline=True))


def called(function: F) -> F:
    """Compile a larger function that only compiled code calls."""
    return cast("F", compile_helper(function, inline=False))


def kernel(function: F) -> F:
    """Compile and cache a function that Python calls. It frees the GIL."""
    return cast("F", compile_kernel(function, KernelCache(function), frees_gil=True))


def atomic_kernel(function: F) -> F:
    """A short `kernel` that keeps the GIL, so that no other thread sees its work half done."""
    return cast("F", compile_kernel(function, KernelCache(function), frees_gil=False))
