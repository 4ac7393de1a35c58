"""`review`: a game's real mistakes, and where it was lost for a player who had known the stock."""

import html
import importlib.util
import textwrap
from dataclasses import dataclass

from solitario_env.analysis.hindsight import hindsight
from solitario_env.analysis.mistakes import Mistake, values_and_mistakes
from solitario_env.analysis.verdicts import verdict_on
from solitario_env.game.game import Game, Positions, checked_game
from solitario_env.game.moves import Move, is_rearrangement, notation_of
from solitario_env.game.rules import REVIEW_EFFORT, STANDARD
from solitario_env.game.table import pile_at
from solitario_env.support.checks import whole_number
from solitario_env.support.console import image_html

_HINDSIGHT = "In hindsight, with the order of the stock known, which the player could not see:"
_EXACT_SHARE = 8  # The exact search has so many times the effort. Its positions take less time.
_MISTAKES_SHOWN, _MOVES_SHOWN = 5, 8


@dataclass(frozen=True, eq=False)
class Review:
    """What `review` found. Each position is given as the number of moves that led to it.

    The chances and the mistakes are for a player who does not see the stock. `last_winnable`,
    `first_lost` and `line` are hindsight: they come from a solver that knows the stock's order. If
    the env allows the game's moves, it allows that line too.
    """

    #: The game that was reviewed.
    game: Game
    #: The last position that is proven winnable, or None if there is none.
    last_winnable: int | None
    #: The first position that is proven lost, or None if there is none.
    first_lost: int | None
    #: The moves that would have won from `last_winnable`.
    line: tuple[Move, ...]
    #: The chance of winning after 0, 1, 2... moves; None where it is not known.
    values: tuple[float | None, ...] = ()
    #: The moves that lowered the chance of winning, worst first.
    mistakes: tuple[Mistake, ...] = ()
    #: Which of the values are exact.
    exact: tuple[bool, ...] = ()

    @property
    def verdict(self) -> str:
        """Why the game was lost, in words. It is empty if the game is won or can still be won."""
        return verdict_on(self).text

    def __repr__(self) -> str:
        if self.game.is_won:
            return f"The game was won in {len(self.game.history)} moves.\n{self._mistakes_text()}"
        findings = self._findings()
        if self.line:
            more = f" ... ({len(self.line)} moves)" if self.line[_MOVES_SHOWN:] else ""
            findings.append(
                f"A line that wins from there: {notation_of(self.line[:_MOVES_SHOWN])}{more}"
            )
        verdict = f"{textwrap.fill(self.verdict, 88)}\n" if self.verdict else ""
        in_hindsight = textwrap.fill(" ".join(findings), 88)
        return f"{verdict}{self._mistakes_text()}\n\n{_HINDSIGHT}\n{in_hindsight}"

    def _repr_html_(self) -> str | None:
        """In a notebook, a chart comes above the text. The notebook extra brings matplotlib."""
        if not importlib.util.find_spec("matplotlib"):
            return None
        from solitario_env.analysis.charts import chance_chart

        losses = {mistake.number: mistake.loss for mistake in self.mistakes}
        chart = chance_chart(self.game.history, self.values, losses)
        picture = image_html(chart._repr_png_(), "The chance of winning, move by move")
        return f"{picture}<pre>{html.escape(repr(self))}</pre>"

    def _mistakes_text(self) -> str:
        lines = ["Mistakes, worst first:" if self.mistakes else "No mistake was found."]
        stages = Positions(self.game)
        for each in self.mistakes[:_MISTAKES_SHOWN]:
            before = self.values[each.number - 1] or 0
            card = pile_at(stages[each.number - 1].table, each.played.source).top
            what = f"{card} to {each.played.destination}" if card and card.face_up else "a draw"
            lines.append(
                f"  Move {each.number}, {each.played} ({what}), took the chance of winning from"
                f" {before:.1%} to {max(before - each.loss, 0):.1%}\n"
                f"    ({_certainty(each)}). Better: {notation_of(each.line)}"
            )
        if hidden := len(self.mistakes[_MISTAKES_SHOWN:]):
            lines.append(f"  And {hidden} smaller.")
        if unknown := self.values[:-1].count(None):
            why = "" if self.game.rules == STANDARD else ", and estimates need the standard rules"
            lines.append(f"{unknown} moves were not judged: the effort ran out{why}.")
        return "\n".join(lines)

    def _findings(self) -> list[str]:
        winnable = self.last_winnable
        lost = self.first_lost
        played = len(self.game.history)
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


def _certainty(mistake: Mistake) -> str:
    low, high = (100 * end for end in mistake.interval)
    return "exact" if mistake.exact else f"an estimate: {low:.0f} to {high:.0f} points"


def _when(moves: int) -> str:
    return f"after move {moves}" if moves else "at the start"


def review(game: Game, effort: int = REVIEW_EFFORT) -> Review:
    """Find a game's mistakes, and where it was lost.

    Args:
        game: a `Game`, which need not be finished.
        effort: the most positions that the solver searches for one verdict. The exact search may
            visit eight times that many for the whole game.

    Returns:
        A `Review`, which prints as sentences. It has a `verdict` on why the game was lost, the
        `mistakes`, and the chance of winning after each move as `values`.
    """
    game = checked_game(game).copy()
    effort = whole_number("effort", effort, 1)
    return Review(game, *hindsight(game, effort), *values_and_mistakes(game, _EXACT_SHARE * effort))
