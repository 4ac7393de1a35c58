"""Operations on lanes of int64, so that one expression works on several sets of cards at once.

The operators & | ^ + - << >> work lane by lane, and either side may be a plain integer.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types

from solitario_env.engine.lanes import LANE_NUMBER, Lanes, address, llvm_call, picked, splat

#: Lanes of int64. Type checkers know them only from inside compiled code.
Ints = Any

_extending: Any = extending


def _lane_by_lane(function: Any, arity: int, emit: Callable[..., Any]) -> Any:
    """Teach Numba `function` on lanes, with plain integers spread over all the lanes."""

    def result(*operands: Any) -> Any:
        lanes = {each for each in operands if not isinstance(each, types.Integer)}
        found = lanes.pop() if len(lanes) == 1 else None
        return found if isinstance(found, Lanes) and found.kind == types.int64 else None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        operands = [
            arg
            if isinstance(kind, Lanes)
            else splat(builder, context.cast(builder, arg, kind, types.int64), vector)
            for arg, kind in zip(args, signature.args, strict=True)
        ]
        return emit(builder, *operands)

    typers = {1: lambda a: result(a), 2: lambda a, b: result(a, b)}
    _extending.type_callable(function)(lambda _context: typers[arity])
    mixed = [(Lanes, Lanes), (Lanes, types.Integer), (types.Integer, Lanes)]
    for kinds in mixed if arity == 2 else [(Lanes,)]:
        _extending.lower_builtin(function, *kinds)(lower)
    return function


def _new(arity: int, emit: Callable[..., Any]) -> Callable[..., Ints]:
    def compiled_only(*_: Ints) -> Ints:
        raise TypeError("lanes exist only in compiled code")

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
    operator.rshift: ir.IRBuilder.ashr,
}.items():
    _lane_by_lane(_operator, 2, _instruction)

#: How many members each set has.
counts = _new(1, lambda builder, sets: llvm_call(builder, "ctpop", sets))
#: The lowest member of each set; 64 if it is empty.
lowests = _new(1, lambda builder, sets: llvm_call(builder, "cttz", sets, ir.IntType(1)(0)))
#: How many of the 64 bits lie above each set's highest member.
headroom = _new(1, lambda builder, sets: llvm_call(builder, "ctlz", sets, ir.IntType(1)(0)))
at_most = _new(2, lambda builder, lanes, limit: llvm_call(builder, "smin", lanes, limit))
#: `where(test, lanes)` keeps the lanes whose test is not zero, and zeroes the rest.
where = _new(2, lambda b, test, lanes: b.select(_is_set(b, test), lanes, lanes.type(None)))
#: `or_else(first, second)` is `first or second` in each lane.
or_else = _new(2, lambda b, first, second: b.select(_is_set(b, first), first, second))


def _lanes_of(_context: Any, numbers: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(signature.return_type)(ir.Undefined)
        for lane, kind in enumerate(numbers):
            number = context.cast(builder, builder.extract_value(args[0], lane), kind, types.int64)
            vector = builder.insert_element(vector, number, LANE_NUMBER(lane))
        return vector

    return Lanes(types.int64, len(numbers))(numbers), emit


def _lane(_context: Any, lanes: Any, _number: Any) -> Any:
    return types.int64(lanes, types.int64), lambda _c, b, _s, args: b.extract_element(*args)


def _put_shares(_context: Any, floats: Any, _offset: Any, lanes: Any, _whole: Any, n: Any) -> Any:
    if not isinstance(n, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), lanes.width)
        narrow = builder.trunc(args[2], ir.VectorType(LANE_NUMBER, lanes.width))
        part = splat(builder, builder.fdiv(ir.FloatType()(1), args[3]), vector)
        shares = builder.fmul(builder.sitofp(narrow, vector), part)
        shares = picked(builder, shares, range(n.literal_value))
        builder.store(shares, address(context, builder, signature, args, shares.type), align=4)

    return types.void(floats, types.int64, lanes, types.float32, n), emit


#: The numbers of a tuple, one a lane.
lanes_of = _extending.intrinsic(_lanes_of)
#: `lane(lanes, i)` is the number in lane i.
lane = _extending.intrinsic(_lane)
#: `put_shares(floats, offset, lanes, whole, n)` writes the first n lanes, times 1 / whole.
put_shares = _extending.intrinsic(prefer_literal=True)(_put_shares)
