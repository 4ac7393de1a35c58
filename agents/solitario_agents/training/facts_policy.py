"""The network of `solitario_agents.ppo` as a policy for MaskablePPO.

Saved models name `FactsPolicy` by this module's path, so neither may move.
"""

from typing import Any

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor, nn

from solitario_agents.ppo.bags import Bags
from solitario_agents.ppo.inputs import inputs
from solitario_agents.ppo.network import EPSILON, TABLES, shapes, think
from solitario_env.engine.layout import ACTION_COUNT

_GAINS = {"pool": 0.3, "rating": 0.01}


class _Sums(torch.autograd.Function):
    """`Bags.sums` with its gradient, for torch."""

    @staticmethod
    def forward(context: Any, bags: Bags, table: Tensor) -> Tensor:
        context.bags, context.height = bags, len(table)
        return torch.from_numpy(bags.sums(table.detach().cpu().numpy())).to(table.device)

    @staticmethod
    def backward(context: Any, *of_sums: Tensor) -> tuple[None, Tensor]:
        gradient = context.bags.gradient(of_sums[0].cpu().numpy(), context.height)
        return None, torch.from_numpy(gradient).to(of_sums[0].device)


class _Layer(nn.Module):
    def __init__(self, name: str, shape: tuple[int, int]) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(shape))
        self.bias = nn.Parameter(torch.zeros(shape[1]))
        if name in TABLES:  # Their weights stay 0, so a fact counts for nothing until it is seen.
            nn.init.normal_(self.bias, std=0.3)
        else:
            nn.init.orthogonal_(self.weight, _GAINS.get(name, 1.0))


class FactsNetwork(nn.Module):
    """Gives SB3 the actions' ratings as the actor's output, and a summary as the critic's."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers: Any = nn.ModuleDict({each[0]: _Layer(*each) for each in shapes(width).items()})

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        read = inputs(observations.cpu().numpy())
        of_moves, summary = think(self, read)
        ratings = of_moves.new_zeros(len(observations), ACTION_COUNT)
        ratings[torch.from_numpy(read.owners.rows), torch.from_numpy(read.actions)] = of_moves
        return ratings, summary

    def forward_actor(self, observations: Tensor) -> Tensor:
        return self.forward(observations)[0]

    def forward_critic(self, observations: Tensor) -> Tensor:
        return self.forward(observations)[1]

    def facts(self, name: str, bags: Bags) -> Any:
        return self.sums(bags, self.layers[name].weight) + self.layers[name].bias

    def linear(self, name: str, x: Tensor) -> Tensor:
        return torch.addmm(self.layers[name].bias, x, self.layers[name].weight)

    def sums(self, bags: Bags, x: Tensor) -> Any:
        return _Sums.apply(bags, x)  # type: ignore[no-untyped-call]

    def relu(self, x: Tensor) -> Tensor:
        return x.relu()

    def normed(self, x: Tensor) -> Tensor:
        return nn.functional.layer_norm(x, x.shape[1:], eps=EPSILON)


class FactsPolicy(MaskableActorCriticPolicy):
    """`net_arch` holds one number, the network's width."""

    def _build(self, lr_schedule: Any) -> None:
        me: Any = self  # SB3 declares its own classes for these parts.
        (width,) = me.net_arch
        me.mlp_extractor, me.action_net = FactsNetwork(width), nn.Identity()
        self.value_net = nn.Linear(shapes(width)["deep"][1], 1)
        self.init_weights(self.value_net, 0.1)
        self.optimizer = me.optimizer_class(
            self.parameters(), lr_schedule(1), **self.optimizer_kwargs
        )
