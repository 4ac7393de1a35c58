"""The CSV of `solitario solve`, which grows a row at a time and can be gone on with."""

import csv
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from solitario_env.game.deals_file import LINE_LIMIT
from solitario_env.game.game import Game
from solitario_env.game.rules import Rules
from solitario_env.game.starts import Start
from solitario_env.solver.solve import Solution, Verdict
from solitario_env.support.files import naming

_RELEASED_COLUMNS = ["deal", "verdict", "ranks", "work_piles", "effort", "played", "moves"]
COLUMNS = [*_RELEASED_COLUMNS, "positions"]
_ADVICE = "choose another name, or give --overwrite"


class VerdictFile:
    """Its rows follow the order of the deals asked for, so a later run reads both side by side."""

    def __init__(self, path: Path, rules: Rules, effort: int) -> None:
        self._path = path
        self._settings = {"ranks": rules.ranks, "work_piles": rules.work_piles, "effort": effort}
        self._whole_bytes, self._columns = 0, COLUMNS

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
                moves = " ".join(map(str, solution.moves))
                row = self._question(game) | {"verdict": solution.verdict, "moves": moves}
                row["positions"] = str(solution.positions)
                file.write(_encoded([row[name] for name in self._columns]))
                file.flush()

            if not self._whole_bytes:
                file.write(_encoded(COLUMNS))
            yield write

    def _question(self, game: Game | Start) -> dict[str, str]:
        start, played = (game.start, game.history) if isinstance(game, Game) else (game, ())
        asked = {"deal": start, "played": " ".join(map(str, played)), **self._settings}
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
