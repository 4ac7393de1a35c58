"""The value network's own games, turned into training examples."""

from typing import NamedTuple

import numpy as np

from solitario_agents.training.settings import ValueSettings
from solitario_env.engine.actions import DRAW
from solitario_env.engine.position import POSITION, after_the_draw, load, stock_size
from solitario_env.engine.states import rows_of, states_at
from solitario_env.jit.arrays import Array, Record
from solitario_env.jit.decorators import kernel
from solitario_env.nnue.features.position_families import MOST_FEATURES
from solitario_env.nnue.features.stock_and_waste import SUMMARY, stock_and_waste_features
from solitario_env.nnue.features.tableau import tableau_features
from solitario_env.nnue.network import bucket_of
from solitario_env.search.afterstates import LARGEST_LIMIT, can_be_won, list_afterstates
from solitario_env.search.exact.solver import ExactSolver
from solitario_env.search.race import best_of_each
from solitario_env.search.value_network import ValueNetwork

#: An afterstate, and the chance of winning that it should be given. The features are those of the
#: position that the network rated for it, in which the deferred moves are made.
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
_EXACT_EFFORT = 300_000
_SURE = 0.02


class SelfPlay(NamedTuple):
    """What some games gave to learn from, and how many were won."""

    examples: Array
    wins: int


def draws_in_a_game(settings: ValueSettings) -> int:
    return settings.variant.rules.deck_size - settings.work_piles - 1


def play_games(network: ValueNetwork, deals: Array, settings: ValueSettings) -> SelfPlay:
    """Play some `DEAL`s with a full stock. The targets are TD(lambda) returns, or exact values."""
    draws, limit = draws_in_a_game(settings), min(settings.positions, LARGEST_LIMIT)
    examples = np.empty((len(deals), draws), EXAMPLE)
    # The network learns the last draw too, since the solver asks it about that.
    for turn in examples.T:
        children, parents = list_afterstates(*rows_of(states_at(deals)), limit)
        leaves = np.empty(len(children), POSITION)
        estimates = network.estimates(children, leaves)
        best = best_of_each(estimates, parents)
        turn["position"], turn["estimate"] = children["start"][best], estimates[best]
        _describe(deals, leaves.take(best), np.zeros(1, SUMMARY), turn)
        deals = after_the_draw(children.take(best))
    target = won = can_be_won(deals)
    for turn in examples.T[::-1]:
        turn["target"] = target
        target = settings.trace * target + (1 - settings.trace) * turn["estimate"]
    if settings.exact:
        first = max(draws - settings.exact, 1)
        late = np.c_[examples["target"][:, first:], examples["estimate"][:, first:]]
        # Where the outcome and all the estimates agree, a search would seldom disagree.
        for game in ((late > _SURE).any(axis=1) & (late < 1 - _SURE).any(axis=1)).nonzero()[0]:
            _make_exact(examples[game], deals[game], first, settings.trace)
    return SelfPlay(examples.ravel(), int(won.sum()))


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


@kernel
def _describe(deals: Array, positions: Array, summaries: Array, examples: Array) -> None:
    for row in range(len(deals)):
        deal, position, example = deals[row], load(positions[row]), examples[row]
        size = stock_and_waste_features(deal, position, summaries[0], example.features)
        example.size = tableau_features(deal, position, summaries[0], example.features, size)
        example.bucket = bucket_of(stock_size(deal, position))
