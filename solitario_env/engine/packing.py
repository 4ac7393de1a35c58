"""Between the game's objects and the engine's packed forms. Nothing is packed unchecked."""

from collections.abc import Iterable

import numpy as np

from solitario_env.engine.card_sets import CARDS
from solitario_env.engine.position import DEAL
from solitario_env.game.cards import Card
from solitario_env.game.rules import Rules
from solitario_env.game.table import Table, check_table
from solitario_env.jit.arrays import Record

_CARDS = [Card(number % 4, number // 4 + 1) for number in range(CARDS)]


def _card_number(card: Card) -> int:
    return 4 * (card.rank - 1) + card.suit


def _card_set(cards: Iterable[Card]) -> int:
    return sum(1 << _card_number(card) for card in cards)


def _cards_of(card_set: int) -> list[Card]:
    return [card for number, card in enumerate(_CARDS) if card_set >> number & 1]


def pack(table: Table, rules: Rules) -> Record:
    """A `DEAL` that starts from this table."""
    check_table(table, rules)
    talon = [_card_number(card) for card in (*table.waste, *reversed(table.stock))]
    work = [_card_set(pile) for pile in table.work] + [0] * (4 - rules.work_piles)
    home = sum(map(_card_set, table.foundations))
    start = (work, home, (1 << len(table.waste)) - 1, len(table.waste))
    deck = (1 << rules.deck_size) - 1
    padded = talon + [0] * (CARDS - len(talon))
    return np.array([(-1, deck, rules.work_piles, len(talon), 0, padded, start)], DEAL)[0]


def unpack(deal: Record) -> Table:
    """The table that a `DEAL` starts from."""
    work, home, waste, drawn = deal["start"].item()
    talon = [_CARDS[number] for number in deal["talon"][: deal["spots"]]]
    return Table(
        stock=reversed(talon[drawn:]),
        waste=[card for spot, card in enumerate(talon) if waste >> spot & 1],
        work=[reversed(_cards_of(int(pile))) for pile in work[: deal["piles"]]],
        foundations=[[card for card in _cards_of(home) if card.suit == suit] for suit in range(4)],
    )
