"""Having a policy play games to their end, and saying on which deal it failed."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import gymnasium
import numpy as np

from solitario_env.envs.deals import Starts
from solitario_env.evaluation.deal_sets import DealSet
from solitario_env.evaluation.lockstep import VectorLockstep, WrappedLockstep, Wrapper
from solitario_env.game.game import Game
from solitario_env.game.rules import STANDARD
from solitario_env.game.starts import Start
from solitario_env.game.variant import DEFAULT
from solitario_env.jit.arrays import Array
from solitario_env.policies.policy import Policy, PolicyError
from solitario_env.policies.turn_policy import TurnPolicy
from solitario_env.solver.shipped_verdicts import known_winnable
from solitario_env.support.checks import one_of, quoted
from solitario_env.support.stopping import Stopped

_ENV_ARGUMENTS = (
    *("ranks", "work_piles", "view", "observation", "reward", "allow_repeats", "on_illegal"),
    *("max_episode_steps", "render_mode", "card_style"),
)


# On the bare rules a policy may shuffle cards for ever, so even "no limit" has one.
_LONGEST_GAME = 10_000


class Setup:
    """The env that a policy plays in. A `VecEnv` wrapper goes around the policy instead."""

    def __init__(self, wrapper: Wrapper | None, env_kwargs: Mapping[str, Any]) -> None:
        for name in env_kwargs:
            one_of("each argument for the env", name, _ENV_ARGUMENTS)
        one_of("on_illegal", env_kwargs.get("on_illegal", "raise"), ("ignore", "raise"))
        if wrapper is not None and not callable(wrapper):
            raise ValueError(f"wrapper must be a function of an env, not {quoted(wrapper)}")
        self.env_kwargs, self.variant = dict(env_kwargs), DEFAULT.with_arguments(env_kwargs)
        if env_kwargs.get("allow_repeats") and env_kwargs.get("max_episode_steps", 1) in (None, -1):
            self.env_kwargs["max_episode_steps"] = _LONGEST_GAME
        self.wrapper = wrapper

    def begin(
        self, policy: Policy, starts: Starts, seeds: Sequence[int]
    ) -> tuple[Policy, VectorLockstep | WrappedLockstep]:
        """The games, and what plays them. A wrapper of a model of turns needs the env of turns."""
        make, wrapper = partial(gymnasium.make, "Solitario-v0", **self.env_kwargs), self.wrapper
        by_turns = False
        if isinstance(policy, TurnPolicy) and (wrapper or policy.has_memory):
            of_turns: Any = self.env_kwargs | {"observation": "cards", "afterstates": policy.room}
            make = partial(gymnasium.make, "Solitario-Turn-v0", **of_turns)
            policy, by_turns = policy.chooser, True
        if wrapper and _wants_vec_env(wrapper, make()):
            from solitario_env.policies.sb3_wrappers import VecWrappedPolicy

            policy, wrapper = VecWrappedPolicy(policy, wrapper, make().observation_space), None
        if wrapper or by_turns:
            return policy, WrappedLockstep(starts, make, wrapper, seeds)
        return policy, VectorLockstep(starts, self.env_kwargs)

    def warm_up(self) -> None:
        """Load the env's compiled code, so that no player is charged the time."""
        VectorLockstep([0], {**self.env_kwargs, "render_mode": None}).step(np.zeros(1, int))


def _wants_vec_env(wrapper: Wrapper, env: Any) -> bool:
    """SB3's `VecEnv` wrappers begin by asking their env for `num_envs`."""
    try:
        wrapper(env)
    except AttributeError as error:
        if error.name != "num_envs":
            raise
        return True
    return False


def play_deals(policy: Policy, deals: DealSet, setup: Setup) -> VectorLockstep | WrappedLockstep:
    """Play each deal once, all in one batch."""
    wrapped, games = setup.begin(policy, deals.starts(), seeds_of(deals.numbers))
    try:
        play_to_the_end(wrapped, games, deals.numbers, deals.noun)
    except PolicyError as error:
        if error.__cause__ is not None and deals.size > 1:
            # An exception does not say which row caused it, so look for a deal that raises alone.
            for row in range(deals.size):
                play_deals(policy, deals[row : row + 1], setup)
        raise
    games.results["deal"] = np.maximum(deals.numbers, -1)
    if setup.variant.rules == STANDARD:
        games.results["known_winnable"] = known_winnable(games.results["deal"])
    return games


def seeds_of(starts: Sequence[Game | Start]) -> list[int]:
    """One seed a game: a hash of its deal's number, and so the same in any batch."""
    labels = (str(start if isinstance(start, int) else "").encode() for start in starts)
    return [int.from_bytes(hashlib.blake2b(label, digest_size=4).digest()) for label in labels]


def play_to_the_end(
    policy: Policy,
    games: VectorLockstep | WrappedLockstep,
    starts: Sequence[Game | Start],
    noun: str = "deal",
) -> None:
    step = 0
    while games.masks.any():
        step += 1
        games.step(ask(policy, games.observations, games.masks, starts, step, noun))


def in_words(starts: Sequence[Game | Start], noun: str) -> str:
    """Which games some are, for a message."""

    def named(start: Game | Start) -> str:
        if not isinstance(start, int):
            return "the start given"
        return f"{noun} {start}" if start >= 0 else f"deals[{~start}]"

    batch = f" (in a batch of {len(starts)}, up to {named(starts[-1])})" if len(starts) > 1 else ""
    return named(starts[0]) + batch


def ask(
    policy: Policy,
    observations: Any,
    masks: Array,
    starts: Sequence[Game | Start],
    step: int,
    noun: str = "deal",
) -> Array:
    """The policy's checked actions for one step. Step 1 resets it first."""

    def failure(what: str, rows: Sequence[Game | Start] = starts) -> PolicyError:
        return PolicyError(f"on {in_words(rows, noun)}, at step {step}, the policy {what}")

    try:
        if step == 1 and hasattr(policy, "reset"):
            policy.reset(seeds_of(starts))
        actions = np.asarray(policy(observations, masks.copy()))
    except Stopped:
        raise
    except SystemExit as error:
        raise failure(f"called sys.exit({error.code!r})") from error
    except Exception as error:
        note = "" if masks.any(axis=1).all() else " (games that have ended get all-false masks)"
        raise failure(f"raised {type(error).__name__}: {error}{note}") from error
    if actions.shape != (len(masks),) or actions.dtype.kind not in "iu":
        raise failure(
            f"returned {actions.dtype} of shape {actions.shape},"
            f" not integers of shape ({len(masks)},)"
        )
    known = (actions >= 0) & (actions < masks.shape[1])
    allowed = known & masks[np.arange(len(masks)), np.where(known, actions, 0)]
    if (wrong := masks.any(axis=1) & ~allowed).any():
        row = int(wrong.argmax())
        raise failure(
            f"played {'the masked' if known[row] else 'the unknown'} action {actions[row]};"
            f" the mask allowed {masks[row].nonzero()[0].tolist()}",
            starts[row : row + 1],
        )
    return actions
