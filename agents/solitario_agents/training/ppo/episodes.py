"""`StartOrder`, which makes the win rate of the games in a vector env a fair one."""

import heapq
from collections.abc import Sequence
from typing import Any

import numpy as np

from solitario_env.jit import Array

_KEPT_KEYS = ("episode", "is_success")


class StartOrder:
    """Hands out the games of a vector env in the order in which they began.

    All the envs begin together, and won games take longer than most lost ones. So the games that
    happen to have ended are no fair sample. A game is therefore held back until every game that
    began no later has ended too.
    """

    def __init__(self, envs: int) -> None:
        self._steps = 0
        #: For each env, the step at which its game began.
        self._began = np.zeros(envs, np.int64)
        #: A heap of the games that are held back: when and in which env each began, and its info.
        self._held: list[tuple[int, int, dict[str, Any]]] = []

    def step(self, infos: Sequence[dict[str, Any]], dones: Array) -> list[dict[str, Any]]:
        """Take one step's results, and give the last info of each game that now counts."""
        self._steps += 1
        for env in np.flatnonzero(dones).tolist():
            info = {key: infos[env][key] for key in _KEPT_KEYS if key in infos[env]}
            heapq.heappush(self._held, (int(self._began[env]), env, info))
            self._began[env] = self._steps
        oldest_under_way = self._began.min()
        counted = []
        while self._held and self._held[0][0] < oldest_under_way:
            *_, info = heapq.heappop(self._held)
            counted.append(info)
        return counted
