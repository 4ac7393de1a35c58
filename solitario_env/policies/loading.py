"""Finding a policy or a value network by its name, its file or its Python source."""

from __future__ import annotations

import hashlib
import importlib
import inspect
import os
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points
from operator import attrgetter
from pathlib import Path
from typing import Any, cast

from solitario_env.envs.observing import as_kind
from solitario_env.game.rules import STANDARD, Rules, Variant
from solitario_env.nnue.weight_files import read_header
from solitario_env.policies.policy import Converting, Policy, Value, needs_trust
from solitario_env.policies.python_files import PythonFile
from solitario_env.policies.saved_runs import as_saved
from solitario_env.runs.folders import MODELS, WEIGHTS, Sweep
from solitario_env.search.value_network import read_network, shipped_network
from solitario_env.support import pickling
from solitario_env.support.checks import checked_flag, quoted
from solitario_env.support.files import FilePath, existing_path
from solitario_env.support.stopping import Stopped

_NAME = r"[^\W\d][\w.]*"
_IMPORT_PATH = re.compile(f"({_NAME}):({_NAME})")
_PYTHON_FILE = re.compile(rf"(?P<file>.+\.py)(?::(?P<attribute>{_NAME}))?", re.IGNORECASE)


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
            `policy`, and `alice.py:name` for another. Naming a module imports it. A file
            and its helper modules are run anew at each call.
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
        return cast("Policy", as_saved(_pickled_policy(path, variant, trust), path, trust))
    if path.suffix.lower() == ".zip":
        from solitario_env.policies.sb3_models import load_zip

        return cast("Policy", as_saved(load_zip(path, trust), path, trust))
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
    """Whether it is `FILE.py` or `FILE.py:attribute`. Another file of that name comes first."""
    if not isinstance(name, str | os.PathLike):
        return False
    match = _PYTHON_FILE.fullmatch(os.fspath(name))
    if match is None:
        return False
    path = existing_path(name)
    return path is None or (path.is_file() and match["attribute"] is None)


def is_code(name: FilePath) -> bool:
    """Whether it names a Python file, or is a `module:attribute` that no file has for its name."""
    if is_python_file(name):
        return True
    return bool(_IMPORT_PATH.fullmatch(os.fspath(name))) and existing_path(name) is None


def imported(name: FilePath) -> Any:
    """What a name that `is_code` stands for. A module is looked for in the working folder too."""
    _add_to_the_path(Path.cwd())
    if is_python_file(name):
        file = run_file(name, in_own_folder=False)
        _add_to_the_path(file.path.parent)  # It may import a helper only once it is called.
        return attribute_of(file, name)
    module, attribute = os.fspath(name).split(":")
    with _importing(name):
        return attrgetter(attribute)(importlib.import_module(module))


def run_file(name: FilePath, in_own_folder: bool) -> PythonFile:
    """Run the file of a name that `is_python_file`."""
    path = Path(_parts_of(name)["file"]).expanduser().resolve()
    with _importing(name):
        return PythonFile(path, path.parent if in_own_folder else Path.cwd())


def attribute_of(file: PythonFile, name: FilePath) -> Any:
    """The attribute of a file that the name asks for. The default is `policy`."""
    with _importing(name):
        return attrgetter(_parts_of(name)["attribute"] or "policy")(file.module)


def _parts_of(name: FilePath) -> re.Match[str]:
    match = _PYTHON_FILE.fullmatch(os.fspath(name))
    assert match is not None
    return match


def _add_to_the_path(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


@contextmanager
def _importing(name: FilePath) -> Iterator[None]:
    try:
        yield
    except Stopped:
        raise
    except (Exception, SystemExit) as error:
        raise ValueError(f"cannot import {name}: {type(error).__name__}: {error}") from error


def _pickled_policy(path: Path, variant: Variant, trust: bool) -> Policy:
    if not trust:
        raise needs_trust(path)
    try:
        return as_policy(pickling.loads(path.read_bytes()), variant)
    except Exception as error:
        raise ValueError(f"cannot load {path}: {type(error).__name__}: {error}") from error


def model_digest(name: FilePath) -> str:
    """A hash of the model that a path stands for. Copies of one model have the same hash."""
    path = model_file(name)
    if path.suffix.lower() == ".zip":  # The rest of an SB3 model's file tells when it was saved.
        with zipfile.ZipFile(path) as archive:
            return hashlib.sha256(archive.read("policy.pth")).hexdigest()
    if path.name == WEIGHTS and (checksum := read_header(path).get("checksum")):
        return str(checksum)
    return hashlib.sha256(path.read_bytes()).hexdigest()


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
    try:
        found.open("rb").close()
    except OSError as error:
        raise ValueError(f"cannot read {found}: {error.strerror}") from None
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
