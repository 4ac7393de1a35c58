"""Methods playing the same deals, here or on other workers. Every rating goes through this."""

import time
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing
from typing import Any, TypeVar

import cloudpickle

from solitario_env.envs.deals import Deals
from solitario_env.evaluation.deal_sets import DealSet, deal_set
from solitario_env.evaluation.lockstep import Wrapper
from solitario_env.evaluation.methods import Method, unfinished
from solitario_env.evaluation.playing import Setup, play_deals
from solitario_env.evaluation.scoreboard import Played, Scoreboard
from solitario_env.jit.arrays import Array
from solitario_env.policies.lineup import line_up
from solitario_env.policies.loading import as_policy, registered_agents
from solitario_env.policies.policy import Policy, PolicyError
from solitario_env.support.checks import whole_number
from solitario_env.support.console import progress_bar
from solitario_env.support.parallel import parallel_map

Result = TypeVar("Result")

# Always the same, so that a policy sees the same batches however the work is spread.
_BATCH = 100


class Match:
    """The methods' runs, loaded for the game that they are to play."""

    def __init__(
        self, methods: Sequence[Method], wrapper: Wrapper | None, env_kwargs: Mapping[str, Any]
    ) -> None:
        self._methods = methods
        runs = [run for method in methods for run in method.runs]
        names = [name for method in methods for name in method.run_names]
        policies, variant, notes = line_up(runs, names, env_kwargs)
        self.setup = Setup(wrapper, {**env_kwargs, **variant.env_kwargs})
        self.notes = notes + unfinished(runs)
        self.players = Players(runs, names, self.setup, policies)

    def deal_set(self, deals: Deals | None, games: int | None, first_deal: int | None) -> DealSet:
        chosen = deal_set(deals, games, first_deal, self.setup.variant.rules)
        chosen.check_game(self.setup.variant)
        return chosen

    def play(
        self,
        deals: DealSet,
        workers: int = 1,
        executor: Executor | None = None,
        on_batch: Callable[[Played], None] | None = None,
    ) -> Scoreboard:
        """Play and tally behind a progress bar."""
        board = Scoreboard(self._methods, deals, self.setup.variant, self.notes)
        batches = in_batches(self.players.play, deals, workers, executor)
        with progress_bar("Playing", deals.size) as progress, closing(batches):
            for batch in batches:
                board.add(batch)
                if on_batch:
                    on_batch(batch)
                rates = " ".join(f"{each.pooled.win_rate:.1%}" for each in board.standings())
                progress(board.tallies[0].games, f"wins {rates}")
        return board


def in_batches(
    job: Callable[[DealSet], Result], deals: DealSet, workers: int, executor: Executor | None
) -> Generator[Result, None, None]:
    workers = min(whole_number("workers", workers, 1), -(-deals.size // _BATCH))
    batches = (deals[start : start + _BATCH] for start in range(0, deals.size, _BATCH))
    return parallel_map(job, batches, workers, executor)


class Players:
    """The part of a match that travels to the workers."""

    def __init__(
        self,
        runs: Sequence[Any],
        names: Sequence[str],
        setup: Setup,
        policies: Sequence[Policy] = (),
    ) -> None:
        self._runs, self._names, self.setup = runs, names, setup
        self.policies = policies or [as_policy(run, setup.variant) for run in runs]
        setup.warm_up()

    def __reduce__(self) -> tuple[Any, ...]:
        return Players, (
            list(map(_for_workers, self._runs, self.policies)),
            self._names,
            self.setup,
        )

    def play(self, deals: DealSet) -> Played:
        played: list[tuple[Array, float]] = []
        for place, policy in enumerate(self.policies):
            began = time.perf_counter()
            played.append((self.play_one(place, policy, deals), time.perf_counter() - began))
        return played

    def play_one(self, place: int, policy: Policy, deals: DealSet) -> Array:
        """An error names the player in that place."""
        try:
            return play_deals(policy, deals, self.setup)
        except PolicyError as error:
            if name := self._names[place]:
                error.args = (f"{name}: {error}",)
            raise


def _for_workers(player: Any, policy: Policy) -> Any:
    """A worker may lack our files, so a policy travels whole, unless it is registered or cannot."""
    if not isinstance(player, str):
        return policy
    if player in registered_agents():
        return player
    try:
        cloudpickle.dumps(policy)
    except Exception:
        return player
    return policy
