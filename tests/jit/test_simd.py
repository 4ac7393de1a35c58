import os

import pytest

from helpers import python

# The product is 1 + 2**-11 + 2**-24, whose last term is lost if it is rounded before the sum.
MULTIPLY_ADD = """
import numba, numpy as np
from solitario_env.jit.simd import loader, multiply_add, store_vector
load, factor = loader(32), np.float32(1 + 2**-12)
total = np.full(32, -1 - 2**-11, np.float32)
numba.njit(lambda t, v, f: store_vector(t, 0, multiply_add(load(t, 0), load(v, 0), f)))(
    total, np.full(32, factor), factor
)
print(set(np.log2(total).tolist()))
"""


@pytest.mark.slow
@pytest.mark.parametrize("processor", [{}, {"NUMBA_CPU_NAME": "generic"}], ids=["own", "generic"])
def test_multiply_add_rounds_once_on_every_processor(processor):
    assert python(MULTIPLY_ADD, env=os.environ | processor) == "{-24.0}"
