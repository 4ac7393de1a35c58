"""Finding out what a stable-baselines3 model trained on, so that it is never rated on a guess.

The best evidence is a model's last observations, which SB3 drops when it is given a new env. Then
come the record that a model of `make_ppo` keeps, and the env that a live model has now.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from solitario_env.engine.decode import decode, rules_of
from solitario_env.engine.fields import CARDS_SHAPE, OBSERVATION_SIZE
from solitario_env.envs.observing import converted
from solitario_env.envs.shared import provenances
from solitario_env.game.rules import DEFAULT, VIEWS, Variant
from solitario_env.migrations import record_of_old_model

# Wrappers of a `VecEnv` that leave the observations as they are, or whose change a rating repeats.
_KNOWN_WRAPPERS = {"VecCheckNan", "VecFrameStack", "VecMonitor", "VecNormalize", "VecVideoRecorder"}


class Evidence(NamedTuple):
    """What a model's attributes tell of its training."""

    #: None if nothing tells the game.
    variant: Variant | None
    #: Whether it had the env's own actions and observations, whole or in stacked frames.
    is_plain: bool
    #: The `env_id` and the other arguments of its env, as far as they are known.
    env: dict[str, Any]


def evidence_in(fields: dict[str, Any]) -> Evidence:
    """`fields` holds the attributes of a model, live or saved."""
    record = _record_in(fields)
    envs = fields.get("env")
    last, raw = fields.get("_last_obs"), fields.get("_last_original_obs")
    shown = variant_shown(last)
    env = record.get("env") or arguments_of(envs)
    if last is not None:
        is_plain = shown is not None
    else:
        is_plain = "is_plain" in record or _seems_plain(fields)
    is_plain &= record.get("is_plain", True) and not _is_wrapped(envs, gymnasium.ActionWrapper)
    named = DEFAULT.with_arguments(env) if env else None
    return Evidence(shown or variant_shown(raw) or named, is_plain, env)


def new_record(fields: dict[str, Any]) -> dict[str, Any]:
    """What a model of `make_ppo` keeps as `trained_on`. SB3 saves that with the rest."""
    variant, is_plain, env = evidence_in(fields | {"trained_on": None})
    env |= variant.env_kwargs if variant else {}
    record = {"env": env, "is_plain": is_plain, "updates": fields["_n_updates"]}
    frames = frames_of(fields["env"])
    return record | {"frames": frames} if frames > 1 else record


def frames_of(envs: Any) -> int:
    """How many frames of our observations the wrappers of an SB3 `VecEnv` stack."""
    stacks = [each for each in vec_wrappers(envs) if type(each).__name__ == "VecFrameStack"]
    if len(stacks) != 1 or not isinstance(envs.observation_space, gymnasium.spaces.Box):
        return 1
    return int(stacks[0].stacked_obs.n_stack)


def recorded_frames(fields: dict[str, Any]) -> int:
    """How many frames a model's record says that `VecFrameStack` gave it."""
    return int(_record_in(fields).get("frames", 1))


def _record_in(fields: dict[str, Any]) -> dict[str, Any]:
    """Nothing if a plain MaskablePPO has trained the model since, for that keeps no record."""
    if record := fields.get("trained_on"):
        return record if record["updates"] == fields["_n_updates"] else {}
    return record_of_old_model(fields)


def arguments_of(envs: Any) -> dict[str, Any]:
    """The id and the arguments of an SB3 `VecEnv`, if it is one of ours."""
    return dict(provenances(envs)[0].arguments)


def variant_shown(observations: Any) -> Variant | None:
    """The game of a batch, if every frame in it is exactly as the env gives it, or is padding."""
    frames = np.asarray(without_mask(observations))
    kind = "cards" if frames.dtype == np.uint8 else "full"
    try:
        if kind == "cards" and frames.shape[-2:-1] == CARDS_SHAPE[:1]:  # `VecFrameStack` widens it.
            frames = np.stack(np.split(frames, frames.shape[-1] // CARDS_SHAPE[1], axis=-1))
        frames = frames.reshape(-1, *CARDS_SHAPE if kind == "cards" else [OBSERVATION_SIZE])
        frames = frames[frames.reshape(len(frames), -1).any(axis=1)]
        deals, views = decode(frames[-1:])
        is_exact = np.array_equal(converted(frames, kind), frames)
        return Variant(rules_of(deals), VIEWS[views[0]], kind) if is_exact else None
    except (ValueError, IndexError, ZeroDivisionError):
        return None


def without_mask(observed: Any) -> Any:
    """Of an observation or a space behind `MaskInObservation`, the env's own part."""
    return observed["obs"] if holds_mask(observed) else observed


def holds_mask(observed: Any) -> bool:
    return hasattr(observed, "keys") and set(observed.keys()) == {"obs", "mask"}


def vec_wrappers(envs: Any) -> Iterator[Any]:
    """The wrappers of an SB3 `VecEnv`, outermost first."""
    while hasattr(envs, "venv"):
        yield envs
        envs = envs.venv


def has_unknown_wrapper(envs: Any) -> bool:
    return any(type(wrapper).__name__ not in _KNOWN_WRAPPERS for wrapper in vec_wrappers(envs))


def _is_wrapped(envs: Any, kind: type) -> bool:
    return bool(envs and any(envs.env_is_wrapped(kind)))


def _seems_plain(fields: dict[str, Any]) -> bool:
    """For a model that has lost its last observations: whether nothing else shows a change."""
    envs, raw = fields.get("env"), fields.get("_last_original_obs")
    # SB3 keeps raw observations only under `VecNormalize`, or else for a replay buffer.
    if raw is not None and not ("buffer_size" in fields and envs and variant_shown(raw)):
        return False
    if fields.get("_vec_normalize_env") or has_unknown_wrapper(envs):
        return False
    space = without_mask(fields["observation_space"])
    is_ours = hasattr(space, "low") and (space.dtype == np.uint8 or (space.high == 1).all())
    return is_ours and not (space.low.any() or _is_wrapped(envs, gymnasium.ObservationWrapper))
