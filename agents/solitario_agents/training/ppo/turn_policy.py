"""The policy of `make_ppo` for `Solitario-Turn-v0`. Saved models name it by this module's path."""

from typing import Any

import torch
from torch import Tensor

from solitario_agents.ppo.network import SHARPNESS, forward_afterstates, turn_shapes
from solitario_agents.training.ppo.embedding import one_thread
from solitario_agents.training.ppo.policy import BARRED, SparseNetwork, SparsePolicy, entropy_of
from solitario_env import sparse_features


class AfterstatePolicy(SparsePolicy):
    """One network rates each afterstate, and skips the padding.

    A choice leads to its afterstate for certain. So the critic learns the chosen one's value, and a
    turn is worth the mean of those under the actor's chances.
    """

    extractor_class = SparseNetwork
    layer_shapes = staticmethod(turn_shapes)

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_chances, values = self._of_afterstates(obs, action_masks)
        chosen = actions.reshape(-1, 1)
        return (
            values.gather(1, chosen),
            log_chances.gather(1, chosen)[:, 0],
            entropy_of(log_chances),
        )

    def predict_values(self, obs: Any) -> Tensor:
        return self._log_chances_and_values(obs, None)[1]

    def _log_chances_and_values(self, observations: Tensor, masks: Any) -> tuple[Tensor, Tensor]:
        log_chances, values = self._of_afterstates(observations, masks)
        return log_chances, (log_chances.exp() * values).sum(1, keepdim=True)

    @one_thread()
    def _of_afterstates(self, observations: Tensor, masks: Any) -> tuple[Tensor, Tensor]:
        is_shown = observations[:, :, 0, 0] > 0  # Every deck has the first card.
        features = sparse_features(observations[is_shown].cpu().numpy())[:2]
        tensors = [torch.from_numpy(each).to(observations.device) for each in features]
        worth, correction = forward_afterstates(self.network, tensors)
        blank = worth.new_zeros(is_shown.shape)
        ratings = blank.masked_scatter(is_shown, SHARPNESS * worth.detach() + correction)
        values = blank.masked_scatter(is_shown, worth)
        if masks is not None:
            is_shown = is_shown & torch.as_tensor(masks, dtype=torch.bool, device=blank.device)
        return ratings.where(is_shown, BARRED).log_softmax(1), values
