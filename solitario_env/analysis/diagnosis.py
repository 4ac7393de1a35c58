"""What `diagnose` gives: losses by stage and by kind, in words, as tables and as a chart."""

import base64
import importlib.util
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from solitario_env.analysis.turn_costs import CUT_OFF, KINDS, SAME, Costs, Example
from solitario_env.game.game import Game
from solitario_env.game.rules import Rules
from solitario_env.game.saving import as_json
from solitario_env.jit.arrays import Array
from solitario_env.support.checks import needs_extra
from solitario_env.support.intervals import Interval, of_differences
from solitario_env.support.tables import Rows, html_of, text_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STAGES = [range(2), range(2, 6), *(range(low, low + 5) for low in range(6, 41, 5))]
_STAGE_OF = np.array([stage for stage, stocks in enumerate(_STAGES) for _ in stocks])
_ADVICE = (
    "It leaves cards in the waste that the reference plays first, often after some work-to-work"
    " moves. Search helps with that, as in make_searcher.",
    "It fills the work piles with cards that the reference leaves in the waste, to keep room.",
    "It takes the right cards from the waste, but puts them on worse piles.",
    "It takes cards home that could still have carried others. Those moves can wait.",
    "With one card in the stock or none, a search finds every win, as make_searcher does.",
    "It moves cards to and fro until the game is cut off.",
)
ROW = np.dtype(
    [
        ("game", "i8"),
        ("deal", "i8"),
        ("move", "i4"),
        ("stock", "i1"),
        ("kind", "i1"),
        ("loss", "i1"),
    ]
)


class KindRow(NamedTuple):
    label: str
    loss: float  # a share of all games
    interval: Interval


class StageRow(NamedTuple):
    label: str
    loss: float
    interval: Interval
    stock: range  # the sizes of the stock at the start of its turns


def turn_rows(costs: Costs, earlier_games: int) -> Array:
    rows = np.zeros(len(costs.turns), ROW)
    for name in ("move", "stock", "kind", "loss"):
        rows[name] = costs.turns[name]
    games = costs.turns["game"]
    rows["game"], rows["deal"] = earlier_games + games, costs.results["deal"][games]
    return rows


class Totals:
    """Running totals, which take the same memory for any number of games."""

    def __init__(self, rules: Rules) -> None:
        self.games = self.wins = self.reference_wins = 0
        self.largest_stock = rules.deck_size - rules.work_piles - 1
        #: By stage, by kind and in all: the sum over the games of their losses, and of the squares.
        self.stages, self.kinds, self.whole = (
            np.zeros((size, 2), np.int64) for size in (len(_STAGES), len(KINDS), 1)
        )
        self.examples: dict[int, Example] = {}  # by kind

    def add(self, costs: Costs) -> None:
        turns, games = costs.turns, len(costs.results)
        self.games, self.wins = self.games + games, self.wins + int(costs.results["won"].sum())
        self.reference_wins += costs.reference_wins
        self.largest_stock = max(self.largest_stock, int(turns["stock"].max()))
        groups: tuple[Any, ...] = _STAGE_OF[turns["stock"]], turns["kind"], 0
        for sums, group in zip((self.stages, self.kinds, self.whole), groups, strict=True):
            by_game = np.zeros((len(sums), games), np.int64)
            np.add.at(by_game, (group, turns["game"]), turns["loss"])
            sums += np.c_[by_game.sum(axis=1), (by_game**2).sum(axis=1)]
        for example in costs.examples:
            if example.gap > self.examples.setdefault(example.kind, example).gap:
                self.examples[example.kind] = example

    def loss(self, sums: Array) -> tuple[float, Interval]:
        total, squares = map(int, sums)
        return total / self.games, of_differences(total, squares, self.games)


class Diagnosis:
    """What `diagnose` found. It prints as sentences and tables, and a notebook shows its chart.

    Attributes:
        games: how many deals were played.
        win_rate: the policy's.
        reference_win_rate: the reference's, on the same deals.
        reference: the player that the losses are measured against.
        by_kind: rows with a `label`, a `loss` as a share of all games, and its 95% `interval`.
            The losses add up to the gap in the win rates.
        by_stage: the same, and each row has `stock`, the sizes of the stock in that stage.
        examples: for each kind, the costliest first, a `Game` up to a turn that lost it.
    """

    _rows: Callable[[], Array] | None = None

    def __init__(
        self, totals: Totals, name: str, reference: str, title: str, notes: Sequence[str]
    ) -> None:
        self.games, self.reference, self.notes = totals.games, reference, tuple(notes)
        self.win_rate = totals.wins / totals.games
        self.reference_win_rate = totals.reference_wins / totals.games
        self._name, self._title, self._gap = name, title, totals.loss(totals.whole[0])
        self.by_stage = [
            StageRow(_stage_label(stocks), *totals.loss(sums), stocks)
            for whole, sums in zip(_STAGES, totals.stages, strict=True)
            if (stocks := range(whole.start, min(whole.stop, totals.largest_stock + 1)))
        ][::-1]
        kinds = [kind for kind in range(SAME) if kind != CUT_OFF or totals.kinds[kind].any()]
        kinds.sort(key=lambda kind: -totals.kinds[kind, 0])
        self.by_kind = [KindRow(KINDS[kind], *totals.loss(totals.kinds[kind])) for kind in kinds]
        self._examples = [totals.examples[kind] for kind in kinds if kind in totals.examples]
        self.examples: list[Game] = [example.game for example in self._examples]

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the findings, and not the policy."""
        return vars(self) | {"_rows": None}

    def to_dataframe(self) -> Any:
        """A pandas table with a row for each turn: game, deal, move, stock, kind and loss."""
        with needs_extra("notebook", "to_dataframe"):
            import pandas
        if self._rows is None:
            raise ValueError("a pickled diagnosis has no rows: keep its to_dataframe() instead")
        frame = pandas.DataFrame(self._rows())
        return frame.assign(kind=pandas.Categorical.from_codes(frame["kind"], KINDS))

    def plot(self) -> "Figure":
        """A chart of the losses by stage and by kind, with their intervals."""
        from solitario_env.analysis.loss_chart import loss_chart

        rates = f"wins {self.win_rate:.1%}, and the reference {self.reference_win_rate:.1%}"
        panels: dict[str, Any] = {"By stage": self.by_stage, "By kind of turn": self.by_kind}
        return loss_chart(f"{self._name} {rates}: {self._title}", panels)

    def __repr__(self) -> str:
        return text_of([textwrap.fill(" ".join(self._findings()), 88), *self._tables()])

    def _repr_html_(self) -> str:
        chart = ""
        if importlib.util.find_spec("matplotlib"):
            figure: Any = self.plot()
            png = base64.b64encode(figure._repr_png_()).decode()
            chart = f'<img src="data:image/png;base64,{png}" alt="Losses by stage and by kind">'
        return html_of([" ".join(self._findings())]) + chart + html_of(self._tables())

    def _findings(self) -> Iterator[str]:
        gap, (low, high) = self._gap
        yield (
            f"{self._name} wins {self.win_rate:.1%} of {self._title}, and the reference player wins"
            f" {self.reference_win_rate:.1%}: a gap of {100 * gap:.1f} points ({_span(low, high)})."
        )
        stage, kind = max(self.by_stage, key=lambda row: row.loss), self.by_kind[0]
        if kind.interval[0] > 0:
            yield f"It loses most in turns where it {kind.label}: {100 * kind.loss:.1f} points."
            yield _ADVICE[KINDS.index(kind.label)]
        if stage.interval[0] > 0:
            yield f"Its worst stage is with {stage.label}: {100 * stage.loss:.1f} points."
        if max(kind.interval[0], stage.interval[0]) <= 0:
            yield "No stage and no kind of turn loses clearly. More games may tell more."
        yield (
            f"These are losses against the reference, {self.reference}, and not against the best"
            " play. A point is one game in a hundred."
        )
        yield from self.notes

    def _tables(self) -> Iterator[str | Rows]:
        for heading, rows in (("With", self.by_stage), ("Turns where it", self.by_kind)):
            yield [
                {heading: label, "Points lost": f"{100 * loss:.1f}", "95% interval": _span(*span)}
                for label, loss, span, *_ in rows
            ]
        for place, (_, kind, game) in enumerate(self._examples):
            deal = f"deal {game.start}" if isinstance(game.start, int) else "a given start"
            yield f"Example {place}: on {deal}, after {len(game.history)} moves, it {KINDS[kind]}."


def summary_of(found: Diagnosis) -> dict[str, Any]:
    """What `solitario diagnose --json` prints."""
    stages = [row._asdict() | {"stock": [row.stock[0], row.stock[-1]]} for row in found.by_stage]
    figures = ("games", "win_rate", "reference", "reference_win_rate", "notes")
    return {name: getattr(found, name) for name in figures} | {
        "by_stage": stages,
        "by_kind": [row._asdict() for row in found.by_kind],
        "examples": [
            {"kind": KINDS[kind], "game": as_json(game.rules, game.start, game.history)}
            for _, kind, game in found._examples
        ],
    }


def _stage_label(stocks: range) -> str:
    if stocks.start == 0:
        return "nothing hidden"
    return f"{stocks[-1]}{f' to {stocks[0]}' * (len(stocks) > 1)} cards in the stock"


def _span(low: float, high: float) -> str:
    return f"{100 * low:.1f} to {100 * high:.1f}"
