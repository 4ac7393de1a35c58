"""`solitario-train value`: the network of `expert`, learning from its own games."""

import functools
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from solitario_agents.shipped import PLAYERS
from solitario_agents.training.folders import WEIGHTS
from solitario_agents.training.runs import Run
from solitario_agents.training.settings import ValueSettings, training_deals
from solitario_agents.training.value.learner import fit, new_learner, start_from
from solitario_agents.training.value.self_play import play_games
from solitario_env.jit.arrays import Array
from solitario_env.nnue.network import checked_width, flattened, layers, quantised, width_of
from solitario_env.nnue.weight_files import (
    check_features,
    checked_layer,
    read_weights,
    write_weights,
)
from solitario_env.support.files import replacing
from solitario_env.support.parallel import local_cores

_ROUND = 1024
_PIECES = 16
_LEARNED = ("weights", "mean", "square")
_FEATURES = PLAYERS["value"].features


class ValueTrainer:
    """Plays a round of games on all cores while one of them learns from the round before."""

    def __init__(self, given: dict[str, Any], checkpoint: Path | None) -> None:
        self._examples: Array = None
        if checkpoint is None:
            self.run = Run("value", ValueSettings(**given))
            self._learner = new_learner(self.run.rng(), checked_width(self.run.settings.width))
            if self.run.settings.start:
                start_from(self._learner, _starting_weights(self.run.settings))
            return
        tensors, header = read_weights(checkpoint)
        check_features(checkpoint, header, _FEATURES)
        if "run" not in header:
            raise ValueError(f"cannot resume from {checkpoint}: it is not a checkpoint")
        self.run = Run.resumed(header["run"], given)
        self._learner = new_learner(self.run.rng(), checked_width(self.run.settings.width))
        for name in _LEARNED:
            learned = getattr(self._learner, name)
            learned[:] = checked_layer(tensors, name, learned.shape)

    def advance(self) -> None:
        settings, left = self.run.settings, self.run.total - self.run.done
        deals = training_deals(self.run.rng(), min(_ROUND, left))
        weights = flattened(layers(self._learner.weights))
        play = functools.partial(play_games, weights, quantised(weights), settings=settings)
        with ThreadPoolExecutor(local_cores()) as pool:
            learning = pool.submit(self._learn, left)
            played = list(pool.map(play, np.array_split(deals, _PIECES)))
            learning.result()
        self._examples = np.concatenate([each.examples for each in played])
        self.run.record(len(deals), sum(each.wins for each in played), len(deals))

    def finish(self) -> None:
        self._learn(max(self.run.total - self.run.done, _ROUND))
        self._examples = None

    def _learn(self, games_left: int) -> None:
        if self._examples is not None:
            rate = self.run.settings.learning_rate * min(1, 1.25 * games_left / self.run.total)
            order = self.run.rng().permutation(len(self._examples))
            fit(self._learner, self._examples, order, float(rate))

    def save(self, checkpoint: Path) -> None:
        with replacing(checkpoint) as scratch:
            state = {name: getattr(self._learner, name) for name in _LEARNED}
            write_weights(scratch, state, {"run": self.run.state(), "features": _FEATURES})
        with replacing(checkpoint.with_name(WEIGHTS)) as scratch:
            halves = layers(self._learner.weights.astype(np.float16))
            write_weights(scratch, halves, self.run.header())


def _starting_weights(settings: ValueSettings) -> Array:
    path = Path(settings.start)
    if not path.is_file():
        raise ValueError(f"there is no file {path}: --start takes a value run's {WEIGHTS}")
    tensors, header = read_weights(path)
    if header.get("kind") != "value":
        raise ValueError(f"cannot start from {path}: it is not the {WEIGHTS} of a value run")
    check_features(path, header, _FEATURES)
    if (width := width_of(weights := flattened(tensors))) > settings.width:
        raise ValueError(f"{path} has a width of {width}: give at least that --width")
    return weights
