"""Valuing positions, without working anything out twice."""

from typing import NamedTuple

import numpy as np

from solitario_env.engine.bits import GOLDEN_GAMMA, index, mix, wrapping_add
from solitario_env.engine.compiling import called, inlined
from solitario_env.engine.float_lanes import put
from solitario_env.engine.layout import Array, Position, Record
from solitario_env.engine.value.backdrop import BACKDROP, backdrop_facts
from solitario_env.engine.value.network import (
    FIRST_BIAS,
    WIDE,
    add_facts,
    aligned_zeros,
    output,
    second_layer,
    stage_of,
    wide,
)
from solitario_env.engine.value.rows import MOST_FACTS
from solitario_env.engine.value.table_facts import table_facts

_KEPT_BACKDROPS = 128


class Judge(NamedTuple):
    """A network and its working memory, for one thread."""

    weights: Array
    salt: Array  # changes with the talon, so that no older backdrop matches
    keys: Array  # of the backdrops kept
    backdrops: Array
    sums: Array  # the first layer's sums for each backdrop kept
    units: Array
    facts: Array


def new_judge(weights: Array) -> Judge:
    return Judge(
        weights,
        np.array([GOLDEN_GAMMA]),
        np.zeros(_KEPT_BACKDROPS, np.int64),
        np.zeros(_KEPT_BACKDROPS, BACKDROP),
        aligned_zeros(_KEPT_BACKDROPS * WIDE),
        aligned_zeros(WIDE),
        np.zeros(MOST_FACTS, np.int16),
    )


@inlined
def forget(judge: Judge) -> None:
    """Call this when the talon or the weights change."""
    judge.salt[0] = mix(wrapping_add(judge.salt[0], GOLDEN_GAMMA))


@inlined
def _backdrop_key(judge: Judge, position: Position) -> int:
    return mix((position.waste << 8 | position.drawn) ^ judge.salt[0])


@called
def log_odds(judge: Judge, deal: Record, position: Position) -> float:
    """The log-odds of winning, for a player who draws now."""
    weights, facts = judge.weights, judge.facts
    key = _backdrop_key(judge, position)
    slot = index(key & (_KEPT_BACKDROPS - 1))
    backdrop = judge.backdrops[slot]
    if judge.keys[slot] != key:
        judge.keys[slot] = key
        size = backdrop_facts(deal, position, backdrop, facts)
        put(judge.sums, slot * WIDE, add_facts(weights, wide(weights, FIRST_BIAS), facts, size))
    size = table_facts(deal, position, backdrop, facts, 0)
    sums = add_facts(weights, wide(judge.sums, slot * WIDE), facts, size)
    stage = stage_of(deal.spots - position.drawn)
    return output(weights, stage, second_layer(weights, stage, sums, judge.units))
