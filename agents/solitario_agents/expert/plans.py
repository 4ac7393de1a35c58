"""Plans: for each game of a batch, the actions up to its next draw."""

import numpy as np

from solitario_env.engine.actions import ActionSet
from solitario_env.engine.position import Position, load, stock_size
from solitario_env.jit.arrays import Array, Record
from solitario_env.jit.bits import has, mix, popcount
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
