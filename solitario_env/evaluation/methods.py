"""Methods: the runs that are rated together under one name, as the seeds of one experiment."""

import glob
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from solitario_env.evaluation.policies import registered_agents
from solitario_env.support.checks import quoted

#: The folders of a sweep's runs begin with this.
SEED_PREFIX = "seed-"


class Method(NamedTuple):
    name: str
    runs: list[Any]  # each is anything that `evaluate` takes

    @property
    def run_names(self) -> list[str]:
        if len(self.runs) == 1:
            return [self.name]
        return [
            os.fspath(run) if _is_name(run) else f"{self.name}[{i}]"
            for i, run in enumerate(self.runs)
        ]


def methods_of(policies: Any) -> list[Method]:
    """From a dict by name, or from a list. A sweep's folder stands for all its runs."""
    if isinstance(policies, Mapping):
        named = [(str(name), runs) for name, runs in policies.items()]
    elif isinstance(policies, Iterable) and not isinstance(policies, str):
        named = [_named(policy, i) for i, policy in enumerate(policies)]
    else:
        raise ValueError(f"policies must be a dict by name or a list, not {quoted(policies)}")
    if not named:
        raise ValueError("policies is empty: give at least one")
    return [Method(name, _runs(name, given)) for name, given in named]


def folder_of(run: Any) -> Path | None:
    """The folder that a run's name stands for, if it does."""
    if not _is_name(run) or (isinstance(run, str) and run in registered_agents()):
        return None
    path = os.path.expanduser(run)  # noqa: PTH111
    return Path(path) if os.path.isdir(path) else None  # noqa: PTH112


def _is_name(run: Any) -> bool:
    return isinstance(run, str | os.PathLike)


def _named(policy: Any, place: int) -> tuple[str, Any]:
    if isinstance(policy, list | tuple):
        raise ValueError('several runs of one method need a name, as in {"mine": [run_1, run_2]}')
    if not _is_name(policy):
        return f"{getattr(policy, '__name__', type(policy).__name__)} ({place + 1})", policy
    label, _, patterns = os.fspath(policy).partition("=")
    if not (label and patterns) or os.path.exists(policy) or not isinstance(policy, str):  # noqa: PTH110
        return os.fspath(policy), policy
    found = (sorted(glob.glob(each)) or [each] for each in patterns.split(","))  # noqa: PTH207
    return label, [name for names in found for name in names]


def _runs(name: str, given: Any) -> list[Any]:
    listed = list(given) if isinstance(given, list | tuple) else [given]
    if not listed:
        raise ValueError(f"the method {quoted(name)} has no runs")
    return [run for each in listed for run in _seeds_in(folder_of(each)) or [each]]


def _seeds_in(folder: Path | None) -> list[Path]:
    if folder is None or any(folder.glob("model.*")):
        return []
    runs = {model.parent for model in folder.glob(f"{SEED_PREFIX}*/model.*")}
    return sorted(runs, key=lambda run: (len(run.name), run.name))
