"""`greedy`: a few rules of thumb. Copy this file to write an agent of your own."""

import numpy as np
from numpy.typing import NDArray

from solitario_env import ACTIONS, OBSERVATION_FIELDS, Place, Rules

# The `card_` fields of the observation describe these places' top cards, in this order.
PLACES = [Place.WORK_1, Place.WORK_2, Place.WORK_3, Place.WORK_4, Place.WASTE]


class GreedyAgent:
    """Plays the allowed move with the highest priority. It handles any rules and view."""

    def __init__(self, rules: Rules | None = None, view: str = "recall") -> None:
        self._ranks = (rules or Rules()).ranks

    def __call__(
        self, observations: NDArray[np.float32], action_masks: NDArray[np.bool_]
    ) -> NDArray[np.int64]:
        def field(name: str) -> NDArray[np.float32]:
            return observations[:, OBSERVATION_FIELDS[name].slice]

        rank = np.rint(field("card_rank") * 10)
        empty, single = field("pile_empty") > 0, field("pile_single") > 0
        hides_a_ready_card = field("pile_ready_nearness") > 0
        buries_its_suit = field("card_buries") > 0

        # Drawing has priority 0, so a move below that is made only when the stock is empty.
        priorities = np.zeros(action_masks.shape)
        for action, move in enumerate(ACTIONS[1:], start=1):
            source = PLACES.index(move.source)
            if move.destination is Place.FOUNDATION:
                # 1. Send a card to its foundation.
                priorities[:, action] = 5
                continue
            to_empty = empty[:, PLACES.index(move.destination)]
            if move.source is Place.WASTE:
                # 4. Build on a work pile.
                # 5. Spend an empty pile only on a high card, or on one that buries its own suit.
                worth_a_pile = (rank[:, source] >= self._ranks - 1) | buries_its_suit[:, source]
                priorities[:, action] = np.where(to_empty, np.where(worth_a_pile, 1, -1), 2)
            else:
                # 2. Dig for a card that its foundation wants.
                # 3. Free a pile by moving its only card onto another.
                frees_a_pile = single[:, source] & ~to_empty
                priorities[:, action] = np.where(frees_a_pile, 3, -2)
                priorities[hides_a_ready_card[:, source], action] = 4
        return np.asarray(np.where(action_masks, priorities, -np.inf).argmax(axis=1))
