"""What the user named, as one `Agent` for each run. `loaded.py` finds the policy of each."""

import glob
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from uuid import UUID, uuid4

from solitario_env.evaluation.finished import FinishedRun
from solitario_env.evaluation.result_files import finished_runs, is_results_file
from solitario_env.policies.loading import is_code, is_registered
from solitario_env.runs.folders import RECORD, Sweep
from solitario_env.support.checks import quoted
from solitario_env.support.files import existing_path


@dataclass(frozen=True)
class Agent:
    """One run that is rated. Runs that are averaged under one name, as seeds are, form a method."""

    #: What the user gave: a name, a path, a model or a policy. Or else its finished games.
    source: Any
    method: str = ""
    #: No other agent of the same rating has this label.
    label: str = ""
    trust: bool = False
    #: The most seconds that it may take for a batch. It then plays in a process of its own.
    timeout: float | None = None
    #: Whether a Python file runs with its own folder as the working folder.
    in_own_folder: bool = False
    #: It differs in each rating, so that no worker takes an earlier rating's agent for this one.
    token: UUID = field(default_factory=uuid4)

    @staticmethod
    def of(source: Any, trust: bool, in_own_folder: bool = False) -> "Agent":
        """An agent that is rated alone."""
        return Agent(source, name_of(source), name_of(source), trust, in_own_folder=in_own_folder)

    @property
    def name(self) -> str:
        """What a sentence calls it."""
        return self.label or "The policy"

    @property
    def path(self) -> Path | None:
        """The file or folder that it comes from, if it does."""
        return self.source.path if self.is_finished else _path_of(self.source)

    @property
    def folder(self) -> Path | None:
        return _folder_of(self.source)

    @property
    def is_finished(self) -> bool:
        """Whether its games are there already, so that it plays none."""
        return isinstance(self.source, FinishedRun)

    @property
    def is_a_file(self) -> bool:
        """Whether its name is the path of a model or of a run."""
        return _is_name(self.source) and not (is_registered(self.source) or is_code(self.source))

    @property
    def is_users_code(self) -> bool:
        """Whether loading it may run code of the user's."""
        return _is_name(self.source) and (self.trust or is_code(self.source))


@dataclass
class Lineup:
    """The agents of one rating, in the order in which they were named."""

    agents: list[Agent]
    #: The runs that do not count, each with why.
    left_out: dict[str, str] = field(default_factory=dict)
    #: By label, why an agent cannot be rated. A method with no runs is one such agent.
    failures: dict[str, Exception] = field(default_factory=dict)


def lineup_of(
    policies: Any, trust: bool, timeout: float | None = None, in_own_folder: bool = False
) -> Lineup:
    """The agents in a dict by name, or in a list."""
    lineup = Lineup([])
    for method, given in _methods_in(policies):
        runs, left_out = _runs_in(given if isinstance(given, list | tuple) else [given])
        if not runs:
            why = "".join(f"; {folder} {reason}" for folder, reason in left_out.items())
            message = f"the method {quoted(method)} has no runs to rate{why}"
            if left_out:
                message += ". To rate an unfinished run as it is, give its own folder"
            lineup.agents.append(Agent(None, method, method))
            lineup.failures[method] = ValueError(message)
            continue
        lineup.left_out |= left_out
        for index, run in enumerate(runs):
            label = method
            if len(runs) > 1:
                own_name = run.label if isinstance(run, FinishedRun) else name_of(run)
                label = own_name or f"{method}[{index}]"
            lineup.agents.append(Agent(run, method, label, trust, timeout, in_own_folder))
    _make_labels_distinct(lineup.agents)
    return lineup


def lineup_of_one(policy: Any, trust: bool) -> Lineup:
    """The one run that `evaluate` rates."""
    runs = _finished_runs_of(policy)
    if runs is None:
        return Lineup([Agent.of(policy, trust)])
    if len(runs) > 1:
        raise ValueError(f"{name_of(policy)} has the games of several runs: give it to compare")
    name = name_of(policy) or runs[0].label
    return Lineup([Agent(runs[0], name, name)])


def name_of(source: Any) -> str:
    """The name or path that the user gave. It is empty for a live model or policy."""
    return os.fspath(source) if _is_name(source) else ""


def _is_name(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _path_of(source: Any) -> Path | None:
    if not _is_name(source) or is_registered(source):
        return None
    return existing_path(source)


def _folder_of(source: Any) -> Path | None:
    """The run's folder, if the name is that of a folder or of the model in one."""
    path = _path_of(source)
    if path and path.is_file() and path.stem == "model":
        path = path.parent
    return path if path and path.is_dir() else None


def _methods_in(policies: Any) -> list[tuple[str, Any]]:
    """Each method's name, with the run or the list of runs that was given for it."""
    if isinstance(policies, Mapping):
        methods = [(str(name), runs) for name, runs in policies.items()]
    elif isinstance(policies, Iterable) and not isinstance(policies, str):
        named = [_method_of(policy, index) for index, policy in enumerate(policies)]
        methods = _with_finished_methods(named)
    else:
        raise ValueError(f"policies must be a dict by name or a list, not {quoted(policies)}")
    if not methods:
        raise ValueError("policies is empty: give at least one")
    if twice := _repeated(name for name, _ in methods):
        raise ValueError(f"two agents are called {quoted(twice[0])}: give each a label of its own")
    return methods


def _with_finished_methods(named: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
    """Put the methods of each results file, or of an `Evaluation`, in its place.

    They keep their own names, unless another method has one of those. Then each begins with the
    file's name.
    """
    inside = [_finished_methods(name, source) for name, source in named]
    plain_names = [name for name, _ in named]
    shared = _repeated([*plain_names, *(name for methods in inside for name in methods)])
    found: list[tuple[str, Any]] = []
    for (name, source), methods in zip(named, inside, strict=True):
        if not methods:
            found.append((name, source))
        elif methods.keys().isdisjoint(shared):
            found += methods.items()
        elif _is_name(source):
            found += [(f"{name}/{own}", runs) for own, runs in methods.items()]
        else:
            found.append((name, source))
    return found


def _finished_methods(name: str, source: Any) -> dict[str, list[FinishedRun]]:
    """The runs by method, if the source is finished games that bring names of their own."""
    methods: dict[str, list[FinishedRun]] = {}
    if _is_name(source) and not is_results_file(source):  # It may be FILE/AGENT, which is a name.
        return methods
    for run in _finished_runs_of(source) or ():
        methods.setdefault(run.method or name, []).append(run)
    return {} if name in methods else methods


def _finished_runs_of(source: Any) -> list[FinishedRun] | None:
    """None, unless the source is an `Evaluation` or the name of finished games."""
    run = getattr(source, "_finished", None)
    return [run] if isinstance(run, FinishedRun) else finished_runs(source)


def _one_finished_method(source: Any) -> list[FinishedRun] | None:
    """As `_finished_runs_of`, for a source that is to be averaged under one name."""
    runs = _finished_runs_of(source)
    methods = list(dict.fromkeys(run.method for run in runs or ()))
    if len(methods) > 1:
        raise ValueError(
            f"{name_of(source)} has several agents, which cannot share one name: choose one, as in"
            f" {name_of(source)}/{methods[0]}"
        )
    return runs


def _method_of(policy: Any, index: int) -> tuple[str, Any]:
    """One item of a list, which may have the form LABEL=NAME,NAME..., as a name and its runs."""
    if isinstance(policy, list | tuple):
        raise ValueError('several runs of one method need a name, as in {"mine": [run_1, run_2]}')
    if not _is_name(policy):
        name = getattr(policy, "__name__", type(policy).__name__)
        return f"{name} ({index + 1})", policy
    if isinstance(policy, str) and not existing_path(policy):
        label, _, names = policy.partition("=")
        if label and names:
            return label, _expanded(names)
    return os.fspath(policy), policy


def _expanded(names: str) -> list[str]:
    """Names and patterns that are parted by commas. A file's own name is never a pattern."""
    if existing_path(names):
        return [names]
    found = []
    for name in names.split(","):
        matches = [] if existing_path(name) else sorted(glob.glob(name))  # noqa: PTH207
        found += matches or [name]
    return found


def _runs_in(given: Iterable[Any]) -> tuple[list[Any], dict[str, str]]:
    """The runs that count, and the others with why they do not.

    A sweep stands for its finished runs. A run has two model files, but is still one seed.
    """
    listed: list[Any] = []
    left_out: dict[Path, str] = {}
    for source in given:
        if finished_games := _one_finished_method(source):
            listed += finished_games
            continue
        folder = _folder_of(source)
        sweep = Sweep.at(folder) if folder else None
        if sweep is None:
            listed.append(source)
            continue
        finished, others = sweep.finished_runs()
        listed += finished
        left_out |= others
        if not sweep.has_record:
            left_out[sweep.folder / RECORD] = "is missing or damaged, so runs may be missing too"
    runs = []
    seen: set[Path] = set()
    for run in listed:
        path = _folder_of(run) or _path_of(run)
        if path and path.resolve() in seen:
            left_out[path] = "is named more than once, so it counts only once"
            continue
        runs.append(run)
        if path:
            seen.add(path.resolve())
    return runs, {str(path): why for path, why in left_out.items()}


def _make_labels_distinct(agents: list[Agent]) -> None:
    shared = _repeated(agent.label for agent in agents)
    for index, agent in enumerate(agents):
        if agent.label in shared and agent.label != agent.method:
            agents[index] = replace(agent, label=f"{agent.method}[{index}]: {agent.label}")


def _repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]
