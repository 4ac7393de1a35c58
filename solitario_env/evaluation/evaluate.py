"""`evaluate`: one policy's results, deal by deal."""

from concurrent.futures import Executor
from typing import Any

import numpy as np

from solitario_env.engine.states import States
from solitario_env.envs.deals import Deals
from solitario_env.evaluation.lockstep import Wrapper
from solitario_env.evaluation.methods import Method, name_of
from solitario_env.evaluation.results import Evaluation
from solitario_env.evaluation.study import Study
from solitario_env.jit.arrays import Array


def evaluate(
    policy: Any,
    games: int | None = None,
    first_deal: int | None = None,
    wrapper: Wrapper | None = None,
    workers: int = 1,
    *,
    deals: Deals | None = None,
    executor: Executor | None = None,
    trust: bool = False,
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
        trust: lets a model's file run the code that it holds, as that of your own network does.
        env_kwargs: the arguments of `Solitario-v0`. A model plays the rules and the view that it
            last trained on, unless these name others.
    """
    arguments = {"deals": deals, "games": games, "first_deal": first_deal, "wrapper": wrapper}
    env_kwargs["trust"] = trust
    study = Study([Method(name_of(policy), [policy])], arguments | env_kwargs)
    chosen, batches = study.deals[""], list[Array]()
    (board,) = study.play(
        workers, executor, lambda each: batches.append(each.played[0][0][0])
    ).boards
    starts = chosen.given if isinstance(chosen.given, States) else None
    return Evaluation(
        **vars(board.tallies[0]),
        results=np.concatenate(batches),
        starts=starts,
        notes=tuple(board.notes),
        _variant=board.variant,
    )
