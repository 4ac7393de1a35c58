"""The tools of compiled code: its arrays and records, and the ways to compile a function.

No compiled function can allocate, and none checks bounds.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from solitario_env.jit.numba_internals import compile_helper, compile_kernel

#: Type checkers know nothing of the fields of a record array, so its dtype is left open.
Array = NDArray[Any]
#: One element of a record array, whose fields compiled code reads as attributes.
Record = Any

CACHE_LINE = 64

F = TypeVar("F", bound=Callable[..., Any])

_config: Any = numba.config


def aligned_zeros(size: int, kind: Any = np.float32) -> Array:
    """Zeros that begin on a cache line, so that no SIMD load straddles two."""
    spare = np.zeros(size + CACHE_LINE, kind)
    start = -spare.ctypes.data % CACHE_LINE // spare.itemsize
    return spare[start : start + size]


def record_type(*, align: bool = False, **fields: Any) -> np.dtype[np.void]:
    """The dtype of records with these fields, each of which is a type, or a type and a shape."""
    return np.dtype(list(fields.items()), align=align)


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
    return cast("F", compile_kernel(function, frees_gil=True))


def atomic_kernel(function: F) -> F:
    """A short `kernel` that keeps the GIL, so that no other thread sees its work half done."""
    return cast("F", compile_kernel(function, frees_gil=False))
