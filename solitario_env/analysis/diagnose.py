"""`diagnose`: where a policy loses its games, over many of them."""

from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import closing
from typing import Any

import numpy as np

from solitario_env.analysis.diagnosis import Diagnosis, Totals, summary_of, turn_rows
from solitario_env.analysis.turn_costs import CostFinder
from solitario_env.envs.deals import Deals
from solitario_env.evaluation.deal_sets import DealSet, useful_workers
from solitario_env.evaluation.lockstep import Wrapper
from solitario_env.evaluation.match import Match
from solitario_env.evaluation.methods import Method, name_of
from solitario_env.game.deck import NAMED_SETS
from solitario_env.game.rules import STANDARD
from solitario_env.game.variant import Variant
from solitario_env.jit.arrays import Array
from solitario_env.policies.load_value import Value, load_value
from solitario_env.policies.searcher import rate_of
from solitario_env.support.checks import checked_flag
from solitario_env.support.console import progress_bar
from solitario_env.support.parallel import parallel_map

DEFAULT_GAMES = 2000
_NOT_FOR_TUNING = "Before you tune an agent by this, diagnose it on the validation deals instead."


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

    After each of its turns a reference player finishes the same deal, and the drop in that result
    is what the turn cost. So the figures are losses against the reference, not against the best
    play. The reference is `make_searcher(load_value("master"))`, and never sees the stock's order.

    Args:
        games: how many deals: by default 2,000, or all of the deals that you list.
        value: makes `make_searcher(value)` the reference. Other rules than the standard need one.
        rows: keep the rows of `to_dataframe()`. Without it memory stays the same for any number
            of games, and `to_dataframe()` plays them again.

    The other arguments are those of `evaluate`.
    """
    case = Case(policy, wrapper, env_kwargs | {"trust": trust}, value)
    chosen = case.deal_set(deals, games, first_deal)
    kept: list[Array] = []
    found = case.run(chosen, workers, executor, kept.append if checked_flag("rows", rows) else None)

    def all_rows() -> Array:
        if kept:
            return np.concatenate(kept)
        batches: list[Array] = []
        again = case.run(chosen, workers, None, batches.append)
        if summary_of(again) != summary_of(found):
            raise ValueError("the policy plays otherwise by now: give diagnose rows=True")
        return np.concatenate(batches)

    found._rows = all_rows
    return found


class Case:
    """A policy and its reference, loaded for one game."""

    def __init__(
        self, policy: Any, wrapper: Wrapper | None, env_kwargs: dict[str, Any], value: Value | None
    ) -> None:
        self._match = match = Match([Method(name_of(policy), [policy])], wrapper, env_kwargs)
        self._name, variant = name_of(policy) or "The policy", match.setup.variant
        self.variant = variant
        value = _default_value(variant) if value is None else value
        self._reference = f"make_searcher({getattr(value, '__name__', 'value')})"
        rate_of(value)  # A wrong one is refused before any game.
        self._notes = list(match.notes)
        if (own := getattr(value, "trained_for", variant)).rules != variant.rules:
            self._notes.append(f"The reference was trained for {own.rules}.")
        if variant.view != "recall":
            self._notes.append(
                f"The reference has the recall view, and not the {variant.view} view."
            )
        self._job = CostFinder(match.players, value)

    def deal_set(self, deals: Deals | None, games: int | None, first_deal: int | None) -> DealSet:
        is_named = deals is None or (isinstance(deals, str) and deals in NAMED_SETS)
        games = DEFAULT_GAMES if games is None and is_named else games
        return self._match.deal_set(deals, games, first_deal)

    def run(
        self,
        deals: DealSet,
        workers: int,
        executor: Executor | None,
        on_rows: Callable[[Array], None] | None,
    ) -> Diagnosis:
        variant = self.variant
        totals, workers = Totals(variant.rules), useful_workers(workers, deals)
        batches = parallel_map(self._job, deals.batches(), workers, executor)
        with progress_bar("Diagnosing", deals.size) as progress, closing(batches):
            for costs in batches:
                if on_rows:
                    on_rows(turn_rows(costs, totals.games))
                totals.add(costs)
                progress(totals.games, f"wins {totals.wins / totals.games:.1%}")
        title = deals.title(variant)
        is_benchmark = deals.given is None and deals.numbers[0] in NAMED_SETS["benchmark"]
        notes = self._notes + deals.notes() + [_NOT_FOR_TUNING] * is_benchmark
        return Diagnosis(totals, self._name, self._reference, title, notes)


def _default_value(variant: Variant) -> Value:
    if variant.rules != STANDARD:
        raise ValueError(
            f"the reference player knows only {STANDARD}, so {variant.rules} needs a value"
            f" function. Train one with `solitario-train value --ranks {variant.rules.ranks}"
            f" --work-piles {variant.rules.work_piles}`, and give value=load_value(FOLDER), or"
            " --value FOLDER"
        )
    return load_value("master")
