"""Sets as the bits of an int64: the processor's own instructions, and a hash."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import extending, types

from solitario_env.engine.compiling import inlined

_intrinsic: Any = extending.intrinsic


def _unary(emit: Callable[[Any, Any], Any]) -> Callable[[int], int]:
    def typed(_context: Any, _bits: Any) -> Any:
        return types.int64(types.int64), lambda _c, builder, _s, args: emit(builder, *args)

    return cast("Callable[[int], int]", _intrinsic(typed))


def _binary(emit: Callable[[Any, Any, Any], Any]) -> Callable[[int, int], int]:
    def typed(_context: Any, _left: Any, _right: Any) -> Any:
        signature = types.int64(types.int64, types.int64)
        return signature, lambda _c, builder, _s, args: emit(builder, *args)

    return cast("Callable[[int, int], int]", _intrinsic(typed))


def _zeros(instruction: Any, bits: Any) -> Any:
    """Count zeros, with an empty set defined to have 64."""
    return instruction(bits, ir.IntType(1)(0))


#: How many members a set has.
count = _unary(lambda builder, bits: builder.ctpop(bits))
#: The lowest member of a set; 64 if it is empty.
lowest = _unary(lambda builder, bits: _zeros(builder.cttz, bits))
#: The highest member of a set; -1 if it is empty.
highest = _unary(lambda builder, bits: builder.sub(bits.type(63), _zeros(builder.ctlz, bits)))
#: Marks an index as never negative, which spares Numba's check for indexing from the end.
index = _unary(lambda builder, value: builder.and_(value, value.type(2**63 - 1)))

# Arithmetic on all 64 bits as an unsigned number. Numba's own would turn it into floats.
shift_down = _binary(lambda builder, bits, places: builder.lshr(bits, places))
wrapping_add = _binary(lambda builder, left, right: builder.add(left, right))
wrapping_multiply = _binary(lambda builder, left, right: builder.mul(left, right))
remainder = _binary(lambda builder, left, right: builder.urem(left, right))


def signed(bits: int) -> int:
    """The int64 that has the lowest 64 bits of a Python int."""
    return (bits + 2**63) % 2**64 - 2**63


GOLDEN_GAMMA = signed(0x9E3779B97F4A7C15)
_FIRST_MIXER = signed(0xBF58476D1CE4E5B9)
_SECOND_MIXER = signed(0x94D049BB133111EB)


@inlined
def mix(bits: int) -> int:
    """SplitMix64's output function: a one-to-one hash that keeps 0."""
    bits = wrapping_multiply(bits ^ shift_down(bits, 30), _FIRST_MIXER)
    bits = wrapping_multiply(bits ^ shift_down(bits, 27), _SECOND_MIXER)
    return bits ^ shift_down(bits, 31)
