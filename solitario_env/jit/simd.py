"""SIMD vectors: several numbers, one in each lane, held in the processor's registers.

Numba's own loops go through memory and vectorise only by luck. These types are LLVM's vectors,
which it maps to whatever the processor has.

On vectors of integers the operators & | ^ + - << >> work lane by lane, and either side may be a
plain integer. A shift to the right brings in zeros. Lanes are int64, or int32 where that is enough,
since twice as many of those fit in a register. Vectors of float32 serve small networks, and none of
their operations reorders a sum.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types

from solitario_env.jit.numba_internals import intrinsic

#: Type checkers know vectors only from inside compiled code.
Ints = Any
Floats = Any

_extending: Any = extending
_Type: Any = types.Type
_UniTuple: Any = types.UniTuple
_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


class Vector(_Type):  # type: ignore[misc]
    """The Numba type of `width` numbers of one kind."""

    def __init__(self, kind: Any, width: int) -> None:
        self.kind, self.width = kind, width
        super().__init__(name=f"Vector({kind}, {width})")


@_extending.register_model(Vector)
class _VectorModel(_extending.models.PrimitiveModel):  # type: ignore[misc]
    """Tells Numba that a `Vector` is one of LLVM's vectors."""

    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.kind).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.width))


def _address(builder: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Emit the address of an item of a flat array, as a pointer to a vector."""
    return builder.bitcast(builder.gep(array, [offset]), vector.as_pointer())


def _shuffle(builder: Any, vector: Any, lanes: Any) -> Any:
    """Emit a vector made of some lanes of another."""
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, len(lanes))([*lanes]))


def _splat(builder: Any, scalar: Any, vector: Any) -> Any:
    """Emit a vector with one number in every lane."""
    first = builder.insert_element(vector(ir.Undefined), scalar, _INT32(0))
    return _shuffle(builder, first, [0] * vector.count)


def _llvm_call(builder: Any, name: str, *args: Any) -> Any:
    """Emit a call of one of LLVM's own functions, whose result has its first argument's type."""
    vector = args[0].type
    element = "f32" if vector.element == ir.FloatType() else str(vector.element)
    name = f"llvm.{name}.v{vector.count}{element}"
    if name not in builder.module.globals:
        ir.Function(builder.module, ir.FunctionType(vector, [arg.type for arg in args]), name)
    return builder.call(builder.module.globals[name], args)


def _halves(builder: Any, lanes: Any) -> Any:
    """Emit each lane of int64 as two lanes of int32, the lower half first."""
    return builder.bitcast(lanes, ir.VectorType(_INT32, 2 * lanes.type.count))


def _is_set(builder: Any, lanes: Any) -> Any:
    return builder.icmp_signed("!=", lanes, lanes.type(None))


def _is_positive(builder: Any, floats: Any) -> Any:
    return builder.fcmp_ordered(">", floats, floats.type(None))


def _store(builder: Any, array: Any, offset: Any, vector: Any) -> None:
    builder.store(vector, _address(builder, array, offset, vector.type), align=1)


#: `store_vector(array, offset, vector)` writes a vector's bytes to a flat array.
store_vector = intrinsic(lambda _, array, offset, vector: types.void(array, types.int64, vector))(
    _store
)


def loader(width: int) -> Any:
    """Make `load(array, offset)`, which reads `width` values of a flat array."""

    @intrinsic(lambda _, array, offset: Vector(array.dtype, width)(array, types.int64))
    def load(builder: Any, array: Any, offset: Any) -> Any:
        vector = ir.VectorType(array.type.pointee, width)
        return builder.load(_address(builder, array, offset, vector), align=1)

    return load


load_eight = loader(8)


def _lane_by_lane(arity: int, emit: Callable[..., Any], function: Any = None) -> Any:
    """Teach Numba a function of integer vectors, with plain integers spread over all the lanes.

    With no `function`, it is a new one that exists only in compiled code.
    """

    def compiled_only(*_: Ints) -> Ints:
        raise TypeError("vectors exist only in compiled code")

    def result(*operands: Any) -> Any:
        lanes = {each for each in operands if not isinstance(each, types.Integer)}
        found = lanes.pop() if len(lanes) == 1 else None
        return found if isinstance(found, Vector) and found.kind != types.float32 else None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, operands = signature.return_type, []
        for operand, kind in zip(args, signature.args, strict=True):
            if kind != vector:
                number = context.cast(builder, operand, kind, vector.kind)
                operand = _splat(builder, number, context.get_value_type(vector))
            operands.append(operand)
        return emit(builder, *operands)

    function, typers = (
        function or compiled_only,
        {1: lambda a: result(a), 2: lambda a, b: result(a, b)},
    )
    _extending.type_callable(function)(lambda _context: typers[arity])
    mixed = [(Vector, Vector), (Vector, types.Integer), (types.Integer, Vector)]
    for kinds in mixed if arity == 2 else [(Vector,)]:
        _extending.lower_builtin(function, *kinds)(lower)
    return function


for _name in ("and_", "or_", "xor", "add", "sub"):
    _lane_by_lane(2, getattr(ir.IRBuilder, _name), getattr(operator, _name))
_lane_by_lane(2, ir.IRBuilder.shl, operator.lshift)
_lane_by_lane(2, ir.IRBuilder.lshr, operator.rshift)

#: How many members each set has.
popcounts = _lane_by_lane(1, lambda b, sets: _llvm_call(b, "ctpop", sets))
minimum = _lane_by_lane(2, lambda b, *both: _llvm_call(b, "smin", *both))
#: A sum that stops at the ends of the lanes' range, and does not wrap round.
saturating_add = _lane_by_lane(2, lambda b, *both: _llvm_call(b, "sadd.sat", *both))
#: Each set with only its lowest member left.
lowest_bits = _lane_by_lane(1, lambda b, sets: b.and_(sets, b.sub(sets.type(None), sets)))
#: `unless(test, lanes)` keeps the lanes whose test is zero, and zeroes the rest.
unless = _lane_by_lane(
    2, lambda b, test, lanes: b.select(_is_set(b, test), lanes.type(None), lanes)
)
#: `where(test, lanes)` keeps the lanes whose test is not zero, and zeroes the rest.
where = _lane_by_lane(2, lambda b, test, lanes: b.select(_is_set(b, test), lanes, lanes.type(None)))
#: `or_else(first, second)` is `first or second` in each lane.
or_else = _lane_by_lane(2, lambda b, first, second: b.select(_is_set(b, first), first, second))


def _maker(kind: Any) -> Any:
    @intrinsic(lambda _, numbers: Vector(kind, len(numbers))(_UniTuple(kind, len(numbers))))
    def make(builder: Any, numbers: Any) -> Any:
        vector = ir.VectorType(numbers.type.element, numbers.type.count)(ir.Undefined)
        for lane in range(numbers.type.count):
            number = builder.extract_value(numbers, lane)
            vector = builder.insert_element(vector, number, _INT32(lane))
        return vector

    return make


#: The numbers of a tuple, one a lane, as int64 or as int32.
int64_vector, int32_vector = _maker(types.int64), _maker(types.int32)


@intrinsic(lambda _, lanes: Vector(types.int32, lanes.width)(lanes))
def narrowed(builder: Any, lanes: Any) -> Any:
    """The lower half of each lane of int64."""
    return _shuffle(builder, _halves(builder, lanes), range(0, 2 * lanes.type.count, 2))


@intrinsic(lambda _, lanes: Vector(types.int32, lanes.width)(lanes))
def widened(builder: Any, lanes: Any) -> Any:
    """Lanes of bytes as int32."""
    return builder.zext(lanes, ir.VectorType(_INT32, lanes.type.count))


@intrinsic(lambda _, sets: Vector(types.int32, 10 * sets.width)(sets))
def ten_nibbles(builder: Any, sets: Any) -> Any:
    """The lowest 40 bits of each lane of int64, cut into ten lanes of int32."""
    places = [16 * lane + i for lane in range(sets.type.count) for i in range(10)]
    halves = _shuffle(builder, _halves(builder, sets), [place // 8 for place in places])
    shifted = builder.lshr(halves, halves.type([4 * (place % 8) for place in places]))
    return builder.and_(shifted, halves.type([15] * len(places)))


@intrinsic(lambda _, lanes: types.int64(lanes))
def nonzero_lanes(builder: Any, lanes: Any) -> Any:
    """Which lanes are not zero, as a set."""
    flags = builder.bitcast(_is_set(builder, lanes), ir.IntType(lanes.type.count))
    return builder.zext(flags, _INT64)


@intrinsic(lambda _, bits: Vector(types.int8, 16)(types.int16))
def flag_bytes(builder: Any, bits: Any) -> Any:
    """The lowest 16 bits of a number, as a byte each."""
    flags = builder.bitcast(bits, ir.VectorType(ir.IntType(1), 16))
    return builder.zext(flags, ir.VectorType(ir.IntType(8), 16))


@intrinsic(
    lambda _, out, offset, lanes, whole, n: types.void(out, types.int64, lanes, types.float32, n)
)
def store_fractions(builder: Any, out: Any, offset: Any, lanes: Any, whole: Any, n: int) -> None:
    """Write the first `n` lanes, times 1 / `whole`. `n` must be a constant."""
    vector = ir.VectorType(ir.FloatType(), lanes.type.count)
    narrow = builder.trunc(lanes, ir.VectorType(_INT32, vector.count))
    part = _splat(builder, builder.fdiv(whole.type(1), whole), vector)
    fractions = builder.fmul(builder.sitofp(narrow, vector), part)
    _store(builder, out, offset, _shuffle(builder, fractions, range(n)))


_on_two_vectors = intrinsic(lambda _, left, right: left(left, right))
add, multiply = _on_two_vectors(ir.IRBuilder.fadd), _on_two_vectors(ir.IRBuilder.fmul)


@_on_two_vectors
def where_positive(builder: Any, gate: Any, floats: Any) -> Any:
    """Keep the lanes whose gate is above zero, and zero the rest."""
    return builder.select(_is_positive(builder, gate), floats, floats.type(None))


@intrinsic(lambda _, total, floats, scale: total(total, floats, types.float32))
def multiply_add(builder: Any, total: Any, floats: Any, scale: Any) -> Any:
    """`total + floats * scale`, rounded once on every processor.

    One that has no FMA instruction is slower for it, but gives the same result.
    """
    return _llvm_call(builder, "fma", floats, _splat(builder, scale, total.type), total)


@intrinsic(lambda _, lanes: Vector(types.float32, lanes.width)(lanes))
def as_floats(builder: Any, lanes: Any) -> Any:
    return builder.sitofp(lanes, ir.VectorType(ir.FloatType(), lanes.type.count))


@intrinsic(lambda _, floats: types.int64(floats))
def positive_lanes(builder: Any, floats: Any) -> Any:
    """Which of 64 lanes are above zero, as a set."""
    return builder.bitcast(_is_positive(builder, floats), _INT64)


@intrinsic(lambda _, floats: types.float32(floats))
def horizontal_sum(builder: Any, floats: Any) -> Any:
    """The sum of all lanes."""
    while half := floats.type.count // 2:
        low, high = (_shuffle(builder, floats, range(at, at + half)) for at in (0, half))
        floats = builder.fadd(low, high)
    return builder.extract_element(floats, _INT32(0))
