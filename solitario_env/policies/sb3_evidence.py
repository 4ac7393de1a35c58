"""Finding out what a stable-baselines3 model trained on, so that it is never rated on a guess.

The best evidence is a model's last observations, which SB3 drops when it is given a new env. Then
come the record that a model of `make_ppo` keeps, and the env that a live model has now.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from solitario_env.engine.observation.decode import decode, rules_of
from solitario_env.engine.observation.fields import CARDS_SHAPE, OBSERVATION_SIZE
from solitario_env.envs.observing import converted
from solitario_env.game.variant import DEFAULT, VIEWS, Variant

_ENV_ARGUMENTS = ("reward", "allow_repeats")  # beside those of a `Variant`
# Wrappers that leave the observations as they are, or whose change a rating repeats.
_KNOWN_WRAPPERS = """ActionMasker MaskInObservation Monitor RecordEpisodeStatistics TimeLimit
VecCheckNan VecFrameStack VecMonitor VecNormalize VecVideoRecorder""".split()  # noqa: SIM905


class Evidence(NamedTuple):
    """What a model's attributes tell of its training."""

    #: None if nothing tells the game.
    variant: Variant | None
    #: Whether its network read the env's own observations, whole or in stacked frames.
    is_plain: bool
    #: The `env_id` and the other arguments of its env, as far as they are known.
    env: dict[str, Any]


def evidence_in(fields: dict[str, Any]) -> Evidence:
    """`fields` holds the attributes of a model, live or saved."""
    record, envs = _record_in(fields), fields.get("env")
    last, raw = fields.get("_last_obs"), fields.get("_last_original_obs")
    shown, env = variant_shown(last), record.get("env") or arguments_of(envs)
    if last is not None:
        is_plain = shown is not None
    elif "is_plain" in record:
        is_plain = record["is_plain"]
    else:  # SB3 keeps raw observations only under `VecNormalize`.
        is_plain = raw is None and _has_plain_space(fields) and not unknown_wrappers(envs)
    named = DEFAULT.with_arguments(env) if env else None
    return Evidence(shown or variant_shown(raw) or named, is_plain, env)


def new_record(fields: dict[str, Any]) -> dict[str, Any]:
    """What a model of `make_ppo` keeps as `trained_on`. SB3 saves that with the rest."""
    variant, is_plain, env = evidence_in(fields | {"trained_on": None})
    env |= variant.env_kwargs if variant else {}
    return {"env": env, "is_plain": is_plain, "updates": fields["_n_updates"]}


def _record_in(fields: dict[str, Any]) -> dict[str, Any]:
    """Nothing if a plain MaskablePPO has trained the model since, for that keeps no record."""
    if record := fields.get("trained_on"):
        return record if record["updates"] == fields["_n_updates"] else {}
    # Up to release 0.3, the command or the rollout buffer noted the game and the steps.
    game = fields.get("solitario") or fields.get("rollout_buffer_kwargs", {}).get("trained_for", {})
    steps = game.get("run", {}).get("done", game.get("steps"))
    is_current = "view" in game and steps in (None, fields.get("num_timesteps"))
    return {"env": DEFAULT.with_arguments(game).env_kwargs} if is_current else {}


def arguments_of(envs: Any) -> dict[str, Any]:
    """The id and the arguments of an SB3 `VecEnv`, if it is one of ours."""
    if not ((spec := _spec_of(envs)) and "Solitario" in spec.id):
        return {}
    others = {name: spec.kwargs[name] for name in _ENV_ARGUMENTS if name in spec.kwargs}
    return {"env_id": spec.id, **DEFAULT.with_arguments(spec.kwargs).env_kwargs, **others}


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


def unknown_wrappers(envs: Any, below: bool = True) -> set[str]:
    """The names of those that might change observations, with those `below` the `VecEnv`."""
    names = {type(wrapper).__name__ for wrapper in vec_wrappers(envs)}
    if below and (spec := _spec_of(envs)):
        names |= {wrapper.name for wrapper in spec.additional_wrappers}
    return names.difference(_KNOWN_WRAPPERS)


def _spec_of(envs: Any) -> Any:
    return envs.get_attr("spec", 0)[0] if envs is not None and envs.has_attr("spec") else None


def _has_plain_space(fields: dict[str, Any]) -> bool:
    space = without_mask(fields["observation_space"])
    if not hasattr(space, "low"):
        return False
    return not space.low.any() and (space.dtype == np.uint8 or bool((space.high == 1).all()))
