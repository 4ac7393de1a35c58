"""Operations on SIMD vectors of integers, so that one expression works on several sets at once.

The operators & | ^ + - << >> work lane by lane, and either side may be a plain integer.
A shift to the right brings in zeros. Lanes are int64, or int32 where that is enough: twice as
many of those fit in a register.
"""

import operator
from collections.abc import Callable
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
Ints = Any

_extending: Any = extending


def _lane_by_lane(function: Any, arity: int, emit: Callable[..., Any]) -> Any:
    """Teach Numba `function` on vectors, with plain integers spread over all the lanes."""

    def result(*operands: Any) -> Any:
        lanes = {each for each in operands if not isinstance(each, types.Integer)}
        found = lanes.pop() if len(lanes) == 1 else None
        return found if isinstance(found, Vector) and found.kind != types.float32 else None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        operands = [
            arg
            if isinstance(kind, Vector)
            else splat(
                builder, context.cast(builder, arg, kind, signature.return_type.kind), vector
            )
            for arg, kind in zip(args, signature.args, strict=True)
        ]
        return emit(builder, *operands)

    typers = {1: lambda a: result(a), 2: lambda a, b: result(a, b)}
    _extending.type_callable(function)(lambda _context: typers[arity])
    mixed = [(Vector, Vector), (Vector, types.Integer), (types.Integer, Vector)]
    for kinds in mixed if arity == 2 else [(Vector,)]:
        _extending.lower_builtin(function, *kinds)(lower)
    return function


def _new(arity: int, emit: Callable[..., Any]) -> Callable[..., Ints]:
    def compiled_only(*_: Ints) -> Ints:
        raise TypeError("vectors exist only in compiled code")

    _lane_by_lane(compiled_only, arity, emit)
    return compiled_only


def _is_set(builder: Any, lanes: Any) -> Any:
    return builder.icmp_signed("!=", lanes, lanes.type(None))


for _operator, _instruction in {
    operator.and_: ir.IRBuilder.and_,
    operator.or_: ir.IRBuilder.or_,
    operator.xor: ir.IRBuilder.xor,
    operator.add: ir.IRBuilder.add,
    operator.sub: ir.IRBuilder.sub,
    operator.lshift: ir.IRBuilder.shl,
    operator.rshift: ir.IRBuilder.lshr,
}.items():
    _lane_by_lane(_operator, 2, _instruction)

#: How many members each set has.
popcounts = _new(1, lambda builder, sets: llvm_call(builder, "ctpop", sets))
minimum = _new(2, lambda builder, lanes, limit: llvm_call(builder, "smin", lanes, limit))
#: A sum that stops at the ends of the lanes' range, and does not wrap round.
saturating_add = _new(2, lambda builder, left, right: llvm_call(builder, "sadd.sat", left, right))
#: Each set with only its lowest member left.
lowest_bits = _new(1, lambda builder, sets: builder.and_(sets, builder.sub(sets.type(None), sets)))
#: `unless(test, lanes)` keeps the lanes whose test is zero, and zeroes the rest.
unless = _new(2, lambda b, test, lanes: b.select(_is_set(b, test), lanes.type(None), lanes))
#: `where(test, lanes)` keeps the lanes whose test is not zero, and zeroes the rest.
where = _new(2, lambda b, test, lanes: b.select(_is_set(b, test), lanes, lanes.type(None)))
#: `or_else(first, second)` is `first or second` in each lane.
or_else = _new(2, lambda b, first, second: b.select(_is_set(b, first), first, second))


def _maker(kind: Any) -> Any:
    def typed(_context: Any, numbers: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vector = context.get_value_type(signature.return_type)(ir.Undefined)
            for lane, given in enumerate(numbers):
                number = context.cast(builder, builder.extract_value(args[0], lane), given, kind)
                vector = builder.insert_element(vector, number, LANE_NUMBER(lane))
            return vector

        return Vector(kind, len(numbers))(numbers), emit

    return _extending.intrinsic(typed)


def _narrowed(_context: Any, lanes: Any) -> Any:
    def emit(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
        halves = builder.bitcast(args[0], ir.VectorType(LANE_NUMBER, 2 * lanes.width))
        return shuffle(builder, halves, range(0, 2 * lanes.width, 2))

    return Vector(types.int32, lanes.width)(lanes), emit


def _nibbles(_context: Any, sets: Any, count: Any) -> Any:
    if not isinstance(count, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        places = [16 * lane + i for lane in range(sets.width) for i in range(count.literal_value)]
        halves = builder.bitcast(args[0], ir.VectorType(LANE_NUMBER, 2 * sets.width))
        halves = shuffle(builder, halves, [place // 8 for place in places])
        shifted = builder.lshr(halves, vector([4 * (place % 8) for place in places]))
        return builder.and_(shifted, vector([15] * len(places)))

    return Vector(types.int32, count.literal_value * sets.width)(sets, count), emit


def _load_bytes(_context: Any, array: Any, _offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = address(context, builder, signature, args, ir.VectorType(ir.IntType(8), 8))
        return builder.zext(builder.load(place, align=1), ir.VectorType(LANE_NUMBER, 8))

    return Vector(types.int32, 8)(array, types.int64), emit


def _load_words(_context: Any, array: Any, _offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = address(context, builder, signature, args, ir.VectorType(LANE_NUMBER, 8))
        return builder.load(place, align=4)

    return Vector(types.int32, 8)(array, types.int64), emit


def _store_words(_context: Any, array: Any, _offset: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], address(context, builder, signature, args, args[2].type), align=4)

    return types.void(array, types.int64, lanes), emit


def _nonzero_lanes(_context: Any, lanes: Any) -> Any:
    def emit(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
        flags = builder.bitcast(_is_set(builder, args[0]), ir.IntType(lanes.width))
        return builder.zext(flags, ir.IntType(64))

    return types.int64(lanes), emit


def _store_flags(_context: Any, array: Any, _offset: Any, _bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        flags = builder.trunc(args[2], ir.IntType(16))
        flags = builder.bitcast(flags, ir.VectorType(ir.IntType(1), 16))
        flags = builder.zext(flags, ir.VectorType(ir.IntType(8), 16))
        builder.store(flags, address(context, builder, signature, args, flags.type), align=1)

    return types.void(array, types.int64, types.int64), emit


def _store_fractions(
    _context: Any, floats: Any, _offset: Any, lanes: Any, _whole: Any, n: Any
) -> Any:
    if not isinstance(n, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), lanes.width)
        narrow = builder.trunc(args[2], ir.VectorType(LANE_NUMBER, lanes.width))
        part = splat(builder, builder.fdiv(ir.FloatType()(1), args[3]), vector)
        fractions = builder.fmul(builder.sitofp(narrow, vector), part)
        fractions = shuffle(builder, fractions, range(n.literal_value))
        builder.store(
            fractions, address(context, builder, signature, args, fractions.type), align=4
        )

    return types.void(floats, types.int64, lanes, types.float32, n), emit


#: The numbers of a tuple, one a lane, as int64 or as int32.
int64_vector, int32_vector = _maker(types.int64), _maker(types.int32)
#: The lower half of each lane of int64.
narrowed = _extending.intrinsic(_narrowed)
#: `nibbles(sets, n)` cuts each lane of int64 into n lanes of int32, with four bits in each.
nibbles = _extending.intrinsic(prefer_literal=True)(_nibbles)
#: `load_bytes(array, offset)` reads eight bytes into lanes of int32.
load_bytes = _extending.intrinsic(_load_bytes)
#: `load_words(array, offset)` and `store_words(array, offset, lanes)` copy eight 32-bit items.
load_words, store_words = _extending.intrinsic(_load_words), _extending.intrinsic(_store_words)
#: Which lanes are not zero, as a set.
nonzero_lanes = _extending.intrinsic(_nonzero_lanes)
#: `store_flags(array, offset, bits)` writes the lowest 16 bits as a byte each.
store_flags = _extending.intrinsic(_store_flags)
#: `store_fractions(floats, offset, lanes, whole, n)` writes the first n lanes, times 1 / whole.
store_fractions = _extending.intrinsic(prefer_literal=True)(_store_fractions)
