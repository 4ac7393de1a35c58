"""Valuing positions, with a cache of the accumulator for each state of the stock and waste."""

import functools
from typing import NamedTuple

import numpy as np

from solitario_env.engine.position import Position, stock_size, talon_state
from solitario_env.jit.arrays import Array, Record, aligned_zeros
from solitario_env.jit.bits import GOLDEN_GAMMA, mix, slot_of, wrapping_add
from solitario_env.jit.decorators import called, inlined
from solitario_env.nnue.features.position_families import MOST_FEATURES
from solitario_env.nnue.features.stock_and_waste import SUMMARY, stock_and_waste_features
from solitario_env.nnue.features.tableau import tableau_features
from solitario_env.nnue.network import (
    MASTER_WEIGHTS,
    accumulate,
    accumulate_quantised,
    bucket_of,
    layout_of,
    output,
    quantised,
    second_layer,
    shipped_weights,
    width_of,
)

_CACHE_SLOTS = 128


class Evaluator(NamedTuple):
    """A network and its working memory, for one thread."""

    weights: Array
    rows: Array  # the first layer, quantised; or empty, to use `weights` as they are
    salt: Array  # changes with the talon, so that no older entry of the cache matches
    keys: Array  # by slot of the cache, as are the next two
    summaries: Array
    accumulators: Array  # after the stock and waste features
    units: Array
    features: Array


def new_evaluator(weights: Array, rows: Array | None = None) -> Evaluator:
    return Evaluator(
        weights,
        np.zeros(0, np.int16) if rows is None else rows,
        np.array([GOLDEN_GAMMA]),
        np.zeros(_CACHE_SLOTS, np.int64),
        np.zeros(_CACHE_SLOTS, SUMMARY),
        aligned_zeros(_CACHE_SLOTS * width_of(weights)).reshape(_CACHE_SLOTS, -1),
        aligned_zeros(width_of(weights)),
        np.zeros(MOST_FEATURES, np.int64),
    )


def best_evaluator() -> Evaluator:
    """A new evaluator with the network of `master`."""
    return new_evaluator(shipped_weights(MASTER_WEIGHTS), _best_rows())


@functools.cache
def _best_rows() -> Array:
    return quantised(shipped_weights(MASTER_WEIGHTS))


@inlined
def clear_cache(evaluator: Evaluator) -> None:
    """Call this when the talon or the weights change."""
    evaluator.salt[0] = mix(wrapping_add(evaluator.salt[0], GOLDEN_GAMMA))


@inlined
def _accumulate(evaluator: Evaluator, start: Array, size: int, accumulator: Array) -> None:
    if len(evaluator.rows):
        accumulate_quantised(evaluator.rows, start, evaluator.features, size, accumulator)
    else:
        accumulate(evaluator.weights, start, evaluator.features, size, accumulator)


@called
def log_odds(evaluator: Evaluator, deal: Record, position: Position) -> float:
    """The log-odds of winning, for a player who draws now."""
    weights, features, units = evaluator.weights, evaluator.features, evaluator.units
    key = mix(talon_state(position) ^ evaluator.salt[0])
    slot = slot_of(key, _CACHE_SLOTS)
    summary, cached = evaluator.summaries[slot], evaluator.accumulators[slot]
    if evaluator.keys[slot] != key:
        evaluator.keys[slot] = key
        size = stock_and_waste_features(deal, position, summary, features)
        _accumulate(evaluator, weights[layout_of(weights).first_bias :], size, cached)
    size = tableau_features(deal, position, summary, features, 0)
    _accumulate(evaluator, cached, size, units)
    bucket = bucket_of(stock_size(deal, position))
    return output(weights, bucket, second_layer(weights, bucket, units))
