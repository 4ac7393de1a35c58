"""Sets of actions as the bits of an int32, as in `engine/actions.py`.

XLA makes fast code of arithmetic on one number a game, and slow code of reductions over short axes.
"""

import functools
import operator
from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from solitario_env.engine.actions import ACTION_COUNT, ROUTES
from solitario_env.engine.position import PILES

#: The source and the destination of each work-to-work action.
REARRANGING = {action: route for action, route in enumerate(ROUTES) if max(route) < PILES}


def action_set(tests: Mapping[int, Any]) -> Array:
    """The actions whose test holds."""
    members: list[Array] = [jnp.int32(test) << action for action, test in tests.items()]
    return functools.reduce(operator.or_, members)


def as_mask(actions: Array) -> Array:
    return actions >> np.arange(ACTION_COUNT, dtype=np.int32) & 1 != 0
