"""The value network: sparse features -> 128 units -> 32 units -> the log-odds of winning.

The first layer, the accumulator, just adds one row for each feature. The later layers come in four
copies, the buckets, chosen by the size of the stock. All the weights lie in one flat array, in the
order of `SHAPES`.
"""

import functools
from math import exp, prod
from pathlib import Path

import numpy as np

from solitario_env.jit.arrays import Array, aligned_zeros
from solitario_env.jit.bits import index, members
from solitario_env.jit.decorators import inlined
from solitario_env.jit.simd.floats import (
    Floats,
    add,
    horizontal_sum,
    loader,
    multiply,
    multiply_add,
    positive_lanes,
    store,
    where_positive,
)
from solitario_env.nnue.features.position_families import POSITION_FEATURES
from solitario_env.nnue.weight_files import Tensors, checked_layer, read_weights

#: The shipped network, with which `expert` plays and the solver orders its search.
VALUE_WEIGHTS = Path(__file__).with_name("value.safetensors")

WIDE = 128
NARROW = 32
BUCKETS = 4
#: Each layer by its name in weight files. "facts" has a row for each feature.
SHAPES = {
    "facts": (POSITION_FEATURES.size, WIDE),
    "first_bias": (WIDE,),
    "second": (BUCKETS, WIDE, NARROW),
    "second_bias": (BUCKETS, NARROW),
    "output": (BUCKETS, NARROW),
    "output_bias": (BUCKETS,),
}
_STARTS = np.cumsum([0, *map(prod, SHAPES.values())]).tolist()
_, FIRST_BIAS, SECOND, SECOND_BIAS, OUTPUT, OUTPUT_BIAS, WEIGHTS = _STARTS

load_wide = loader(WIDE)
load_narrow = loader(NARROW)
_load_sixty_four = loader(64)


def layers(weights: Array) -> dict[str, Array]:
    """Views of a flat array, by layer."""
    parts = np.split(weights, _STARTS[1:-1])
    return {name: part.reshape(SHAPES[name]) for name, part in zip(SHAPES, parts, strict=True)}


def flattened(tensors: Tensors) -> Array:
    """The flat array for some layers, which are checked first."""
    weights = aligned_zeros(WEIGHTS)
    for name, layer in layers(weights).items():
        layer[...] = checked_layer(tensors, name, layer.shape)
    return weights


@functools.cache
def shipped_weights() -> Array:
    return flattened(read_weights(VALUE_WEIGHTS)[0])


@inlined
def bucket_of(stock_size: int) -> int:
    return (stock_size > 4) + (stock_size > 11) + (stock_size > 21)


@inlined
def accumulate(weights: Array, accumulator: Floats, features: Array, size: int) -> Floats:
    """The accumulator after some more features."""
    for i in range(size):
        accumulator = add(accumulator, load_wide(weights, features[i] * WIDE))
    return accumulator


@inlined
def active_units(units: Array, block: int) -> int:
    """Which of the 64 first-layer units from `block` on are above zero, as a set."""
    active: int = positive_lanes(_load_sixty_four(units, block))
    return active


@inlined
def second_layer(weights: Array, bucket: int, accumulator: Floats, units: Array) -> Floats:
    """The second layer's outputs. The accumulator is left in `units`."""
    store(units, 0, accumulator)
    hidden = load_narrow(weights, SECOND_BIAS + bucket * NARROW)
    for block in range(0, WIDE, 64):
        for member in members(active_units(units, block)):
            unit = index(block + member)
            row = load_narrow(weights, SECOND + (bucket * WIDE + unit) * NARROW)
            hidden = multiply_add(hidden, row, units[unit])
    return where_positive(hidden, hidden)


@inlined
def output(weights: Array, bucket: int, hidden: Floats) -> float:
    products = multiply(hidden, load_narrow(weights, OUTPUT + bucket * NARROW))
    log_odds: float = horizontal_sum(products) + weights[index(OUTPUT_BIAS + bucket)]
    return log_odds


@inlined
def chance(log_odds: float) -> float:
    return 1 / (1 + exp(-max(log_odds, -50.0)))
