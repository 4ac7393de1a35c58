"""Finding a policy or a value network by its name, its file or its Python source."""

from __future__ import annotations

import hashlib
import importlib
import importlib.util
import inspect
import os
import pickle
import re
import sys
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points
from operator import attrgetter
from pathlib import Path
from typing import Any, cast

from solitario_env.envs.observing import as_kind
from solitario_env.game.rules import DEFAULT, STANDARD, Rules, Variant
from solitario_env.policies.policy import Converting, Policy, RequiredArguments, Value, needs_trust
from solitario_env.runs.folders import MODELS, WEIGHTS, RunFolder, Sweep
from solitario_env.search.value_network import read_network, shipped_network
from solitario_env.support.checks import checked_flag, quoted
from solitario_env.support.files import FilePath, existing_path
from solitario_env.support.stopping import Stopped

_NAME = r"[^\W\d][\w.]*"
_IMPORT_PATH = re.compile(f"({_NAME}):({_NAME})")
_PYTHON_FILE = re.compile(rf"(.+\.py)(?::({_NAME}))?", re.IGNORECASE)

#: The folder of the latest file, with the modules that had been imported before it.
_latest: dict[Path, set[str]] = {}


@cache
def _plugins(kind: str) -> dict[str, EntryPoint]:
    """The installed "agents" or "loaders" by name. Finding them reads a file of every package."""
    return {each.name: each for each in entry_points(group=f"solitario.{kind}")}


def registered_agents() -> list[str]:
    return sorted(_plugins("agents"))


def is_registered(name: object) -> bool:
    """A registered agent's name comes before a file's, unless it is given as a `Path`."""
    return isinstance(name, str) and name in _plugins("agents")


def load_policy(
    name: FilePath, rules: Rules = STANDARD, view: str = "recall", *, trust: bool = False
) -> Policy:
    """Find the policy that a name stands for.

    Args:
        name: a registered agent such as "expert", the path of a trained model or of its run, a
            `module:attribute`, or a Python file. `alice.py` stands for that file's attribute
            `policy`, and `alice.py:name` for another. Naming a file or a module runs it.
        rules: the size of the games that it will play. A model may play other rules than it was
            trained for.
        view: "recall", "table" or "open".
        trust: whether a model's file may run the code that it holds. A network of your own needs
            that.

    Returns:
        A function from a batch of observations and their action masks to the actions.

    Raises:
        ValueError: if there is no such policy, or if it cannot play these rules and this view.
    """
    variant = Variant(rules, view)
    if not isinstance(name, str | os.PathLike):
        raise ValueError(f"an agent's name must be text or a path, not {quoted(name)}")
    if is_registered(name):
        return cast("Policy", _plugins("agents")[str(name)].load()(rules, view))
    if is_code(name):
        return as_policy(imported(name), variant, trust)
    path = model_file(name)
    trust = checked_flag("trust", trust)
    if path.suffix.lower() == ".pkl":
        return _pickled_policy(path, variant, trust)
    if path.suffix.lower() == ".zip":
        from solitario_env.policies.sb3_models import load_zip

        return load_zip(path, trust)
    return cast("Policy", _plugins("loaders")[path.suffix.lower()[1:]].load()(path, rules, view))


def as_policy(player: Any, variant: Variant, trust: bool = False) -> Policy:
    """The policy for a name, a path, an SB3 model or a policy."""
    if isinstance(player, str | os.PathLike):
        policy = load_policy(player, variant.rules, variant.view, trust=trust)
        expects_full = is_registered(player) and not hasattr(policy, "trained_for")
        if expects_full and variant.observation != "full":
            return Converting(policy, partial(as_kind, kind="full"))
        return policy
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


def is_python_file(name: object) -> bool:
    return isinstance(name, str | os.PathLike) and bool(_PYTHON_FILE.fullmatch(os.fspath(name)))


def is_code(name: FilePath) -> bool:
    """Whether it names a Python file, or is a `module:attribute` that no file has for its name."""
    is_module = _IMPORT_PATH.fullmatch(os.fspath(name)) and not Path(name).exists()
    return is_python_file(name) or bool(is_module)


def imported(name: FilePath) -> Any:
    """What a name that `is_code` stands for. A module is looked for in the working folder too."""
    file = _PYTHON_FILE.fullmatch(text := os.fspath(name))
    source, attribute = file.groups("policy") if file else text.split(":")
    if os.getcwd() not in sys.path:  # noqa: PTH109
        sys.path.append(os.getcwd())  # noqa: PTH109
    try:
        module = import_file(Path(source).expanduser()) if file else importlib.import_module(source)
        return attrgetter(attribute)(module)
    except Stopped:
        raise
    except (Exception, SystemExit) as error:
        raise ValueError(f"cannot import {name}: {type(error).__name__}: {error}") from error


def _pickled_policy(path: Path, variant: Variant, trust: bool) -> Policy:
    """What `Run.save` wrote. The run's record beside it has its game."""
    if not trust:
        raise needs_trust(path)
    try:
        policy = as_policy(pickle.loads(path.read_bytes()), variant)
    except Exception as error:
        raise ValueError(f"cannot load {path}: {type(error).__name__}: {error}") from error
    if getattr(policy, "trained_for", None) or not (run := RunFolder.at(path.parent)).kind:
        return policy
    own = DEFAULT.with_arguments(run.settings)
    required = RequiredArguments()
    if "has_wrapper" in run.settings:
        required["it trained behind a wrapper: in Python, pass that as wrapper="] = ("wrapper",)
    convert = partial(as_kind, kind=own.observation)
    return Converting(policy, convert, own, required)


def model_file(name: FilePath) -> Path:
    """The file of the trained model that a path stands for."""
    path = Path(os.path.expanduser(name))  # noqa: PTH111
    ours = (Path(model).suffix for model in MODELS)
    suffixes = dict.fromkeys([*ours, *(f".{kind}" for kind in _plugins("loaders"))])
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


def load_value(name: FilePath) -> Value:
    """Load one of our value networks, as a function for `make_searcher`.

    Args:
        name: "master" or "expert", which share one network, or a run of `solitario-train value`.

    Returns:
        A function from a batch of observations of the recall or the open view to each one's chance
        of winning for a player who draws now. A padding row of `Solitario-Turn-v0` gets 0.
    """
    if not isinstance(name, str | os.PathLike):
        raise ValueError(f"name must be text or a path, not {quoted(name)}")
    if name in ("expert", "master"):
        return shipped_network()
    path = existing_path(name)
    if path and path.is_dir():
        path = existing_path(path / WEIGHTS)
    if path is None:
        raise ValueError(
            f"there is no value network {os.fspath(name)!r}: give expert, master, or one run of"
            " solitario-train value"
        )
    return read_network(path, f'load_value("{os.fspath(name)}")')


def import_file(path: Path) -> Any:
    """The module in a file. It runs once, and again only if the file has changed.

    The helper modules of two agents' files may have the same names.
    """
    path = path.resolve()
    name = f"agent_{hashlib.sha256(bytes(path) + path.read_bytes()).hexdigest()[:16]}"
    _import_from(path.parent)
    if name not in sys.modules:
        spec: Any = importlib.util.spec_from_file_location(name, path)
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _import_from(folder: Path) -> None:
    """Look there first, and forget what was imported from the last such folder."""
    for earlier, known in _latest.items():
        sys.path[:] = [each for each in sys.path if each != f"{earlier}/"]
        for name in list(sys.modules):
            package = name.partition(".")[0]
            file = getattr(sys.modules[name], "__file__", None)
            if package not in known and str(file).startswith(str(earlier / package)):
                del sys.modules[name]
    _latest.clear()
    _latest[folder] = set(sys.modules)
    sys.path.insert(0, f"{folder}/")  # The slash tells it from an entry of the user's own.
