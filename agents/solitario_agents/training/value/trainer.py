"""`solitario-train value`: the network of `expert`, learning from its own games."""

import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from solitario_agents.shipped import PLAYERS
from solitario_agents.training.deals import TrainingDeals
from solitario_agents.training.settings import ValueSettings, training_seeds
from solitario_agents.training.trainer import Checkpoint, Files, Report, Trainer
from solitario_agents.training.value.learner import fit, new_learner, start_from
from solitario_env.engine.position import POSITION, after_the_draw, load, stock_size, stock_sizes
from solitario_env.engine.rules import DRAW
from solitario_env.engine.states import deals_of, rows_of, states_at, states_of
from solitario_env.envs.deals import pool_of_source
from solitario_env.jit import Array, Record, kernel, record_type
from solitario_env.nnue.network import (
    bucket_of,
    checked_width,
    flattened,
    layers,
    read_value_network,
    width_of,
)
from solitario_env.nnue.position_features import (
    MOST_FEATURES,
    SUMMARY,
    stock_and_waste_features,
    tableau_features,
)
from solitario_env.nnue.weight_files import (
    check_features,
    checked_layer,
    read_weights,
    weight_file,
)
from solitario_env.runs.folders import VALUE_CHECKPOINT, WEIGHTS
from solitario_env.search.afterstates import LARGEST_LIMIT, can_be_won, list_afterstates
from solitario_env.search.exact import ExactSolver
from solitario_env.search.race import best_of_each
from solitario_env.search.value_network import ValueNetwork
from solitario_env.support.parallel import local_cores

#: An afterstate, and the chance of winning that it should be given. The features are those of the
#: position that the network rated for it, in which the deferred moves are made.
EXAMPLE = record_type(
    position=POSITION,
    estimate="f4",
    target="f4",
    bucket="i2",
    size="i2",
    features=("i2", MOST_FEATURES),
    align=True,
)
_EXACT_EFFORT = 300_000
_SURE = 0.02

_ROUND = 1024
_PIECES = 8
_LEARNED = ("weights", "mean", "square")
_FEATURES = PLAYERS["value"].features


class SelfPlay(NamedTuple):
    """What some games gave to learn from, and how many were won."""

    examples: Array
    wins: int


def draws_in_a_game(settings: ValueSettings) -> int:
    return settings.variant.rules.deck_size - settings.work_piles - 1


def play_games(network: ValueNetwork, deals: Array, settings: ValueSettings) -> SelfPlay:
    """Play some `DEAL`s with a full stock. The targets are TD(lambda) returns, or exact values."""
    draws = draws_in_a_game(settings)
    limit = min(settings.positions, LARGEST_LIMIT)
    examples = np.empty((len(deals), draws), EXAMPLE)
    # The network learns the last draw too, since the solver asks it about that.
    for turn in examples.T:
        children, parents = list_afterstates(*rows_of(states_at(deals)), limit)
        leaves = np.empty(len(children), POSITION)
        estimates = network.estimates(children, leaves)
        best = best_of_each(estimates, parents)
        turn["position"] = children["start"][best]
        turn["estimate"] = estimates[best]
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
    deal["start"] = examples["position"][first]
    targets = examples["target"]
    solver = ExactSolver(deal, _EXACT_EFFORT)
    exact = []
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
        deal = deals[row]
        position = load(positions[row])
        example = examples[row]
        size = stock_and_waste_features(deal, position, summaries[0], example.features)
        example.size = tableau_features(deal, position, summaries[0], example.features, size)
        example.bucket = bucket_of(stock_size(deal, position))


class ValueTrainer(Trainer[ValueSettings]):
    """Plays a round of games on all cores while one of them learns from the round before."""

    def __init__(
        self,
        settings: ValueSettings,
        starts: TrainingDeals,
        saved: Checkpoint | None,
        trust: bool = False,
    ) -> None:
        super().__init__(settings, starts, saved)
        self._examples: Array | None = None
        self._pool = pool_of_source(starts, settings.variant.rules, allow_repeats=True)
        if (stock_sizes(self._pool.packed) != draws_in_a_game(settings)).any():
            raise ValueError("a value run learns from whole games, so --deals needs a full stock")
        self._learner = new_learner(settings.rng(self.done), checked_width(settings.width))
        if saved:
            for name in _LEARNED:
                learned = getattr(self._learner, name)
                learned[:] = checked_layer(saved.learned, name, learned.shape)
        elif settings.start:
            start_from(self._learner, _starting_weights(settings))

    @staticmethod
    def read(checkpoint: Path, trust: bool) -> Checkpoint:
        tensors, header = read_weights(checkpoint)
        check_features(checkpoint, header, _FEATURES)
        if "run" not in header:
            raise ValueError(f"cannot resume from {checkpoint}: it is not a checkpoint")
        return Checkpoint(header["run"], tensors)

    def advance(self) -> Report:
        left = self.settings.total - self.done
        entries = self._pool.entries
        size = min(_ROUND, left)
        rng = self.settings.rng(self.done)
        deals = rng.choice(entries, size) if len(entries) else training_seeds(rng, size)
        played = self._play(deals, self.settings, meanwhile=lambda: self._learn(left))
        self._examples = played.examples
        self.done += size
        figures = {"learning_rate": self._rate(left), "value_loss": _cross_entropy(played.examples)}
        return Report(int(played.wins), size, figures)

    def win_rate(self, deals: range) -> float:
        """With no look-ahead, as in training, so the run itself plays better than this."""
        return self._play(np.array(deals), replace(self.settings, exact=0)).wins / len(deals)

    def _play(
        self, entries: Array, settings: ValueSettings, meanwhile: Callable[[], None] = lambda: None
    ) -> SelfPlay:
        network = ValueNetwork(layers(self._learner.weights), settings.variant)
        play = functools.partial(play_games, network, settings=settings)
        pool = self._pool._replace(entries=entries)
        deals = deals_of(states_of(pool, settings.variant.rules, allow_repeats=True))
        with ThreadPoolExecutor(local_cores()) as threads:
            other_work = threads.submit(meanwhile)
            examples, wins = zip(*threads.map(play, np.array_split(deals, _PIECES)), strict=True)
            other_work.result()
        return SelfPlay(np.concatenate(examples), sum(wins))

    def finish(self) -> None:
        self._learn(max(self.settings.total - self.done, _ROUND))
        self._examples = None

    def _rate(self, games_left: int) -> float:
        return float(self.settings.learning_rate * min(1, 1.25 * games_left / self.settings.total))

    def _learn(self, games_left: int) -> None:
        if self._examples is not None:
            order = self.settings.rng(self.done).permutation(len(self._examples))
            fit(self._learner, self._examples, order, self._rate(games_left))

    def files(self) -> Files:
        state = {name: getattr(self._learner, name) for name in _LEARNED}
        return {
            VALUE_CHECKPOINT: weight_file(state, {"run": self.header(), "features": _FEATURES}),
            WEIGHTS: weight_file(layers(self._learner.weights.astype(np.float16)), self.header()),
        }


def _cross_entropy(examples: Array) -> float:
    """The loss of the estimates that the network made in play, before it learned from them."""
    estimates = examples["estimate"].clip(1e-6, 1 - 1e-6)
    targets = examples["target"]
    return float(-np.mean(targets * np.log(estimates) + (1 - targets) * np.log1p(-estimates)))


def _starting_weights(settings: ValueSettings) -> Array:
    path = Path(settings.start)
    if not path.is_file():
        raise ValueError(f"there is no file {path}: --start takes a value run's {WEIGHTS}")
    if (width := width_of(weights := flattened(read_value_network(path)[0]))) > settings.width:
        raise ValueError(f"{path} has a width of {width}: give at least that --width")
    return weights
