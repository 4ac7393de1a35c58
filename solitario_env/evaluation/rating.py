"""The one function that plays a rating's games, `rate`, and the `Study` that says what to play.

`time_limit` enforces `--timeout`.
"""

import faulthandler
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from solitario_env.evaluation.agents import Agent, check_doubts, game_of
from solitario_env.evaluation.deal_sets import MOST_GAMES, TOO_MANY, DealSet, deal_set
from solitario_env.evaluation.playing import PUZZLE, RESULT, Batch, BatchError, Setup, play
from solitario_env.evaluation.puzzles import PUZZLE_RESULT, puzzle_results
from solitario_env.evaluation.results import Played, Table
from solitario_env.game.rules import DEFAULT, STANDARD, Variant
from solitario_env.game.starts import checked_list
from solitario_env.jit import Array
from solitario_env.jit.numba_internals import Listener, install_listener
from solitario_env.policies.policy import Policy, PolicyError
from solitario_env.policies.text_policy import counts_of
from solitario_env.solver.surveys import known_winnable
from solitario_env.support.checks import quoted
from solitario_env.support.console import progress_bar
from solitario_env.support.parallel import WorkerPool
from solitario_env.support.worker import WorkerDiedError

#: Those of `evaluate`: `deals`, `games`, `first_deal`, `wrapper`, and the env's.
Arguments = Mapping[str, Any]
#: From a batch and its finished games to whatever else is wanted of them. It runs in the worker.
Analysis = Callable[[Batch, Any], Any]

_LOADING_SECONDS = 60  # that an agent has for its imports, beyond its timeout
_SEARCH_SECONDS = 60  # for finding the one game of a batch on which a policy fails


class Study(NamedTuple):
    """Some agents, loaded, and their conditions by name. A plain rating has one, with no name."""

    agents: list[Agent]
    setups: dict[str, Setup]
    deals: dict[str, DealSet]
    notes: list[str]
    #: Whether an agent's failure costs only its own result, and users' code runs in workers.
    is_guarded: bool


def prepare(
    agents: list[Agent],
    shared: Arguments,
    conditions: Mapping[str, Arguments] | None = None,
    guard: WorkerPool | None = None,
) -> Study:
    """Load the agents and check the arguments, so that what is wrong is refused before a game.

    With a pool as its `guard`, the study `is_guarded`.
    """
    study = Study(agents, {}, {}, [], guard is not None)
    if isinstance(shared.get("deals"), Iterator):
        shared = {**shared, "deals": checked_list("deals", shared["deals"])}
    for name, own in ({"": {}} if conditions is None else _checked(conditions)).items():
        # A condition's own deals replace the shared ones. A shared `games` only cuts them short.
        replaced = ["deals", "first_deal"] if own.keys() & {"deals", "first_deal"} else []
        arguments = {**shared, **dict.fromkeys(replaced), **own}
        may_be_fewer = "deals" in own and "games" not in own
        try:
            asked = DEFAULT.with_arguments(arguments)
            for index, agent in enumerate(agents):
                agents[index] = _loaded(agent, asked, arguments, guard)
            variant, notes = game_of([agent for agent in agents if not agent.failure], arguments)
            deals, games, first = (arguments.pop(x, None) for x in ("deals", "games", "first_deal"))
            study.deals[name] = deal_set(deals, games, first, variant, may_be_fewer)
            study.setups[name] = Setup(
                arguments.pop("wrapper", None), arguments | variant.env_kwargs
            )
        except ValueError as error:
            if name:
                error.args = (f"under the condition {name!r}: {error}",)
            raise
        study.notes.extend(notes)
    if len(agents) * sum(deals.size for deals in study.deals.values()) > MOST_GAMES:
        raise ValueError(TOO_MANY)
    return study


def rate(
    study: Study,
    pool: WorkerPool,
    analysis: Analysis | None = None,
    on_batch: Callable[[Any], None] = lambda _found: None,
) -> Table:
    """Have each agent play each condition's deals. `on_batch` gets each result of `analysis`."""
    table = Table(study.deals, [*dict.fromkeys(study.notes)], {})
    total, done = len(study.agents) * sum(deals.size for deals in study.deals.values()), 0
    with progress_bar("Playing", total) as progress:
        for agent in study.agents:
            table.left_out |= agent.left_out
            played: dict[str, Played] = {}
            for name, deals in study.deals.items():
                if agent.failure:
                    break
                job = _Player(agent, study.setups[name], analysis)
                isolated = bool(agent.timeout) or (study.is_guarded and agent.is_users_code)
                run = partial(
                    pool.map, job, is_small=deals.size <= deals.batch_size, isolated=isolated
                )
                games = np.zeros(deals.size, PUZZLE_RESULT if deals.is_puzzles else RESULT)
                totals, filled, wins = Counter[str](), 0, 0
                try:
                    for results, counted, found in run(deals.batches()):
                        games[filled : filled + len(results)] = results
                        filled, wins = filled + len(results), wins + results["won"].sum()
                        totals.update(counted)
                        on_batch(found)
                        progress(
                            done := done + len(results), f"{agent.label} wins {wins / filled:.1%}"
                        )
                except (PolicyError, WorkerDiedError) as error:
                    batch = next(islice(deals.batches(), filled // deals.batch_size, None))
                    agent.failure = _traced_to_a_game(error, batch, run, agent.timeout)
                played[name] = Played(games, totals)
            if not agent.failure:
                table.add(agent.method, agent.label, agent.folder, played)
            elif study.is_guarded:
                table.failures[agent.label] = " ".join(str(agent.failure).split())
            else:
                agent.failure.args = (f"{agent.label}: {agent.failure}".removeprefix(": "),)
                raise agent.failure
    if not table.methods:
        raise PolicyError("; ".join(table.reasons.values()))
    return table


@dataclass
class _Player:
    """The job of playing a batch. It gives the results, their totals and what `analysis` found."""

    agent: Agent
    setup: Setup
    analysis: Analysis | None

    @cached_property
    def _policy(self) -> Policy:
        self.setup.warm_up()
        try:
            return _load(self.agent, self.setup.variant).load(self.setup.variant)
        except ValueError as error:  # A worker loads it anew, and may fail where we did not.
            raise PolicyError(str(error)) from error

    def __call__(self, batch: Batch) -> tuple[Array, dict[str, float], Any]:
        policy, began = self._policy, time.perf_counter()
        with time_limit(self.agent.timeout):
            games = play(policy, self.setup, batch)
        totals = {"seconds": time.perf_counter() - began, **counts_of(policy)}
        results = puzzle_results(batch, games) if batch.noun == PUZZLE else games.results
        results["deal"] = np.maximum(np.array(batch.numbers), -1)
        if self.setup.variant.rules == STANDARD and batch.noun == "deal":
            results["known_winnable"] = known_winnable(results["deal"])
        return results, totals, self.analysis and self.analysis(batch, games)


def _load(agent: Agent, variant: Variant) -> Agent:
    with time_limit(agent.timeout and agent.timeout + _LOADING_SECONDS):
        agent.load(variant)
    return agent


def _described(agent: Agent, variant: Variant) -> Agent:
    """What a worker tells of an agent that it has loaded."""
    return replace(_load(agent, variant), policy=None)


def _loaded(agent: Agent, asked: Variant, arguments: Arguments, guard: WorkerPool | None) -> Agent:
    """Even an import may crash, so a worker loads users' code, unless it may lack the file."""
    try:
        if agent.failure:
            raise agent.failure
        if guard and not guard.executor and agent.is_users_code:
            (agent,) = guard.map(partial(_described, agent), [asked], isolated=True)
        else:
            agent.load(asked)
        check_doubts(agent, arguments)
    except Exception as error:
        if not guard:
            raise
        died = RuntimeError("it crashed its process, or took too long, while it was being loaded")
        agent.failure = died if isinstance(error, WorkerDiedError) else error
    return agent


def _traced_to_a_game(
    error: Exception, batch: Batch, run: Callable[[Any], Any], timeout: float | None
) -> PolicyError:
    """An exception or a crash does not name its game, so look for a game that fails alone."""
    deadline, size = time.monotonic() + _SEARCH_SECONDS, len(batch.numbers)
    for row in range(size if size > 1 and isinstance(error, BatchError | WorkerDiedError) else 0):
        try:
            if time.monotonic() < deadline:
                list(run([batch.game(row)]))
        except (PolicyError, WorkerDiedError) as alone:
            error, batch = alone, batch.game(row)
            break
    if isinstance(error, PolicyError):
        return error
    is_late = timeout and getattr(error, "seconds", 0) >= timeout
    what = f"took more than {timeout:g} seconds" if is_late else "ended or crashed its process"
    return PolicyError(f"on {batch}, the policy {what}")


def _checked(conditions: Any) -> dict[str, Arguments]:
    is_dict = isinstance(conditions, Mapping) and conditions
    if not (is_dict and all(isinstance(own, Mapping) for own in conditions.values())):
        raise ValueError(
            'conditions must be a dict of dicts, as in {"table": {"view": "table"}},'
            f" not {quoted(conditions)}"
        )
    named = {str(name): own for name, own in conditions.items()}
    if not all(named) or len(named) < len(conditions):
        raise ValueError("each condition needs a name of its own")
    return named


class _Watchdog(Listener):
    """Stands still while Numba holds its compiler's lock, and begins anew after that."""

    def __init__(self, seconds: float, log: Any) -> None:
        self._seconds, self._log, self._locks = seconds, log, 1

    def on_start(self, _event: object) -> None:
        self._locks += 1
        faulthandler.cancel_dump_traceback_later()

    def on_end(self, _event: object) -> None:
        self._locks -= 1
        if not self._locks:  # Its thread runs even if the policy never lets go of the interpreter.
            faulthandler.dump_traceback_later(self._seconds, exit=True, file=self._log)


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """End this whole process if the block takes longer. Use it only in a worker.

    The time that Numba takes to compile does not count.
    """
    if seconds is None:
        yield
        return
    with (
        Path(os.devnull).open("wb") as log,
        install_listener("numba:compiler_lock", watchdog := _Watchdog(seconds, log)),
    ):
        watchdog.on_end(None)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()
