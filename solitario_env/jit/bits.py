"""Sets as the bits of an int64, a hash, and an atomic sum.

Most of these are intrinsics, which emit an instruction or two and take no time to compile.
"""

from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir
from numba import int64

from solitario_env.jit import inlined
from solitario_env.jit.numba_internals import integer_iterator, intrinsic

_ZERO_IS_ALLOWED = ir.IntType(1)(0)  # LLVM's flag for counting the zeros of an empty set


_unary: Callable[..., Callable[[int], int]] = intrinsic(lambda _, a: int64(int64))
_binary: Callable[..., Callable[[int, int], int]] = intrinsic(lambda _, a, b: int64(int64, int64))


def _lsb(builder: Any, bits: Any) -> Any:
    return builder.cttz(bits, _ZERO_IS_ALLOWED)


def _msb(builder: Any, bits: Any) -> Any:
    return builder.sub(bits.type(63), builder.ctlz(bits, _ZERO_IS_ALLOWED))


def _msb_or_zero(builder: Any, bits: Any) -> Any:
    return _msb(builder, builder.or_(bits, bits.type(1)))


def _highest_bit(builder: Any, bits: Any) -> Any:
    return builder.and_(bits, builder.shl(bits.type(1), _msb_or_zero(builder, bits)))


def _next_member(builder: Any, bits: Any) -> tuple[Any, Any, Any]:
    rest = builder.and_(bits, builder.sub(bits, bits.type(1)))
    return builder.icmp_signed("!=", bits, bits.type(0)), _lsb(builder, bits), rest


#: How many members a set has.
popcount = _unary(ir.IRBuilder.ctpop)
#: The lowest member of a set (its least significant bit); 64 if it is empty.
lsb = _unary(_lsb)
#: The highest member of a set (its most significant bit); -1 if it is empty.
msb = _unary(_msb)
#: The same, but 0 if the set is empty, so that it is always safe as an index or a shift.
msb_or_zero = _unary(_msb_or_zero)
#: The set with only its lowest member left.
lowest_bit = _unary(lambda builder, bits: builder.and_(bits, builder.neg(bits)))
#: The set with only its highest member left.
highest_bit = _unary(_highest_bit)
#: `for member in members(bits)` goes through a set from its lowest member up.
members: Callable[[int], Iterator[int]] = integer_iterator("members", _next_member)
#: `has(bits, member)` is 1 if the set has that member, and otherwise 0.
has = _binary(lambda b, bits, member: b.and_(b.lshr(bits, member), bits.type(1)))
#: `only_if(test, bits)` is `bits if test else 0` for a test of 0 or 1, with no branch.
only_if = _binary(lambda builder, test, bits: builder.and_(bits, builder.neg(test)))

#: Widens a byte or a bool to int64. Numba would otherwise keep its narrow type.
as_int = _unary(lambda _builder, value: value)
#: Marks an index as never negative, which spares Numba's check for indexing from the end.
index = _unary(lambda builder, value: builder.and_(value, value.type(2**63 - 1)))

# Arithmetic on all 64 bits as an unsigned number. Numba's own would turn it into floats.
shift_down = _binary(ir.IRBuilder.lshr)
wrapping_add = _binary(ir.IRBuilder.add)
wrapping_multiply = _binary(ir.IRBuilder.mul)
remainder = _binary(ir.IRBuilder.urem)


def signed(bits: int) -> int:
    """The int64 that has the lowest 64 bits of a Python int."""
    return (bits + 2**63) % 2**64 - 2**63


SIGN_BIT = signed(1 << 63)
GOLDEN_GAMMA = signed(0x9E3779B97F4A7C15)
_FIRST_MIXER = signed(0xBF58476D1CE4E5B9)
_SECOND_MIXER = signed(0x94D049BB133111EB)


@inlined
def mix(bits: int) -> int:
    """SplitMix64's output function: a one-to-one hash that keeps 0."""
    bits = wrapping_multiply(bits ^ shift_down(bits, 30), _FIRST_MIXER)
    bits = wrapping_multiply(bits ^ shift_down(bits, 27), _SECOND_MIXER)
    return bits ^ shift_down(bits, 31)


@inlined
def splitmix(state: int) -> tuple[int, int]:
    """SplitMix64: the next state, and 64 random bits."""
    state = wrapping_add(state, GOLDEN_GAMMA)
    return state, mix(state)


@inlined
def slot_of(key: int, slots: int) -> int:
    """A hash key's place in a table whose size is a power of two."""
    return index(key & slots - 1)


@intrinsic(lambda _, counters, at, amount: int64(counters, int64, int64))
def fetch_and_add(builder: Any, counters: Any, at: Any, amount: Any) -> Any:
    """Add to `counters[at]` atomically, and give its old value."""
    return builder.atomic_rmw("add", builder.gep(counters, [at]), amount, "seq_cst")
