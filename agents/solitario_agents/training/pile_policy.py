"""The network of `solitario_agents.ppo` as a policy for MaskablePPO.

Saved models name `PilePolicy` by this module's path, so neither may move.
"""

from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import nn

from solitario_agents.ppo import MATCH, inputs, think


class PileNetwork(nn.Module):
    """Gives SB3 the actions' ratings as the actor's output, and a summary as the critic's."""

    def __init__(self, observation_size: int, pile: int, table: int, deep: int) -> None:
        super().__init__()
        table_inputs, pile_inputs = inputs(np.zeros((1, observation_size), np.float32))
        self.layers = nn.ModuleDict(
            {
                "pile": nn.Linear(pile_inputs.shape[-1], pile),
                "table": nn.Linear(table_inputs.shape[-1] + pile, table),
                "deep": nn.Linear(table, deep),
                "context": nn.Linear(deep, pile),
                "rethink": nn.Linear(pile, pile),
                "table_moves": nn.Linear(deep, 2),
                "pile_moves": nn.Linear(pile, 2),
                "giving": nn.Linear(pile, MATCH),
                "taking": nn.Linear(pile, MATCH),
            }
        )

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        arrays = inputs(observations.cpu().numpy())
        table, piles = (torch.from_numpy(each).to(observations.device) for each in arrays)
        return think(lambda name, x: self.layers[name](x), torch, table, piles)

    def forward_actor(self, observations: torch.Tensor) -> torch.Tensor:
        return self.forward(observations)[0]

    def forward_critic(self, observations: torch.Tensor) -> torch.Tensor:
        return self.forward(observations)[1]


class PilePolicy(MaskableActorCriticPolicy):
    """`net_arch` gives three widths: for each pile, for the table, and for the deep layer."""

    def _build(self, lr_schedule: Any) -> None:
        me: Any = self  # SB3 declares its own classes for these parts.
        network = PileNetwork(self.features_dim, *me.net_arch)
        me.mlp_extractor, me.action_net = network, nn.Identity()
        self.value_net = nn.Linear(me.net_arch[-1], 1)
        gains = {"table_moves": 0.01, "pile_moves": 0.01, "giving": 0.3, "taking": 0.3}
        for name, layer in network.layers.items():
            self.init_weights(layer, gains.get(name, 1.0))
        self.init_weights(self.value_net, 0.1)
        self.optimizer = me.optimizer_class(
            self.parameters(), lr_schedule(1), **self.optimizer_kwargs
        )
