"""Operations on lanes of float32, for small networks. None of them reorders a sum."""

from typing import Any

from llvmlite import ir
from numba import extending, types

from solitario_env.engine.lanes import LANE_NUMBER, Lanes, address, llvm_call, picked, splat

_extending: Any = extending


def loader(width: int) -> Any:
    """Make `load(floats, offset)`, which reads `width` values of a flat float32 array."""

    def typed(_context: Any, floats: Any, _offset: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vector = context.get_value_type(signature.return_type)
            return builder.load(address(context, builder, signature, args, vector), align=4)

        return Lanes(types.float32, width)(floats, types.int64), emit

    return _extending.intrinsic(typed)


def _put(_context: Any, floats: Any, _offset: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], address(context, builder, signature, args, args[2].type), align=4)

    return types.void(floats, types.int64, lanes), emit


def _add(_context: Any, left: Any, _right: Any) -> Any:
    return left(left, left), lambda _c, builder, _s, args: builder.fadd(*args)


def _multiply(_context: Any, left: Any, _right: Any) -> Any:
    return left(left, left), lambda _c, builder, _s, args: builder.fmul(*args)


def _add_scaled(_context: Any, total: Any, _lanes: Any, _scale: Any) -> Any:
    def emit(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
        return llvm_call(
            builder, "fmuladd", args[1], splat(builder, args[2], args[0].type), args[0]
        )

    return total(total, total, types.float32), emit


def _where_positive(_context: Any, gate: Any, _lanes: Any) -> Any:
    def emit(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
        zeros = args[0].type(None)
        return builder.select(builder.fcmp_ordered(">", args[0], zeros), args[1], zeros)

    return gate(gate, gate), emit


def _positive_lanes(_context: Any, lanes: Any) -> Any:
    def emit(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
        flags = builder.fcmp_ordered(">", args[0], args[0].type(None))
        return builder.bitcast(flags, ir.IntType(64))

    return (types.int64(lanes), emit) if lanes.width == 64 else None


def _total(_context: Any, lanes: Any) -> Any:
    def emit(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
        vector = args[0]
        while (half := vector.type.count // 2) >= 1:
            low, high = (picked(builder, vector, range(at, at + half)) for at in (0, half))
            vector = builder.fadd(low, high)
        return builder.extract_element(vector, LANE_NUMBER(0))

    return types.float32(lanes), emit


#: `put(floats, offset, lanes)` writes lanes to a flat float32 array.
put = _extending.intrinsic(_put)
add = _extending.intrinsic(_add)
multiply = _extending.intrinsic(_multiply)
#: `add_scaled(total, lanes, scale)` is total + lanes * scale.
add_scaled = _extending.intrinsic(_add_scaled)
#: `where_positive(gate, lanes)` keeps the lanes whose gate is above zero, and zeroes the rest.
where_positive = _extending.intrinsic(_where_positive)
#: Which of 64 lanes are above zero, as a set.
positive_lanes = _extending.intrinsic(_positive_lanes)
#: The sum of all lanes.
total = _extending.intrinsic(_total)
