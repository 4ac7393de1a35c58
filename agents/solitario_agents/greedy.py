"""`greedy`: a few rules of thumb. Copy this file to write an agent of your own."""

import numpy as np
from numpy.typing import NDArray

from solitario_env import ACTIONS, OBSERVATION_FIELDS, Place, Rules

PILES = [Place.WORK_1, Place.WORK_2, Place.WORK_3, Place.WORK_4]
PLACES = [*PILES, Place.WASTE, Place.FOUNDATION, Place.STOCK]
WASTE, FOUNDATION, STOCK = 4, 5, 6
SOURCE = np.array([PLACES.index(move.source) for move in ACTIONS])
DESTINATION = np.array([PLACES.index(move.destination) for move in ACTIONS])


class GreedyAgent:
    """Plays an allowed move by the first rule that has one. It handles any rules and view."""

    def __init__(self, rules: Rules | None = None, view: str = "recall") -> None:
        pass

    def __call__(
        self, observations: NDArray[np.float32], action_masks: NDArray[np.bool_]
    ) -> NDArray[np.int64]:
        def field(name: str, places: NDArray[np.int64] = SOURCE) -> NDArray[np.float32]:
            """The field's value for each action's source pile, or for its destination pile."""
            by_place = np.zeros((len(observations), len(PLACES)), np.float32)
            by_place[:, : len(PILES)] = observations[:, OBSERVATION_FIELDS[name].slice]
            return by_place[:, places]

        to_empty = field("pile_empty", DESTINATION) > 0
        from_single = field("pile_single") > 0
        covers_a_ready_card = field("pile_ready_nearness") > 0
        bottom_fits_elsewhere = field("pile_bottom_fits") > 0
        to_higher_bottom = field("pile_bottom_rank", DESTINATION) > field("pile_bottom_rank")
        from_waste = SOURCE == WASTE
        to_foundation = DESTINATION == FOUNDATION
        rearranges = (SOURCE < WASTE) & (DESTINATION < WASTE)
        restacks = rearranges & ~to_empty

        rules = [
            from_waste & to_foundation,
            restacks & covers_a_ready_card,  # dig for a card that a foundation wants
            restacks & from_single,  # free a pile
            rearranges & bottom_fits_elsewhere,  # take a pile apart, to join it to another
            restacks & to_higher_bottom,  # prefer the run that began higher
            from_waste & ~to_empty,
            to_foundation,  # only now, since the card might have carried the waste's top
            from_waste,
            rearranges & covers_a_ready_card,
            restacks,  # a new top card may take the waste's
            SOURCE == STOCK,
            action_masks,
        ]
        first_rule = np.argmax(np.broadcast_arrays(*rules), axis=0)
        return np.asarray(np.where(action_masks, first_rule, len(rules)).argmin(axis=1))
