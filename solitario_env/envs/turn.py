"""`Solitario-Turn-v0`: the same game, with a step for each turn that offers a choice."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space

from solitario_env.envs.arguments import observation_space
from solitario_env.envs.single import SolitarioEnv
from solitario_env.envs.turn_batch import TurnBatch
from solitario_env.envs.vector import SolitarioVectorEnv
from solitario_env.search.afterstates import DEFAULT_LIMIT
from solitario_env.support.checks import whole_number

DEFAULT_ROOM = 32
#: The arguments that have just one value here, each with that value and why.
_FIXED = {
    "view": ("recall", "an afterstate would show what the table hides, and ignores the open stock"),
    "observation": ("cards", "its afterstates always come by cards"),
    "allow_repeats": (False, "a turn takes a shortest way, and so repeats nothing"),
}


def _checked(kwargs: dict[str, Any]) -> dict[str, Any]:
    for name, (value, why) in _FIXED.items():
        if kwargs.get(name, value) != value:
            raise ValueError(f"Solitario-Turn-v0 takes no {name}={kwargs[name]!r}: {why}")
    return kwargs | {"observation": "cards"}


def _spaces(room: int) -> tuple[spaces.Box, spaces.Discrete[Any]]:
    high = np.stack([observation_space("cards").high] * room)
    return spaces.Box(0, high, high.shape, np.uint8), spaces.Discrete(room)


class _RepeatedBox(spaces.Box):
    """As `batch_space` gives it, but that one's bounds take four times the observations' memory."""

    def __init__(self, single: spaces.Box, size: int) -> None:
        super().__init__(single.low, single.high, dtype=np.uint8)
        for name in ("low", "high", "bounded_below", "bounded_above"):
            setattr(self, name, np.broadcast_to(getattr(self, name), (size, *single.shape)))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.low.shape


class TurnEnv(SolitarioEnv):
    """The observation lists a turn's afterstates by cards, and the action picks one to draw from.

    It takes the arguments of `Solitario-v0`, but for `view`, `observation` and `allow_repeats`.

    Args:
        afterstates: how many the observation has room for, from 2 to 256.
    """

    def __init__(self, *, afterstates: int = DEFAULT_ROOM, **kwargs: Any) -> None:
        room = whole_number("afterstates", afterstates, 2, DEFAULT_LIMIT)
        super().__init__(**_checked(kwargs))
        self._batch = TurnBatch(self._batch, room)
        self.observation_space, self.action_space = _spaces(room)


class TurnVectorEnv(SolitarioVectorEnv):
    """The compiled vector env of `Solitario-Turn-v0`."""

    def __init__(
        self, num_envs: int = 1, *, afterstates: int = DEFAULT_ROOM, **kwargs: Any
    ) -> None:
        self.closed = True  # Gymnasium 1.2 closes even an env whose arguments were refused.
        room = whole_number("afterstates", afterstates, 2, DEFAULT_LIMIT)
        super().__init__(num_envs, **_checked(kwargs))
        self._batch = TurnBatch(self._batch, room)
        self.single_observation_space, self.single_action_space = _spaces(room)
        self.observation_space = _RepeatedBox(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
