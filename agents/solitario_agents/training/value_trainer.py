"""`solitario-train value`: the network of `expert`, learning from its own games."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from solitario_agents.training.defaults import VALUE
from solitario_agents.training.descent import fit, new_learner
from solitario_agents.training.runs import CHECKPOINTS, WEIGHTS, Run, training_deals
from solitario_agents.training.self_play import play_games
from solitario_env.engine.value.network import flattened, layers
from solitario_env.engine.weight_files import read_weights, write_weights
from solitario_env.evaluation.spreading import local_cores
from solitario_env.game.files import replacing

_ROUND = 1024
_PIECES = 16
_LEARNED = ("weights", "mean", "square")


class ValueTrainer:
    """Plays a round of games on all cores while one of them learns from the round before."""

    unit = "games"

    def __init__(self, given: dict[str, Any], folder: Path | None) -> None:
        """Begin a run, or resume the one in `folder`."""
        self.run = Run("value", VALUE | given)
        self._learner = new_learner(self.run.rng())
        if folder is not None:
            tensors, header = read_weights(folder / CHECKPOINTS["value"])
            self.run = Run(**header["run"])
            self.run.update(given, length="games")
            for name in _LEARNED:
                getattr(self._learner, name)[:] = tensors[name]
        self._rules = self.run.rules
        self._examples: Any = None

    @property
    def total(self) -> int:
        return int(self.run.settings["games"])

    def advance(self) -> None:
        settings, rng = self.run.settings, self.run.rng()
        deals = training_deals(rng, min(_ROUND, self.total - self.run.done))
        weights = flattened(layers(self._learner.weights))
        how = self._rules, settings["positions"], settings["trace"]
        with ThreadPoolExecutor(local_cores()) as pool:
            learning = pool.submit(self._learn, self.total - self.run.done)
            pieces = np.array_split(deals, _PIECES)
            played = list(pool.map(lambda piece: play_games(weights, piece, *how), pieces))
            learning.result()
        self._examples = np.concatenate([each.examples for each in played])
        self.run.record(len(deals), sum(each.wins for each in played), len(deals))

    def finish(self) -> None:
        self._learn(max(self.total - self.run.done, _ROUND))
        self._examples = None

    def _learn(self, games_left: int) -> None:
        if self._examples is not None:
            rate = self.run.settings["learning_rate"] * min(1, 1.25 * games_left / self.total)
            order = self.run.rng().permutation(len(self._examples))
            fit(self._learner, self._examples, order, float(rate))

    def save(self, folder: Path) -> None:
        with replacing(folder / CHECKPOINTS["value"]) as scratch:
            state = {name: getattr(self._learner, name) for name in _LEARNED}
            write_weights(scratch, state, {"run": self.run.state()})
        with replacing(folder / WEIGHTS) as scratch:
            halves = layers(self._learner.weights.astype(np.float16))
            write_weights(scratch, halves, self.run.header())
