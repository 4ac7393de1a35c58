"""`diagnose`, and the `Diagnosis` that it gives: where a policy loses its games, over many of them.

`turn_costs.py` finds what each turn cost. This module adds those up by stage and by kind.
"""

from __future__ import annotations

import importlib.util
import textwrap
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from solitario_env.analysis.example_text import example_html
from solitario_env.analysis.turn_costs import (
    CANDIDATES,
    CUT_OFF,
    KINDS,
    SAME,
    CostlyTurn,
    Costs,
    Example,
    Turn,
    confirmed_example,
    costs_of,
)
from solitario_env.envs.deals import Deals
from solitario_env.evaluation.agents import Agent, Lineup
from solitario_env.evaluation.deal_sets import DealSet
from solitario_env.evaluation.rating import Analysis, rate
from solitario_env.evaluation.study import NO_CONDITION, Study, prepare
from solitario_env.game.cards import NAMED_SETS
from solitario_env.game.moves import notation_of
from solitario_env.game.rules import STANDARD, Variant
from solitario_env.game.starts import as_json
from solitario_env.jit import Array, record_type
from solitario_env.policies.loading import load_value
from solitario_env.policies.lockstep import Wrapper
from solitario_env.policies.policy import Value
from solitario_env.policies.searcher import make_searcher
from solitario_env.support.checks import checked_flag, needs_extra
from solitario_env.support.console import Rows, html_of, image_html, text_of
from solitario_env.support.intervals import Interval, of_differences
from solitario_env.support.parallel import WorkerPool

if TYPE_CHECKING:
    from solitario_env.support.charts import Chart

DEFAULT_GAMES = 2000

_STAGES = [range(2), range(2, 6), *(range(low, low + 5) for low in range(6, 41, 5))]
_STAGE_OF = np.array([stage for stage, stocks in enumerate(_STAGES) for _ in stocks])
_EXAMPLES = 3  # of each kind
_NAMED = 3  # of the kinds or stages that are tied for the worst
#: What each kind of turn does.
_HABITS = (
    "It leaves cards in the waste that the reference plays first, often after some work-to-work"
    " moves.",
    "It fills the work piles with cards that the reference leaves in the waste, to keep room.",
    "It takes the right cards from the waste, but puts them on worse piles.",
    "It takes cards home that could still have carried others. Those moves can wait.",
    "With one card in the stock or none, it loses games that could surely be won.",
    "It moves cards to and fro until the game is cut off.",
)
ROW = record_type(game="i8", deal="i8", move="i4", stock="i1", kind="i1", loss="i1")


class KindRow(NamedTuple):
    """What the turns of one kind lose."""

    label: str
    loss: float  # a share of all games
    interval: Interval


class StageRow(NamedTuple):
    """What the turns of one stage of the game lose."""

    label: str
    loss: float
    interval: Interval
    stock: range  # the sizes of the stock at the start of its turns


def turn_rows(costs: Costs, earlier_games: int) -> Array:
    rows = np.zeros(len(costs.turns), ROW)
    for name in ("move", "stock", "kind", "loss"):
        rows[name] = costs.turns[name]
    games = costs.turns["game"]
    rows["game"] = earlier_games + games
    rows["deal"] = costs.results["deal"][games]
    return rows


class Losses:
    """The running sums of each game's losses in some groups of turns, such as the stages."""

    def __init__(self, groups: int, deals: DealSet) -> None:
        self.sums = np.zeros(groups, np.int64)
        self._products = np.zeros((groups, groups), np.int64)
        self._deals = deals
        #: Each batch's losses by group and game. They are kept only if some games share a deal.
        self._batches: list[Array] = []

    def add(self, groups: Any, turns: Array, games: int) -> None:
        by_game = np.zeros((len(self.sums), games), np.int64)
        np.add.at(by_game, (groups, turns["game"]), turns["loss"])
        self.sums += by_game.sum(axis=1)
        self._products += by_game @ by_game.T
        if self._deals.samples < self._deals.size:
            self._batches.append(by_game.astype(np.int8))

    def loss(self, group: int) -> tuple[float, Interval]:
        only_this = np.eye(len(self.sums), dtype=int)[group]
        return int(self.sums[group]) / self._deals.size, self._interval(only_this)

    def worst(self) -> list[int]:
        """The group that loses most, and those that are not clearly better, the worst first.

        There are none unless it clearly loses something.
        """
        groups: list[int] = np.argsort(-self.sums, kind="stable").tolist()
        only = np.eye(len(groups), dtype=int)
        worst = only[groups[0]]
        if self._interval(worst)[0] <= 0:
            return []
        return [group for group in groups if self._interval(worst - only[group])[0] <= 0]

    def _interval(self, weights: Array) -> Interval:
        """The interval for a weighted sum of the groups' losses in a game."""
        size: Any = self._deals.size
        if self._batches:  # The games of one deal count as one sample.
            size = self._deals.effective_size(weights @ np.hstack(self._batches))
        share = size / self._deals.size
        total = int(weights @ self.sums)
        squares = int(weights @ self._products @ weights)
        return of_differences(total * share, squares * share, size)


class Totals:
    """The running totals of a diagnosis."""

    def __init__(self, deals: DealSet) -> None:
        rules = deals.variant.rules
        self.games = self.wins = self.reference_wins = 0
        self.largest_stock = rules.deck_size - rules.work_piles - 1
        self.stages = Losses(len(_STAGES), deals)
        self.kinds = Losses(len(KINDS), deals)
        self.whole = Losses(1, deals)
        self.costly: list[list[CostlyTurn]] = [[] for _ in KINDS]

    def add(self, costs: Costs) -> None:
        turns = costs.turns
        games = len(costs.results)
        self.games += games
        self.wins += int(costs.results["won"].sum())
        self.reference_wins += costs.reference_wins
        self.largest_stock = max(self.largest_stock, int(turns["stock"].max()))
        self.stages.add(_STAGE_OF[turns["stock"]], turns, games)
        self.kinds.add(turns["kind"], turns, games)
        self.whole.add(0, turns, games)
        for turn in costs.costly:
            kept = sorted([*self.costly[turn.kind], turn], key=lambda each: -each.gap)
            self.costly[turn.kind] = kept[:CANDIDATES]


class Diagnosis:
    """What `diagnose` found. It prints as sentences and tables, and a notebook shows its chart.

    Attributes:
        games: how many deals were played.
        win_rate: the share of those that the policy won.
        reference_win_rate: the share of the same deals that the reference won.
        reference: the player that the losses are measured against.
        by_kind: rows with a `label`, a `loss` as a share of all games, and its 95% `interval`.
            The losses add up to the gap in the win rates.
        by_stage: such a row for each stage of the game. Its `stock` has the stock's sizes there.
        examples: turns that lost a game, up to three of each kind and the costliest kind first.
            Each is an `Example`.
    """

    #: The rows of `to_dataframe`, an array for each batch of games.
    _rows: Sequence[Array] = ()

    def __init__(
        self, totals: Totals, name: str, value: Value, title: str, notes: Sequence[str]
    ) -> None:
        self.games = totals.games
        self.notes = tuple(notes)
        self.reference = f"make_searcher({getattr(value, '__name__', 'value')})"
        self.win_rate = totals.wins / totals.games
        self.reference_win_rate = totals.reference_wins / totals.games
        self._name = name
        self._title = title
        self._gap = totals.whole.loss(0)
        stages = {}
        for stage, whole in enumerate(_STAGES):
            stocks = range(whole.start, min(whole.stop, totals.largest_stock + 1))
            if stocks:
                stages[stage] = StageRow(_stage_label(stocks), *totals.stages.loss(stage), stocks)
        kinds = {
            kind: KindRow(KINDS[kind], *totals.kinds.loss(kind))
            for kind in sorted(range(SAME), key=lambda kind: -totals.kinds.sums[kind])
            if kind != CUT_OFF or totals.costly[kind]
        }
        self.by_stage = list(stages.values())[::-1]
        self.by_kind = list(kinds.values())
        self._worst_stages = [stages[each] for each in totals.stages.worst() if each in stages]
        self._worst_kinds = [kinds[each] for each in totals.kinds.worst() if each in kinds]
        self.examples: list[Example] = []
        for kind in kinds:
            # A short turn is the easiest to follow.
            turns = sorted(totals.costly[kind], key=lambda turn: len(turn.played + turn.better))
            confirmed = (confirmed_example(value, turn) for turn in turns)
            self.examples += islice(filter(None, confirmed), _EXAMPLES)

    def to_dataframe(self) -> Any:
        """A pandas table with a row for each turn: game, deal, move, stock, kind and loss."""
        with needs_extra("notebook", "to_dataframe"):
            import pandas
        if not self._rows:
            raise ValueError("this diagnosis was made with rows=False, so it has kept no rows")
        frame = pandas.DataFrame(np.concatenate(self._rows))
        return frame.assign(kind=pandas.Categorical.from_codes(frame["kind"], KINDS))

    def plot(self) -> Chart:
        """A chart of the losses by stage and by kind, with their intervals."""
        from solitario_env.analysis.charts import loss_chart

        rates = f"wins {self.win_rate:.1%}, and the reference {self.reference_win_rate:.1%}"
        panels: dict[str, Any] = {"By stage": self.by_stage, "By kind of turn": self.by_kind}
        return loss_chart(f"{self._name} {rates}: {self._title}", panels)

    def __repr__(self) -> str:
        example = map(str, self.examples[:1])
        return text_of([textwrap.fill(" ".join(self._findings()), 88), *self._tables(), *example])

    def _repr_html_(self) -> str:
        chart = ""
        if importlib.util.find_spec("matplotlib"):
            chart = image_html(self.plot()._repr_png_(), "Losses by stage and by kind")
        example = "".join(map(example_html, self.examples[:1]))
        return html_of([" ".join(self._findings())]) + chart + html_of(self._tables()) + example

    def _findings(self) -> Iterator[str]:
        gap, (low, high) = self._gap
        yield (
            f"{self._name} wins {self.win_rate:.1%} of {self._title}, and the reference player wins"
            f" {self.reference_win_rate:.1%}: a gap of {100 * gap:.1f} points ({_span(low, high)})."
        )
        if kinds := self._worst_kinds:
            yield f"It loses most in turns where it {_tied_rows(kinds, 'kind')}"
            if not kinds[1:]:
                yield _HABITS[KINDS.index(kinds[0].label)]
        if stages := self._worst_stages:
            yield f"Its worst stage is with {_tied_rows(stages, 'stage')}"
        if not kinds and not stages:
            yield "No stage and no kind of turn loses clearly. More games may tell more."
        yield (
            f"These are losses against the reference, {self.reference}, and not against the best"
            " play. A point is one game in a hundred."
        )
        yield from self.notes

    def _tables(self) -> Iterator[str | Rows]:
        for heading, rows in (("With", self.by_stage), ("Turns where it", self.by_kind)):
            yield [
                {heading: label, "Points lost": f"{100 * loss:z.1f}", "95% interval": _span(*span)}
                for label, loss, span, *_ in rows
            ]
        if self.examples:
            yield f"Print or replay its {len(self.examples)} examples to see such turns. The first:"


def summary_of(found: Diagnosis) -> dict[str, Any]:
    """What `solitario diagnose --json` prints."""
    stages = [row._asdict() | {"stock": [row.stock[0], row.stock[-1]]} for row in found.by_stage]
    figures = ("games", "win_rate", "reference", "reference_win_rate", "notes")
    return {name: getattr(found, name) for name in figures} | {
        "by_stage": stages,
        "by_kind": [row._asdict() for row in found.by_kind],
        "examples": [
            {"kind": each.kind, "game": as_json(each.rules, each.start, each.before.history)}
            | {"played": _turn_json(each.played), "better": _turn_json(each.better)}
            for each in found.examples
        ],
    }


def _turn_json(turn: Turn) -> dict[str, Any]:
    return {"moves": notation_of(turn.moves), "chance": turn.chance}


def _tied_rows(rows: Sequence[KindRow | StageRow], noun: str) -> str:
    """The end of a sentence that names the worst row, or all that may be the worst."""
    named = ", or ".join(f"{row.label} ({100 * row.loss:.1f} points)" for row in rows[:_NAMED])
    more = f", or another {noun}" if rows[_NAMED:] else ""
    if len(rows) == 1:
        return f"{named}."
    return f"{named}{more}. These games cannot tell which."


def _stage_label(stocks: range) -> str:
    if stocks.start == 0:
        return "nothing hidden"
    if len(stocks) == 1:
        return f"{stocks[0]} cards in the stock"
    return f"{stocks[-1]} to {stocks[0]} cards in the stock"


def _span(low: float, high: float) -> str:
    return f"{100 * low:z.1f} to {100 * high:z.1f}"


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
    rows: bool = True,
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
        rows: whether to keep the rows of `to_dataframe()`, which take about 800 bytes a game.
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
    on_rows = kept.append if checked_flag("rows", rows) else None
    with closing(WorkerPool(workers, executor)) as pool:
        found = diagnosis_of(study, value, pool, on_rows)
    found._rows = kept
    return found


def prepare_diagnosis(agent: Agent, arguments: dict[str, Any]) -> Study:
    """A diagnosis is for tuning, so it plays the validation deals, and fewer than a rating does."""
    if arguments.get("deals") is None and arguments.get("first_deal") is None:
        arguments |= {"deals": "validation"}
    deals = arguments.get("deals")
    is_named = deals is None or (isinstance(deals, str) and deals in NAMED_SETS)
    if is_named and arguments.get("games") is None:
        arguments |= {"games": DEFAULT_GAMES}
    return prepare(Lineup([agent]), arguments)


def diagnosis_of(
    study: Study, value: Value | None, pool: WorkerPool, on_rows: Callable[[Array], None] | None
) -> Diagnosis:
    deals = study.deals[NO_CONDITION]
    notes = []
    if not deals.scoring.plays_to_the_end:
        raise ValueError("a diagnosis needs whole games: rate the puzzles with evaluate instead")
    variant = deals.variant
    totals = Totals(deals)
    value = _default_value(variant) if value is None else value
    searcher = make_searcher(value)
    if (own := getattr(value, "trained_for", variant)).rules != variant.rules:
        notes.append(f"The reference was trained for {own.rules}.")
    if variant.view != "recall":
        notes.append(f"The reference has the recall view, and not the {variant.view} view.")
    if isinstance(deals.starts, range) and deals.starts[0] in NAMED_SETS["benchmark"]:
        notes.append("These deals are the benchmark's, so do not tune an agent by this.")

    def add(costs: Costs) -> None:
        if on_rows:
            on_rows(turn_rows(costs, totals.games))
        totals.add(costs)

    board = rate(study, pool, Analysis(partial(costs_of, searcher, variant.rules), add))
    return Diagnosis(totals, study.lineup.agents[0].name, value, deals.title, board.notes + notes)


def _default_value(variant: Variant) -> Value:
    if variant.rules != STANDARD:
        raise ValueError(
            f"the reference player knows only {STANDARD}, so {variant.rules} needs a value"
            f" function. Train one with `solitario-train value --ranks {variant.rules.ranks}"
            f" --work-piles {variant.rules.work_piles}`, and give value=load_value(FOLDER), or"
            " --value FOLDER"
        )
    return load_value("master")
