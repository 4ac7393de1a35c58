"""Operations on SIMD vectors of float32, for small networks. None of them reorders a sum."""

from typing import Any

from llvmlite import ir
from numba import extending, types

from solitario_env.jit.simd.vector_type import (
    LANE_NUMBER,
    Vector,
    address,
    llvm_call,
    shuffle,
    splat,
)

#: Type checkers know vectors only from inside compiled code.
Floats = Any

_extending: Any = extending


def loader(width: int) -> Any:
    """Make `load(array, offset)`, which reads `width` values of a flat array."""

    def typed(_context: Any, array: Any, _offset: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vector = context.get_value_type(signature.return_type)
            return builder.load(address(context, builder, signature, args, vector), align=4)

        return Vector(array.dtype, width)(array, types.int64), emit

    return _extending.intrinsic(typed)


def _store(_context: Any, floats: Any, _offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], address(context, builder, signature, args, args[2].type), align=4)

    return types.void(floats, types.int64, vector), emit


def _add(_context: Any, left: Any, _right: Any) -> Any:
    return left(left, left), lambda _c, builder, _s, args: builder.fadd(*args)


def _multiply(_context: Any, left: Any, _right: Any) -> Any:
    return left(left, left), lambda _c, builder, _s, args: builder.fmul(*args)


def _multiply_add(_context: Any, total: Any, _vector: Any, _scale: Any) -> Any:
    def emit(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
        return llvm_call(builder, "fma", args[1], splat(builder, args[2], args[0].type), args[0])

    return total(total, total, types.float32), emit


def _where_positive(_context: Any, gate: Any, _vector: Any) -> Any:
    def emit(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
        zeros = args[0].type(None)
        return builder.select(builder.fcmp_ordered(">", args[0], zeros), args[1], zeros)

    return gate(gate, gate), emit


def _as_floats(_context: Any, integers: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sitofp(args[0], context.get_value_type(signature.return_type))

    return Vector(types.float32, integers.width)(integers), emit


def _positive_lanes(_context: Any, vector: Any) -> Any:
    def emit(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
        flags = builder.fcmp_ordered(">", args[0], args[0].type(None))
        return builder.bitcast(flags, ir.IntType(64))

    return (types.int64(vector), emit) if vector.width == 64 else None


def _horizontal_sum(_context: Any, vector: Any) -> Any:
    def emit(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
        vector = args[0]
        while (half := vector.type.count // 2) >= 1:
            low, high = (shuffle(builder, vector, range(at, at + half)) for at in (0, half))
            vector = builder.fadd(low, high)
        return builder.extract_element(vector, LANE_NUMBER(0))

    return types.float32(vector), emit


#: `store(floats, offset, vector)` writes a vector to a flat float32 array.
store = _extending.intrinsic(_store)
add = _extending.intrinsic(_add)
multiply = _extending.intrinsic(_multiply)
#: `multiply_add(total, vector, scale)` is total + vector * scale, rounded once on every
#: processor. One that has no FMA instruction is slower for it, but gives the same result.
multiply_add = _extending.intrinsic(_multiply_add)
#: `where_positive(gate, vector)` keeps the lanes whose gate is above zero, and zeroes the rest.
where_positive = _extending.intrinsic(_where_positive)
as_floats = _extending.intrinsic(_as_floats)
#: Which of 64 lanes are above zero, as a set.
positive_lanes = _extending.intrinsic(_positive_lanes)
#: The sum of all lanes.
horizontal_sum = _extending.intrinsic(_horizontal_sum)
