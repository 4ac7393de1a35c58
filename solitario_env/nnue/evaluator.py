"""Valuing positions, with a cache of the accumulator for each state of the stock and waste."""

from typing import NamedTuple

import numpy as np

from solitario_env.engine.position import Position, card_at, stock_size, talon_state
from solitario_env.jit.arrays import Array, Record, aligned_zeros
from solitario_env.jit.bits import GOLDEN_GAMMA, mix, slot_of, wrapping_multiply
from solitario_env.jit.decorators import called, inlined
from solitario_env.nnue.features.position_families import MOST_FEATURES
from solitario_env.nnue.features.stock_and_waste import SUMMARY, stock_and_waste_features
from solitario_env.nnue.features.tableau import tableau_features
from solitario_env.nnue.network import (
    accumulate_quantised,
    bucket_of,
    layout_of,
    output,
    second_layer,
    width_of,
)

_CACHE_SLOTS = 128


class Evaluator(NamedTuple):
    """A network and its working memory, for one thread."""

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
    summary, cached = evaluator.summaries[slot], evaluator.accumulators[slot]
    if evaluator.keys[slot] != key:
        evaluator.keys[slot] = key
        size = stock_and_waste_features(deal, position, summary, features)
        bias = weights[layout_of(weights).first_bias :]
        accumulate_quantised(evaluator.rows, bias, features, size, cached)
    size = tableau_features(deal, position, summary, features, 0)
    accumulate_quantised(evaluator.rows, cached, features, size, units)
    bucket = bucket_of(stock_size(deal, position))
    return output(weights, bucket, second_layer(weights, bucket, units))
