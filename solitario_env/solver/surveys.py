"""The verdicts on many deals: finding them, what they say of the game, and their files.

`solitario solve` writes a CSV, which grows a row at a time and can be gone on with. The verdicts on
the benchmark deals ship with the package.
"""

import csv
import functools
import io
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from time import thread_time

import numpy as np

from solitario_env.game.cards import BENCHMARK_START
from solitario_env.game.deals_file import LINE_LIMIT
from solitario_env.game.game import Game
from solitario_env.game.moves import notation_of
from solitario_env.game.rules import Rules
from solitario_env.game.starts import Start
from solitario_env.jit import Array
from solitario_env.solver.solve import Solution, Verdict, solve
from solitario_env.support.files import naming
from solitario_env.support.intervals import wilson
from solitario_env.support.parallel import WorkerPool

_PIECE = 4

_RELEASED_COLUMNS = ["deal", "verdict", "ranks", "work_piles", "effort", "played", "moves"]
COLUMNS = [*_RELEASED_COLUMNS, "positions"]
_ADVICE = "choose another name, or give --overwrite"

#: One letter a deal, a hundred to a line: W for winnable, L for lost, and ? for unknown.
VERDICTS = Path(__file__).with_name("verdicts.txt")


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


def _solve_some(
    rules: Rules, effort: int, games: Sequence[Game | Start]
) -> list[tuple[Solution, float]]:
    _warm_up()
    solved = []
    for game in games:
        began = thread_time()
        solved.append((solve(game, effort, rules=rules), thread_time() - began))
    return solved


def solve_each(
    games: Sequence[Game | Start], rules: Rules, effort: int, pool: WorkerPool
) -> Generator[tuple[Solution, float], None, None]:
    """Each game's solution, in order, with the CPU-seconds that it took."""
    _warm_up()  # Compiles once here, not in every worker.
    pieces = (games[at : at + _PIECE] for at in range(0, len(games), _PIECE))
    for solved in pool.map(
        functools.partial(_solve_some, rules, effort), pieces, is_small=len(games) <= _PIECE
    ):
        yield from solved


class VerdictFile:
    """Its rows follow the order of the deals asked for, so a later run reads both side by side."""

    def __init__(self, path: Path, rules: Rules, effort: int) -> None:
        self._path = path
        self._settings = {"ranks": rules.ranks, "work_piles": rules.work_piles, "effort": effort}
        self._whole_bytes = 0
        self._columns = COLUMNS

    def earlier_rows(self, games: Iterator[Game | Start]) -> Iterator[tuple[Verdict, str]]:
        """Take from `games` those that the file already holds, and give verdict and line."""
        if not self._path.exists():
            return
        with self._path.open("rb") as file:
            first = file.readline(LINE_LIMIT)
            header = first.replace(b"\r\n", b"\n")
            if header == _encoded(_RELEASED_COLUMNS):
                self._columns = _RELEASED_COLUMNS
            if not _encoded(self._columns).startswith(header):
                raise ValueError(f"{self._path} is not as solitario solve writes it: {_ADVICE}")
            if not first.endswith(b"\n"):
                return
            self._whole_bytes = len(first)
            for number, line in enumerate(file, 2):
                # A row without its line end was cut short by a kill, and is solved again.
                if not line.endswith(b"\n") or (game := next(games, None)) is None:
                    return
                yield self._checked_row(line, game, f"{self._path}, line {number}")
                self._whole_bytes += len(line)

    @contextmanager
    def appending(self) -> Iterator[Callable[[Game | Start, Solution], None]]:
        """Give `write(game, solution)`, which adds a row after those that were read."""
        with naming(self._path), self._path.open("ab") as file:
            file.truncate(self._whole_bytes)

            def write(game: Game | Start, solution: Solution) -> None:
                moves = notation_of(solution.moves)
                row = self._question(game) | {"verdict": solution.verdict, "moves": moves}
                row["positions"] = str(solution.positions)
                file.write(_encoded([row[name] for name in self._columns]))
                file.flush()

            if not self._whole_bytes:
                file.write(_encoded(COLUMNS))
            yield write

    def _question(self, game: Game | Start) -> dict[str, str]:
        start, played = (game.start, game.history) if isinstance(game, Game) else (game, ())
        asked = {"deal": start, "played": notation_of(played), **self._settings}
        return {name: str(value) for name, value in asked.items()}

    def _checked_row(self, line: bytes, game: Game | Start, where: str) -> tuple[Verdict, str]:
        try:
            row = dict(zip(self._columns, next(csv.reader([line.decode()])), strict=True))
            verdict = Verdict(row["verdict"])
        except (ValueError, csv.Error):
            raise ValueError(f"{where} is damaged: mend it, {_ADVICE}") from None
        for name, value in self._question(game).items():
            if row[name] != value:
                raise ValueError(
                    f"{where} has {name} {row[name][:30]!r} where this run has {value[:30]!r}:"
                    f" {_ADVICE}"
                )
        return verdict, row["moves"]


def _encoded(cells: list[str]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(cells)
    return text.getvalue().encode()


@functools.cache
def _winnable() -> Array:
    letters = np.array(list("".join(VERDICTS.read_text(encoding="ascii").split())))
    return np.asarray(letters == "W")


def known_winnable(deals: Array) -> Array:
    """Which of these deals are known to be winnable under the standard rules."""
    listed = (deals >= BENCHMARK_START) & (deals < BENCHMARK_START + len(_winnable()))
    return listed & _winnable()[np.where(listed, deals - BENCHMARK_START, 0)]
