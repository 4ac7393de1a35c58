"""The learning rate of `make_ppo`. Saved models name its class by this module's path."""

import math
from dataclasses import dataclass

_ASKED_AN_UPDATE = 2  # SB3 asks once for its log, and once for the optimiser.


@dataclass
class FallingRate:
    """It falls from `rate` towards 0 over each call of `learn`, however short or late that is.

    SB3 gives a schedule the share of the work that is left after a rollout, which is 0 at the last
    update. With `reset_num_timesteps=False` that is a share of all the calls so far, so it is near
    0 throughout. From its fall, this one works out how many of the call's updates are left.
    """

    rate: float
    _first: float = 0  # the share at this call's first update
    _last: float = 0  # and at its latest
    _step: float = 0  # how far it falls at each, once that is known
    _factor: float = 1
    _asked: int = 0  # how often for that update

    def __call__(self, left: float) -> float:
        self._asked = self._asked % _ASKED_AN_UPDATE + 1 if left == self._last else 1
        if left == 1:  # The optimiser is being made.
            self._last, self._factor, self._asked = 0, 1, 0
        elif self._asked == 1:
            step = self._last - left
            # Another step than before means that the last call was stopped.
            if (
                step <= 0
                or self._last <= 0
                or not math.isclose(step, self._step or step, rel_tol=1e-6)
            ):
                self._first, self._step, self._factor = left, 0, 1
            else:
                self._step = step
                self._factor = _updates(self._last, step) / (_updates(self._first, step) + 1)
            self._last = left
        return self.rate * self._factor


def _updates(left: float, step: float) -> int:
    """How many more there are. The last rollout is whole, even if less than that is left."""
    return math.ceil(round(left / step, 6))
