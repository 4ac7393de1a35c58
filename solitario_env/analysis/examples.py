"""The examples of a diagnosis: turns that lost a game, each beside the reference's turn."""

import html
import textwrap
from typing import NamedTuple

from solitario_env.analysis.detours import Line
from solitario_env.analysis.turn_costs import KINDS, CostlyTurn
from solitario_env.analysis.turn_ratings import JUDGING, deals_of_turn, rate_against_each_other
from solitario_env.game.game import Game, after
from solitario_env.game.moves import DRAW
from solitario_env.policies.policy import Value
from solitario_env.search.afterstates import LAST_CARD
from solitario_env.support.tables import image_html
from solitario_env.view.text import about, turn_words

_SMALLEST_LOSS = 0.1  # of an example
_EXACT_STOCK = 7


class Turn(NamedTuple):
    """The moves up to and including a draw, and the chance of winning before its card is seen."""

    moves: Line
    chance: float


class Example(Game):
    """A game up to a turn that lost it. It prints and replays with that turn and the reference's.

    Attributes:
        kind: the kind of turn, which is a label of `Diagnosis.by_kind`.
        played: the agent's turn, with its `moves` and the `chance` of winning after them.
        better: the reference's turn, with the same.
        before: the game before the turn, whatever is played on this one.
    """

    def __init__(self, game: Game, kind: str, played: Turn, better: Turn) -> None:
        super().__init__(game)
        self.before, self.kind, self.played, self.better = game, kind, played, better

    def copy(self) -> Game:
        """A plain game with the same position and history, which no longer shows the turn."""
        return after(Game(self.start, self.rules), self.history)

    __copy__ = copy

    def chance_words(self, turn: Turn) -> str:
        return about(turn.chance, exact=len(self.before.table.stock) <= _EXACT_STOCK)

    def summary(self) -> str:
        """Where the turn was played, and what it cost."""
        deal = f"deal {self.start}" if isinstance(self.start, int) else "a given start"
        return (
            f"On {deal}, after {len(self.before.history)} moves, the agent {self.kind}. The chance"
            f" of winning is {self.chance_words(self.played)} after its turn, and"
            f" {self.chance_words(self.better)} after the reference's."
        )

    def __str__(self) -> str:
        return f"{super().__str__()}\n\n{self._explanation()}"

    def _repr_html_(self) -> str:
        picture = image_html(self._repr_png_(), "The table")
        return f"{picture}<pre>{html.escape(self._explanation())}</pre>"

    def _explanation(self) -> str:
        waste = list(reversed(self.before.table.waste))
        lines = [self.summary(), f"The waste, from its top down: {' '.join(map(str, waste))}"]
        for who, turn in (("agent", self.played), ("reference", self.better)):
            then = after(self.before, turn.moves).table
            taken = [card for card in waste if card not in then.waste]
            lines += [
                f"The {who} plays: {turn_words(self.before, turn.moves, None)}.",
                f"  That takes {' '.join(map(str, taken)) or 'nothing'} from the waste. The work"
                f" piles are then: {' | '.join(str(pile) or 'empty' for pile in then.work)}",
            ]
        return "\n".join(textwrap.fill(line, 88, subsequent_indent="  ") for line in lines)


def confirmed_example(value: Value, turn: CostlyTurn) -> Example | None:
    """The turn as an example, if a far longer search than the reference's confirms its loss."""
    game, lines = turn.game, (turn.played, turn.better)
    chances = [float(after(game, line).is_won) for line in lines]
    # With a card still hidden, a turn ends in a draw, unless the step limit cut it off.
    if len(game.table.stock) > LAST_CARD:
        drawing = [line[:-1] for line in lines if DRAW in line]
        afterstates = deals_of_turn([game, *(after(game, line) for line in drawing)])[1:]
        rated = rate_against_each_other(afterstates, JUDGING, value, _EXACT_STOCK)
        chances[-len(rated) :] = rated.tolist()
    if chances[1] - chances[0] < _SMALLEST_LOSS:
        return None
    return Example(game, KINDS[turn.kind], *map(Turn, lines, chances))
