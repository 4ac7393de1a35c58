"""`make_jax_env`, which checks its arguments on the host. Importing this loads no JAX."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from solitario_env.envs.deals import Deals, pool_of_source
from solitario_env.game.rules import STEP_LIMIT, Rules, Variant
from solitario_env.support.checks import checked_flag, needs_extra, one_of, whole_number

if TYPE_CHECKING:
    from solitario_env.jax_env.env import JaxEnv

# The repeat rule keeps room for a hash at each step.
_LONGEST_EPISODE, _LONGEST_WITH_REPEATS = 100_000, 2**31 - 1


def make_jax_env(
    *,
    ranks: int = 10,
    work_piles: int = 4,
    view: str = "recall",
    observation: str = "full",
    reward: str = "cards",
    allow_repeats: bool = False,
    on_illegal: str = "ignore",
    deals: Deals | None = None,
    max_episode_steps: int = STEP_LIMIT,
    autoreset: bool = False,
    final_observation: bool = False,
) -> JaxEnv:
    """Make `Solitario-v0` as pure JAX functions, which can stay on an accelerator.

    Args:
        ranks: how many ranks the deck has, from 2 to 10.
        work_piles: how many work piles there are, from 1 to 4.
        view: "recall", "table" or "open".
        observation: "full" for 398 floats, or "cards" for bytes of shape (40, 4).
        reward: "cards" for each card that reaches a foundation, or "win" for the win alone.
        allow_repeats: whether to play without the repeat rule.
        on_illegal: it can only be "ignore", since compiled code cannot raise an error.
        deals: what to draw the games from, with at most a million starts. The default is all deals.
        max_episode_steps: the step at which a game is truncated.
        autoreset: whether the step that ends a game shows the next deal.
        final_observation: whether each state also has, under this name, the observation from before
            such a reset.

    Returns:
        A `JaxEnv`, with the methods `init`, `step`, `from_starts` and `shuffled`.
    """
    with needs_extra("jax", "make_jax_env"):
        from solitario_env.jax_env.dealing import starts_on_device, swaps_a_step
        from solitario_env.jax_env.env import JaxEnv, Settings
        from solitario_env.jax_env.position import Sizes
        from solitario_env.jax_env.stuck import stuck_table

    rules = Variant(Rules(ranks, work_piles), view, observation).rules
    repeats = checked_flag("allow_repeats", allow_repeats)
    one_of("reward", reward, ("cards", "win"))
    one_of("on_illegal, in JAX,", on_illegal, ("ignore",))
    longest = _LONGEST_WITH_REPEATS if repeats else _LONGEST_EPISODE
    limit = whole_number("max_episode_steps", max_episode_steps, 1, longest)
    resets = checked_flag("autoreset", autoreset)
    settings = Settings(
        view,
        reward,
        repeats,
        limit,
        resets,
        resets * swaps_a_step(rules, limit),
        observation == "cards",
        checked_flag("final_observation", final_observation),
    )
    pool = None
    if deals is not None:
        pool = starts_on_device(pool_of_source(deals, rules, repeats), rules, view, repeats)[0]
    return JaxEnv(
        settings, Sizes(np.int32(rules.deck_size), np.int32(rules.work_piles)), stuck_table(), pool
    )
