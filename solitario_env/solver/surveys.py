"""Solving many deals, and what their verdicts say of the game."""

import functools
from collections import Counter
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from time import thread_time

from solitario_env.game.game import Game
from solitario_env.game.rules import Rules
from solitario_env.game.starts import Start
from solitario_env.solver.solve import Solution, Verdict, solve
from solitario_env.support.intervals import wilson
from solitario_env.support.parallel import WorkerPool

_PIECE = 4


@dataclass
class Survey:
    """Running totals of verdicts."""

    counts: Counter[Verdict] = field(default_factory=Counter)

    @property
    def deals(self) -> int:
        return self.counts.total()

    @property
    def decided(self) -> float:
        return 1 - self.counts[Verdict.UNKNOWN] / self.deals

    @property
    def interval(self) -> tuple[float, float]:
        """For the winnable share. Unknown deals count as lost below, and as won above."""
        won, unknown = self.counts[Verdict.WINNABLE], self.counts[Verdict.UNKNOWN]
        return wilson(won, self.deals)[0], wilson(won + unknown, self.deals)[1]

    def by_verdict(self) -> dict[str, int]:
        return {verdict.value: self.counts[verdict] for verdict in Verdict}


@functools.cache
def _warm_up() -> None:
    """Load the compiled code, so that no deal is charged the time."""
    solve(0, rules=Rules(ranks=2))


@dataclass(frozen=True)
class _Solving:
    """The job of solving some games. It gives each one's solution and its seconds."""

    rules: Rules
    effort: int

    def __call__(self, games: Sequence[Game | Start]) -> list[tuple[Solution, float]]:
        _warm_up()
        solved = []
        for game in games:
            began = thread_time()
            solved.append((solve(game, self.effort, rules=self.rules), thread_time() - began))
        return solved


def solve_each(
    games: Sequence[Game | Start], rules: Rules, effort: int, pool: WorkerPool
) -> Generator[tuple[Solution, float], None, None]:
    """Each game's solution, in order, with the CPU-seconds that it took."""
    _warm_up()  # Compiles once here, not in every worker.
    pieces = (games[at : at + _PIECE] for at in range(0, len(games), _PIECE))
    for solved in pool.map(_Solving(rules, effort), pieces, is_small=len(games) <= _PIECE):
        yield from solved
