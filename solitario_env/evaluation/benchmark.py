"""Rating policies on a set of deals."""

import time
from collections.abc import Generator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from typing import Any

import cloudpickle
import numpy as np

from solitario_env.envs.deal_reader import Deals
from solitario_env.evaluation.deal_sets import DealSet, deal_set
from solitario_env.evaluation.playing import Setup, play_deals
from solitario_env.evaluation.policies import Policy, PolicyError, registered_agents
from solitario_env.evaluation.results import Evaluation
from solitario_env.evaluation.rollouts import Wrapper
from solitario_env.jit.arrays import Array
from solitario_env.search.states import States
from solitario_env.support.checks import whole_number
from solitario_env.support.console import progress_bar
from solitario_env.support.parallel import parallel_map

# Always the same, so that a policy sees the same batches however the work is spread.
_BATCH = 100


class _Match:
    """The job of having each player play a batch of deals."""

    def __init__(self, players: Sequence[Any], setup: Setup) -> None:
        self._players, self._setup = players, setup
        self._policies: list[Policy] = [setup.policy(player) for player in players]
        setup.warm_up()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Match, (list(map(_for_workers, self._players, self._policies)), self._setup)

    def __call__(self, deals: DealSet) -> list[tuple[Array, float]]:
        played: list[tuple[Array, float]] = []
        for policy in self._policies:
            began = time.perf_counter()
            try:
                results = play_deals(policy, deals, self._setup)
            except PolicyError as error:
                error.player = len(played)
                raise
            played.append((results, time.perf_counter() - began))
        return played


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


def rate(
    players: Sequence[Any],
    deals: DealSet,
    setup: Setup,
    workers: int = 1,
    executor: Executor | None = None,
) -> Generator[list[tuple[Array, float]], None, None]:
    """For batch after batch of deals, each player's results and the seconds that they took."""
    deals.check_game(setup.rules, setup.view)
    workers = min(whole_number("workers", workers, 1), -(-deals.size // _BATCH))
    batches = (deals[start : start + _BATCH] for start in range(0, deals.size, _BATCH))
    return parallel_map(_Match(players, setup), batches, workers, executor)


def evaluate(
    policy: Any,
    games: int | None = None,
    first_deal: int | None = None,
    wrapper: Wrapper | None = None,
    workers: int = 1,
    *,
    deals: Deals | None = None,
    executor: Executor | None = None,
    **env_kwargs: Any,
) -> Evaluation:
    """Have a policy play `games` deals from `first_deal` on, once each.

    Args:
        policy: a policy, an SB3 model, or anything that `load_policy` takes.
        games: how many deals: by default 10,000, or all of `deals`.
        first_deal: the default is the benchmark, on which nothing may be trained, tuned or
            selected. The validation deals, for that, start at 20_000_000_000.
        wrapper: a function from env to env, or from SB3 `VecEnv` to `VecEnv`, for a policy
            that was trained behind one.
        workers: how many local processes to use. The results do not depend on it.
        deals: in place of `first_deal`: starts, a deals file, a range such as "0..99", or the name
            "benchmark", "validation" or "endgames". For the last, the result has the `optimum`
            and the `regret`.
        executor: any `concurrent.futures.Executor` to use instead, such as Dask's.
        env_kwargs: the arguments of `Solitario-v0`.
    """
    setup = Setup(wrapper, env_kwargs)
    chosen = deal_set(deals, games, first_deal, setup.rules)
    evaluation, batches = Evaluation(_best_wins=chosen.best_wins), []
    rating = rate([policy], chosen, setup, workers, executor)
    with progress_bar("Playing", chosen.size) as progress, closing(rating):
        for ((results, seconds),) in rating:
            evaluation.add(results, seconds)
            batches.append(results)
            progress(evaluation.games, f"wins {evaluation.win_rate:.1%}")
    evaluation.results = np.concatenate(batches)
    if isinstance(starts := chosen.starts(), States):
        evaluation.starts = starts
    return evaluation
