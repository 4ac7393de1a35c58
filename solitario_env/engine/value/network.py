"""The value network: facts -> 128 units -> 32 units -> the log-odds of winning.

The first layer just adds one row for each fact. The later layers come in four copies, chosen by
the size of the stock. All the weights lie in one flat array, in the order of `SHAPES`.
"""

from collections.abc import Mapping
from math import prod

import numpy as np

from solitario_env.engine.bits import index, lowest
from solitario_env.engine.compiling import inlined
from solitario_env.engine.float_lanes import (
    add,
    add_scaled,
    loader,
    multiply,
    positive_lanes,
    put,
    total,
    where_positive,
)
from solitario_env.engine.layout import Array
from solitario_env.engine.value.rows import FEATURES
from solitario_env.engine.weight_files import checked_layer

WIDE = 128
NARROW = 32
STAGES = 4
SHAPES = {
    "facts": (FEATURES, WIDE),
    "first_bias": (WIDE,),
    "second": (STAGES, WIDE, NARROW),
    "second_bias": (STAGES, NARROW),
    "output": (STAGES, NARROW),
    "output_bias": (STAGES,),
}
_STARTS = np.cumsum([0, *map(prod, SHAPES.values())]).tolist()
_, FIRST_BIAS, SECOND, SECOND_BIAS, OUTPUT, OUTPUT_BIAS, WEIGHTS = _STARTS

wide = loader(WIDE)
narrow = loader(NARROW)
_sixty_four = loader(64)


def aligned_zeros(size: int) -> Array:
    """Float32 zeros that begin on a cache line, so that no SIMD load straddles two."""
    spare = np.zeros(size + 16, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + size]


def layers(weights: Array) -> dict[str, Array]:
    """Views of a flat array, by layer."""
    parts = np.split(weights, _STARTS[1:-1])
    return {name: part.reshape(SHAPES[name]) for name, part in zip(SHAPES, parts, strict=True)}


def flattened(tensors: Mapping[str, Array]) -> Array:
    """The flat array for some layers, which are checked first."""
    weights = aligned_zeros(WEIGHTS)
    for name, layer in layers(weights).items():
        layer[...] = checked_layer(tensors, name, layer.shape)
    return weights


@inlined
def stage_of(stock_size: int) -> int:
    return (stock_size > 4) + (stock_size > 11) + (stock_size > 21)


@inlined
def add_facts(weights: Array, sums: Array, facts: Array, size: int) -> Array:
    """The first layer's sums after some more facts."""
    for i in range(size):
        sums = add(sums, wide(weights, facts[i] * WIDE))
    return sums


@inlined
def active_units(units: Array, block: int) -> int:
    """Which of the 64 first-layer units from `block` on fire, as a set."""
    firing: int = positive_lanes(_sixty_four(units, block))
    return firing


@inlined
def second_layer(weights: Array, stage: int, sums: Array, units: Array) -> Array:
    """The second layer's outputs. The first layer's sums are left in `units`."""
    put(units, 0, sums)
    inner = narrow(weights, SECOND_BIAS + stage * NARROW)
    for block in range(0, WIDE, 64):
        firing = active_units(units, block)
        while firing:
            unit = index(block + lowest(firing))
            firing &= firing - 1
            row = narrow(weights, SECOND + (stage * WIDE + unit) * NARROW)
            inner = add_scaled(inner, row, units[unit])
    return where_positive(inner, inner)


@inlined
def output(weights: Array, stage: int, inner: Array) -> float:
    products = multiply(inner, narrow(weights, OUTPUT + stage * NARROW))
    log_odds: float = total(products) + weights[index(OUTPUT_BIAS + stage)]
    return log_odds
