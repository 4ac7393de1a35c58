"""Methods: the runs that are rated together under one name, as the seeds of one experiment."""

import glob
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from solitario_env.policies.loading import registered_agents
from solitario_env.policies.runs import RECORD, Run, Sweep
from solitario_env.support.checks import quoted
from solitario_env.support.files import existing_path


class Method(NamedTuple):
    name: str
    runs: list[Any]  # each is anything that `evaluate` takes
    #: The folders in its sweeps that do not count, each with why.
    left_out: Mapping[Path, str] = MappingProxyType({})

    @property
    def run_names(self) -> list[str]:
        if len(self.runs) == 1:
            return [self.name]
        return [
            os.fspath(run) if _is_name(run) else f"{self.name}[{i}]"
            for i, run in enumerate(self.runs)
        ]


def methods_of(policies: Any) -> list[Method]:
    """From a dict by name, or from a list. A sweep's folder stands for its finished runs."""
    if isinstance(policies, Mapping):
        named = [(str(name), runs) for name, runs in policies.items()]
    elif isinstance(policies, Iterable) and not isinstance(policies, str):
        named = [_named(policy, i) for i, policy in enumerate(policies)]
    else:
        raise ValueError(f"policies must be a dict by name or a list, not {quoted(policies)}")
    if not named:
        raise ValueError("policies is empty: give at least one")
    return [_method(name, given) for name, given in named]


def folder_of(run: Any) -> Path | None:
    """The run's folder, if the name is that of a folder or of the model in one."""
    path = _path_of(run)
    if path and path.is_file() and path.stem == "model":
        path = path.parent
    return path if path and path.is_dir() else None


def name_of(run: Any) -> str:
    return os.fspath(run) if _is_name(run) else ""


def unfinished(runs: Iterable[Any]) -> list[str]:
    """A sentence for each unfinished run among some that were asked for by name."""
    found = ((run, Run.at(folder).shortfall()) for run in runs if (folder := folder_of(run)))
    return [f"{name_of(run)} {shortfall}." for run, shortfall in found if shortfall]


def _is_name(run: Any) -> bool:
    return isinstance(run, str | os.PathLike)


def _path_of(run: Any) -> Path | None:
    """The file or folder that it names. A registered agent's name never means one."""
    if not _is_name(run) or (isinstance(run, str) and run in registered_agents()):
        return None
    return existing_path(run)


def _named(policy: Any, place: int) -> tuple[str, Any]:
    if isinstance(policy, list | tuple):
        raise ValueError('several runs of one method need a name, as in {"mine": [run_1, run_2]}')
    if not _is_name(policy):
        return f"{getattr(policy, '__name__', type(policy).__name__)} ({place + 1})", policy
    label, _, patterns = os.fspath(policy).partition("=")
    if not (label and patterns) or existing_path(policy) or not isinstance(policy, str):
        return os.fspath(policy), policy
    found = (sorted(glob.glob(each)) or [each] for each in patterns.split(","))  # noqa: PTH207
    return label, [name for names in found for name in names]


def _method(name: str, given: Any) -> Method:
    runs: list[Any] = []
    left_out: dict[Path, str] = {}
    for each in given if isinstance(given, list | tuple) else [given]:
        if (folder := folder_of(each)) and (sweep := Sweep.at(folder)):
            finished, others = sweep.sorted_out()
            runs, left_out = runs + finished, left_out | others
            if not sweep.has_record:
                left_out[folder / RECORD] = "is missing or damaged, so runs may be missing too"
        else:
            runs.append(each)
    runs, repeated = _once_each(runs)
    left_out |= dict.fromkeys(repeated, "where it is named again, so it counts only once")
    if not runs:
        why = "; ".join(f"{folder} {fault}" for folder, fault in left_out.items())
        raise ValueError(f"the method {quoted(name)} has no runs{why and ' to rate: '}{why}")
    return Method(name, runs, left_out)


def _once_each(runs: list[Any]) -> tuple[list[Any], list[Path]]:
    """A run has two model files, so a pattern may well name it twice. It is still one seed."""
    kept, repeated = dict[object, Any](), list[Path]()
    for at, run in enumerate(runs):
        path = folder_of(run) or _path_of(run)
        if path and path.resolve() in kept:
            repeated.append(path)
        else:
            kept[path.resolve() if path else at] = run
    return list(kept.values()), repeated
