"""The network of `solitario_agents.ppo` in torch, and as a policy for MaskablePPO.

Saved models name `SparsePolicy` by this module's path, so neither may move.
"""

from typing import Any

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, layer_norm

from solitario_agents.ppo.network import EMBEDDINGS, EPSILON, forward, shapes
from solitario_env import ACTIONS, sparse_features

_GAINS = {"pool": 0.3, "rating": 0.01}


def _bag_of_each(indices: Tensor, offsets: Tensor) -> Tensor:
    """For each index, the number of its bag."""
    starts = offsets.new_zeros(indices.shape[0] + 1).index_add(0, offsets, torch.ones_like(offsets))
    return starts.cumsum(0)[:-1] - 1


class _EmbeddingBag(torch.autograd.Function):
    """`embedding_bag`, whose gradient is the same sum with the bags and the rows changing places.

    Training takes a third longer on a CPU with torch's own gradient.
    """

    @staticmethod
    def forward(context: Any, table: Tensor, indices: Tensor, offsets: Tensor) -> Tensor:
        context.save_for_backward(indices, offsets)
        context.rows = len(table)
        return embedding_bag(indices, table.detach(), offsets, mode="sum")

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        indices, offsets = context.saved_tensors
        by_row = indices.to(torch.int16).argsort(stable=True)  # Short keys sort faster.
        counts = indices.new_zeros(context.rows).index_add(0, indices, torch.ones_like(indices))
        bags, starts = _bag_of_each(indices, offsets)[by_row], counts.cumsum(0) - counts
        return embedding_bag(bags, gradients[0].contiguous(), starts, mode="sum"), None, None


class _Layer(nn.Module):
    def __init__(self, name: str, shape: tuple[int, int]) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(shape))
        self.bias = nn.Parameter(torch.zeros(shape[1]))
        if name in EMBEDDINGS:  # Their weights stay 0, so a feature counts only once it is seen.
            nn.init.normal_(self.bias, std=0.3)
        else:
            nn.init.orthogonal_(self.weight, _GAINS.get(name, 1.0))


class SparseNetwork(nn.Module):
    """From the six arrays of `sparse_features` to each action's rating, and a summary."""

    def __init__(self, layers: nn.ModuleDict) -> None:
        super().__init__()
        self.layers: Any = layers

    def forward(
        self,
        position_indices: Tensor,
        position_offsets: Tensor,
        move_indices: Tensor,
        move_offsets: Tensor,
        move_rows: Tensor,
        move_actions: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Ratings of shape (n, 22), which are 0 for illegal actions, and summaries."""
        features = position_indices, position_offsets, move_indices, move_offsets, move_rows
        of_moves, summary = forward(self, features)
        ratings = of_moves.new_zeros(summary.shape[0], len(ACTIONS))
        return ratings.index_put((move_rows, move_actions), of_moves), summary

    def embedding_bag(self, name: str, indices: Tensor, offsets: Tensor) -> Any:
        layer, summing = self.layers[name], _EmbeddingBag
        if torch.onnx.is_in_onnx_export():  # ONNX has no embedding bag.
            bags = _bag_of_each(indices, offsets)
            return self.sum_by_row(layer.weight[indices], bags, offsets.shape[0]) + layer.bias
        return summing.apply(layer.weight, indices, offsets) + layer.bias  # type: ignore[no-untyped-call]

    def linear(self, name: str, x: Tensor) -> Tensor:
        return torch.addmm(self.layers[name].bias, x, self.layers[name].weight)

    def sum_by_row(self, x: Tensor, rows: Tensor, size: int) -> Tensor:
        return x.new_zeros(size, x.shape[1]).scatter_add(0, rows[:, None].expand_as(x), x)

    def take_rows(self, x: Tensor, rows: Tensor) -> Tensor:
        return x.index_select(0, rows)

    def relu(self, x: Tensor) -> Tensor:
        return x.relu()

    def layer_norm(self, x: Tensor) -> Tensor:
        return layer_norm(x, x.shape[1:], eps=EPSILON)


class SparseExtractor(SparseNetwork):
    """From observations to what SB3 calls the actor's and the critic's latent vectors."""

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        features = sparse_features(observations.cpu().numpy())[:6]
        return super().forward(
            *(torch.from_numpy(each).to(observations.device) for each in features)
        )

    def forward_actor(self, observations: Tensor) -> Tensor:
        return self.forward(observations)[0]

    def forward_critic(self, observations: Tensor) -> Tensor:
        return self.forward(observations)[1]


class SparsePolicy(MaskableActorCriticPolicy):
    """`net_arch` holds one number, the network's width."""

    extractor_class: Any = SparseExtractor

    @property
    def network(self) -> SparseNetwork:
        """The actor as a module of tensors alone, for ONNX. It shares this policy's weights."""
        extractor: Any = self.mlp_extractor
        return SparseNetwork(extractor.layers)

    def _build(self, lr_schedule: Any) -> None:
        me: Any = self  # SB3 declares its own classes for these parts.
        (width,) = me.net_arch
        layers = nn.ModuleDict({name: _Layer(name, shape) for name, shape in shapes(width).items()})
        me.mlp_extractor, me.action_net = self.extractor_class(layers), nn.Identity()
        self.value_net = nn.Linear(2 * width, 1)
        self.init_weights(self.value_net, 0.1)
        self.optimizer = me.optimizer_class(
            self.parameters(), lr_schedule(1), **self.optimizer_kwargs
        )
