"""`describe`: an observation in words, as the prompt for a language model."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from solitario_env.engine.decode import decode
from solitario_env.engine.states import States, states_at
from solitario_env.game.cards import Card
from solitario_env.game.moves import ACTIONS, DRAW_MOVE
from solitario_env.game.notation import RANK_LETTERS
from solitario_env.game.rules import VIEWS
from solitario_env.game.table import Table
from solitario_env.view.text import move_words

_TEXT = """\
You are playing Solitario, a patience. A card is written as its rank and its suit, as in 2H. The \
ranks are {ranks}, from low to high, and the suits are C, D, H and S.
You win when all the cards are on the foundations. Each suit has one, built up from its A.
The top card of the waste or of a work pile may move to its foundation, to an empty work pile, or \
onto a work pile whose top card is one rank higher and of another suit. Cards move one at a time, \
and none comes back from a foundation. No move may bring back an earlier position.
A draw turns the next card of the stock onto the waste. There is no second pass through the stock.

Each pile is listed from its bottom to its top.
{piles}

A move is its source and then its destination: w for the waste, a work pile's number, or f for \
the foundation. Allowed now: {moves}.

You may make several moves before you draw. End your answer with one line that begins with \
"Moves:" and lists them in order, parted by commas, up to your next draw."""


def describe(observation: ArrayLike, action_mask: ArrayLike) -> str:
    """Put a position into words, for a person or a language model to play from.

    Args:
        observation: one observation of `Solitario-v0`, in any view.
        action_mask: which of the 22 actions are allowed.

    Returns:
        The rules in brief, all that the observation's view shows, the allowed moves, and how to
        answer. Only in the open view does it tell the order of the stock.
    """
    batch = np.asarray(observation)[None]
    States.sample(batch, action_masks=np.asarray(action_mask)[None])  # This checks the mask.
    deals, (view,) = decode(batch)
    game = states_at(deals).game(0)
    moves = [
        "draw" if move == DRAW_MOVE else f"{move} ({move_words(game, move, None)})"
        for move in map(ACTIONS.__getitem__, np.flatnonzero(action_mask))
    ]
    return _TEXT.format(
        ranks=" ".join(RANK_LETTERS[: game.rules.ranks]),
        piles="\n".join(_pile_lines(game.table, VIEWS[view])),
        moves=", ".join(moves) or "nothing",
    )


def _pile_lines(table: Table, view: str) -> list[str]:
    """The cards that a view hides come from `decode`, in the order of their ranks."""
    lines = [f"Top cards of the foundations: {_cards(x.top for x in table.foundations if x.top)}"]
    lines += [f"Work pile {number}: {_cards(pile)}" for number, pile in enumerate(table.work, 1)]
    waste, stock = list(table.waste), list(reversed(table.stock))
    if view == "table":
        return [
            *lines,
            f"Waste ({len(waste)} cards), of which you see only the top: {_cards(waste[-1:])}",
            f"Stock: {len(stock)} cards",
            f"Unseen, in the stock or covered in the waste: {_cards(waste[:-1] + stock)}",
        ]
    order = "the next to be drawn first" if view == "open" else "in an unknown order"
    return [*lines, f"Waste: {_cards(waste)}", f"Stock, {order}: {_cards(stock)}"]


def _cards(cards: Iterable[Card]) -> str:
    return " ".join(str(card.turned_up()) for card in cards) or "none"
