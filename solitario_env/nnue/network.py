"""The value network: sparse features -> a wide layer -> 32 units -> the log-odds of winning.

The first layer, the accumulator, just adds one row for each feature. Its width is that of the
weight file, a whole number of SIMD blocks. The later layers come in four copies, the buckets,
chosen by the size of the stock. All the weights lie in one flat array, in the order of `shapes`.
"""

from math import exp, prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from solitario_env.engine.position import Position, card_at, stock_size, talon_state
from solitario_env.jit import Array, Record, aligned_zeros, called, inlined
from solitario_env.jit.bits import GOLDEN_GAMMA, index, members, mix, slot_of, wrapping_multiply
from solitario_env.jit.simd import (
    Floats,
    add,
    as_floats,
    horizontal_sum,
    loader,
    multiply,
    multiply_add,
    positive_lanes,
    saturating_add,
    store_vector,
    where_positive,
)
from solitario_env.nnue.families import digest
from solitario_env.nnue.position_features import (
    MOST_FEATURES,
    POSITION_FEATURES,
    SUMMARY,
    stock_and_waste_features,
    tableau_features,
)
from solitario_env.nnue.weight_files import Tensors, check_features, checked_layer, read_weights

VALUE_WEIGHTS = Path(__file__).with_name("value.safetensors")

BLOCK = 128  # first-layer units that are summed together in registers
WIDEST = 4096
NARROW = 32
BUCKETS = 4
FEATURE_COUNT = POSITION_FEATURES.size
_QUANTUM = np.float32(1 / 512)  # of a quantised weight, which leaves room for sums up to 64

load_block = loader(BLOCK)
load_narrow = loader(NARROW)
_load_sixty_four = loader(64)

_CACHE_SLOTS = 128


def shapes(width: int) -> dict[str, tuple[int, ...]]:
    """Each layer by its name in weight files. "facts" has a row for each feature."""
    return {
        "facts": (FEATURE_COUNT, width),
        "first_bias": (width,),
        "second": (BUCKETS, width, NARROW),
        "second_bias": (BUCKETS, NARROW),
        "output": (BUCKETS, NARROW),
        "output_bias": (BUCKETS,),
    }


def weight_count(width: int) -> int:
    return sum(map(prod, shapes(width).values()))


_FOR_ANY_WIDTH = weight_count(0)
_FOR_EACH_UNIT = weight_count(1) - _FOR_ANY_WIDTH


def width_of(weights: Array) -> int:
    return (len(weights) - _FOR_ANY_WIDTH) // _FOR_EACH_UNIT


_width_of = inlined(width_of)


class Layout(NamedTuple):
    """A network's width, and where each layer after the first begins in its flat array."""

    width: int
    first_bias: int
    second: int
    second_bias: int
    output: int
    output_bias: int


@inlined
def layout_of(weights: Array) -> Layout:
    width = index(_width_of(weights))
    second_bias = width * _FOR_EACH_UNIT
    output = second_bias + BUCKETS * NARROW
    second = (FEATURE_COUNT + 1) * width
    return Layout(
        width, FEATURE_COUNT * width, second, second_bias, output, output + BUCKETS * NARROW
    )


def layers(weights: Array) -> dict[str, Array]:
    """Views of a flat array, by layer."""
    named = shapes(width_of(weights))
    parts = np.split(weights, np.cumsum([*map(prod, named.values())])[:-1])
    return {name: part.reshape(named[name]) for name, part in zip(named, parts, strict=True)}


def checked_width(width: int) -> int:
    if width % BLOCK or not BLOCK <= width <= WIDEST:
        raise ValueError(f"the width must be a multiple of {BLOCK} up to {WIDEST}, not {width}")
    return width


def flattened(tensors: Tensors) -> Array:
    """The flat array for some layers, which are checked first."""
    width = checked_width(tensors["first_bias"].size) if "first_bias" in tensors else BLOCK
    weights = aligned_zeros(weight_count(width))
    for name, layer in layers(weights).items():
        layer[...] = checked_layer(tensors, name, layer.shape)
    return weights


def quantised(weights: Array) -> Array:
    """The first layer's rows as int16, which halves the memory that an evaluation reads."""
    rows = aligned_zeros(FEATURE_COUNT * width_of(weights), np.int16)
    rows[:] = np.rint(weights[: len(rows)] / _QUANTUM).clip(-(2**15), 2**15 - 1)
    return rows


def read_value_network(path: Path) -> tuple[Tensors, dict[str, Any]]:
    """The layers and the header of a `value` run's weights."""
    tensors, header = read_weights(path)
    if header.get("kind") != "value" or not isinstance(header.get("settings"), dict):
        raise ValueError(f"{path} is not the model.safetensors of a value run")
    check_features(path, header, digest(POSITION_FEATURES))
    return tensors, header


@inlined
def bucket_of(stock_size: int) -> int:
    return (stock_size > 4) + (stock_size > 11) + (stock_size > 21)


@inlined
def accumulate(
    weights: Array, start: Array, features: Array, size: int, accumulator: Array
) -> None:
    """Write the accumulator that `start` becomes with some more features."""
    width = layout_of(weights).width
    for block in range(0, width, BLOCK):
        sums = load_block(start, block)
        for i in range(size):
            sums = add(sums, load_block(weights, features[i] * width + block))
        store_vector(accumulator, block, sums)


@inlined
def accumulate_quantised(
    rows: Array, start: Array, features: Array, size: int, accumulator: Array
) -> None:
    """`accumulate` over `quantised` rows, for at least one feature."""
    width = len(accumulator)
    for block in range(0, width, BLOCK):
        sums = load_block(rows, features[0] * width + block)
        for i in range(1, size):
            sums = saturating_add(sums, load_block(rows, features[i] * width + block))
        store_vector(
            accumulator, block, multiply_add(load_block(start, block), as_floats(sums), _QUANTUM)
        )


@inlined
def active_units(units: Array, block: int) -> int:
    """Which of the 64 first-layer units from `block` on are above zero, as a set."""
    active: int = positive_lanes(_load_sixty_four(units, block))
    return active


@inlined
def second_layer(weights: Array, bucket: int, units: Array) -> Floats:
    """The second layer's outputs, from the accumulator."""
    layout = layout_of(weights)
    hidden = load_narrow(weights, layout.second_bias + bucket * NARROW)
    for block in range(0, layout.width, 64):
        for member in members(active_units(units, block)):
            unit = index(block + member)
            row = load_narrow(weights, layout.second + (bucket * layout.width + unit) * NARROW)
            hidden = multiply_add(hidden, row, units[unit])
    return where_positive(hidden, hidden)


@inlined
def output(weights: Array, bucket: int, hidden: Floats) -> float:
    layout = layout_of(weights)
    products = multiply(hidden, load_narrow(weights, layout.output + bucket * NARROW))
    log_odds: float = horizontal_sum(products) + weights[index(layout.output_bias + bucket)]
    return log_odds


@inlined
def chance(log_odds: float) -> float:
    return 1 / (1 + exp(-max(log_odds, -50.0)))


class Evaluator(NamedTuple):
    """A network and its working memory, for one thread.

    It caches the accumulator for each state of the stock and the waste.
    """

    weights: Array
    rows: Array  # the first layer, quantised
    salt: Array  # a hash of the talon, so that no entry of the cache matches for another
    keys: Array  # by slot of the cache, as are the next two
    summaries: Array
    accumulators: Array  # after the stock and waste features
    units: Array
    features: Array


def new_evaluator(weights: Array, rows: Array) -> Evaluator:
    return Evaluator(
        weights,
        rows,
        np.array([GOLDEN_GAMMA]),
        np.zeros(_CACHE_SLOTS, np.int64),
        np.zeros(_CACHE_SLOTS, SUMMARY),
        aligned_zeros(_CACHE_SLOTS * width_of(weights)).reshape(_CACHE_SLOTS, -1),
        aligned_zeros(width_of(weights)),
        np.zeros(MOST_FEATURES, np.int64),
    )


@inlined
def use_talon(evaluator: Evaluator, deal: Record) -> None:
    """Call this before valuing positions of another deal."""
    salt = mix(deal.deck)
    for spot in range(deal.spots):
        salt = wrapping_multiply(salt ^ card_at(deal, spot), GOLDEN_GAMMA)
    evaluator.salt[0] = mix(salt)


@called
def log_odds(evaluator: Evaluator, deal: Record, position: Position) -> float:
    """The log-odds of winning, for a player who draws now."""
    weights, features, units = evaluator.weights, evaluator.features, evaluator.units
    key = mix(talon_state(position) ^ evaluator.salt[0])
    slot = slot_of(key, _CACHE_SLOTS)
    summary = evaluator.summaries[slot]
    cached = evaluator.accumulators[slot]
    if evaluator.keys[slot] != key:
        evaluator.keys[slot] = key
        size = stock_and_waste_features(deal, position, summary, features)
        bias = weights[layout_of(weights).first_bias :]
        accumulate_quantised(evaluator.rows, bias, features, size, cached)
    size = tableau_features(deal, position, summary, features, 0)
    accumulate_quantised(evaluator.rows, cached, features, size, units)
    bucket = bucket_of(stock_size(deal, position))
    return output(weights, bucket, second_layer(weights, bucket, units))
