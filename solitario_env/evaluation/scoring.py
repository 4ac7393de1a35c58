"""How the games of a deal set are scored: as whole games, as endgames or as puzzles.

A new way of scoring is a subclass here, and a line in `deal_sets.py` that chooses it.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from solitario_env.engine.pool import pack
from solitario_env.engine.rules import DRAW
from solitario_env.game.game import Game, after
from solitario_env.game.moves import DRAW_MOVE
from solitario_env.game.rules import EXACT_EFFORT, STANDARD, Rules
from solitario_env.jit import Array
from solitario_env.policies.lockstep import RESULT, Lockstep
from solitario_env.policies.playing import DealBatch
from solitario_env.search.exact import ExactSolver
from solitario_env.solver.surveys import known_winnable
from solitario_env.support.intervals import Interval, across_runs, clipped, of_differences

#: From shares by run and game to the interval of their mean, as `DealSet.interval_of` gives it.
IntervalOf = Callable[[Array], Interval]


class Played(NamedTuple):
    """Some games of one run under one condition."""

    #: One for each game, as the scoring of the deals defines it.
    rows: Array
    #: The `seconds` that they took, and for a text policy its `answers` and `fallbacks`.
    totals: Counter[str]
    #: For games that an earlier rating played, the release that it used. Their time is not known.
    recorded_by: str | None = None
    #: For a text policy, its `example` of a fallback.
    example: str = ""
    #: What a report must say of them. Each is a sentence that lacks the run's name as its subject.
    remarks: tuple[str, ...] = ()


class Regret(NamedTuple):
    """How far some runs fall short of the best play."""

    #: The share that the best play wins.
    optimum: float
    mean: float
    interval: Interval


class Scoring:
    """Scores whole games, which are won or lost. The other ways of scoring derive from it.

    In its methods, `rows` is a record array of shape (runs, games). `best` has each game's exact
    chance of winning, where that is known.
    """

    #: The fields of one game's row.
    row_dtype = RESULT
    #: The field that a difference is about. Only scorings with the same one can be compared.
    outcome_field = "won"
    plays_to_the_end = True

    #: What one game is called.
    noun = "deal"
    #: What `--json` calls the set.
    set_name = "given"
    #: What the games are a sample of.
    sampled = "deals"
    #: What a report calls the games that were won.
    wins_heading = "Wins"
    #: What it calls a difference between two methods.
    difference_heading = "On the same deals"
    #: What a chart calls the games that were won.
    axis_label = "games won"
    #: A sentence that a report puts below its table.
    legend = ""

    def stop_early(self, games: Lockstep) -> None:
        """After each step, clear the masks of the games that are not to be played further."""

    def rows_of(self, batch: DealBatch, games: Lockstep, rules: Rules) -> Array:
        """The row of each finished game of a batch."""
        self.name_the_deals(games.results, batch.numbers, rules)
        return games.results

    def name_the_deals(self, rows: Array, numbers: Sequence[int | None], rules: Rules) -> None:
        """Fill the fields of the rows that depend on the deals alone."""
        rows["deal"] = np.maximum(np.array(numbers), -1)
        if rules == STANDARD and self.noun == "deal":
            rows["known_winnable"] = known_winnable(rows["deal"])

    def outcomes(self, rows: Array) -> Array:
        """What a difference compares. More is better."""
        return rows["won"]

    def regret(self, rows: Array, best: Array | None, interval_of: IntervalOf) -> Regret | None:
        """None if the best play is not known."""
        return None

    def describe(self, games: int, samples: int) -> str | None:
        """A set of this size in words. None leaves that to the set, which knows its deals."""
        return None

    def headline(self, win_rate: float, games: int, optimum: float | None) -> str:
        """The words with which an `Evaluation` begins."""
        return f"{win_rate:.1%} of {games:,} games won"


class _Endgames(Scoring):
    """Each position is played with every order of its stock, so the best win rate is known."""

    noun = "endgame"
    set_name = "endgames"
    sampled = "positions"

    def regret(self, rows: Array, best: Array | None, interval_of: IntervalOf) -> Regret:
        assert best is not None
        best_wins = len(rows) * round(best.sum())
        missed_wins = best_wins - int(rows["won"].sum())
        interval = interval_of(best - rows["won"])
        return Regret(best_wins / rows.size, missed_wins / rows.size, interval)

    def describe(self, games: int, samples: int) -> str:
        return f"{games:,} games from {samples:,} of the endgame benchmark's positions"

    def headline(self, win_rate: float, games: int, optimum: float | None) -> str:
        return f"{win_rate:.1%} of {games:,} games won, against an optimum of {optimum:.1%}"


class _Puzzles(Scoring):
    """One turn is played. Its row has its exact `loss`, and it has `won` if it lost nothing."""

    row_dtype = np.dtype([*RESULT.descr, ("loss", "f8")])
    outcome_field = "loss"
    plays_to_the_end = False

    noun = "puzzle"
    set_name = "puzzles"
    sampled = "positions"
    wins_heading = "Solved"
    difference_heading = "Regret saved"
    axis_label = "puzzles solved"
    legend = "A turn that loses nothing solves its puzzle. The regret is a turn's mean loss."

    def stop_early(self, games: Lockstep) -> None:
        live = np.flatnonzero(games.masks.any(axis=1)).tolist()
        have_drawn = [row for row in live if DRAW_MOVE in games.moves(row)]
        games.masks[have_drawn] = False

    def rows_of(self, batch: DealBatch, games: Lockstep, rules: Rules) -> Array:
        """A turn that the step limit cut off before its draw loses the puzzle's whole value."""
        assert batch.best is not None
        rows = np.zeros(len(batch.numbers), self.row_dtype)
        self.name_the_deals(rows, batch.numbers, rules)
        for index, row in enumerate(rows):
            moves = games.moves(index)
            before_the_draw = takewhile(lambda move: move != DRAW_MOVE, moves)
            game = after(batch.starts.game(index), before_the_draw)  # type: ignore[union-attr]
            has_drawn = DRAW_MOVE in moves
            value = value_of_drawing(game) if has_drawn else 0
            row["loss"] = batch.best[index] - value
            row["score"] = game.score
            row["steps"] = len(game.history) + has_drawn
            row["cut_off"] = not has_drawn
        rows["won"] = rows["loss"] == 0
        return rows

    def outcomes(self, rows: Array) -> Array:
        return -rows["loss"]

    def regret(self, rows: Array, best: Array | None, interval_of: IntervalOf) -> Regret:
        assert best is not None
        losses = np.ascontiguousarray(rows["loss"])
        runs, puzzles = losses.shape
        if runs > 1:
            interval = across_runs([[losses]], [puzzles])
        else:
            interval = of_differences(losses.sum(), np.square(losses).sum(), puzzles)
        return Regret(float(best.mean()), float(losses.mean()), clipped(interval, 0, 1))

    def describe(self, games: int, samples: int) -> str:
        return f"{games:,} puzzles"

    def headline(self, win_rate: float, games: int, optimum: float | None) -> str:
        return f"{win_rate:.1%} solved"


def value_of_drawing(game: Game) -> float:
    """The exact chance of winning for a player who draws now."""
    deal = pack(game.table, game.rules)
    value = ExactSolver(deal, EXACT_EFFORT).value(deal, DRAW)
    if value is None:
        raise RuntimeError(f"the exact search ran out of effort on {game.table!r}")
    return float(value)


WHOLE_GAMES, ENDGAMES, PUZZLES = Scoring(), _Endgames(), _Puzzles()
