"""Type aliases for the arrays that compiled code works on, and aligned memory."""

from typing import Any

import numpy as np

#: A NumPy array. Type checkers cannot see the fields of a record array, so it is left untyped.
Array = Any
#: One element of a record array, whose fields compiled code reads as attributes.
Record = Any

_CACHE_LINE = 64


def aligned_zeros(size: int) -> Array:
    """Float32 zeros that begin on a cache line, so that no SIMD load straddles two."""
    spare = np.zeros(size + _CACHE_LINE // 4, np.float32)
    start = -spare.ctypes.data % _CACHE_LINE // 4
    return spare[start : start + size]
