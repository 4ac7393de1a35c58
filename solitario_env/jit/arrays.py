"""Type aliases for the arrays that compiled code works on, and aligned memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

#: Type checkers know nothing of the fields of a record array, so its dtype is left open.
Array = NDArray[Any]
#: One element of a record array, whose fields compiled code reads as attributes.
Record = Any

CACHE_LINE = 64


def aligned_zeros(size: int, kind: Any = np.float32) -> Array:
    """Zeros that begin on a cache line, so that no SIMD load straddles two."""
    spare = np.zeros(size + CACHE_LINE, kind)
    start = -spare.ctypes.data % CACHE_LINE // spare.itemsize
    return spare[start : start + size]
