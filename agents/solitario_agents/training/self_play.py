"""The value network's own games, turned into training examples."""

import math
from typing import NamedTuple

import numpy as np

from solitario_env.engine.bits import count, index
from solitario_env.engine.compiling import inlined, kernel
from solitario_env.engine.dealing import deal_numbered
from solitario_env.engine.layout import CARDS, DEAL, DRAW, Array, Position, Record
from solitario_env.engine.rules import load, play
from solitario_env.engine.value.backdrop import BACKDROP, backdrop_facts
from solitario_env.engine.value.judge import Judge, forget, new_judge
from solitario_env.engine.value.network import stage_of
from solitario_env.engine.value.rows import MOST_FACTS
from solitario_env.engine.value.table_facts import table_facts
from solitario_env.engine.value.tree import ALL_ACTIONS, WON, Tree, new_tree, search
from solitario_env.game.rules import Rules

#: A position about to be drawn from, and the chance of winning that it should be given.
EXAMPLE = np.dtype(
    [("target", "f4"), ("stage", "i2"), ("size", "i2"), ("facts", "i2", MOST_FACTS)], align=True
)
_ENDING_POSITIONS = 2000


class Played(NamedTuple):
    examples: Array
    wins: int


def play_games(weights: Array, deals: Array, rules: Rules, positions: int, trace: float) -> Played:
    """Play numbered deals, searching `positions` a draw. Targets are TD(`trace`) returns."""
    examples = np.empty(len(deals) * CARDS, EXAMPLE)
    size, wins = _play_games(
        new_tree(max(positions, _ENDING_POSITIONS)),
        new_judge(weights),
        np.zeros(1, DEAL),
        np.zeros(1, BACKDROP),
        *(deals, rules.ranks, rules.work_piles, positions, trace, examples),
    )
    return Played(examples[:size], wins)


@inlined
def _describe(example: Record, deal: Record, position: Position, backdrop: Record) -> None:
    size = backdrop_facts(deal, position, backdrop, example.facts)
    example.size = table_facts(deal, position, backdrop, example.facts, size)
    example.stage = stage_of(count(backdrop.stock))


@kernel
def _play_games(
    tree: Tree,
    judge: Judge,
    deals: Array,
    backdrops: Array,
    numbers: Array,
    ranks: int,
    piles: int,
    positions: int,
    trace: float,
    examples: Array,
) -> tuple[int, int]:
    deal, size, wins = deals[0], 0, 0
    for game in range(len(numbers)):
        deal_numbered(deal, numbers[game], ranks, piles)
        forget(judge)
        position, first = load(deal.start), size
        while True:
            ending = position.drawn == deal.spots
            limit = _ENDING_POSITIONS if ending else positions
            best = search(tree, judge, deal, position, limit, ALL_ACTIONS, ending)
            node = tree.nodes[index(best)]
            if ending:
                break
            position = load(node.position)
            _describe(examples[size], deal, position, backdrops[0])
            examples[size].target = 1 / (1 + math.exp(-node.value))
            size += 1
            position = play(deal, position, DRAW)

        wins += node.value == WON
        target = 1.0 if node.value == WON else 0.0
        for i in range(size - 1, first - 1, -1):
            estimate, examples[i].target = examples[i].target, target
            target = trace * target + (1 - trace) * estimate
    return size, wins
