"""`review`: where a game was lost, for a player who had known the stock."""

import textwrap
from bisect import bisect_left
from dataclasses import dataclass

from solitario_env.game.game import Game, Positions, checked_game
from solitario_env.game.moves import Move, is_rearrangement
from solitario_env.game.table import pile_at
from solitario_env.solver.detours import allowed_line
from solitario_env.solver.effort import REVIEW_EFFORT
from solitario_env.solver.solving import Solution, Verdict, solve

_HINDSIGHT = (
    "This is hindsight: the solver knows the order of the stock, and the player did not."
    " A move that lost the game may still have been the best guess."
)


@dataclass(frozen=True, eq=False)
class Review:
    """A position is named by the number of moves played; None means that there is none."""

    game: Game
    last_winnable: int | None
    first_lost: int | None
    #: The moves that would have won from `last_winnable`.
    line: tuple[Move, ...]

    def __repr__(self) -> str:
        if self.game.is_won:
            return f"The game was won in {len(self.game.history)} moves."
        paragraphs = [" ".join(self._findings())]
        if self.line:
            paragraphs.append(f"A line that wins from there: {' '.join(map(str, self.line))}")
        return "\n".join(textwrap.fill(each, 88) for each in (*paragraphs, _HINDSIGHT))

    def _findings(self) -> list[str]:
        winnable, lost, played = self.last_winnable, self.first_lost, len(self.game.history)
        if lost == 0:
            return ["The game was proven lost from its start: no line wins."]
        if winnable == played:
            return [f"The game can still be won, after {played} moves."]
        findings = [
            "No position was proven lost." if lost is None else f"First proven lost: {_when(lost)}."
        ]
        if winnable is None:
            return [*findings, "No position was proven winnable. More effort may tell more."]
        between = self.game.history[winnable : None if lost is None else lost - 1]
        if not all(map(is_rearrangement, between)):
            unsure = "(what came next is unknown at this effort)"
            return [*findings, f"Last proven winnable {unsure}: {_when(winnable)}."]
        if lost is not None:
            move = self.game.history[lost - 1]
            card = pile_at(Positions(self.game)[lost - 1].table, move.source).top
            findings.append(f"That move, {move}, took {card} to {move.destination}.")
        barred = " After that the env's repeat rule bars the ways back to a win that were found."
        return [*findings, f"Last proven winnable: {_when(winnable)}.{barred if between else ''}"]


def _when(moves: int) -> str:
    return f"after move {moves}" if moves else "at the start"


def review(game: Game, effort: int = REVIEW_EFFORT) -> Review:
    """Find, in hindsight, where a game was lost. Printing the result says it in words.

    The result has `last_winnable` and `first_lost`, each a number of moves played or None, and
    the `line` that would have won from the first of them. If the env allows the game's moves, it
    allows that line too. `effort` is for each position solved.
    """
    game = checked_game(game).copy()
    stages = Positions(game)
    # A work-to-work move can be played back, so it changes no verdict. One position stands for
    # each stretch between other moves, and they are listed from the end of the game.
    ends = [at for at, move in enumerate(game.history) if not is_rearrangement(move)]
    ends = [len(game.history), *reversed(ends)]

    solved: dict[int, Solution] = {}

    def verdict(stretch: int) -> Verdict:
        if stretch not in solved:
            solved[stretch] = solve(stages[ends[stretch]], effort)
        return solved[stretch].verdict

    def proven(wanted: Verdict) -> list[int]:
        return [stretch for stretch, solution in solved.items() if solution.verdict == wanted]

    # Bisect for the end of the lost stretches, then for the start of the won ones. Unknown
    # stretches may mislead either search, so the answer comes from all that they proved.
    stretches = range(len(ends))
    if verdict(0) != Verdict.WINNABLE:
        low = bisect_left(stretches, True, key=lambda at: verdict(at) != Verdict.UNWINNABLE)
        high = min(proven(Verdict.WINNABLE), default=len(ends))
        bisect_left(stretches, True, low, high, key=lambda at: verdict(at) == Verdict.WINNABLE)
    won, lost = (
        min(proven(Verdict.WINNABLE), default=-1),
        max(proven(Verdict.UNWINNABLE), default=-1),
    )
    first_lost = None if lost < 0 else [*ends, -1][lost + 1] + 1
    if won < 0:
        return Review(game, None, first_lost, ())
    last_winnable, line = allowed_line(stages[ends[won]], solved[won].moves, effort)
    return Review(game, last_winnable, first_lost, line)
