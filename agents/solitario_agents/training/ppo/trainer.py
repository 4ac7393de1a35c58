"""`solitario-train ppo`: sb3-contrib's MaskablePPO on the compiled env."""

import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule

from solitario_agents.training.deals import TrainingDeals
from solitario_agents.training.facts_policy import FactsPolicy
from solitario_agents.training.logs import Metrics
from solitario_agents.training.ppo.model import (
    OWN_SETTINGS,
    ROLLOUT,
    make_ppo,
    new_envs,
)
from solitario_agents.training.ppo.rewards import with_win_bonus
from solitario_agents.training.progress import Progress
from solitario_agents.training.settings import PpoSettings, training_seeds
from solitario_env.evaluation.deal_sets import DealSet
from solitario_env.evaluation.playing import Setup, play_deals
from solitario_env.nnue.weight_files import write_weights
from solitario_env.policies.runs import WEIGHTS
from solitario_env.policies.sb3_models import live_model
from solitario_env.support.files import replacing

# Our columns, by SB3's names.
_LOGGED = {
    "policy_loss": "policy_gradient_loss",
    "value_loss": "value_loss",
    "approx_kl": "approx_kl",
    "explained_variance": "explained_variance",
}


class PpoTrainer:
    """Runs one rollout and its update at a time, at a learning rate that falls to zero."""

    METRICS: ClassVar = ("learning_rate", "entropy", *_LOGGED)

    def __init__(self, given: dict[str, Any], checkpoint: Path | None) -> None:
        torch.distributions.Distribution.set_default_validate_args(False)
        torch.set_flush_denormal(True)  # Adam's averages for rare features fade into slow numbers.
        self._model: Any
        if checkpoint is None:
            self.progress = Progress("ppo", PpoSettings(**given))
            self._model = make_ppo(
                **{name: getattr(self.progress.settings, name) for name in OWN_SETTINGS}
            )
        else:
            self._model = _load(checkpoint)
            self.progress = Progress.resumed(checkpoint, self._model.solitario["run"], given)
            turns, variant = self.progress.settings.turns, self.progress.settings.variant
            game = asdict(variant.rules) | {"view": variant.view}
            self._model.set_env(with_win_bonus(new_envs(turns, game), turns))
        if isinstance(self._model.policy, FactsPolicy):  # A run of release 0.1 keeps its reward.
            self._model.env.cards_weight, self._model.env.win_weight = 0.7, 3.3
        self._model.set_logger(Logger(None, []))
        seed = int(training_seeds(self.progress.rng(), 1)[0])
        self._model.env.seed(seed)
        torch.manual_seed(seed)

    def set_deals(self, starts: TrainingDeals) -> None:
        self._model.env.env_method("set_deals", starts)

    def advance(self) -> Metrics:
        rate = self.progress.settings.learning_rate * (1 - self.progress.done / self.progress.total)
        self._model.lr_schedule = ConstantSchedule(rate)
        env = self._model.env
        env.games = env.wins = 0
        self._model.learn(ROLLOUT, reset_num_timesteps=False)
        self.progress.add(ROLLOUT, env.wins, env.games)
        logged = self._model.logger.name_to_value
        metrics = {ours: float(logged[f"train/{theirs}"]) for ours, theirs in _LOGGED.items()}
        return metrics | {"learning_rate": rate, "entropy": -float(logged["train/entropy_loss"])}

    def win_rate(self, deals: range) -> float:
        setup = Setup(None, self.progress.settings.variant.env_kwargs)
        return float(play_deals(live_model(self._model), DealSet(deals), setup)["won"].mean())

    def finish(self) -> None:
        """Round the weights as their file does, so that it plays just like the checkpoint."""
        for weights in self._model.policy.parameters():
            weights.data.copy_(weights.data.half())

    def save(self, checkpoint: Path) -> None:
        variant = self.progress.settings.variant
        self._model.solitario = {"format": 1, **variant.env_kwargs, "run": self.progress.state()}
        with replacing(checkpoint) as scratch:
            self._model.save(scratch, exclude=["_last_obs", "_last_episode_starts"])
        header = self.progress.header()
        # Releases that lack these options must refuse the file, and not misread it.
        if self._model.policy.impute_waste:
            header |= {"format": 2, "options": {"imputes": True}}
        if self.progress.settings.turns:
            header |= {"format": 2, "options": {"room": int(self._model.action_space.n)}}
        if isinstance(self._model.policy, FactsPolicy) and self.progress.settings.view == "table":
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
