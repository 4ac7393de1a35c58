"""`solitario-train ppo`: sb3-contrib's MaskablePPO on the compiled env."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule

from solitario_agents.training.deals import TrainingDeals
from solitario_agents.training.facts_policy import FactsPolicy
from solitario_agents.training.logs import Metrics
from solitario_agents.training.ppo.model import WARM_UP
from solitario_agents.training.ppo.policy import SparsePolicy
from solitario_agents.training.ppo.recipe import ROLLOUT, make_ppo
from solitario_agents.training.ppo.start import LAYERS, read_start
from solitario_agents.training.progress import Progress
from solitario_agents.training.settings import PpoSettings, ppo_defaults, training_seeds
from solitario_env import evaluate
from solitario_env.nnue.weight_files import write_weights
from solitario_env.policies.runs import WEIGHTS
from solitario_env.policies.sb3_files import read_model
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
    _model: Any

    def __init__(self, given: dict[str, Any], checkpoint: Path | None, trust: bool) -> None:
        torch.distributions.Distribution.set_default_validate_args(False)
        torch.set_flush_denormal(True)  # Adam's averages for rare features fade into slow numbers.
        if checkpoint is None:
            self.progress = Progress("ppo", PpoSettings(**given))
        elif state := read_model(checkpoint, trust)[0].get("solitario", {}).get("run"):
            self.progress = Progress.resumed(checkpoint, state, given)
        else:
            raise ValueError(f"cannot resume from {checkpoint}: solitario-train did not write it")
        settings = asdict(self.progress.settings)
        del settings["steps"], settings["deals"]
        start = settings.pop("start") or None
        self._model = make_ppo(start=checkpoint or start, trust=trust, **settings)
        self._model.num_timesteps = self.progress.done
        self._model.experience = WARM_UP if start else self.progress.done
        if checkpoint:
            self._model.set_parameters(checkpoint, device="cpu")  # for the optimiser's state
        self._model.set_logger(Logger(None, []))
        seed = int(training_seeds(self.progress.rng(), 1)[0])
        self._model.env.seed(seed)
        torch.manual_seed(seed)

    def set_deals(self, starts: TrainingDeals) -> None:
        self._model.env.env_method("set_deals", starts)

    def advance(self) -> Metrics:
        rate = self.progress.settings.learning_rate * (1 - self.progress.done / self.progress.total)
        self._model.lr_schedule = ConstantSchedule(rate)
        self._model.learn(ROLLOUT, self._count_games, log_interval=None, reset_num_timesteps=False)
        self.progress.add(ROLLOUT, 0, 0)
        logged = self._model.logger.name_to_value
        metrics = {ours: float(logged[f"train/{theirs}"]) for ours, theirs in _LOGGED.items()}
        return metrics | {"learning_rate": rate, "entropy": -float(logged["train/entropy_loss"])}

    def _count_games(self, step: dict[str, Any], _globals: Any) -> bool:
        won = [step["infos"][row]["is_success"] for row in np.flatnonzero(step["dones"])]
        self.progress.add(0, sum(won), len(won))
        return True

    def win_rate(self, deals: range) -> float:
        return evaluate(self._model, deals=deals).win_rate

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
            weights = self._model.policy.state_dict().items()
            halves = {name.removeprefix(LAYERS): each.half().numpy() for name, each in weights}
            write_weights(scratch, halves, header)


def settings_of_start(name: str, trust: bool) -> dict[str, Any]:
    """The defaults of a run with `--start`: that network's game and width, and gentle rates."""
    start = read_start(name, trust)
    if not issubclass(start.policy, SparsePolicy):
        raise ValueError(f"{name} has a network of its own: train on with make_ppo(start=...)")
    env, turns = start.env_arguments({}), bool(start.room)
    game = {key: env[key] for key in ("ranks", "work_piles", "view")}
    (width,) = start.policy_kwargs["net_arch"]
    return ppo_defaults(turns, has_start=True) | game | {"width": width, "turns": turns}
