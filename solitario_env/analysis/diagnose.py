"""`diagnose`: where a policy loses its games, over many of them."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np

from solitario_env.analysis.findings import Diagnosis, Totals, summary_of, turn_rows
from solitario_env.analysis.turn_costs import Costs, costs_of
from solitario_env.envs.deals import Deals
from solitario_env.evaluation.agents import Agent
from solitario_env.evaluation.playing import Wrapper
from solitario_env.evaluation.rating import Study, prepare, rate
from solitario_env.game.cards import NAMED_SETS
from solitario_env.game.rules import STANDARD, Variant
from solitario_env.jit import Array
from solitario_env.policies.loading import load_value
from solitario_env.policies.policy import Value
from solitario_env.policies.searcher import make_searcher
from solitario_env.support.checks import checked_flag
from solitario_env.support.parallel import WorkerPool

DEFAULT_GAMES = 2000


def diagnose(
    policy: Any,
    games: int | None = None,
    first_deal: int | None = None,
    wrapper: Wrapper | None = None,
    workers: int = 1,
    *,
    deals: Deals | None = None,
    executor: Executor | None = None,
    value: Value | None = None,
    rows: bool = False,
    trust: bool = False,
    **env_kwargs: Any,
) -> Diagnosis:
    """Find at which stages, and by which kinds of turn, a policy loses its games.

    After each of the policy's turns, a strong *reference* player finishes the same deal. The drop
    in the reference's result is what the turn cost. So the figures are losses against the
    reference, and not against the best play. The reference never sees the order of the stock.

    Args:
        policy: a policy, an SB3 model, or any name that `load_policy` takes.
        games: how many deals to play. The default is 2,000, or all of the deals that you list.
        first_deal: the number of the first deal to play, in place of `deals`.
        wrapper: a function from env to env, or from SB3's `VecEnv` to `VecEnv`. Give it for a
            policy that trained behind such a wrapper.
        workers: how many local processes to use. The results do not depend on it.
        deals: what to play, as for `evaluate`. The default is the validation deals, which are meant
            for tuning.
        executor: any `concurrent.futures.Executor` to use in place of local processes, such as
            Dask's.
        value: a value function, which makes `make_searcher(value)` the reference. The default is
            `load_value("master")`, which knows only the standard rules.
        rows: whether to keep the rows of `to_dataframe()`. Otherwise that method plays the games
            again.
        trust: whether a model's file may run the code that it holds. A network of your own needs
            that.
        env_kwargs: the arguments of `Solitario-v0`, such as `ranks`. A model plays the rules and
            the view that it last trained on, unless these name others.

    Returns:
        A `Diagnosis`, with the losses `by_kind` and `by_stage`, and `examples` of them.
    """
    env_kwargs |= {"deals": deals, "games": games, "first_deal": first_deal, "wrapper": wrapper}
    study = prepare_diagnosis(Agent.of(policy, trust), env_kwargs)
    kept: list[Array] = []
    with closing(WorkerPool(workers, executor)) as pool:
        found = diagnosis_of(
            study, value, pool, kept.append if checked_flag("rows", rows) else None
        )

    def all_rows() -> Array:
        batches: list[Array] = []
        if not kept:
            with closing(WorkerPool(workers)) as pool:
                again = diagnosis_of(study, value, pool, batches.append)
            if summary_of(again) != summary_of(found):
                raise ValueError("the policy plays otherwise by now: give diagnose rows=True")
        return np.concatenate(kept or batches)

    found._rows = all_rows
    return found


def prepare_diagnosis(agent: Agent, arguments: dict[str, Any]) -> Study:
    """A diagnosis is for tuning, so it plays the validation deals, and fewer than a rating does."""
    if arguments.get("deals") is None and arguments.get("first_deal") is None:
        arguments |= {"deals": "validation"}
    deals = arguments.get("deals")
    is_named = deals is None or (isinstance(deals, str) and deals in NAMED_SETS)
    if is_named and arguments.get("games") is None:
        arguments |= {"games": DEFAULT_GAMES}
    return prepare([agent], arguments)


def diagnosis_of(
    study: Study, value: Value | None, pool: WorkerPool, on_rows: Callable[[Array], None] | None
) -> Diagnosis:
    deals, notes = study.deals[""], list(study.notes)
    if deals.is_puzzles:
        raise ValueError("a diagnosis needs whole games: rate the puzzles with evaluate instead")
    variant, totals = deals.variant, Totals(deals.variant.rules)
    value = _default_value(variant) if value is None else value
    searcher = make_searcher(value)
    if (own := getattr(value, "trained_for", variant)).rules != variant.rules:
        notes.append(f"The reference was trained for {own.rules}.")
    if variant.view != "recall":
        notes.append(f"The reference has the recall view, and not the {variant.view} view.")
    if deals.samples < deals.size:
        notes.append("Several games share a deal or a position, so the intervals are too narrow.")
    if isinstance(deals.starts, range) and deals.starts[0] in NAMED_SETS["benchmark"]:
        notes.append("These deals are the benchmark's, so do not tune an agent by this.")

    def add(costs: Costs) -> None:
        if on_rows:
            on_rows(turn_rows(costs, totals.games))
        totals.add(costs)

    rate(study, pool, partial(costs_of, searcher, variant.rules), add)
    return Diagnosis(totals, study.agents[0].name, value, deals.title, notes)


def _default_value(variant: Variant) -> Value:
    if variant.rules != STANDARD:
        raise ValueError(
            f"the reference player knows only {STANDARD}, so {variant.rules} needs a value"
            f" function. Train one with `solitario-train value --ranks {variant.rules.ranks}"
            f" --work-piles {variant.rules.work_piles}`, and give value=load_value(FOLDER), or"
            " --value FOLDER"
        )
    return load_value("master")
