"""The rollout buffer of `make_ppo`. Saved models name its class by this module's path."""

from collections.abc import Generator
from functools import cached_property
from typing import Any

import numpy as np
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples
from torch import Tensor

from solitario_agents.training.ppo.embedding import one_thread
from solitario_env.engine.observation.decode import variant_shown

_WARM_UP = 1_000_000  # steps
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


class DecoupledGaeBuffer(MaskableRolloutBuffer):
    """It has a lambda for the actor and a higher one for the critic, and skips most forced moves.

    The luck of later draws drowns a move's advantage, so the actor looks only a few steps ahead.
    That needs a critic that learns quickly of distant wins. So at first the critic sees every step
    and looks far ahead, and later it relies more on its own values, which are less noisy.
    """

    # For the buffers in release 0.2's pickled models.
    _two_lambdas, _skips, _grows = True, True, False

    def __init__(
        self,
        *args: Any,
        trained_for: dict[str, Any] | None = None,
        two_lambdas: bool = True,
        skip_forced: bool = True,
        grow_batches: bool = False,
        **kwargs: Any,
    ) -> None:
        """Each update notes its game and its steps in `trained_for`, which the model saves."""
        super().__init__(*args, **kwargs)
        if trained_for is not None:
            self._trained_for = trained_for
        self._two_lambdas, self._skips, self._grows = two_lambdas, skip_forced, grow_batches

    @cached_property
    def _trained_for(self) -> dict[str, Any]:
        """Release 0.2's models do not count their steps here, and get no warm-up."""
        return {"steps": _WARM_UP}

    def _by_now(self, values: tuple[float, float]) -> float:
        return float(np.interp(self._trained_for.get("steps", 0), (0, _WARM_UP), values))

    def compute_returns_and_advantage(self, last_values: Tensor, dones: Any) -> None:
        actor_lambda = self.gae_lambda
        if self._two_lambdas:
            self.gae_lambda = max(actor_lambda, self._by_now(_CRITIC_LAMBDA))
        super().compute_returns_and_advantage(last_values, dones)
        returns, self.gae_lambda = self.returns, actor_lambda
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
            if variant := variant_shown(self.observations[-1]):
                self._trained_for.update(variant.env_kwargs)
            self._trained_for["steps"] = self._trained_for.get("steps", 0) + len(self.actions)
        if batch_size and self._grows:  # Early on, more steps of the optimiser beat better ones.
            grown = batch_size * self._trained_for["steps"] // _WARM_UP
            batch_size = min(max(grown, _FIRST_BATCH), batch_size)
        has_choice = self.action_masks.sum(axis=1) > 1
        share = self._by_now(_FORCED_STEPS_KEPT) if self._skips else 1
        kept = has_choice | (np.random.random(len(has_choice)) < share)
        rows = np.random.permutation(kept.nonzero()[0] if kept.sum() > 1 else len(kept))
        with one_thread():  # The caller's whole update runs while this waits at `yield`.
            for part in np.array_split(rows, max(len(rows) // (batch_size or len(rows)), 1)):
                yield self._get_samples(part)
