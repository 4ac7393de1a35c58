"""The networks of `solitario_agents.ppo` in torch, and as policies for MaskablePPO.

One thread and an embedding bag of our own make them fast on a CPU. Saved models name the policies
by this module's path, so they may not move without a line in `migrations.py`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.functional import layer_norm

from solitario_agents.ppo.kernels import add_to_rows
from solitario_agents.ppo.network import (
    EMBEDDINGS,
    EPSILON,
    SHARPNESS,
    forward,
    forward_afterstates,
    shapes,
    turn_shapes,
)
from solitario_agents.training.ppo.muon import Muon
from solitario_env import ACTIONS, sparse_features

_GAINS = {"pool": 0.3, "rating": 0.01, "worth": 0.01}
_HIDDEN = ("deep", "pool", "context", "rethink")
BARRED = -1e8  # the rating of a masked action, as in sb3-contrib


@contextmanager
def one_thread() -> Iterator[None]:
    """Its operations are too small to gain from threads, which wait for one another at each.

    With one core busy elsewhere, all of them would stand still.
    """
    before = torch.get_num_threads()
    if before == 1:
        yield
        return
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def embedding_bag(table: Tensor, indices: Tensor, offsets: Tensor) -> Any:
    """For each bag of indices, the sum of those rows of the table. It exports to ONNX."""
    if torch.onnx.is_in_onnx_export():  # ONNX has no embedding bag.
        starts = offsets.new_zeros(indices.shape[0] + 1).index_add(
            0, offsets, torch.ones_like(offsets)
        )
        bags = starts.cumsum(0)[:-1] - 1
        rows = table[indices]
        sums = rows.new_zeros(offsets.shape[0], rows.shape[1])
        return sums.scatter_add(0, bags[:, None].expand_as(rows), rows)
    if table.is_cpu and table.dtype == torch.float32:
        return _CpuEmbeddingBag.apply(table, indices, offsets)  # type: ignore[no-untyped-call]
    return functional.embedding_bag(indices, table, offsets, mode="sum")


class _CpuEmbeddingBag(torch.autograd.Function):
    """torch's own gradient sorts the indices, which takes longer than all the rest of a step."""

    @staticmethod
    def forward(context: Any, table: Tensor, indices: Tensor, offsets: Tensor) -> Tensor:
        context.save_for_backward(indices, offsets)
        context.shape = table.shape
        return functional.embedding_bag(indices, table.detach(), offsets, mode="sum")

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        of_table = gradients[0].new_zeros(context.shape)
        arrays = (each.contiguous().numpy() for each in (*context.saved_tensors, gradients[0]))
        add_to_rows(of_table.numpy(), *arrays)
        return of_table, None, None


class Layer(nn.Module):
    """The weights and the bias of one layer of the network."""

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
        """Ratings of shape (n, 22), which are `BARRED` for illegal actions, and summaries."""
        features = position_indices, position_offsets, move_indices, move_offsets, move_rows
        of_moves, summary = forward(self, features)
        ratings = of_moves.new_full((summary.shape[0], len(ACTIONS)), BARRED)
        return ratings.index_put((move_rows, move_actions), of_moves), summary

    def embedding_bag(self, name: str, indices: Tensor, offsets: Tensor) -> Any:
        return embedding_bag(self.layers[name].weight, indices, offsets) + self.layers[name].bias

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

    impute_waste = False

    @one_thread()
    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        rows = observations.cpu().numpy()
        if rows.shape[1] == 40 * 4:  # By cards. SB3 has flattened them, and made floats of them.
            rows = rows.reshape(len(rows), 40, -1).astype("u1")
        features = sparse_features(rows, self.impute_waste)[:6]
        return super().forward(
            *(torch.from_numpy(each).to(observations.device) for each in features)
        )

    def forward_actor(self, observations: Tensor) -> Tensor:
        return self.forward(observations)[0]

    def forward_critic(self, observations: Tensor) -> Tensor:
        return self.forward(observations)[1]


def _sampled(chances: Tensor) -> Tensor:
    """A column for each row. It takes one random number a row, where `multinomial` takes 22."""
    sums = chances.cumsum(1)
    return (sums < sums[:, -1:] * (1 - torch.rand_like(sums[:, :1]))).sum(1)


def entropy_of(log_chances: Tensor) -> Tensor:
    return -(log_chances.softmax(1) * log_chances).sum(1)


class FadingEntropy:
    """Saved models of release 0.3 name this among the bases of a user's own policy."""


class SparsePolicy(MaskableActorCriticPolicy):
    """`net_arch` holds one number, the network's width."""

    extractor_class: Any = SparseExtractor
    layer_shapes = staticmethod(shapes)

    def __init__(self, *args: Any, impute_waste: bool = False, **kwargs: Any) -> None:
        kwargs.pop("fade_entropy", None)  # Saved models of release 0.3 give it.
        super().__init__(*args, **kwargs)
        self.impute_waste = self.mlp_extractor.impute_waste = impute_waste  # type: ignore[assignment]

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"impute_waste": self.impute_waste}

    @property
    def network(self) -> SparseNetwork:
        """The actor as a module of tensors alone, for ONNX. It shares this policy's weights."""
        extractor: Any = self.mlp_extractor
        return SparseNetwork(extractor.layers)

    # These two do without sb3-contrib's distribution objects, which would take a tenth of a run.

    @one_thread()
    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_chances, values = self._log_chances_and_values(obs, action_masks)
        chances = log_chances.softmax(1)
        actions = chances.argmax(1) if deterministic else _sampled(chances)
        return actions, values, log_chances.gather(1, actions[:, None])[:, 0]

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_chances, values = self._log_chances_and_values(obs, action_masks)
        chosen = log_chances.gather(1, actions.reshape(-1, 1))[:, 0]
        return values, chosen, entropy_of(log_chances)

    @one_thread()
    def get_distribution(self, obs: Any, action_masks: Any = None) -> Any:
        return self.action_dist.proba_distribution(
            self._log_chances_and_values(obs, action_masks)[0]
        )

    @one_thread()
    def predict_values(self, obs: Any) -> Tensor:
        return super().predict_values(obs)

    def _log_chances_and_values(self, observations: Tensor, masks: Any) -> tuple[Tensor, Tensor]:
        ratings, summaries = self.mlp_extractor(self.extract_features(observations))
        if masks is not None:
            allowed = torch.as_tensor(masks, dtype=torch.bool, device=ratings.device)
            ratings = ratings.where(allowed.reshape(ratings.shape), BARRED)
        return ratings.log_softmax(1), self.value_net(summaries)

    def _build(self, lr_schedule: Any) -> None:
        me: Any = self  # SB3 declares its own classes for these parts.
        (width,) = me.net_arch
        layers = {name: Layer(name, shape) for name, shape in me.layer_shapes(width).items()}
        me.mlp_extractor = self.extractor_class(nn.ModuleDict(layers))
        me.action_net = nn.Identity()
        if "worth" not in layers:  # The network for turns has its own critic.
            self.value_net = nn.Linear(2 * width, 1)
            self.init_weights(self.value_net, 0.1)
        arguments = self.optimizer_kwargs
        if issubclass(me.optimizer_class, Muon):
            indices: Any = {weight: index for index, weight in enumerate(self.parameters())}
            hidden = [indices[layers[name].weight] for name in _HIDDEN if name in layers]
            arguments = arguments | {"matrices": hidden}
        self.optimizer = me.optimizer_class(self.parameters(), lr_schedule(1), **arguments)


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
