"""The ways to compile a function. None of them can allocate, and none checks bounds."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from solitario_env.jit.cache import KernelCache
from solitario_env.jit.numba_internals import compile_helper, compile_kernel

F = TypeVar("F", bound=Callable[..., Any])

_config: Any = numba.config

if _config.DISABLE_JIT:
    raise RuntimeError(
        "NUMBA_DISABLE_JIT is set, but Solitario's engine uses SIMD instructions and runs only"
        " compiled: unset that variable"
    )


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
