"""The files in which a `Run` keeps its policy, and what a policy gets back from them on loading."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from solitario_env.envs.observing import as_kind
from solitario_env.game.rules import DEFAULT
from solitario_env.policies.lockstep import Setup, Wrapper
from solitario_env.policies.policy import Converting, Policy, missing_argument, training_of
from solitario_env.policies.samples import change_in, sample_games
from solitario_env.runs.folders import (
    OWN,
    PICKLED_POLICY,
    SAMPLE_GAMES,
    SB3_MODEL,
    WRAPPER,
    RunFolder,
)
from solitario_env.support import pickling

_FORMAT = 1
_WRAPPER_IS_LOST = "it trained behind a wrapper: in Python, pass that as wrapper="
_WRAPPER_NEEDS_TRUST = (
    "it trained behind a wrapper, whose code is saved with it. If you trust the run, pass"
    " trust=True, or --trust to a command. Or else, in Python, pass the wrapper as wrapper="
)


def pickled_policy(policy: Policy) -> dict[str, bytes]:
    """The file of a policy that is no SB3 model."""
    try:
        return {PICKLED_POLICY: pickling.dumps(policy)}
    except Exception as error:
        raise ValueError(
            f"cannot save the policy: {error}. It uses something that cannot be copied, such as a"
            " lock, an open file, a connection or a TorchScript module. Keep that out of the"
            " policy, and out of any module of yours that the policy uses as a whole"
        ) from error


def files_beside(
    model: bytes, policy: Policy, game: Mapping[str, Any], wrapper: Wrapper | None
) -> dict[str, bytes]:
    """The files that go with a policy's model file. `game` has the arguments that the user gave."""
    training = training_of(policy)
    wrapper = wrapper or training.wrapper
    files = {}
    if wrapper:
        with suppress(Exception):  # Whoever rates the run is then asked for the wrapper.
            files[WRAPPER] = pickling.dumps(wrapper)
    if missing_argument(training, {**game, "wrapper": wrapper}):
        return files
    env_kwargs = (training.variant or DEFAULT).with_arguments(game).env_kwargs
    samples = {
        "format": _FORMAT,
        "model": hashlib.sha256(model).hexdigest(),
        "game": env_kwargs,
        "has_wrapper": wrapper is not None,
        "moves": sample_games(policy, Setup(wrapper, env_kwargs)),
    }
    return files | {SAMPLE_GAMES: json.dumps(samples, indent=2).encode()}


def as_saved(policy: Any, path: Path, trust: bool) -> Any:
    """Give a policy from this file the game and the wrapper of its run, and check its samples.

    A policy that no `Run` has saved stays as it is.
    """
    if path.name not in (PICKLED_POLICY, SB3_MODEL):
        return policy
    run = RunFolder.at(path.parent)
    samples = _samples_of(path)
    if not samples and run.kind != OWN:
        return policy
    game = DEFAULT.with_arguments(samples.get("game", run.settings))
    if path.name == PICKLED_POLICY and not training_of(policy).variant:
        policy = Converting(policy, partial(as_kind, kind=game.observation), game)
    elif samples:
        policy.trained_for = policy.trained_for or game
        policy.required_arguments = {}
    if samples.get("has_wrapper") or "has_wrapper" in run.settings:
        _restore_wrapper(policy, path, trust)
    check_saved(policy, path)
    return policy


def check_saved(policy: Policy, path: Path) -> None:
    """Refuse the policy of this file if it no longer plays the sample games that it has there."""
    samples = _samples_of(path)
    training = training_of(policy)
    if not samples.get("moves") or training.required_arguments:
        return
    if change := change_in(policy, Setup(training.wrapper, samples["game"]), samples["moves"]):
        raise ValueError(
            f"{path} is not the agent that was saved: {change}. It may read its weights from a"
            " file that has changed, from an installed package, or from a module that it imports"
            " inside a function. Or a library has changed. To rate it as it is now, delete"
            f" {path.with_name(SAMPLE_GAMES)}"
        )


def _samples_of(model: Path) -> dict[str, Any]:
    """Nothing for a run of release 0.4, or if the user has put another model in this place."""
    path = model.with_name(SAMPLE_GAMES)
    if model.name not in (PICKLED_POLICY, SB3_MODEL) or not path.is_file():
        return {}
    try:
        samples = dict(json.loads(path.read_bytes()))
        is_of_this_model = samples["model"] == hashlib.sha256(model.read_bytes()).hexdigest()
    except (ValueError, TypeError, KeyError):
        raise ValueError(f"{path} is damaged: delete it to load the model unchecked") from None
    if samples.get("format") != _FORMAT:
        raise ValueError(f"{path} is of a later format: upgrade solitario-env")
    return samples if is_of_this_model else {}


def _restore_wrapper(policy: Any, model: Path, trust: bool) -> None:
    path = model.with_name(WRAPPER)
    required = training_of(policy).required_arguments
    if not path.is_file():
        # Without it, an SB3 model tells for itself whether its observations were changed.
        if model.name == PICKLED_POLICY or model.with_name(SAMPLE_GAMES).is_file():
            policy.required_arguments = required | {_WRAPPER_IS_LOST: ("wrapper",)}
    elif trust:
        try:
            policy.trained_behind = pickling.loads(path.read_bytes())
        except Exception as error:
            raise ValueError(f"cannot load {path}: {type(error).__name__}: {error}") from error
    else:
        policy.required_arguments = {_WRAPPER_NEEDS_TRUST: ("wrapper",)} | required
