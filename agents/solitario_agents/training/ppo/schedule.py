"""The learning rate of `make_ppo`. Saved models name its class by this module's path."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class FallingRate:
    """A schedule that falls in equal steps, from `rate` at the first of some updates towards 0.

    SB3 gives a schedule the share of the work that is left. `first` and `last` are that share at
    the first and at the last update. `RecipePPO` sets them for each call of `learn`.
    """

    rate: float
    first: float = 1
    last: float = 0
    updates: int = 10

    def __call__(self, left: float) -> float:
        return self.rate * float(np.interp(left, (self.last, self.first), (1 / self.updates, 1)))
