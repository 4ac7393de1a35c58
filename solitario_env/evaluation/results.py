"""A rating's table of games, and the figures that are plain functions of it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from solitario_env.evaluation.deal_sets import DealSet
from solitario_env.jit import Array
from solitario_env.runs.folders import have_other_weights
from solitario_env.support.intervals import (
    Interval,
    across_runs,
    clipped,
    of_differences,
    paired,
    unpaired,
    wilson,
)


class Played(NamedTuple):
    """The games of one run under one condition."""

    games: Array  # of RESULT
    #: The `seconds` that they took, and for a text policy its `answers` and `fallbacks`.
    totals: Counter[str]


@dataclass
class Table:
    """A row for each run, condition and game, with what a reader must know of them."""

    #: Each condition's games, by its name.
    deals: dict[str, DealSet]
    remarks: list[str]
    #: The runs that do not count, and those that failed, each with why.
    left_out: dict[str, str]
    failures: dict[str, str] = field(default_factory=dict)
    #: For each method, the labels of its runs that count.
    methods: dict[str, list[str]] = field(default_factory=dict)
    folders: dict[str, Path | None] = field(default_factory=dict)
    #: By run, and then by condition.
    played: dict[str, dict[str, Played]] = field(default_factory=dict)

    def add(self, method: str, run: str, folder: Path | None, played: dict[str, Played]) -> None:
        """A copy of one of the method's runs is no further seed, and would narrow its interval."""
        runs = self.methods.setdefault(method, [])
        for other in runs:
            theirs = self.played[other]
            is_alike = all(np.array_equal(theirs[x].games, played[x].games) for x in played)
            if is_alike and not have_other_weights(folder, self.folders[other]):
                self.left_out[run] = f"played the same games as {other}, so it counts only once"
                return
        runs.append(run)
        self.folders[run], self.played[run] = folder, played
        for name, (_, totals) in played.items():
            if totals["answers"]:
                self.remarks.append(
                    f"{run or 'The policy'}{name and f' ({name})'} gave no allowed move in"
                    f" {totals['fallbacks']:,} of {totals['answers']:,} answers."
                    + " The first allowed action was played for those."
                    * bool(totals["fallbacks"])
                )

    def column(self, name: str, runs: Sequence[str], condition: str) -> Array:
        """One field of `RESULT`, by run and game."""
        return np.array([self.played[run][condition].games[name] for run in runs])

    def outcomes(self, runs: Sequence[str], condition: str) -> Array:
        """What a difference compares: the wins, or for puzzles the negatives of the losses."""
        if self.deals[condition].is_puzzles:
            return -self.column("loss", runs, condition)
        return self.column("won", runs, condition)

    @property
    def runs(self) -> list[str]:
        return list(self.folders)

    @property
    def has_conditions(self) -> bool:
        return "" not in self.deals

    @property
    def reasons(self) -> dict[str, str]:
        return {run: f"{run}: {cause}" for run, cause in self.failures.items()}

    @property
    def notes(self) -> list[str]:
        return self.remarks + [f"Left out: {run} {why}." for run, why in self.left_out.items()]

    @property
    def all_notes(self) -> list[str]:
        """For a report in which a failure has no row."""
        return self.notes + [f"Failed, and left out: {each}." for each in self.reasons.values()]


@dataclass(eq=False, repr=False)
class Summary:
    """The figures of one run, or the means of a method's runs."""

    #: How many games were played.
    games: int
    #: How many were won. A puzzle is won by a turn that loses nothing.
    wins: int
    #: The share of games won.
    win_rate: float
    #: Its 95% interval. The games of one deal, or of one endgame position, count as one sample.
    interval: Interval
    #: How many of the deals the shipped verdicts call winnable.
    known_winnable: int
    #: The share won of those; None if no such deal was played.
    winnable_win_rate: float | None
    #: The mean number of cards on the foundations at the end.
    mean_score: float
    #: The share of games that reached the step limit.
    cut_off_rate: float
    #: The mean time of one game on one worker.
    seconds_per_game: float
    #: For endgames and puzzles, the share that the best play wins; None for other deals.
    optimum: float | None = None
    #: For endgames, the optimum minus the win rate. For puzzles, the mean exact loss of a turn.
    regret: float | None = None
    #: The 95% interval of the regret across positions.
    regret_interval: Interval | None = None
    #: How many endgame positions or puzzles were played.
    positions: int | None = None
    #: For a text policy, the share of its answers that gave no allowed move.
    fallback_rate: float | None = None


class Difference(NamedTuple):
    """The win rate of `first` minus that of `second`. For puzzles it is the regret saved."""

    first: str
    second: str
    difference: float
    interval: Interval


class ConditionDifference(NamedTuple):
    """A method's win rate under the condition `first`, minus that under `second`."""

    method: str
    first: str
    second: str
    difference: float
    interval: Interval
    paired: bool  # whether the two have the same deals


def summary_of(table: Table, runs: Sequence[str], condition: str) -> Summary:
    won, winnable = (table.column(name, runs, condition) for name in ("won", "known_winnable"))
    deals, wins = table.deals[condition], int(won.sum())
    totals = sum((table.played[run][condition].totals for run in runs), Counter[str]())
    found = Summary(
        games=won.size,
        wins=wins,
        win_rate=wins / won.size,
        interval=_interval(won, deals),
        known_winnable=int(winnable.sum()),
        winnable_win_rate=float(won[winnable].mean()) if winnable.any() else None,
        mean_score=float(table.column("score", runs, condition).mean()),
        cut_off_rate=float(table.column("cut_off", runs, condition).mean()),
        seconds_per_game=totals["seconds"] / won.size,
        fallback_rate=totals["fallbacks"] / totals["answers"] if totals["answers"] else None,
    )
    if deals.best is not None and deals.is_puzzles:
        losses = table.column("loss", runs, condition)
        found.optimum, found.regret = float(deals.best.mean()), float(losses.mean())
        found.regret_interval, found.positions = clipped(_of_losses(losses), 0, 1), deals.size
    elif deals.best is not None:
        best_wins = len(runs) * round(deals.best.sum())
        found.optimum, found.regret = best_wins / won.size, (best_wins - wins) / won.size
        found.regret_interval, found.positions = _interval(deals.best - won, deals), deals.samples
    return found


def run_win_rates(table: Table, method: str, condition: str) -> list[float]:
    return list(map(float, table.column("won", table.methods[method], condition).mean(axis=1)))


def difference(table: Table, first: str, second: str, condition: str) -> Difference:
    """Of two methods."""
    ours, theirs = (table.outcomes(table.methods[each], condition) for each in (first, second))
    return Difference(first, second, *_gap(ours, theirs, [table.deals[condition]], same_runs=False))


def differences(table: Table, condition: str) -> list[Difference]:
    return [difference(table, *pair, condition) for pair in combinations(table.methods, 2)]


def condition_differences(table: Table) -> list[ConditionDifference]:
    found = []
    for method, runs in table.methods.items():
        for pair in combinations(table.deals, 2):
            one, other = (table.deals[condition] for condition in pair)
            if one.is_puzzles != other.is_puzzles:  # A regret and a win rate do not compare.
                continue
            first, second = (table.outcomes(runs, condition) for condition in pair)
            gap = _gap(
                first, second, [one] if (is_paired := one.is_same(other)) else [one, other], True
            )
            found.append(ConditionDifference(method, *pair, *gap, is_paired))
    return found


def _interval(shares: Array, deals: DealSet) -> Interval:
    """For the mean of an array by run and game, which is a share from 0 to 1."""
    share = max(shares.sum() / shares.size, 0)
    size = deals.effective_size(shares.mean(axis=0), share * (1 - share))
    if len(shares) > 1:
        return clipped(across_runs([[shares]], [size]), 0, 1)
    return wilson(float(max(shares.sum(), 0)) * (size / deals.size), size)


def _of_losses(losses: Array) -> Interval:
    """For the mean of an array by run and puzzle, whose items lie from -1 to 1."""
    if len(losses) > 1:
        return across_runs([[losses]], [losses.shape[1]])
    return of_differences(losses.sum(), np.square(losses).sum(), losses.size)


def _gap(
    first: Array, second: Array, sets: list[DealSet], same_runs: bool
) -> tuple[float, Interval]:
    """One win rate minus another, on one set of deals or on two. The wins are by run and game."""
    ours, theirs = first * np.int8(1), second * np.int8(-1)
    # `parts` has a list for each set of deals, with an array for each group of independent runs.
    if len(sets) == 2:
        parts = [[ours], [theirs]]
    else:
        parts = [[ours + theirs] if same_runs else [ours, theirs]]
    sizes = [
        deals.effective_size(np.sum([each.mean(axis=0) for each in part], axis=0))
        for deals, part in zip(sets, parts, strict=True)
    ]
    if len(first) > 1 or len(second) > 1 or sets[0].is_puzzles:
        interval = across_runs(parts, sizes)
    elif len(sets) == 1:
        counts = first & second, first & ~second, ~first & second, ~first & ~second
        interval = paired(*(int(each.sum()) * (sizes[0] / first.size) for each in counts))
    else:
        shares = zip((first, second), sizes, strict=True)
        interval = unpaired(*((int(won.sum()) * (size / won.size), size) for won, size in shares))
    return float(first.mean() - second.mean()), clipped(interval, -1, 1)
