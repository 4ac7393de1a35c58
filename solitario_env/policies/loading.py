"""Finding a policy by name."""

import importlib
import inspect
import os
import re
import runpy
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from solitario_env.envs.observing import as_kind
from solitario_env.game.rules import STANDARD, Rules
from solitario_env.game.variant import Variant
from solitario_env.policies.policy import Policy, reset
from solitario_env.policies.runs import Sweep
from solitario_env.support.checks import checked_flag, quoted
from solitario_env.support.files import FilePath, existing_path
from solitario_env.support.stopping import Stopped

_NAME = r"[^\W\d][\w.]*"
_IMPORT_PATH = re.compile(f"({_NAME}):({_NAME})")
_PYTHON_FILE = re.compile(rf"(.+\.py)(?::({_NAME}))?", re.IGNORECASE)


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


def is_registered(name: object) -> bool:
    """A registered agent's name comes before a file's, unless it is given as a `Path`."""
    return isinstance(name, str) and name in registered_agents()


def load_policy(
    name: FilePath, rules: Rules = STANDARD, view: str = "recall", *, trust: bool = False
) -> Policy:
    """Find a registered agent, a `module:attribute`, a Python file, or the trained model at a path.

    `alice.py` stands for that file's attribute `policy`, and `alice.py:name` for another. Naming a
    file or a module runs it.

    Raises a ValueError if there is none, or if it cannot play these rules and this view. A model
    that was trained for another game may play this one. A model's file that holds code, as that
    of your own network does, is loaded only with `trust=True`.
    """
    variant = Variant(rules, view)
    if not isinstance(name, str | os.PathLike):
        raise ValueError(f"an agent's name must be text or a path, not {quoted(name)}")
    if is_registered(name):
        return cast("Policy", entry_points(group="solitario.agents")[str(name)].load()(rules, view))
    if is_code(name):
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
        expects_full = is_registered(player) and not hasattr(policy, "trained_for")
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


def is_code(name: FilePath) -> bool:
    """Whether it names a Python file, or is a `module:attribute` that no file has for its name."""
    text = os.fspath(name)
    return bool(
        _PYTHON_FILE.fullmatch(text) or (_IMPORT_PATH.fullmatch(text) and not Path(text).exists())
    )


def imported(name: FilePath) -> Any:
    """What a name that `is_code` stands for. It may import its neighbours."""
    file = _PYTHON_FILE.fullmatch(text := os.fspath(name))
    source, attribute = file.groups("policy") if file else text.split(":")
    if file and not existing_path(source):
        raise ValueError(f"there is no file {source}")
    path = Path(source).expanduser().absolute()
    sys.path += {str(Path.cwd()), str(path.parent)}.difference(sys.path)
    try:
        module = ModuleType(path.stem) if file else importlib.import_module(source)
        if file:  # It is in no `sys.modules`, so two files of one name never meet.
            vars(module).update(runpy.run_path(str(path), run_name=f"<{path.stem}>"))
        return attrgetter(attribute)(module)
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
            f" {', '.join(registered_agents())}, a module:attribute, a Python file, or a"
            " trained model's path"
        )
    if found.suffix.lower() not in suffixes:
        raise ValueError(f"cannot load {found}: a trained model ends in {' or '.join(suffixes)}")
    return found
