"""An atomic sum, which Numba lacks on the CPU."""

from typing import Any

from numba import extending, types

from solitario_env.jit.numba_internals import array_data

_extending: Any = extending


def _fetch_and_add(_context: Any, counters: Any, _index: Any, _amount: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        place = builder.gep(array_data(context, builder, counters, args[0]), [args[1]])
        return builder.atomic_rmw("add", place, args[2], "seq_cst")

    return types.int64(counters, types.int64, types.int64), emit


#: `fetch_and_add(counters, index, amount)` adds to an int64 atomically, and gives its old value.
fetch_and_add = _extending.intrinsic(_fetch_and_add)
