"""What a policy's games add up to."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from typing import Any

import numpy as np

from solitario_env.engine.states import States
from solitario_env.game.variant import DEFAULT, Variant
from solitario_env.jit.arrays import Array
from solitario_env.support.intervals import wilson

RESULT = np.dtype(
    [
        ("deal", "i8"),
        ("won", "?"),
        ("score", "i2"),
        ("steps", "i4"),
        ("cut_off", "?"),
        ("known_winnable", "?"),
    ]
)


@dataclass(eq=False)
class Tally:
    """Running totals, which take the same memory for any number of games."""

    #: How many games were played.
    games: int = 0
    #: How many were won.
    wins: int = 0
    #: How many of the deals the shipped verdicts call winnable.
    known_winnable: int = 0
    _winnable_wins: int = 0
    _total_score: int = 0
    _cut_offs: int = 0
    _seconds: float = 0.0
    _best_wins: int | None = None

    def add(self, results: Array, seconds: float) -> None:
        self.games += len(results)
        self.wins += int(results["won"].sum())
        self.known_winnable += int(results["known_winnable"].sum())
        self._winnable_wins += int((results["known_winnable"] & results["won"]).sum())
        self._total_score += int(results["score"].sum())
        self._cut_offs += int(results["cut_off"].sum())
        self._seconds += seconds

    @property
    def win_rate(self) -> float:
        """The share of games won."""
        return self.wins / self.games

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% Wilson interval of the win rate."""
        return wilson(self.wins, self.games)

    @property
    def winnable_win_rate(self) -> float | None:
        """The share won of the deals known to be winnable; None if no such deal was played."""
        return self._winnable_wins / self.known_winnable if self.known_winnable else None

    @property
    def optimum(self) -> float | None:
        """For endgames, the share that the best play wins; None for other deals."""
        return None if self._best_wins is None else self._best_wins / self.games

    @property
    def regret(self) -> float | None:
        """For endgames, the optimum minus the win rate; None for other deals."""
        return None if self._best_wins is None else (self._best_wins - self.wins) / self.games

    @property
    def mean_score(self) -> float:
        """The mean number of cards on the foundations at the end."""
        return self._total_score / self.games

    @property
    def cut_off_rate(self) -> float:
        """The share of games that reached the step limit."""
        return self._cut_offs / self.games

    @property
    def seconds_per_game(self) -> float:
        """The mean time of one game on one worker."""
        return self._seconds / self.games

    def __repr__(self) -> str:
        low, high = self.interval
        cut_off = f", {self._cut_offs:,} cut off at the step limit" if self._cut_offs else ""
        if self.optimum is not None:
            return (
                f"<{self.win_rate:.1%} of {self.games:,} endgames won, against an optimum of"
                f" {self.optimum:.1%}: regret {self.regret:.2%}{cut_off}>"
            )
        return (
            f"<{self.win_rate:.1%} of {self.games:,} games won ({low:.1%} to {high:.1%}),"
            f" mean score {self.mean_score:.1f}{cut_off}>"
        )


def pooled(tallies: Sequence[Tally]) -> Tally:
    """Those of several runs together."""
    columns = zip(*map(astuple, tallies), strict=True)
    totals: list[Any] = [None if None in column else sum(column) for column in columns]
    return Tally(*totals)


@dataclass(eq=False, repr=False)
class Evaluation(Tally):
    """What `evaluate` found.

    `results` is a NumPy record array with one row a deal and the fields `deal`, `won`, `score`,
    `steps`, `cut_off` and `known_winnable`. `pandas.DataFrame(results)` makes a table of it.
    `deal` is -1 for a start with no number. For endgames it is the row of `starts` where the game
    began. `notes` says if the policy was trained for another game, its run is unfinished, or
    deals are repeated.
    """

    results: Array = field(default_factory=lambda: np.zeros(0, RESULT))
    starts: States | None = None
    notes: tuple[str, ...] = ()
    _variant: Variant = DEFAULT

    def __repr__(self) -> str:
        game = "" if self._variant.game == DEFAULT else f", with {self._variant}"
        return "\n".join([f"{super().__repr__()[:-1]}{game}>", *self.notes])
