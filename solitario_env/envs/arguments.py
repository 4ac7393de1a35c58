"""The arguments, spaces and checks that the single and the vector env share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from solitario_env.engine.batch import Batch
from solitario_env.engine.kernels import FROM_STREAM
from solitario_env.engine.observation.fields import CARDS_HIGH, CARDS_SHAPE, OBSERVATION_SIZE
from solitario_env.engine.pool import NO_POOL, Pool
from solitario_env.engine.states import pool_of_states
from solitario_env.envs.deals import checked_pool
from solitario_env.game.starts import checked_list
from solitario_env.game.variant import Variant
from solitario_env.support.checks import checked_flag, one_of, quoted, whole_number

_MOST_THREADS = 1024


def observation_space(kind: str = "full") -> spaces.Box:
    if kind == "cards":
        return spaces.Box(0, np.tile(CARDS_HIGH, (CARDS_SHAPE[0], 1)), CARDS_SHAPE, np.uint8)
    return spaces.Box(0.0, 1.0, (OBSERVATION_SIZE,), np.float32)


def new_batch(
    size: int,
    variant: Variant,
    allow_repeats: bool,
    reward: str,
    on_illegal: str,
    step_limit: int | None = None,
    threads: int = 1,
    copy: bool = True,
) -> Batch:
    """Check the envs' arguments and make the episodes that they describe."""
    one_of("reward", reward, ("cards", "win"))
    one_of("on_illegal", on_illegal, ("ignore", "raise"))
    return Batch(
        size,
        variant.rules,
        variant.view,
        checked_flag("allow_repeats", allow_repeats),
        reward,
        NO_POOL,
        step_limit,
        whole_number("threads", threads, 1, _MOST_THREADS),
        checked_flag("copy", copy),
        variant.observation,
    )


def checked_starts(options: Mapping[str, Any], batch: Batch) -> Pool | None:
    """The starts that a reset's options ask for: one for all the rows, or one for each."""
    given = [name for name in ("deal", "deals", "states") if name in options]
    if len(given) > 1:
        raise ValueError(f'options has both "{given[0]}" and "{given[1]}": give one')
    if not given:
        return None
    name, value = f'options["{given[0]}"]', options[given[0]]
    if "deal" in options:
        return checked_pool(name, [value], batch.rules, batch.allow_repeats)
    if "states" in options:
        starts = pool_of_states(value, batch.rules)
    else:
        listed = checked_list(name, value)
        filled = [0 if start is None else start for start in listed]  # Deal 0 only holds the place.
        starts = checked_pool(name, filled, batch.rules, batch.allow_repeats)
        starts.entries[[start is None for start in listed]] = FROM_STREAM
    if len(starts.entries) != batch.size:
        raise ValueError(f"{name} lists {len(starts.entries)} starts for {batch.size} envs")
    return starts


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


def implied_seeds(env: Any, size: int, is_first_reset: bool) -> Sequence[int] | None:
    """The seeds of a reset that is given none, which make `np_random` and its seed mean something.

    Gymnasium sets `np_random_seed` to -1 when the user assigns a generator.
    """
    if env.np_random_seed == -1:
        seeds: list[int] = env.np_random.integers(2**63, size=size).tolist()
        return seeds
    return range(env.np_random_seed, env.np_random_seed + size) if is_first_reset else None
