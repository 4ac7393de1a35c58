"""A policy that follows the exact values, on the public API. In `benchmarks/`, run:

solitario eval best_play:policy --deals endgames
"""

import functools
from typing import Any

import numpy as np

from solitario_env import ACTIONS, States, action_values

_EFFORT = 10_000_000  # enough for exact values with up to nine cards in the stock
_CAN_BE_UNDONE = np.array([str(move).isdigit() for move in ACTIONS])


def policy(observations: Any, masks: Any) -> Any:
    rows = zip(observations, masks, strict=True)
    return np.array([_choice(seen.tobytes()) if mask.any() else 0 for seen, mask in rows])


@functools.lru_cache(maxsize=20_000)
def _choice(observation: bytes) -> int:
    """The first action of a shortest way to a best move that cannot be undone.

    Every work-to-work move keeps the value, so choosing by value alone could wander until the
    repeat rule bars the way. A shortest way never meets that rule.
    """
    states = States.sample(np.frombuffer(observation, np.float32)[None], 0, allow_repeats=True)
    firsts, seen = np.array([-1]), states.keys
    while True:
        for row, first in enumerate(firsts):
            (found,) = action_values(states[row].observe(), _EFFORT)
            if (best := (found == np.nanmax(found)) & ~_CAN_BE_UNDONE).any():
                return int(first if first >= 0 else best.nonzero()[0][-1])
        rows, actions = (states.masks & _CAN_BE_UNDONE).nonzero()
        states, firsts = (
            states[rows].step(actions),
            np.where(firsts[rows] < 0, actions, firsts[rows]),
        )
        new = np.isin(states.keys, seen, invert=True)
        states, firsts, seen = states[new], firsts[new], np.union1d(seen, states.keys)
