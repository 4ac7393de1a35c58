"""The model that `make_ppo` gives: MaskablePPO, with the parts of the recipe that need code."""

import math
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback, ConvertCallback
from stable_baselines3.common.utils import FloatSchedule

from solitario_agents.training.deals import refuse_benchmark
from solitario_agents.training.ppo.embedding import one_thread
from solitario_agents.training.ppo.policy import SparsePolicy
from solitario_agents.training.ppo.schedule import FallingRate
from solitario_agents.training.ppo.turn_policy import AfterstatePolicy
from solitario_env.game.deck import NAMED_SETS
from solitario_env.jit.arrays import Array
from solitario_env.policies.sb3_evidence import new_record

WARM_UP = 1_000_000  # steps
# Cards give the early signal, but alone they would favour a safe score over a chance to win.
_CARDS_WEIGHT, _WIN_BONUS = 1.5, 2.5


class RecipePPO(MaskablePPO):
    """MaskablePPO with a win bonus, a warm-up, and a learning rate and an entropy bonus that fade.

    SB3 saves the attributes below with the rest, and `MaskablePPO.load` opens the file.
    """

    win_bonus = fade_entropy = True
    #: The steps of all calls of `learn`, by which the warm-up goes.
    experience = 0
    #: Its game and env at its latest update, for those who rate it.
    trained_on: dict[str, Any]
    _held_back: Array | float = 0

    def learn(  # type: ignore[override]
        self,
        total_timesteps: int,
        callback: Any = None,
        log_interval: Any = 1,
        tb_log_name: str = "MaskablePPO",
        reset_num_timesteps: bool = True,
        use_masking: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        """As MaskablePPO's. A `FallingRate` falls over this call, however short or late it is."""
        self._fit_schedule(0 if reset_num_timesteps else self.num_timesteps, total_timesteps)
        if not isinstance(callback, list):
            callback = [
                callback if isinstance(callback, BaseCallback) else ConvertCallback(callback)
            ]
        callbacks = [ConvertCallback(self._after_step), *callback]
        others = log_interval, tb_log_name, reset_num_timesteps, use_masking, progress_bar
        return super().learn(total_timesteps, callbacks, *others)

    def collect_rollouts(self, *args: Any, **kwargs: Any) -> bool:
        self.check_deals()
        self.experience += self.n_steps * self.n_envs
        self.rollout_buffer.warmth = min(self.experience / WARM_UP, 1)  # type: ignore[attr-defined]
        return super().collect_rollouts(*args, **kwargs)

    def train(self) -> None:
        """One update. The entropy bonus fades with the rate, so that the policy ends up firm."""
        whole, first_rate = self.ent_coef, self.policy.optimizer.defaults["lr"]
        rate = self.lr_schedule(self._current_progress_remaining)
        if self.fade_entropy and rate < first_rate:
            self.ent_coef *= rate / first_rate
        try:
            with one_thread() if isinstance(self.policy, SparsePolicy) else nullcontext():
                super().train()
        finally:
            self.ent_coef = whole
            self.trained_on = new_record(vars(self))

    def check_deals(self) -> None:
        """Raise a ValueError if the env draws from a benchmark."""
        if self.env and self.env.has_attr("_benchmark"):
            refuse_benchmark(next(filter(None, self.env.get_attr("_benchmark")), None))

    def _fit_schedule(self, done: int, steps: int) -> None:
        """SB3 measures the work that is left against `done + steps`, after each rollout."""
        schedule = getattr(self.lr_schedule, "value_schedule", None)
        if isinstance(schedule, FallingRate) and steps > 0:
            rollout = self.n_steps * self.n_envs
            updates = math.ceil(steps / rollout)
            first, last = (1 - (done + n * rollout) / (done + steps) for n in (1, updates))
            fitted = replace(schedule, first=first, last=last, updates=updates)
            self.lr_schedule = FloatSchedule(fitted)

    def _after_step(self, step: dict[str, Any], _globals: Any) -> bool:
        """Turn the env's rewards into the recipe's, before they go into the buffer."""
        rewards, dones, infos = step["rewards"], step["dones"], step["infos"]
        ended = [infos[row] for row in np.flatnonzero(dones)]
        for deal in (info.get("deal", -1) for info in ended):  # A seed may choose the deal too.
            if int(deal) in NAMED_SETS["benchmark"]:
                refuse_benchmark(f"the benchmark's deal {deal}")
        if self.win_bonus:
            if isinstance(self.policy, AfterstatePolicy):
                rewards -= self._card_reward_held_back(dones, infos)
            rewards *= _CARDS_WEIGHT
            rewards[dones] += _WIN_BONUS * np.array([info["is_success"] for info in ended])
        return True

    def _card_reward_held_back(self, dones: Array, infos: list[dict[str, Any]]) -> Any:
        """What to take from each reward, so that the cards are paid for only when the game ends.

        An afterstate alone then tells the reward to come. A user's own shaping is paid at once.
        """
        env = self.trained_on["env"]
        if env["reward"] == "win":
            return 0
        before = np.where(self._last_episode_starts, 0, self._held_back)  # type: ignore[arg-type]
        self._held_back = np.array([info["score"] for info in infos]) / (4 * env["ranks"]) * ~dones
        return self._held_back - before
