"""The value network's own games, turned into training examples."""

from typing import NamedTuple

import numpy as np

from solitario_agents.training.settings import ValueSettings
from solitario_env.engine.actions import ALL_ACTIONS, DRAW
from solitario_env.engine.dealing import deal_numbered
from solitario_env.engine.pool import NO_POOL, Pool
from solitario_env.engine.position import DEAL, POSITION, Position, load, stock_size, store
from solitario_env.engine.rules import play
from solitario_env.jit.arrays import Array, Record
from solitario_env.jit.decorators import inlined, kernel
from solitario_env.nnue.evaluator import Evaluator, clear_cache, new_evaluator
from solitario_env.nnue.features.position_families import MOST_FEATURES
from solitario_env.nnue.features.stock_and_waste import SUMMARY, stock_and_waste_features
from solitario_env.nnue.features.tableau import tableau_features
from solitario_env.nnue.network import bucket_of
from solitario_env.search.best_first import Limits, Tree, chance_at, new_tree, search_turn
from solitario_env.search.exact.solver import ExactSolver

#: A position about to be drawn from, and the chance of winning that it should be given.
EXAMPLE = np.dtype(
    [
        ("position", POSITION),
        ("estimate", "f4"),
        ("target", "f4"),
        ("bucket", "i2"),
        ("size", "i2"),
        ("features", "i2", MOST_FEATURES),
    ],
    align=True,
)
_ENDING_POSITIONS = 2000
_EXACT_EFFORT = 300_000
_SURE = 0.02


class _Settings(NamedTuple):
    ranks: int
    piles: int
    limits: Limits
    trace: float


class Played(NamedTuple):
    examples: Array
    wins: int


def draws_in_a_game(settings: ValueSettings) -> int:
    return settings.variant.rules.deck_size - settings.work_piles - 1


def play_games(
    weights: Array, rows: Array, numbers: Array, settings: ValueSettings, pool: Pool = NO_POOL
) -> Played:
    """Play numbered deals, or entries of `pool` whose stock is full.

    The targets are TD(lambda) returns, or exact values near the end.
    """
    draws = draws_in_a_game(settings)
    examples, deals = np.empty((len(numbers), draws), EXAMPLE), np.zeros(len(numbers), DEAL)
    deals[numbers < 0] = pool.packed[~numbers[numbers < 0]]
    # The network learns the last draw too, since the solver asks it about that.
    limits = Limits(settings.positions, _ENDING_POSITIONS, ending_stock=0)
    wins = _play_games(
        new_tree(max(limits.usual, limits.ending)),
        new_evaluator(weights, rows),
        deals,
        np.zeros(1, SUMMARY),
        numbers,
        _Settings(settings.ranks, settings.work_piles, limits, float(settings.trace)),
        examples,
    )
    if settings.exact:
        first = max(draws - settings.exact, 1)
        late = np.c_[examples["target"][:, first:], examples["estimate"][:, first:]]
        # Where the outcome and all the estimates agree, a search would seldom disagree.
        for game in ((late > _SURE).any(axis=1) & (late < 1 - _SURE).any(axis=1)).nonzero()[0]:
            _make_exact(examples[game], deals[game], first, settings.trace)
    return Played(examples.ravel(), wins)


def _make_exact(examples: Array, deal: Record, first: int, trace: float) -> None:
    """Give a game's examples from `first` on their exact values, and pass that back to the rest."""
    deal["start"], targets = examples["position"][first], examples["target"]
    solver, exact = ExactSolver(deal, _EXACT_EFFORT), []
    for i in range(first, len(examples)):
        deal["start"] = examples["position"][i]
        if (value := solver.value(deal, DRAW)) is None:
            return
        exact.append(value)
    targets[first:] = exact
    # One example earlier, the first of those is the return. Before it, the change fades by lambda.
    targets[:first] += (targets[first] - targets[first - 1]) * trace ** np.arange(first)[::-1]


@inlined
def _describe(example: Record, deal: Record, position: Position, summary: Record) -> None:
    size = stock_and_waste_features(deal, position, summary, example.features)
    example.size = tableau_features(deal, position, summary, example.features, size)
    store(example.position, position)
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
) -> int:
    ranks, piles, limits, trace = settings
    wins = 0
    for game in range(len(numbers)):
        deal, own = deals[game], examples[game]
        if numbers[game] >= 0:
            deal_numbered(deal, numbers[game], ranks, piles)
        clear_cache(evaluator)
        position = load(deal.start)
        target = 0.0
        for i in range(len(own) + 1):
            best, is_ending = search_turn(tree, evaluator, deal, position, limits, ALL_ACTIONS)
            target = chance_at(tree, best, is_ending)
            if not is_ending:
                position, own[i].estimate = load(tree.nodes[best].position), target
                _describe(own[i], deal, position, summaries[0])
                position = play(deal, position, DRAW)
        wins += int(target)
        for i in range(len(own) - 1, -1, -1):
            own[i].target = target
            target = trace * target + (1 - trace) * own[i].estimate
    return wins
