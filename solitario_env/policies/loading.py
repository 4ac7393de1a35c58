"""Finding a policy by name."""

import functools
import importlib
import inspect
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, cast

from solitario_env.envs.observing import as_kind
from solitario_env.game.rules import STANDARD, Rules
from solitario_env.game.variant import Variant
from solitario_env.policies.policy import Policy, reset
from solitario_env.policies.runs import Sweep
from solitario_env.support.checks import checked_flag, quoted
from solitario_env.support.files import FilePath
from solitario_env.support.stopping import Stopped

_IMPORT_PATH = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")


@dataclass
class _OnFull:
    """A registered agent is promised the full observation, whichever the env gives."""

    policy: Any

    def reset(self, seeds: Sequence[int]) -> None:
        reset(self.policy, seeds)

    def __call__(self, observations: Any, action_masks: Any) -> Any:
        return self.policy(as_kind(observations, "full"), action_masks)


def registered_agents() -> list[str]:
    return sorted(entry_points(group="solitario.agents").names)


def load_policy(
    name: FilePath, rules: Rules = STANDARD, view: str = "recall", *, trust: bool = False
) -> Policy:
    """Find a registered agent, a `module:attribute`, or the trained model at a path.

    Raises a ValueError if there is none, or if it cannot play these rules and this view. A model
    that was trained for another game may play this one. A model's file that holds code, as that
    of your own network does, is loaded only with `trust=True`.
    """
    variant = Variant(rules, view)
    if not isinstance(name, str | os.PathLike):
        raise ValueError(f"an agent's name must be text or a path, not {quoted(name)}")
    if isinstance(name, str) and name in registered_agents():
        return cast("Policy", entry_points(group="solitario.agents")[name].load()(rules, view))
    if isinstance(name, str) and is_import_path(name):
        return as_policy(imported(name), variant, trust)
    path = model_file(name)
    if path.suffix.lower() == ".zip":
        from solitario_env.policies.sb3_models import load_zip

        return load_zip(path, checked_flag("trust", trust))
    return cast("Policy", _loaders()[path.suffix.lower()].load()(path, rules, view))


def as_policy(player: Any, variant: Variant, trust: bool = False) -> Policy:
    """The policy for a name, a path, an SB3 model or a policy."""
    if isinstance(player, str | os.PathLike):
        policy = load_policy(player, variant.rules, variant.view, trust=trust)
        is_registered = isinstance(player, str) and player in registered_agents()
        expects_full = is_registered and not hasattr(policy, "trained_for")
        return _OnFull(policy) if expects_full and variant.observation != "full" else policy
    if hasattr(player, "predict") and hasattr(player, "observation_space"):
        from solitario_env.policies.sb3_models import live_model

        return live_model(player)
    if inspect.isclass(player):
        raise ValueError(f"{player.__name__} is a class: give an instance of it as the policy")
    if not callable(player):
        raise ValueError(
            f"a policy is a callable of (observations, action_masks), not {quoted(player)}"
        )
    return cast("Policy", player)


def is_import_path(name: str) -> bool:
    """Whether it is a `module:attribute`. A file of that name comes first."""
    return bool(_IMPORT_PATH.fullmatch(name)) and not Path(name).exists()


def imported(name: str) -> Any:
    module, attribute = name.split(":")
    if os.getcwd() not in sys.path:  # noqa: PTH109
        sys.path.append(os.getcwd())  # noqa: PTH109
    try:
        return functools.reduce(getattr, attribute.split("."), importlib.import_module(module))
    except Stopped:
        raise
    except (Exception, SystemExit) as error:
        raise ValueError(f"cannot import {name}: {type(error).__name__}: {error}") from error


def _loaders() -> dict[str, EntryPoint]:
    return {f".{each.name}": each for each in entry_points(group="solitario.loaders")}


def model_file(name: FilePath) -> Path:
    """The file of the trained model that a path stands for."""
    path = Path(os.path.expanduser(name))  # noqa: PTH111
    suffixes = dict.fromkeys([".safetensors", ".zip", *_loaders()])  # The first needs no torch.
    # A run's folder stands for its model, and SB3's `save("x")` writes x.zip.
    candidates = [path, *(path / f"model{suffix}" for suffix in suffixes), Path(f"{path}.zip")]
    found = next((each for each in candidates if each.is_file()), None)
    if found is None and Sweep.at(path):
        raise ValueError(
            f"{path} is a sweep: give the folder of one of its runs, or rate them all"
            " with compare or `solitario eval`"
        )
    if found is None:
        raise ValueError(
            f"there is no agent or model {str(path)!r}: give one of"
            f" {', '.join(registered_agents())}, a module:attribute, or a trained model's path"
        )
    if found.suffix.lower() not in suffixes:
        raise ValueError(f"cannot load {found}: a trained model ends in {' or '.join(suffixes)}")
    return found
