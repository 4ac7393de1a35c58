"""The policy of `make_ppo` for `Solitario-Turn-v0`. Saved models name it by this module's path."""

from typing import Any

import torch
from torch import Tensor, nn

from solitario_agents.ppo.network import SHARPNESS, forward_afterstates, turn_shapes
from solitario_agents.training.ppo.embedding import one_thread
from solitario_agents.training.ppo.policy import BARRED, Layer, SparseNetwork, SparsePolicy
from solitario_env import sparse_features


class AfterstatePolicy(SparsePolicy):
    """One network rates each afterstate, and skips the padding.

    A choice leads to its afterstate for certain. So the critic learns the chosen one's value, and a
    turn is worth the mean of those under the actor's chances.
    """

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_chances, values = self._of_afterstates(obs, action_masks)
        chosen = actions.reshape(-1, 1)
        return (
            values.gather(1, chosen),
            log_chances.gather(1, chosen)[:, 0],
            self._entropy(log_chances),
        )

    def get_distribution(self, obs: Any, action_masks: Any = None) -> Any:
        return self.action_dist.proba_distribution(self._of_afterstates(obs, action_masks)[0])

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

    def _build(self, lr_schedule: Any) -> None:
        me: Any = self
        (width,) = me.net_arch
        layers = {name: Layer(name, shape) for name, shape in turn_shapes(width).items()}
        me.mlp_extractor, me.action_net = SparseNetwork(nn.ModuleDict(layers)), nn.Identity()
        self.optimizer = me.optimizer_class(
            self.parameters(), lr_schedule(1), **self.optimizer_kwargs
        )
