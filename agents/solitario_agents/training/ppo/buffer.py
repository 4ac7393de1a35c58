"""The rollout buffer of `make_ppo`. Saved models name its class by this module's path."""

from collections.abc import Generator
from typing import Any

import numpy as np
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples
from torch import Tensor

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

    #: How far the warm-up has come, from 0 to 1. `RecipePPO` sets it before each rollout.
    warmth = 1.0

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
        return float(np.interp(self.warmth, (0, 1), values))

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
        if batch_size and self._grows:  # Early on, more steps of the optimiser beat better ones.
            batch_size = min(max(int(batch_size * self.warmth), _FIRST_BATCH), batch_size)
        has_choice = self.action_masks.sum(axis=1) > 1
        share = self._by_now(_FORCED_STEPS_KEPT) if self._skips else 1
        kept = has_choice | (np.random.random(len(has_choice)) < share)
        rows = np.random.permutation(kept.nonzero()[0] if kept.sum() > 1 else len(kept))
        for part in np.array_split(rows, max(len(rows) // (batch_size or len(rows)), 1)):
            yield self._get_samples(part)
