"""The arguments, spaces and checks that the single and the vector env share."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, NoReturn

import numpy as np
from gymnasium import spaces

from solitario_env.engine.batch import Batch
from solitario_env.engine.observation.fields import OBSERVATION_SIZE, VIEWS
from solitario_env.engine.pool import NO_POOL, Pool, pool_of
from solitario_env.game.errors import IllegalMoveError
from solitario_env.game.game import Game
from solitario_env.game.moves import ACTIONS
from solitario_env.game.rules import Rules
from solitario_env.game.starts import Start
from solitario_env.support.checks import checked_flag, one_of, quoted, whole_number

_LARGEST_POOL = 10_000_000
_MOST_THREADS = 1024


def observation_space() -> spaces.Space[Any]:
    return spaces.Box(0.0, 1.0, (OBSERVATION_SIZE,), np.float32)


def new_batch(
    size: int,
    rules: Rules,
    view: str,
    allow_repeats: bool,
    reward: str,
    on_illegal: str,
    deals: Iterable[Start] | None,
    step_limit: int | None = None,
    threads: int = 1,
) -> Batch:
    """Check the envs' arguments and make the episodes that they describe."""
    one_of("view", view, VIEWS)
    one_of("reward", reward, ("cards", "win"))
    one_of("on_illegal", on_illegal, ("ignore", "raise"))
    pool = NO_POOL if deals is None else checked_pool("deals", deals, rules)
    repeats = checked_flag("allow_repeats", allow_repeats)
    return Batch(
        size,
        rules,
        view,
        repeats,
        reward,
        pool,
        step_limit,
        whole_number("threads", threads, 1, _MOST_THREADS),
    )


def checked_list(name: str, starts: Any) -> list[Any]:
    if isinstance(starts, str | bytes) or not isinstance(starts, Iterable):
        raise ValueError(f"{name} must be a list of starts, not {quoted(starts)}")
    listed = list(islice(starts, _LARGEST_POOL + 1))
    if len(listed) > _LARGEST_POOL:
        raise ValueError(f"{name} may hold at most {_LARGEST_POOL:,} starts")
    return listed


def checked_pool(name: str, starts: Any, rules: Rules) -> Pool:
    starts = checked_list(name, starts)
    try:
        pool = pool_of(starts, rules)
    except ValueError as error:
        raise type(error)(f"{name}: {error}") from None
    if not len(pool.entries):
        raise ValueError(f"{name} is empty: give at least one start")
    return pool


def checked_seed(seed: object) -> int | None:
    return None if seed is None else whole_number("seed", seed, 0)


def checked_options(options: object, *known: str) -> Mapping[str, Any]:
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise ValueError(f"options must be a dict, not {quoted(options)}")
    for name in options:
        one_of("each key of options", name, known)
    return options


def refuse(game: Game, action: int, where: str = "") -> NoReturn:
    """Raise an `IllegalMoveError` that says why the mask bars `action` in a spare game."""
    try:
        game.play(ACTIONS[action])
        reason = f"cannot play {ACTIONS[action]}: it brings back a position of this episode"
    except IllegalMoveError as error:
        reason = str(error)
    raise IllegalMoveError(f"action {action}{where} is masked: {reason}")


def implied_seeds(env: Any, size: int, is_first_reset: bool) -> Sequence[int] | None:
    """The seeds of a reset that is given none, which make `np_random` and its seed mean something.

    Gymnasium sets `np_random_seed` to -1 when the user assigns a generator.
    """
    if env.np_random_seed == -1:
        seeds: list[int] = env.np_random.integers(2**63, size=size).tolist()
        return seeds
    return range(env.np_random_seed, env.np_random_seed + size) if is_first_reset else None
