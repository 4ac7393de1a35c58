"""`solitario-train ppo`: sb3-contrib's MaskablePPO on the compiled env."""

import io
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule

from solitario_agents.training.deals import TrainingDeals
from solitario_agents.training.facts_policy import FactsPolicy
from solitario_agents.training.ppo.episodes import StartOrder
from solitario_agents.training.ppo.model import WARM_UP
from solitario_agents.training.ppo.recipe import ROLLOUT, make_ppo
from solitario_agents.training.ppo.start import LAYERS, start_of
from solitario_agents.training.settings import PpoSettings, training_seeds
from solitario_agents.training.trainer import Checkpoint, Files, Report, Trainer
from solitario_env.evaluation.agents import Agent, Lineup
from solitario_env.evaluation.rating import rate
from solitario_env.evaluation.results import summary_of
from solitario_env.evaluation.study import NO_CONDITION, prepare
from solitario_env.nnue.weight_files import weight_file
from solitario_env.policies.sb3_files import read_model
from solitario_env.runs.folders import SB3_MODEL, WEIGHTS
from solitario_env.support.parallel import WorkerPool

# Our columns, by SB3's names.
_LOGGED = {
    "policy_loss": "policy_gradient_loss",
    "value_loss": "value_loss",
    "approx_kl": "approx_kl",
    "explained_variance": "explained_variance",
}


class PpoTrainer(Trainer[PpoSettings]):
    """Runs one rollout and its update at a time, at a learning rate that falls to zero."""

    _model: Any

    def __init__(
        self,
        settings: PpoSettings,
        starts: TrainingDeals,
        saved: Checkpoint | None,
        trust: bool = False,
    ) -> None:
        super().__init__(settings, starts, saved)
        torch.distributions.Distribution.set_default_validate_args(False)
        torch.set_flush_denormal(True)  # Adam's averages for rare features fade into slow numbers.
        arguments: dict[str, Any] = asdict(settings) | {
            "start": start_of(*saved.learned) if saved else settings.start or None
        }
        del arguments["steps"], arguments["deals"]
        self._model = make_ppo(trust=trust, **arguments)
        self._model.num_timesteps = self.done
        self._model.experience = WARM_UP if settings.start else self.done
        if saved:
            self._model.set_parameters(saved.learned[1])  # for the optimiser's state
        self._model.set_logger(Logger(None, []))
        self._model.env.env_method("set_deals", starts)
        seed = int(training_seeds(settings.rng(self.done), 1)[0])
        self._model.env.seed(seed)
        torch.manual_seed(seed)
        self._start_order = StartOrder(self._model.n_envs)

    @staticmethod
    def read(checkpoint: Path, trust: bool) -> Checkpoint:
        fields, parameters = read_model(checkpoint, trust)
        if "run" not in fields.get("solitario", {}):
            raise ValueError(f"cannot resume from {checkpoint}: solitario-train did not write it")
        return Checkpoint(fields["solitario"]["run"], (fields, parameters))

    def advance(self) -> Report:
        won: list[bool] = []
        episodes = 0

        def note_wins(step: dict[str, Any], _globals: Any) -> bool:
            nonlocal episodes
            episodes += int(step["dones"].sum())
            counted = self._start_order.step(step["infos"], step["dones"])
            won.extend(info["is_success"] for info in counted)
            return True

        learning_rate = self.settings.learning_rate * (1 - self.done / self.settings.total)
        self._model.lr_schedule = ConstantSchedule(learning_rate)
        self._model.learn(ROLLOUT, note_wins, log_interval=None, reset_num_timesteps=False)
        self.done += ROLLOUT
        logged = self._model.logger.name_to_value
        figures = {"learning_rate": learning_rate, "entropy": -float(logged["train/entropy_loss"])}
        figures |= {ours: float(logged[f"train/{theirs}"]) for ours, theirs in _LOGGED.items()}
        return Report(int(sum(won)), len(won), figures, episodes)

    def win_rate(self, deals: range) -> float:
        """One batch of all the games takes half as long as the usual ones would."""
        study = prepare(Lineup([Agent(self._model)]), {"deals": deals})
        study.deals[NO_CONDITION] = replace(study.deals[NO_CONDITION], batch_size=len(deals))
        board = rate(study, WorkerPool())
        return summary_of(board, board.runs, NO_CONDITION).win_rate

    def finish(self) -> None:
        """Round the final weights as their file does, so that it plays just like the checkpoint."""
        if self.done < self.settings.total:
            return
        for weights in self._model.policy.parameters():
            weights.data.copy_(weights.data.half())

    def files(self) -> Files:
        header = self.header()
        policy = self._model.policy
        checkpoint = io.BytesIO()
        self._model.solitario = {"format": 1, **self.settings.variant.env_kwargs, "run": header}
        self._model.save(checkpoint, exclude=["_last_obs", "_last_episode_starts"])
        # Releases that lack these options must refuse the file, and not misread it.
        if policy.impute_waste:
            header |= {"format": 2, "options": {"imputes": True}}
        if self.settings.turns:
            header |= {"format": 2, "options": {"room": int(self._model.action_space.n)}}
        if isinstance(policy, FactsPolicy) and self.settings.view == "table":
            del header["features"]  # This marks the features of release 0.1.
        weights = policy.state_dict().items()
        halves = {name.removeprefix(LAYERS): each.half().numpy() for name, each in weights}
        return {SB3_MODEL: checkpoint.getvalue(), WEIGHTS: weight_file(halves, header)}
