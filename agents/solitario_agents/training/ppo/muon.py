"""The optimiser of `make_ppo`'s network. Saved models name its class by this module's path."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

# The Newton-Schulz iteration of Jordan et al., "Muon: an optimizer for hidden layers", 2024.
_ITERATIONS, _LINEAR, _CUBIC, _QUINTIC = 5, 3.4445, -4.775, 2.0315
_STEP_SIZE = 0.2  # the root mean square of an update, as a share of the rate: about AdamW's
_adamw_step = inspect.unwrap(torch.optim.AdamW.step)  # Its wrapper would run the hooks again.


class Muon(torch.optim.AdamW):
    """AdamW, but the parameters at the indices `matrices` take orthogonalised steps.

    Its state is that of AdamW, so either loads the other's. torch's own Muon takes no other
    parameters, and works in bfloat16, which is slow on most CPUs.
    """

    def __init__(self, *args: Any, matrices: Sequence[int] = (), **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.defaults["matrices"] = tuple(matrices)  # Unlike a group's keys, it outlasts a load.

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        group = self.param_groups[0]
        weights = [group["params"][index] for index in self.defaults["matrices"]]
        decayed = [weight * (1 - group["lr"] * group["weight_decay"]) for weight in weights]
        loss = _adamw_step(self, closure)  # Of the matrices' step, only the momentum is kept.
        pairs = [pair for pair in zip(weights, decayed, strict=True) if pair[0].grad is not None]
        ahead = [w.grad.lerp(self.state[w]["exp_avg"], group["betas"][0]) for w, _ in pairs]
        for (weight, start), update in zip(pairs, orthogonalised(ahead), strict=True):
            size = group["lr"] * _STEP_SIZE * max(weight.shape) ** 0.5
            weight.copy_(start.sub_(update, alpha=size))
        return loss


def orthogonalised(matrices: list[Tensor]) -> list[Tensor]:
    """Each with its singular values brought near to 1. Padded with zeros, they go as one batch."""
    if not matrices:
        return []
    shapes = [sorted(each.shape) for each in matrices]
    x = matrices[0].new_zeros(len(matrices), *map(max, zip(*shapes, strict=True)))
    for part, each in zip(_unpadded(x, matrices), matrices, strict=True):
        part.copy_(each)
    x /= x.norm(dim=(1, 2), keepdim=True) + 1e-7
    for _ in range(_ITERATIONS):
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=_CUBIC, alpha=_QUINTIC), x, beta=_LINEAR)
    return _unpadded(x, matrices)


def _unpadded(batch: Tensor, like: list[Tensor]) -> list[Tensor]:
    """Views in the shapes of `like`. The batch holds the tall ones transposed."""
    return [
        (padded.T if each.shape[0] > each.shape[1] else padded)[: each.shape[0], : each.shape[1]]
        for padded, each in zip(batch, like, strict=True)
    ]
