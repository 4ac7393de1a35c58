"""The value network's own games, turned into training examples."""

from typing import NamedTuple

import numpy as np

from solitario_env.engine.actions import ALL_ACTIONS, DRAW
from solitario_env.engine.card_sets import CARDS
from solitario_env.engine.dealing import deal_numbered
from solitario_env.engine.rules import play
from solitario_env.engine.state import DEAL, Position, load, stock_size
from solitario_env.game.rules import Rules
from solitario_env.jit.arrays import Array, Record
from solitario_env.jit.bits import index
from solitario_env.jit.decorators import inlined, kernel
from solitario_env.nnue.evaluator import Evaluator, clear_cache, new_evaluator
from solitario_env.nnue.features.position_families import MOST_FEATURES
from solitario_env.nnue.features.stock_and_waste import SUMMARY, stock_and_waste_features
from solitario_env.nnue.features.tableau import tableau_features
from solitario_env.nnue.network import bucket_of, chance
from solitario_env.search.best_first import WON, Tree, new_tree, search

#: A position about to be drawn from, and the chance of winning that it should be given.
EXAMPLE = np.dtype(
    [("target", "f4"), ("bucket", "i2"), ("size", "i2"), ("features", "i2", MOST_FEATURES)],
    align=True,
)
_ENDING_POSITIONS = 2000


class _Settings(NamedTuple):
    ranks: int
    piles: int
    positions: int
    trace: float


class Played(NamedTuple):
    examples: Array
    wins: int


def play_games(weights: Array, deals: Array, rules: Rules, positions: int, trace: float) -> Played:
    """Play numbered deals, searching `positions` a draw. Targets are TD(`trace`) returns."""
    examples = np.empty(len(deals) * CARDS, EXAMPLE)
    size, wins = _play_games(
        new_tree(max(positions, _ENDING_POSITIONS)),
        new_evaluator(weights),
        np.zeros(1, DEAL),
        np.zeros(1, SUMMARY),
        deals,
        _Settings(rules.ranks, rules.work_piles, positions, float(trace)),
        examples,
    )
    return Played(examples[:size], wins)


@inlined
def _describe(example: Record, deal: Record, position: Position, summary: Record) -> None:
    size = stock_and_waste_features(deal, position, summary, example.features)
    example.size = tableau_features(deal, position, summary, example.features, size)
    example.bucket = bucket_of(stock_size(deal, position))


@kernel
def _play_games(
    tree: Tree,
    evaluator: Evaluator,
    deals: Array,
    summaries: Array,
    numbers: Array,
    settings: _Settings,
    examples: Array,
) -> tuple[int, int]:
    ranks, piles, positions, trace = settings
    deal, size, wins = deals[0], 0, 0
    for game in range(len(numbers)):
        deal_numbered(deal, numbers[game], ranks, piles)
        clear_cache(evaluator)
        position, first = load(deal.start), size
        while True:
            ending = position.drawn == deal.spots
            limit = _ENDING_POSITIONS if ending else positions
            best = search(tree, evaluator, deal, position, limit, ALL_ACTIONS, ending)
            node = tree.nodes[index(best)]
            if ending:
                break
            position = load(node.position)
            _describe(examples[size], deal, position, summaries[0])
            examples[size].target = chance(node.value)
            size += 1
            position = play(deal, position, DRAW)

        wins += node.value == WON
        target = 1.0 if node.value == WON else 0.0
        for i in range(size - 1, first - 1, -1):
            estimate, examples[i].target = examples[i].target, target
            target = trace * target + (1 - trace) * estimate
    return size, wins
