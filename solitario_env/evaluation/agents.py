"""From what the user named to one `Agent` for each run, and the game that they all play."""

import glob
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cloudpickle

from solitario_env.game.rules import DEFAULT, Variant
from solitario_env.policies.loading import as_policy, is_code, is_python_file, is_registered
from solitario_env.policies.policy import Doubts, Policy
from solitario_env.runs.folders import RECORD, RunFolder, Sweep
from solitario_env.support.checks import quoted
from solitario_env.support.files import existing_path


@dataclass
class Agent:
    """One run that is rated. Runs that are averaged under one name, as seeds are, form a method."""

    #: What the user gave: a name, a path, a model or a policy.
    source: Any
    method: str = ""
    label: str = ""
    trust: bool = False
    #: The most seconds that it may take for a batch. It then plays in a process of its own.
    timeout: float | None = None
    #: Why it could not be loaded, or could not play.
    failure: Exception | None = None
    #: The other runs of its method that do not count, each with why.
    left_out: dict[str, str] = field(default_factory=dict)
    # `load` finds the rest. A policy that was loaded in a worker stays there.
    policy: Policy | None = None
    trained_for: Variant | None = None
    doubts: Doubts = field(default_factory=dict)
    _loaded_for: Variant | None = None

    @staticmethod
    def of(source: Any, trust: bool) -> "Agent":
        return Agent(source, name_of(source), name_of(source), trust)

    @property
    def name(self) -> str:
        return self.label or "The policy"

    @property
    def folder(self) -> Path | None:
        return _folder_of(self.source)

    @property
    def is_users_code(self) -> bool:
        return _is_name(self.source) and (self.trust or is_code(self.source))

    def load(self, variant: Variant) -> Policy:
        """Its policy. One that was trained for no game is made anew for each, as by its factory."""
        if self.policy is None or not (self.trained_for or variant == self._loaded_for):
            self.policy, self._loaded_for = as_policy(self.source, variant, self.trust), variant
            own = getattr(self.policy, "trained_for", None)
            self.trained_for = own if isinstance(own, Variant) else None
            self.doubts = getattr(self.policy, "doubts", {})
        return self.policy

    def __getstate__(self) -> dict[str, Any]:
        """A worker loads registered agents and users' code itself, but may lack a model's file."""
        is_code_only = is_python_file(self.source) or (
            self.is_users_code and not _can_travel(self.policy)
        )
        if self.policy is None or is_code_only or is_registered(self.source):
            return vars(self) | {"policy": None}
        return vars(self) | {"source": self.policy}


def agents_of(policies: Any, trust: bool, timeout: float | None = None) -> list[Agent]:
    """The agents in a dict by name, or in a list."""
    if isinstance(policies, Mapping):
        methods = [(str(name), runs) for name, runs in policies.items()]
    elif isinstance(policies, Iterable) and not isinstance(policies, str):
        methods = [_named(policy, index) for index, policy in enumerate(policies)]
    else:
        raise ValueError(f"policies must be a dict by name or a list, not {quoted(policies)}")
    if not methods:
        raise ValueError("policies is empty: give at least one")
    if twice := _repeated(name for name, _ in methods):
        raise ValueError(f"two agents are called {quoted(twice[0])}: give each a label of its own")
    agents = []
    for method, given in methods:
        runs, faults = _runs_in(given if isinstance(given, list | tuple) else [given])
        for index, run in enumerate(runs):
            label = method if len(runs) == 1 else name_of(run) or f"{method}[{index}]"
            agents.append(Agent(run, method, label, trust, timeout, left_out=faults))
        if not runs:
            why = "".join(f"; {folder} {fault}" for folder, fault in faults.items())
            failure = ValueError(f"the method {quoted(method)} has no runs to rate{why}")
            agents.append(Agent(None, method, method, failure=failure))
    shared = _repeated(agent.label for agent in agents)
    for index, agent in enumerate(agents):
        if agent.label in shared and agent.label != agent.method:
            agent.label = f"{agent.method}[{index}]: {agent.label}"
    return agents


def game_of(agents: Sequence[Agent], named: Mapping[str, Any]) -> tuple[Variant, list[str]]:
    """The game that loaded agents play, and a sentence for each thing that a reader must know.

    A model plays the game that it last trained on, except for the env arguments in `named`.
    """
    asked = DEFAULT.with_arguments(named)
    # Nothing tells the game of a user's function, so it may not be drawn into another agent's.
    games = {
        (agent.trained_for or DEFAULT).with_arguments(named).game: agent
        for agent in reversed(agents)
        if agent.trained_for or not is_registered(agent.source)
    }
    if len(games) > 1:
        each = (
            f"{x.name} for {x.trained_for or 'no stated game'}" for x in reversed(games.values())
        )
        open_ = [key for key in asked.env_kwargs if len({g.env_kwargs[key] for g in games}) > 1]
        raise ValueError(
            f"these agents were trained for different games: {'; '.join(each)}. Choose the one to"
            f" play, by giving {' and '.join(open_)}"
        )
    # A model converts either observation to its own, but any other policy may not expect cards.
    by_cards = all((agent.trained_for or DEFAULT).observation == "cards" for agent in agents)
    observation = named.get("observation", "cards" if by_cards else "full")
    variant, notes = replace(next(iter(games), asked), observation=observation), []
    for agent in agents:
        if (own := agent.trained_for) and own.game != variant.game:
            notes.append(f"{agent.name} was trained for {own}, but plays {variant}.")
        if agent.folder and (shortfall := RunFolder.at(agent.folder).shortfall()):
            notes.append(f"{name_of(agent.source)} {shortfall}.")
    return variant, notes


def check_doubts(agent: Agent, named: Mapping[str, Any]) -> None:
    """Refuse a model whose training is in doubt, unless the user's arguments settle that."""
    for doubt, cures in agent.doubts.items():
        if any(named.get(cure) is None for cure in cures):
            raise ValueError(f"{agent.name} cannot be rated: {doubt}")


def name_of(source: Any) -> str:
    return os.fspath(source) if _is_name(source) else ""


def _is_name(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _path_of(source: Any) -> Path | None:
    return existing_path(source) if _is_name(source) and not is_registered(source) else None


def _folder_of(source: Any) -> Path | None:
    """The run's folder, if the name is that of a folder or of the model in one."""
    path = _path_of(source)
    if path and path.is_file() and path.stem == "model":
        path = path.parent
    return path if path and path.is_dir() else None


def _named(policy: Any, index: int) -> tuple[str, Any]:
    """A list's item as a method's name and its runs. A file's own name comes before a pattern."""
    if isinstance(policy, list | tuple):
        raise ValueError('several runs of one method need a name, as in {"mine": [run_1, run_2]}')
    if not _is_name(policy):
        return f"{getattr(policy, '__name__', type(policy).__name__)} ({index + 1})", policy
    label, _, patterns = os.fspath(policy).partition("=")
    if not (label and patterns and isinstance(policy, str)) or existing_path(policy):
        return os.fspath(policy), policy
    runs = []
    for each in [patterns] if existing_path(patterns) else patterns.split(","):
        runs += [each] if existing_path(each) else sorted(glob.glob(each)) or [each]  # noqa: PTH207
    return label, runs


def _runs_in(given: Iterable[Any]) -> tuple[list[Any], dict[str, str]]:
    """A sweep stands for its finished runs. A run has two model files, but is still one seed."""
    runs, faults = dict[object, Any](), dict[Path, str]()
    for each in given:
        listed = [each]
        if (folder := _folder_of(each)) and (sweep := Sweep.at(folder)):
            listed, others = sweep.finished_runs()
            faults |= others
            if not sweep.has_record:
                faults[folder / RECORD] = "is missing or damaged, so runs may be missing too"
        for run in listed:
            path = _folder_of(run) or _path_of(run)
            if path and path.resolve() in runs:
                faults[path] = "where it is named again, so it counts only once"
            runs.setdefault(path.resolve() if path else len(runs), run)
    return list(runs.values()), {str(path): why for path, why in faults.items()}


def _repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def _can_travel(policy: Policy | None) -> bool:
    try:
        return bool(cloudpickle.dumps(policy))
    except Exception:
        return False
