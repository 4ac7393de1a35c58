"""The table, cards and moves as text.

A card is named as its style draws it. With no style, it is named by its notation.
"""

import re
from collections.abc import Sequence
from itertools import zip_longest

from solitario_env.game.cards import Card
from solitario_env.game.game import Game, after, last_move
from solitario_env.game.moves import DRAW_MOVE, WORK_PLACES, Move, Place, notation_of
from solitario_env.game.notation import SUIT_LETTERS
from solitario_env.game.table import pile_at

_RANKS = {
    "spanish": ("1", "2", "3", "4", "5", "6", "7", "10", "11", "12"),
    "french": ("ace", "2", "3", "4", "5", "6", "7", "jack", "queen", "king"),
}
_SUITS = {
    "spanish": ("clubs", "coins", "cups", "swords"),
    "french": ("clubs", "diamonds", "hearts", "spades"),
}
_MOVES_SHOWN = 6
CARD_NOTATION = re.compile(r"\b[A2-7JQK][CDHS]\b")


def with_card_names(text: str, style: str | None) -> str:
    """The text, with each card's notation replaced by its name."""
    if style is None:
        return text

    def name(match: re.Match[str]) -> str:
        card = Card.parse(match[0])
        return f"the {_RANKS[style][card.rank - 1]} of {_SUITS[style][card.suit]}"

    return CARD_NOTATION.sub(name, text)


def move_words(game: Game, move: Move, style: str | None) -> str:
    """What a legal move would do."""
    if move == DRAW_MOVE:
        return "draw"
    card = pile_at(game.table, move.source).top
    place = move.destination
    destination = f"its {short(place)}" if place is Place.FOUNDATION else short(place)
    return with_card_names(f"{card} to {destination}", style)


def line_words(game: Game, line: Sequence[Move], style: str | None) -> str:
    """A line's first move, and the last one, which it prepares. The terminal gets codes too."""
    words = move_words(game, line[0], style)
    if line[1:]:
        later = after(game, line[:-1])
        # No count is promised: once the first move is made, a shorter way may be as good.
        when = "later" if line[2:] else "then"
        words += f", and {when} {move_words(later, line[-1], style)}"
    return words if style else f"{words} ({notation_of(line)})"


def turn_words(game: Game, line: Sequence[Move], style: str | None) -> str:
    """Each of a line's moves, or of a long one its first."""
    game = game.copy()
    words = []
    for move in line[:_MOVES_SHOWN]:
        words.append(move_words(game, move, style))
        game.play(move)
    more = f", and {len(line) - len(words)} more" if line[_MOVES_SHOWN:] else ""
    return (", ".join(words) or "nothing") + more


def short(place: Place) -> str:
    return f"pile {place.value}" if place in WORK_PLACES else place.name.lower()


def about(chance: float, exact: bool) -> str:
    """A chance as a percentage, which says so if it is an estimate."""
    words = percent(chance, exact)
    return words if exact or words[0] in "<>" else f"about {words}"


def percent(chance: float, exact: bool = True) -> str:
    """Only a certainty shows as 0% or 100%."""
    if exact and chance in (0, 1):
        return f"{chance:.0%}"
    return "<1%" if chance < 0.01 else ">99%" if chance > 0.99 else f"{chance:.0%}"


def outcome(game: Game) -> str:
    """`won`, `stuck`, or nothing while the game goes on."""
    return "won" if game.is_won else "stuck" if game.is_stuck else ""


def table_text(game: Game) -> str:
    """What a player at the table sees, with each pile under the letter that moves name it by."""
    table = game.table
    foundations = "  ".join(
        str(pile.top or f"-{SUIT_LETTERS[pile.suit]}") for pile in table.foundations
    )
    stock = f"{'##' if table.stock else '--'} ({len(table.stock)})"
    waste = f"{table.waste.top or '--'} ({len(table.waste)})"
    columns = [
        [f"[{n}]", *(map(str, pile) if pile else ["--"])] for n, pile in enumerate(table.work, 1)
    ]
    status = [f"score {game.score}/{game.rules.deck_size}"]
    if move := last_move(game):
        status.append(f"last move {move}")
    if ending := outcome(game):
        status.append(ending)
    lines = [
        "[s]tock   [w]aste   [f]oundations",
        f"{stock:<10}{waste:<10}{foundations}",
        "",
        *("".join(f"{cell:<6}" for cell in row) for row in zip_longest(*columns, fillvalue="")),
        "",
        ", ".join(status),
    ]
    return "\n".join(line.rstrip() for line in lines)
