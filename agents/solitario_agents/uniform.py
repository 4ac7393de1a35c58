"""`random`: any allowed action, all equally likely."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitario_env import Rules


class RandomAgent(threading.local):
    """Plays any rules and view. With a generator for each game, its games can be repeated.

    As a `threading.local`, it keeps apart the games of threads that share it.
    """

    def __init__(self, rules: Rules | None = None, view: str = "recall") -> None:
        self._rngs: list[np.random.Generator] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return RandomAgent, (), vars(self)

    def reset(self, seeds: Sequence[int]) -> None:
        self._rngs = [np.random.default_rng(seed) for seed in seeds]

    def __call__(
        self, observations: NDArray[np.float32], action_masks: NDArray[np.bool_]
    ) -> NDArray[np.int64]:
        if len(self._rngs) != len(action_masks):
            self._rngs = [np.random.default_rng() for _ in action_masks]
        allowed_so_far = np.cumsum(action_masks, axis=1)
        picks = np.array([rng.random() for rng in self._rngs]) * allowed_so_far[:, -1]
        return np.asarray(np.argmax(allowed_so_far > picks[:, None], axis=1))
