"""`solitario-train ppo`: sb3-contrib's MaskablePPO on the compiled env."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvStepReturn, VecEnvWrapper

from solitario_agents.training.defaults import PPO
from solitario_agents.training.facts_policy import FactsPolicy
from solitario_agents.training.runs import CHECKPOINTS, WEIGHTS, Run, training_deals
from solitario_env import make_sb3_env
from solitario_env.engine.weight_files import write_weights
from solitario_env.evaluation.spreading import local_cores
from solitario_env.game.files import replacing

_ENVS = 512
_ROLLOUT = 16
# Cards give the early signal, but alone they would favour a safe score over a chance of winning.
_CARDS_WEIGHT, _WIN_WEIGHT = 0.7, 3.3


class _Scoreboard(VecEnvWrapper):
    """Counts wins, and adds a prize for each to the reward."""

    def __init__(self, env: VecEnv) -> None:
        super().__init__(env)
        self.wins: list[bool] = []

    def reset(self) -> Any:
        return self.venv.reset()

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        won = [infos[row]["is_success"] for row in np.flatnonzero(dones)]
        self.wins += won
        rewards *= _CARDS_WEIGHT
        rewards[dones] += _WIN_WEIGHT * np.array(won)
        return observations, rewards, dones, infos


class PpoTrainer:
    """Runs one rollout and its update at a time, at a learning rate that falls to zero."""

    unit = "steps"

    def __init__(self, given: dict[str, Any], folder: Path | None) -> None:
        """Begin a run, or resume the one in `folder`."""
        torch.distributions.Distribution.set_default_validate_args(False)
        torch.set_flush_denormal(True)  # Adam's averages for rare facts fade into slow numbers.
        torch.set_num_threads(min(torch.get_num_threads(), local_cores(), 4))
        saved = None if folder is None else _load(folder / CHECKPOINTS["ppo"])
        self.run = Run("ppo", PPO | given) if saved is None else Run(**saved.solitario["run"])
        self.run.update(given, length="steps")
        settings = self.run.settings
        self._env = _Scoreboard(make_sb3_env(_ENVS, **self.run.env_kwargs))
        self._model: Any = saved or _new_model(self._env, settings)
        self._model.set_env(self._env)
        self._model.set_logger(Logger(None, []))
        seed = int(training_deals(self.run.rng(), 1)[0])
        self._env.seed(seed)
        torch.manual_seed(seed)

    @property
    def total(self) -> int:
        return int(self.run.settings["steps"])

    def advance(self) -> None:
        rate = self.run.settings["learning_rate"] * (1 - self.run.done / self.total)
        self._model.lr_schedule = ConstantSchedule(rate)
        self._model.learn(_ENVS * _ROLLOUT, reset_num_timesteps=False)
        self.run.record(_ENVS * _ROLLOUT, sum(self._env.wins), len(self._env.wins))
        self._env.wins.clear()

    def finish(self) -> None:
        """Round the weights as their file does, so that it plays just like the checkpoint."""
        for weights in self._model.policy.parameters():
            weights.data.copy_(weights.data.half())

    def save(self, folder: Path) -> None:
        # SB3 stores any plain attribute. `load_policy` reads the rules and the view from this one.
        self._model.solitario = {"format": 1, **self.run.env_kwargs, "run": self.run.state()}
        with replacing(folder / CHECKPOINTS["ppo"]) as scratch:
            self._model.save(scratch, exclude=["_last_obs", "_last_episode_starts"])
        with replacing(folder / WEIGHTS) as scratch:
            layers = self._model.policy.mlp_extractor.layers.state_dict()
            tensors = {name: each.half().numpy() for name, each in layers.items()}
            write_weights(scratch, tensors, self.run.header())


def _new_model(env: VecEnv, settings: dict[str, Any]) -> MaskablePPO:
    return MaskablePPO(
        FactsPolicy,
        env,
        learning_rate=settings["learning_rate"],
        n_steps=_ROLLOUT,
        batch_size=settings["batch_size"],
        n_epochs=1,
        gamma=0.999,
        gae_lambda=settings["gae_lambda"],
        vf_coef=2.0,
        ent_coef=settings["entropy"],
        policy_kwargs={
            "net_arch": [settings["width"]],
            "optimizer_class": torch.optim.AdamW,
            "optimizer_kwargs": {
                "betas": (0.9, 0.99),
                "eps": 1e-5,
                "weight_decay": 0.05,
                "fused": True,
            },
        },
        seed=settings["seed"],
        device="cpu",
    )


def _load(path: Path) -> Any:
    if not zipfile.is_zipfile(path):
        raise ValueError(f"cannot resume from {path}: it is not a zip file, or it is cut short")
    model = MaskablePPO.load(path, device="cpu")
    if not hasattr(model, "solitario"):
        raise ValueError(f"cannot resume from {path}: solitario-train did not write it")
    return model
