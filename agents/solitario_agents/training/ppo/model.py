"""The model that `make_ppo` gives: MaskablePPO, with the parts of the recipe that need code.

Saved models name the schedule's class and the buffer's by this module's path.
"""

import math
from collections.abc import Generator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples
from stable_baselines3.common.callbacks import BaseCallback, ConvertCallback
from stable_baselines3.common.utils import FloatSchedule
from torch import Tensor

from solitario_agents.training.deals import refuse_benchmark
from solitario_agents.training.ppo.episodes import StartOrder
from solitario_agents.training.ppo.policy import AfterstatePolicy, SparsePolicy, one_thread
from solitario_env.envs.shared import provenances
from solitario_env.game.cards import NAMED_SETS
from solitario_env.jit import Array
from solitario_env.policies.sb3_evidence import new_record

# Each goes from its first value to its second during the warm-up.
_CRITIC_LAMBDA = 1.0, 0.85
_FORCED_STEPS_KEPT = 1.0, 0.2
_FIRST_BATCH = 256
_COLUMNS = (
    "observations",
    "actions",
    "values",
    "log_probs",
    "advantages",
    "returns",
    "action_masks",
)

WARM_UP = 1_000_000  # steps
# Cards give the early signal, but alone they would favour a safe score over a chance to win.
_CARDS_WEIGHT, _WIN_BONUS = 1.5, 2.5


@dataclass(frozen=True)
class FallingRate:
    """A schedule that falls in equal steps, from `rate` at the first of some updates towards 0.

    SB3 gives a schedule the share of the work that is left. `first` and `last` are that share at
    the first and at the last update. `RecipePPO` sets them for each call of `learn`.
    """

    rate: float
    first: float = 1
    last: float = 0
    updates: int = 10

    def __call__(self, left: float) -> float:
        return self.rate * float(np.interp(left, (self.last, self.first), (1 / self.updates, 1)))


class DecoupledGaeBuffer(MaskableRolloutBuffer):
    """It has a lambda for the actor and a higher one for the critic, and skips most forced moves.

    The luck of later draws drowns a move's advantage, so the actor looks only a few steps ahead.
    That needs a critic that learns quickly of distant wins. So at first the critic sees every step
    and looks far ahead, and later it relies more on its own values, which are less noisy.
    """

    #: How far the warm-up has come, from 0 to 1. `RecipePPO` sets it before each rollout.
    warm_up_progress = 1.0

    def __init__(
        self,
        *args: Any,
        two_lambdas: bool = True,
        skip_forced: bool = True,
        grow_batches: bool = False,
        trained_for: object = None,  # Saved models of releases 0.2 and 0.3 give this.
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self._two_lambdas, self._skips, self._grows = two_lambdas, skip_forced, grow_batches

    def _by_now(self, values: tuple[float, float]) -> float:
        return float(np.interp(self.warm_up_progress, (0, 1), values))

    def compute_returns_and_advantage(self, last_values: Tensor, dones: Any) -> None:
        actor_lambda = self.gae_lambda
        if self._two_lambdas:
            self.gae_lambda = max(actor_lambda, self._by_now(_CRITIC_LAMBDA))
        super().compute_returns_and_advantage(last_values, dones)
        returns = self.returns
        self.gae_lambda = actor_lambda
        super().compute_returns_and_advantage(last_values, dones)
        self.returns = returns

    def get(  # type: ignore[override]
        self, batch_size: int | None = None
    ) -> Generator[MaskableRolloutBufferSamples, None, None]:
        """Three steps in ten have only one action, and so teach the actor nothing."""
        if not self.generator_ready:
            for name in _COLUMNS:
                column = getattr(self, name)
                setattr(self, name, column.reshape(-1, *column.shape[2:]))
            self.generator_ready = True
        if batch_size and self._grows:  # Early on, more steps of the optimiser beat better ones.
            batch_size = min(max(int(batch_size * self.warm_up_progress), _FIRST_BATCH), batch_size)
        has_choice = self.action_masks.sum(axis=1) > 1
        share = self._by_now(_FORCED_STEPS_KEPT) if self._skips else 1
        kept = has_choice | (np.random.random(len(has_choice)) < share)
        rows = np.random.permutation(kept.nonzero()[0] if kept.sum() > 1 else len(kept))
        for part in np.array_split(rows, max(len(rows) // (batch_size or len(rows)), 1)):
            yield self._get_samples(part)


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
    _start_order: StartOrder | None = None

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
        resets_the_envs = reset_num_timesteps or self._last_obs is None
        if resets_the_envs or self._start_order is None:
            self._start_order = StartOrder(self.n_envs)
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
        self.rollout_buffer.warm_up_progress = min(self.experience / WARM_UP, 1)  # type: ignore[attr-defined]
        return super().collect_rollouts(*args, **kwargs)

    def train(self) -> None:
        """One update. The entropy bonus fades with the rate, so that the policy ends up firm."""
        whole = self.ent_coef
        first_rate = self.policy.optimizer.defaults["lr"]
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
        for env in provenances(self.env):
            refuse_benchmark(env.benchmark)

    def _update_info_buffer(self, infos: list[dict[str, Any]], dones: Array | None = None) -> None:
        """Give `ep_success_buffer`, and so SB3's log, a fair sample of the games."""
        assert self._start_order is not None
        assert dones is not None
        counted = self._start_order.step(infos, dones)
        super()._update_info_buffer(counted, np.ones(len(counted), bool))

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_start_order"]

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
