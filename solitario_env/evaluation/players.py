"""Where an agent plays its batches, and how it gets there and is shown to be the same agent."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import cloudpickle

from solitario_env.evaluation.agents import Agent, name_of
from solitario_env.evaluation.loaded import LoadedAgent
from solitario_env.evaluation.scoring import Played, Scoring
from solitario_env.evaluation.study import Study, load_in_time
from solitario_env.evaluation.watchdog import time_limit
from solitario_env.policies.loading import is_code, is_python_file, is_registered
from solitario_env.policies.lockstep import Lockstep, Setup
from solitario_env.policies.playing import DealBatch, play
from solitario_env.policies.policy import Policy, PolicyError
from solitario_env.policies.samples import SampleGames, change_in, sample_games
from solitario_env.policies.text_policy import text_policy_in
from solitario_env.support import pickling
from solitario_env.support.parallel import OnEarly, WorkerPool
from solitario_env.support.worker import WorkerDiedError

#: From a batch and its finished games to whatever else is wanted of them.
Analyse = Callable[[DealBatch, Lockstep], Any]

_OTHER_WAYS = (
    "Rate it with no workers and no executor. Or put it in a Python file that sets it up, and give"
    " that file's name: each worker then runs the file for itself"
)
_CAUSES_FOR_A_COPY = (
    "Its weights may be in an installed package, in a module that it imports inside a function, or"
    f" in something that a pickle leaves out. {_OTHER_WAYS}"
)
_CAUSES_FOR_A_NAME = (
    "Each worker loads it anew. Its weights may be made at random, or may have changed since they"
    " were loaded, on disk or in memory. Seed them, or rate it with one worker"
)


@dataclass
class _Job:
    """Plays one batch, wherever it runs. It gives the games, and what `analyse` found in them."""

    loaded: LoadedAgent
    setup: Setup
    scoring: Scoring
    analyse: Analyse | None
    #: The games that the agent played before it was moved. It must play them again first.
    samples: SampleGames | None = None

    def __call__(self, batch: DealBatch) -> tuple[Played, Any]:
        loaded, policy, setup = self._ready
        began = time.perf_counter()
        with loaded.in_use(), time_limit(loaded.agent.timeout):
            games = play(policy, setup, batch, self.scoring.stop_early)
        totals: Any = Counter({"seconds": time.perf_counter() - began})
        rows = self.scoring.rows_of(batch, games, setup.variant.rules)
        found = self.analyse(batch, games) if self.analyse else None
        played = Played(rows, totals)
        if text_policy := text_policy_in(policy):
            totals.update(text_policy.counts)
            played = played._replace(example=text_policy.example)
        return played, found

    def take_samples(self, _piece: object = None) -> SampleGames | None:
        loaded, policy, setup = self._ready
        with loaded.in_use(), time_limit(loaded.agent.timeout):
            return sample_games(policy, setup)

    @cached_property
    def _ready(self) -> tuple[LoadedAgent, Policy, Setup]:
        """The agent, loaded in this process and checked, with its policy and its env."""
        self.setup.warm_up()
        loaded = self.loaded
        if loaded.policy is None:
            try:
                loaded = load_in_time(loaded.agent, self.setup.variant)
            except ValueError as error:  # A worker may fail to load what we could.
                raise PolicyError(str(error)) from error
        assert loaded.policy is not None
        setup = self.setup.or_behind(loaded.training.wrapper)
        if self.samples:
            with loaded.in_use(), time_limit(loaded.agent.timeout):
                change = change_in(loaded.policy, setup, self.samples)
            if change:
                causes = _CAUSES_FOR_A_COPY if loaded.agent.source is None else _CAUSES_FOR_A_NAME
                raise PolicyError(
                    f"the policy is not the same agent in a worker: {change}. {causes}"
                )
        return loaded, loaded.policy, setup


class Player(NamedTuple):
    """An agent's job under one condition, and the pool that runs it."""

    agent: Agent
    #: It is pickled if it leaves this process.
    job: _Job | bytes
    pool: WorkerPool
    is_one_batch: bool
    is_isolated: bool
    #: A text policy plays in one process, and is never asked anything for a check.
    is_text: bool = False

    def play(
        self, batches: Iterable[DealBatch], on_early: OnEarly | None = None
    ) -> Iterator[tuple[Played, Any]]:
        if self.is_text and self.is_isolated:  # One batch at a time goes to the same worker.
            return (next(self.pool.map(self.job, [batch], isolated=True)) for batch in batches)
        return self.pool.map(self.job, batches, self.is_one_batch, self.is_isolated, on_early)


def player_for(
    study: Study, agent: Agent, condition: str, pool: WorkerPool, analyse: Analyse | None
) -> Player:
    """Decide where an agent plays, and if that is another process, get it ready to go there."""
    deals = study.deals[condition]
    setup = study.setups[condition][agent.method]
    loaded = study.loaded[agent.label]
    if loaded.policy is not None:
        try:
            loaded = loaded.for_game(setup.variant)
            if len(study.loaded) > 1 and agent.trust:
                loaded.check_unchanged()
        except ValueError as error:
            raise PolicyError(str(error)) from error
    job = _Job(loaded, setup, deals.scoring, analyse)
    is_one_batch = deals.size <= deals.batch_size
    if loaded.is_text and agent.timeout is None:
        return Player(agent, job, WorkerPool(), is_one_batch, is_isolated=False, is_text=True)
    if loaded.is_text:
        return Player(agent, _pickled(job), pool, is_one_batch, is_isolated=True, is_text=True)
    is_spread = not pool.stays_here(is_one_batch)
    may_hang_or_crash = agent.timeout is not None or (
        study.survives_failures and agent.is_users_code
    )
    if not (is_spread or may_hang_or_crash):
        return Player(agent, job, pool, is_one_batch, is_isolated=False)
    samples = None
    if not may_hang_or_crash:
        samples = job.take_samples()
    elif is_spread:
        samples = _samples_of_a_worker(job, pool)
    # The threads of an executor cannot each have their own helpers and working folder.
    is_isolated = may_hang_or_crash or is_python_file(agent.source)
    return Player(agent, _pickled(replace(job, samples=samples)), pool, is_one_batch, is_isolated)


def _samples_of_a_worker(job: _Job, pool: WorkerPool) -> SampleGames | None:
    """For an agent that never plays in this process. The other workers must agree with this one."""
    try:
        pickled = _pickled(job, lambda job: job.take_samples)
        samples: list[SampleGames | None] = list(pool.map(pickled, [None], isolated=True))
    except WorkerDiedError:  # The rating itself will tell on which deal.
        return None
    return samples[0]


def _pickled(job: _Job, function_of: Callable[[_Job], Any] = lambda job: job) -> bytes:
    """The job, or a method of it, as it goes to a worker.

    A worker loads registered agents and Python files itself. Any other policy is copied, since the
    worker may lack its file, or the weights that it has now.
    """
    agent = job.loaded.agent
    to_be_loaded = replace(job, loaded=job.loaded.without_policy())
    to_be_copied = replace(job, loaded=replace(job.loaded, agent=replace(agent, source=None)))
    if job.loaded.policy is None or is_registered(agent.source) or is_python_file(agent.source):
        to_be_copied = to_be_loaded
    try:
        return pickling.dumps(function_of(to_be_copied))
    except Exception as error:
        with suppress(Exception):
            if name_of(agent.source) and is_code(agent.source):
                return pickling.dumps(function_of(to_be_loaded))
            # A module that cannot be copied may still be imported. The samples then check that.
            if job.samples and job.analyse is None:
                return bytes(cloudpickle.dumps(function_of(to_be_copied)))
        raise ValueError(
            f"cannot copy {agent.label or 'the policy'} for other workers: {error}. Each worker"
            f" gets a copy of its own, and so does each thread of an executor. {_OTHER_WAYS}"
        ) from error
