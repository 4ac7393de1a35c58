"""The `Study`, which says what a rating plays. Whatever is wrong is refused before any game."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from solitario_env.evaluation.agents import Agent, Lineup
from solitario_env.evaluation.deal_sets import MOST_GAMES, TOO_MANY, DealSet, deal_set
from solitario_env.evaluation.finished import FinishedRun
from solitario_env.evaluation.loaded import (
    LoadedAgent,
    game_of,
    load,
    notes_on,
    notes_on_other_games,
)
from solitario_env.evaluation.scoring import Played
from solitario_env.evaluation.watchdog import time_limit
from solitario_env.game.rules import DEFAULT, Variant
from solitario_env.game.starts import checked_list
from solitario_env.policies.loading import is_registered
from solitario_env.policies.lockstep import Setup
from solitario_env.support.checks import one_of, quoted
from solitario_env.support.parallel import WorkerPool
from solitario_env.support.worker import WorkerDiedError

#: The arguments of `evaluate`: `deals`, `games`, `first_deal`, `wrapper`, and the env's.
Arguments = Mapping[str, Any]
#: The name of the one condition of a rating that was given none.
NO_CONDITION = ""

_LOADING_SECONDS = 60  # that an agent has for its imports, beyond its timeout


@dataclass
class Study:
    """Some agents, and the conditions that they play under."""

    lineup: Lineup
    #: Whether an agent's failure costs only its own result. Users' code then runs in workers.
    survives_failures: bool
    #: By label. An agent that is not here is among the failures of the lineup.
    loaded: dict[str, LoadedAgent] = field(default_factory=dict)
    #: By the name of the condition, and then by the name of the method.
    setups: dict[str, dict[str, Setup]] = field(default_factory=dict)
    #: By the name of the condition.
    deals: dict[str, DealSet] = field(default_factory=dict)
    game_arguments: dict[str, dict[str, Any]] = field(default_factory=dict)
    #: The games that need no playing, by the label of the agent and the name of the condition.
    finished: dict[tuple[str, str], Played] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    #: The files that it reads, which no output may replace.
    input_files: list[Path] = field(default_factory=list)

    @property
    def games(self) -> int:
        """How many games it has, over all its agents and conditions."""
        return len(self.lineup.agents) * sum(deals.size for deals in self.deals.values())


def prepare(
    lineup: Lineup,
    shared: Arguments,
    conditions: Mapping[str, Arguments] | None = None,
    isolating_pool: WorkerPool | None = None,
) -> Study:
    """Load the agents, and check the arguments.

    With an `isolating_pool`, users' code is loaded there, and the study `survives_failures`.
    """
    study = Study(lineup, survives_failures=isolating_pool is not None)
    if isinstance(shared.get("deals"), Iterator):  # Each condition reads it.
        shared = {**shared, "deals": checked_list("deals", shared["deals"])}
    for name, own in _checked_conditions(conditions).items():
        arguments = _combined(shared, own)
        # If the condition lists its own deals, it may have fewer than the shared `games`.
        may_be_fewer = "deals" in own and "games" not in own
        try:
            _check_wrapper_names(arguments.get("wrapper"), lineup)
            _load_agents(study, arguments, isolating_pool)
            _add_condition(study, name, arguments, may_be_fewer)
        except ValueError as error:
            if name != NO_CONDITION:
                error.args = (f"under the condition {name!r}: {error}",)
            raise
    if study.games > MOST_GAMES:
        raise ValueError(TOO_MANY)
    agents = list(study.loaded.values())
    variants = [deals.variant for deals in study.deals.values()]
    study.notes = list(dict.fromkeys(notes_on_other_games(agents, variants) + notes_on(agents)))
    study.input_files += filter(None, (agent.path for agent in lineup.agents))
    return study


def load_in_time(agent: Agent, variant: Variant) -> LoadedAgent:
    """Load an agent in a worker, whose process ends if that takes too long."""
    seconds = None if agent.timeout is None else agent.timeout + _LOADING_SECONDS
    with time_limit(seconds):
        return load(agent, variant)


def _checked_conditions(conditions: Any) -> dict[str, Arguments]:
    if conditions is None:
        return {NO_CONDITION: {}}
    has_items = isinstance(conditions, Mapping) and len(conditions) > 0
    if not (has_items and all(isinstance(own, Mapping) for own in conditions.values())):
        raise ValueError(
            'conditions must be a dict of dicts, as in {"table": {"view": "table"}},'
            f" not {quoted(conditions)}"
        )
    named = {str(name): own for name, own in conditions.items()}
    if NO_CONDITION in named or len(named) < len(conditions):
        raise ValueError("each condition needs a name of its own")
    return named


def _combined(shared: Arguments, own: Arguments) -> Arguments:
    """A condition's arguments. If it gives `deals` or `first_deal`, it takes neither over."""
    if "deals" in own or "first_deal" in own:
        return {**shared, "deals": None, "first_deal": None, **own}
    return {**shared, **own}


def _load_agents(study: Study, arguments: Arguments, isolating_pool: WorkerPool | None) -> None:
    variant = DEFAULT.with_arguments(arguments)
    failures = study.lineup.failures
    for agent in study.lineup.agents:
        if agent.label not in failures:
            loaded = study.loaded.pop(agent.label, None)
            try:
                loaded = loaded or _load_safely(agent, variant, isolating_pool)
                if loaded.policy is not None:
                    loaded = loaded.for_game(variant)
                wrapper = _wrapper_of(agent.method, arguments)
                loaded.check_arguments({**arguments, "wrapper": wrapper})
                study.loaded[agent.label] = loaded
            except Exception as error:
                failures[agent.label] = error
        if agent.label in failures and (agent.is_finished or not study.survives_failures):
            raise failures[agent.label]


def _load_safely(agent: Agent, variant: Variant, pool: WorkerPool | None) -> LoadedAgent:
    """Load a user's code in a worker, since even an import may crash.

    With an executor it is loaded here, since a worker on another machine may lack its file.
    """
    if pool is None or pool.executor or not agent.is_users_code:
        return load(agent, variant)
    try:
        (loaded,) = pool.map(partial(_load_and_describe, agent), [variant], isolated=True)
    except WorkerDiedError:
        raise RuntimeError(
            "it crashed its process, or took too long, while it was being loaded"
        ) from None
    if loaded.is_text and agent.timeout is None:  # Its calls are made here, where Ctrl-C arrives.
        pool.end_processes()  # A worker's copy of a large model would take as much memory again.
        return load(agent, variant)
    return loaded


def _load_and_describe(agent: Agent, variant: Variant) -> LoadedAgent:
    """What a worker tells of an agent that it has loaded. The policy stays in the worker."""
    return load_in_time(agent, variant).without_policy()


def _add_condition(study: Study, name: str, arguments: Arguments, may_be_fewer: bool) -> None:
    agents = list(study.loaded.values())
    variant = game_of(agents, arguments)
    env_kwargs = dict(arguments)
    deals = env_kwargs.pop("deals", None)
    games = env_kwargs.pop("games", None)
    first_deal = env_kwargs.pop("first_deal", None)
    wrapper = env_kwargs.pop("wrapper", None)
    study.deals[name] = deal_set(deals, games, first_deal, variant, may_be_fewer)
    env_kwargs |= variant.env_kwargs
    study.setups[name] = {
        agent.method: Setup(_wrapper_of(agent.method, arguments), env_kwargs)
        for agent in study.lineup.agents
    }
    if wrapper is not None and not isinstance(wrapper, Mapping) and len(study.setups[name]) > 1:
        _check_shared_wrapper(Setup(wrapper, env_kwargs), agents)
    study.game_arguments[name] = Setup(None, env_kwargs).game_arguments
    if isinstance(deals, str | os.PathLike) and not isinstance(study.deals[name].numbers, range):
        study.input_files.append(Path(deals).expanduser())
    for agent in study.lineup.agents:
        if agent.is_finished:
            study.finished[agent.label, name] = _finished_games(study, agent, name)


def _finished_games(study: Study, agent: Agent, condition: str) -> Played:
    if study.setups[condition][agent.method].wrapper:
        raise ValueError(
            f"the games of {agent.name} are finished, so no wrapper applies to them. Name each"
            ' method that it is for, as in wrapper={"mine": wrapper}'
        )
    run: FinishedRun = agent.source
    try:
        return run.played(study.deals[condition], study.game_arguments[condition], condition)
    except ValueError as error:
        raise ValueError(f"the finished games of {agent.name} {error}") from None


def _wrapper_of(method: str, arguments: Arguments) -> Any:
    """The wrapper that the user gave for this method, if any."""
    wrapper = arguments.get("wrapper")
    if isinstance(wrapper, Mapping):
        return {str(name): each for name, each in wrapper.items()}.get(method)
    return wrapper


def _check_wrapper_names(wrapper: Any, lineup: Lineup) -> None:
    if isinstance(wrapper, Mapping):
        methods = dict.fromkeys(agent.method for agent in lineup.agents)
        for name in wrapper:
            one_of("each key of wrapper", str(name), methods)


def _check_shared_wrapper(setup: Setup, agents: list[LoadedAgent]) -> None:
    """A registered agent reads the env's own observations, and may misread others in silence."""
    registered = [each.agent.name for each in agents if is_registered(each.agent.source)]
    if registered and setup.changes_observations():
        raise ValueError(
            f"the wrapper changes the observations, which {registered[0]} does not expect. Name"
            ' each method that it is for, as in wrapper={"mine": wrapper}'
        )
