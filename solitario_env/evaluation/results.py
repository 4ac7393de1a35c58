"""A rating's `Scoreboard`, and the figures that are plain functions of it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from solitario_env.evaluation.deal_sets import DealSet
from solitario_env.evaluation.scoring import Played
from solitario_env.evaluation.study import NO_CONDITION
from solitario_env.jit import Array
from solitario_env.runs.curves import Band, bands_of, validation_curves
from solitario_env.support.intervals import (
    Interval,
    across_runs,
    clipped,
    paired,
    unpaired,
)

#: It gives something that is equal for two runs only if they are the same model. That takes time,
#: so it is called only for runs that have played alike.
Identity = Callable[[], object]


@dataclass
class Scoreboard:
    """A row for each run, condition and game, with what a reader must know of them."""

    #: Each condition's games, by its name.
    deals: dict[str, DealSet]
    #: What a reader must know of the games that were played. `notes` adds the runs left out.
    remarks: list[str]
    #: The runs that do not count, and those that failed, each with why.
    left_out: dict[str, str]
    #: Each condition's `Setup.game_arguments`.
    game_arguments: dict[str, dict[str, Any]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    #: For each method, the labels of its runs that count.
    methods: dict[str, list[str]] = field(default_factory=dict)
    folders: dict[str, Path | None] = field(default_factory=dict)
    #: By run, and then by condition.
    played: dict[str, dict[str, Played]] = field(default_factory=dict)
    _fallback_notes: list[str] = field(default_factory=list)
    _identities: dict[str, Identity] = field(default_factory=dict)

    def add(
        self,
        method: str,
        run: str,
        folder: Path | None,
        played: dict[str, Played],
        identity: Identity = object,
    ) -> None:
        """Add a run's games, unless it is a copy of another run of its method.

        A copy is no further seed, and would narrow the interval. Two models that differ are two
        seeds, even if they play alike.
        """
        runs = self.methods.setdefault(method, [])
        for other in runs:
            theirs = self.played[other]
            plays_alike = all(np.array_equal(theirs[x].rows, played[x].rows) for x in played)
            if plays_alike and identity() == self._identities[other]():
                self.left_out[run] = f"is the same model as {other}, so it counts only once"
                return
        self._identities[run] = identity
        runs.append(run)
        self.folders[run], self.played[run] = folder, played
        for condition, games in played.items():
            name = with_condition(run or "The policy", condition)
            self.remarks.extend(f"{name} {remark}" for remark in games.remarks)
            if games.totals["answers"]:
                self._fallback_notes.append(fallback_note(name, games.totals, games.example))

    def forget_models(self) -> None:
        """Call this once all runs are added, so that a result does not keep their policies."""
        self._identities.clear()

    def add_failure(self, run: str, error: Exception) -> None:
        self.failures[run] = " ".join(str(error).split())

    def rows(self, runs: Sequence[str], condition: str) -> Array:
        """The rows of the games, by run and game."""
        return np.array([self.played[run][condition].rows for run in runs])

    def outcomes(self, runs: Sequence[str], condition: str) -> Array:
        """What a difference compares, by run and game."""
        return self.deals[condition].scoring.outcomes(self.rows(runs, condition))

    @property
    def runs(self) -> list[str]:
        return list(self.folders)

    @property
    def has_seeds(self) -> bool:
        """Whether any method has several runs."""
        return len(self.runs) > len(self.methods)

    @property
    def has_conditions(self) -> bool:
        return NO_CONDITION not in self.deals

    @property
    def labelled_failures(self) -> dict[str, str]:
        return {run: f"{run}: {cause}" for run, cause in self.failures.items()}

    @property
    def notes(self) -> list[str]:
        left_out = [f"Left out: {run} {why}." for run, why in self.left_out.items()]
        return [*self._fallback_notes, *self._notes_on_recorded_games(), *self.remarks, *left_out]

    def _notes_on_recorded_games(self) -> list[str]:
        names_by_release: defaultdict[str, list[str]] = defaultdict(list)
        for method, runs in self.methods.items():
            releases = {
                run: {games.recorded_by for games in self.played[run].values()} for run in runs
            }
            if all(own == releases[runs[0]] for own in releases.values()):
                releases = {method or "the policy": releases[runs[0]]}
            for name, own in releases.items():
                for release in filter(None, own):
                    names_by_release[release].append(name)
        return [
            f"Not played now, but recorded by release {release}: {', '.join(names)}."
            for release, names in sorted(names_by_release.items())
        ]

    @property
    def notes_with_failures(self) -> list[str]:
        """The notes, and one for each run that failed. The JSON and the charts have these."""
        return self.notes + [
            f"Failed, and left out: {each}." for each in self.labelled_failures.values()
        ]


def with_condition(name: str, condition: str) -> str:
    return name if condition == NO_CONDITION else f"{name} ({condition})"


def fallback_note(name: str, totals: Counter[str], example: str) -> str:
    """What a reader must know of a text policy's answers."""
    fallbacks = totals["fallbacks"]
    note = f"{name} gave no allowed move in {fallbacks:,} of {totals['answers']:,} answers"
    if not fallbacks:
        return f"{note}."
    note += (
        f" ({fallbacks / totals['answers']:.0%}). The first allowed action was played for those."
    )
    return f"{note} {example}".rstrip()


@dataclass(eq=False, repr=False)
class Summary:
    """The figures of one run, or the means of a method's runs."""

    #: How many games were played.
    games: int
    #: How many were won. A puzzle is won by a turn that loses nothing.
    wins: int
    #: The share of games won.
    win_rate: float
    #: The win rate's 95% interval. Games of one deal or endgame position are one sample.
    interval: Interval
    #: How many of the deals are known to be winnable, from the solver's shipped results.
    known_winnable: int
    #: The win rate on the deals that are known to be winnable; None if none was played.
    winnable_win_rate: float | None
    #: The mean number of cards on the foundations at the end.
    mean_score: float
    #: The share of games that reached the step limit.
    cut_off_rate: float
    #: The mean time of one game on one worker; None for games that were not played now.
    seconds_per_game: float | None
    #: For endgames and puzzles, the share that the best play wins; None for other deals.
    optimum: float | None = None
    #: For endgames, the optimum minus the win rate. For puzzles, the mean exact loss of a turn.
    regret: float | None = None
    #: The 95% interval of the regret across positions.
    regret_interval: Interval | None = None
    #: How many endgame positions or puzzles were played.
    positions: int | None = None
    #: For a text policy, the share of its answers that were unread, or gave no allowed move.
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


def summary_of(board: Scoreboard, runs: Sequence[str], condition: str) -> Summary:
    deals = board.deals[condition]
    rows = board.rows(runs, condition)
    won, winnable = rows["won"], rows["known_winnable"]
    played = [board.played[run][condition] for run in runs]
    totals = sum((games.totals for games in played), Counter[str]())
    is_recorded = any(games.recorded_by for games in played)
    found = Summary(
        games=won.size,
        wins=int(won.sum()),
        win_rate=float(won.mean()),
        interval=deals.interval_of(won),
        known_winnable=int(winnable.sum()),
        winnable_win_rate=float(won[winnable].mean()) if winnable.any() else None,
        mean_score=float(rows["score"].mean()),
        cut_off_rate=float(rows["cut_off"].mean()),
        seconds_per_game=None if is_recorded else totals["seconds"] / won.size,
        fallback_rate=totals["fallbacks"] / totals["answers"] if totals["answers"] else None,
    )
    if regret := deals.scoring.regret(rows, deals.best, deals.interval_of):
        found.optimum, found.regret, found.regret_interval = regret
        found.positions = deals.samples
    return found


def run_win_rates(board: Scoreboard, method: str, condition: str) -> list[float]:
    """The win rate of each of a method's runs."""
    won = board.rows(board.methods[method], condition)["won"]
    return list(map(float, won.mean(axis=1)))


def bands_by_method(board: Scoreboard) -> dict[str, list[Band]]:
    """Each method's learning curves, with one for each unit of work that its runs have logged."""
    return {
        method: bands_of(validation_curves(map(board.folders.get, runs)))
        for method, runs in board.methods.items()
    }


def difference(board: Scoreboard, first: str, second: str, condition: str) -> Difference:
    """The difference between two methods."""
    ours, theirs = (board.outcomes(board.methods[each], condition) for each in (first, second))
    interval = _paired_interval(ours, theirs, board.deals[condition], same_runs=False)
    return Difference(first, second, float(ours.mean() - theirs.mean()), clipped(interval, -1, 1))


def differences(board: Scoreboard, condition: str) -> list[Difference]:
    return [difference(board, *pair, condition) for pair in combinations(board.methods, 2)]


def condition_differences(board: Scoreboard) -> list[ConditionDifference]:
    found = []
    for method, runs in board.methods.items():
        for pair in combinations(board.deals, 2):
            one, other = (board.deals[condition] for condition in pair)
            if one.scoring.outcome_field != other.scoring.outcome_field:
                continue  # A regret and a win rate do not compare.
            first, second = (board.outcomes(runs, condition) for condition in pair)
            is_paired = one.is_same(other)
            if is_paired:
                interval = _paired_interval(first, second, one, same_runs=True)
            else:
                interval = _unpaired_interval(first, second, one, other)
            gap = float(first.mean() - second.mean())
            found.append(
                ConditionDifference(method, *pair, gap, clipped(interval, -1, 1), is_paired)
            )
    return found


def _paired_interval(first: Array, second: Array, deals: DealSet, same_runs: bool) -> Interval:
    """The interval of one mean minus another on the same deals. Outcomes are by run and game."""
    added, subtracted = _signed(first, second)
    # Each array holds runs that are independent of those in any other.
    groups = [added + subtracted] if same_runs else [added, subtracted]
    gap_by_game = np.sum([group.mean(axis=0) for group in groups], axis=0)
    size = deals.effective_size(gap_by_game)
    if not _are_wins_of_single_runs(first, second):
        return across_runs([groups], [size])
    both_won, neither_won = first & second, ~first & ~second
    only_first_won, only_second_won = first & ~second, ~first & second
    cases = both_won, only_first_won, only_second_won, neither_won
    weight = size / deals.size
    return paired(*(int(case.sum()) * weight for case in cases))


def _unpaired_interval(
    first: Array, second: Array, first_deals: DealSet, second_deals: DealSet
) -> Interval:
    """The interval of one mean minus another, for the same runs on different deals."""
    added, subtracted = _signed(first, second)
    first_size = first_deals.effective_size(added.mean(axis=0))
    second_size = second_deals.effective_size(subtracted.mean(axis=0))
    if not _are_wins_of_single_runs(first, second):
        return across_runs([[added], [subtracted]], [first_size, second_size])
    first_wins = int(first.sum()) * (first_size / first.size)
    second_wins = int(second.sum()) * (second_size / second.size)
    return unpaired((first_wins, first_size), (second_wins, second_size))


def _signed(first: Array, second: Array) -> tuple[Array, Array]:
    """The two terms of a difference, as numbers. Booleans become integers of one byte."""
    kind = np.int8 if first.dtype == bool else first.dtype
    return first.astype(kind), -second.astype(kind)


def _are_wins_of_single_runs(first: Array, second: Array) -> bool:
    """Only then do the intervals for two shares apply."""
    return len(first) == len(second) == 1 and first.dtype == bool
