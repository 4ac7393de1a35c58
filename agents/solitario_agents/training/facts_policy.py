"""Models saved by release 0.1 name this class. `migrations` says how it differs."""

from typing import Any

from torch import Tensor

from solitario_agents.migrations import with_waste_filled_in
from solitario_agents.training.ppo.policy import SparseExtractor, SparsePolicy


class _Extractor(SparseExtractor):
    """Reads the features as release 0.1 did."""

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        filled_in = with_waste_filled_in(observations.cpu().numpy())
        return super().forward(observations.new_tensor(filled_in))


class FactsPolicy(SparsePolicy):
    """The policy of the models of release 0.1."""

    extractor_class: Any = _Extractor
