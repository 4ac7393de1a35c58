import gc

import numba
import pytest
from numba import TypingError

from solitario_env.jit import inlined
from solitario_env.jit.bits import mix


@pytest.mark.parametrize("was_enabled", [True, False])
def test_compiling_leaves_the_garbage_collector_as_it_was(was_enabled):
    def nested(bits):
        return mix(bits)

    def broken(bits):
        return bits.missing

    nested.__module__ = broken.__module__ = "solitario_env.jit.bits"
    (gc.enable if was_enabled else gc.disable)()
    try:
        inlined(nested).compile("(int16,)")
        assert gc.isenabled() == was_enabled
        with pytest.raises(TypingError):
            inlined(broken).compile("(int16,)")
        assert gc.isenabled() == was_enabled
    finally:
        gc.enable()


def test_numba_compiles_other_code_as_if_we_were_not_there():
    names = {}
    exec("def generated(x): return x + 1", names)
    assert names["generated"].__module__ is None
    assert numba.njit(names["generated"])(1) == 2
