"""`solitario-train value`: the network of `expert`, learning from its own games."""

import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from solitario_agents.shipped import PLAYERS
from solitario_agents.training.deals import TrainingDeals
from solitario_agents.training.logs import Metrics
from solitario_agents.training.progress import Progress
from solitario_agents.training.settings import ValueSettings, training_seeds
from solitario_agents.training.value.learner import fit, new_learner, start_from
from solitario_agents.training.value.self_play import Played, draws_in_a_game, play_games
from solitario_env.engine.pool import NO_POOL
from solitario_env.engine.position import stock_sizes
from solitario_env.envs.deals import pool_of_source
from solitario_env.jit.arrays import Array
from solitario_env.nnue.network import (
    checked_width,
    flattened,
    layers,
    quantised,
    read_value_network,
    width_of,
)
from solitario_env.nnue.weight_files import (
    check_features,
    checked_layer,
    read_weights,
    write_weights,
)
from solitario_env.policies.runs import WEIGHTS
from solitario_env.support.files import replacing
from solitario_env.support.parallel import local_cores

_ROUND = 1024
_PIECES = 16
_LEARNED = ("weights", "mean", "square")
_FEATURES = PLAYERS["value"].features


class ValueTrainer:
    """Plays a round of games on all cores while one of them learns from the round before."""

    METRICS: ClassVar = ("learning_rate", "value_loss")

    def __init__(self, given: dict[str, Any], checkpoint: Path | None, _trust: bool) -> None:
        self._examples: Array | None = None
        self._pool = NO_POOL
        if checkpoint is None:
            self.progress = Progress("value", ValueSettings(**given))
            self._learner = new_learner(
                self.progress.rng(), checked_width(self.progress.settings.width)
            )
            if self.progress.settings.start:
                start_from(self._learner, _starting_weights(self.progress.settings))
            return
        tensors, header = read_weights(checkpoint)
        check_features(checkpoint, header, _FEATURES)
        if "run" not in header:
            raise ValueError(f"cannot resume from {checkpoint}: it is not a checkpoint")
        self.progress = Progress.resumed(checkpoint, header["run"], given)
        self._learner = new_learner(
            self.progress.rng(), checked_width(self.progress.settings.width)
        )
        for name in _LEARNED:
            learned = getattr(self._learner, name)
            learned[:] = checked_layer(tensors, name, learned.shape)

    def set_deals(self, starts: TrainingDeals) -> None:
        self._pool = pool_of_source(
            starts, self.progress.settings.variant.rules, allow_repeats=True
        )
        if (stock_sizes(self._pool.packed) != draws_in_a_game(self.progress.settings)).any():
            raise ValueError("a value run learns from whole games, so --deals needs a full stock")

    def advance(self) -> Metrics:
        left, entries, rng = (
            self.progress.total - self.progress.done,
            self._pool.entries,
            self.progress.rng(),
        )
        size = min(_ROUND, left)
        deals = rng.choice(entries, size) if len(entries) else training_seeds(rng, size)
        played = self._play(deals, self.progress.settings, meanwhile=lambda: self._learn(left))
        self._examples = played.examples
        self.progress.add(size, played.wins, size)
        return {"learning_rate": self._rate(left), "value_loss": _cross_entropy(played.examples)}

    def win_rate(self, deals: range) -> float:
        """With the search of training, which is shorter than that of `expert`."""
        return self._play(np.array(deals), replace(self.progress.settings, exact=0)).wins / len(
            deals
        )

    def _play(
        self, deals: Array, settings: ValueSettings, meanwhile: Callable[[], None] = lambda: None
    ) -> Played:
        weights = flattened(layers(self._learner.weights))
        rows = quantised(weights)
        play = functools.partial(play_games, weights, rows, settings=settings, pool=self._pool)
        with ThreadPoolExecutor(local_cores()) as threads:
            other_work = threads.submit(meanwhile)
            examples, wins = zip(*threads.map(play, np.array_split(deals, _PIECES)), strict=True)
            other_work.result()
        return Played(np.concatenate(examples), sum(wins))

    def finish(self) -> None:
        self._learn(max(self.progress.total - self.progress.done, _ROUND))
        self._examples = None

    def _rate(self, games_left: int) -> float:
        return float(
            self.progress.settings.learning_rate * min(1, 1.25 * games_left / self.progress.total)
        )

    def _learn(self, games_left: int) -> None:
        if self._examples is not None:
            order = self.progress.rng().permutation(len(self._examples))
            fit(self._learner, self._examples, order, self._rate(games_left))

    def save(self, checkpoint: Path) -> None:
        with replacing(checkpoint) as scratch:
            state = {name: getattr(self._learner, name) for name in _LEARNED}
            write_weights(scratch, state, {"run": self.progress.state(), "features": _FEATURES})
        with replacing(checkpoint.with_name(WEIGHTS)) as scratch:
            halves = layers(self._learner.weights.astype(np.float16))
            write_weights(scratch, halves, self.progress.header())


def _cross_entropy(examples: Array) -> float:
    """The loss of the estimates that the network made in play, before it learned from them."""
    estimates, targets = examples["estimate"].clip(1e-6, 1 - 1e-6), examples["target"]
    return float(-np.mean(targets * np.log(estimates) + (1 - targets) * np.log1p(-estimates)))


def _starting_weights(settings: ValueSettings) -> Array:
    path = Path(settings.start)
    if not path.is_file():
        raise ValueError(f"there is no file {path}: --start takes a value run's {WEIGHTS}")
    if (width := width_of(weights := flattened(read_value_network(path)[0]))) > settings.width:
        raise ValueError(f"{path} has a width of {width}: give at least that --width")
    return weights
