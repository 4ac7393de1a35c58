"""Plans: for each game of a batch, the actions up to its next draw."""

import numpy as np

from solitario_env.engine.actions import ACTION_COUNT, ActionSet, as_sets
from solitario_env.engine.observation.decode import decode, legal_sets
from solitario_env.engine.observation.fields import OPEN, TABLE
from solitario_env.engine.position import Position, load, stock_size
from solitario_env.engine.rules import play
from solitario_env.jit.arrays import Array, Record
from solitario_env.jit.bits import has, lsb, mix, popcount
from solitario_env.jit.decorators import inlined, kernel

LONGEST_PLAN = 250
PLAN = np.dtype(
    [
        ("expects", "i8"),  # the signature of the position that its next action is for
        ("next", "i8"),
        ("length", "i8"),
        ("actions", "u1", LONGEST_PLAN),
    ]
)


@inlined
def signature(deal: Record, position: Position) -> int:
    """A hash that holds from one observation to the next, though each numbers the spots anew."""
    key = popcount(position.waste) << 8 | stock_size(deal, position)
    for pile in position.work:
        key = mix(key) ^ pile
    return mix(key) ^ position.home


@inlined
def is_on_plan(deal: Record, allowed: ActionSet, plan: Record) -> bool:
    is_expected = plan.next < plan.length and plan.expects == signature(deal, load(deal.start))
    return is_expected and has(allowed, plan.actions[plan.next]) != 0


@kernel
def renew_plans(deals: Array, masks: Array, plans: Array) -> None:
    """Give each game that is off its plan an empty one for its present position."""
    for row in range(len(deals)):
        deal, plan = deals[row], plans[row]
        if not is_on_plan(deal, masks[row], plan):
            plan.next, plan.length, plan.expects = 0, 0, signature(deal, load(deal.start))


@kernel
def follow_plans(deals: Array, masks: Array, plans: Array, actions: Array) -> None:
    """Where the mask bars a plan's action, any allowed one is played. The next call plans anew."""
    for row in range(len(deals)):
        deal, plan = deals[row], plans[row]
        if is_on_plan(deal, masks[row], plan):
            actions[row] = plan.actions[plan.next]
            plan.next += 1
            plan.expects = signature(deal, play(deal, load(deal.start), actions[row]))
        elif masks[row]:
            actions[row], plan.length = lsb(masks[row]), 0


def known_deals(observations: Array, action_masks: Array) -> tuple[Array, Array]:
    """Each position, with its stock in the order of the cards' numbers, and its allowed actions."""
    deals, views = decode(observations)
    if (views == TABLE).any():
        raise ValueError("a search cannot play the table view: it needs the waste's order")
    for row in (views == OPEN).nonzero()[0]:  # Forget the order that this view shows.
        deals["talon"][row, deals["start"]["drawn"][row] : deals["spots"][row]].sort()
    masks = np.asarray(action_masks, bool)
    if masks.shape != (len(deals), ACTION_COUNT):
        raise ValueError(f"action_masks must have shape ({len(deals)}, 22), not {masks.shape}")
    return deals, as_sets(masks) & legal_sets(deals)
