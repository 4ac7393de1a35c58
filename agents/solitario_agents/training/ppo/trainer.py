"""`solitario-train ppo`: sb3-contrib's MaskablePPO on the compiled env."""

import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule

from solitario_agents.training.facts_policy import FactsPolicy
from solitario_agents.training.folders import WEIGHTS
from solitario_agents.training.ppo.model import ENVS, ROLLOUT, WinBonus, make_ppo
from solitario_agents.training.runs import Run
from solitario_agents.training.settings import PpoSettings, training_deals
from solitario_env import make_sb3_env
from solitario_env.nnue.weight_files import write_weights
from solitario_env.support.files import replacing
from solitario_env.support.parallel import local_cores


class PpoTrainer:
    """Runs one rollout and its update at a time, at a learning rate that falls to zero."""

    def __init__(self, given: dict[str, Any], checkpoint: Path | None) -> None:
        torch.distributions.Distribution.set_default_validate_args(False)
        torch.set_flush_denormal(True)  # Adam's averages for rare features fade into slow numbers.
        torch.set_num_threads(min(torch.get_num_threads(), local_cores(), 4))
        self._model: Any
        if checkpoint is None:
            self.run = Run("ppo", PpoSettings(**given))
            self._model = make_ppo(
                **{k: v for k, v in asdict(self.run.settings).items() if k != "steps"}
            )
        else:
            self._model = _load(checkpoint)
            self.run = Run.resumed(self._model.solitario["run"], given)
            self._model.set_env(WinBonus(make_sb3_env(ENVS, **self.run.settings.env_kwargs)))
        self._model.set_logger(Logger(None, []))
        seed = int(training_deals(self.run.rng(), 1)[0])
        self._model.env.seed(seed)
        torch.manual_seed(seed)

    def advance(self) -> None:
        rate = self.run.settings.learning_rate * (1 - self.run.done / self.run.total)
        self._model.lr_schedule = ConstantSchedule(rate)
        env = self._model.env
        env.games = env.wins = 0
        self._model.learn(ROLLOUT, reset_num_timesteps=False)
        self.run.record(ROLLOUT, env.wins, env.games)

    def finish(self) -> None:
        """Round the weights as their file does, so that it plays just like the checkpoint."""
        for weights in self._model.policy.parameters():
            weights.data.copy_(weights.data.half())

    def save(self, checkpoint: Path) -> None:
        self._model.solitario["run"] = self.run.state()
        with replacing(checkpoint) as scratch:
            self._model.save(scratch, exclude=["_last_obs", "_last_episode_starts"])
        header = self.run.header()
        if isinstance(self._model.policy, FactsPolicy) and self.run.settings.view == "table":
            del header["features"]  # This marks the features of release 0.1.
        with replacing(checkpoint.with_name(WEIGHTS)) as scratch:
            layers = self._model.policy.network.layers.state_dict()
            write_weights(
                scratch, {name: each.half().numpy() for name, each in layers.items()}, header
            )


def _load(path: Path) -> Any:
    if not zipfile.is_zipfile(path):
        raise ValueError(f"cannot resume from {path}: it is not a zip file, or it is cut short")
    model = MaskablePPO.load(path, device="cpu")
    if "run" not in getattr(model, "solitario", {}):
        raise ValueError(f"cannot resume from {path}: solitario-train did not write it")
    return model
