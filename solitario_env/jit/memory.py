"""Instructions on memory that Numba lacks: an atomic sum, and a prefetch."""

from typing import Any

from llvmlite import ir
from numba import extending, types

from solitario_env.jit.arrays import CACHE_LINE
from solitario_env.jit.numba_internals import array_data

_extending: Any = extending


def _fetch_and_add(_context: Any, counters: Any, _index: Any, _amount: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        place = builder.gep(array_data(context, builder, counters, args[0]), [args[1]])
        return builder.atomic_rmw("add", place, args[2], "seq_cst")

    return types.int64(counters, types.int64, types.int64), emit


def _prefetch(_context: Any, array: Any, size: Any) -> Any:
    if not isinstance(size, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        address, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address, number, number, number])
        call = builder.module.declare_intrinsic("llvm.prefetch", fnty=kind)
        start = builder.bitcast(array_data(context, builder, array, args[0]), address)
        to_write, keep_close, as_data = number(1), number(3), number(1)
        for offset in range(0, size.literal_value * array.dtype.bitwidth // 8, CACHE_LINE):
            builder.call(
                call, [builder.gep(start, [number(offset)]), to_write, keep_close, as_data]
            )

    return types.void(array, size), emit


#: `prefetch(array, size)` begins to bring so many elements into the cache, to be written soon.
prefetch = _extending.intrinsic(prefer_literal=True)(_prefetch)
#: `fetch_and_add(counters, index, amount)` adds to an int64 atomically, and gives its old value.
fetch_and_add = _extending.intrinsic(_fetch_and_add)
