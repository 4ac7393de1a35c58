"""Decoding an observation into the position that it shows."""

from typing import Any

import numpy as np

from solitario_env.engine.encode import card_of_code
from solitario_env.engine.fields import (
    ABSENT,
    AT,
    AT_HOME,
    CARDS_SHAPE,
    IN_WASTE,
    IN_WORK,
    OBSERVATION_SIZE,
    OPEN,
    UNSEEN,
)
from solitario_env.engine.position import (
    ALL_CARDS,
    CARDS,
    DEAL,
    PILES,
    RANKS,
    SUITS,
    CardSet,
    card_at,
    load,
    parents,
    suit_cards,
    top,
)
from solitario_env.engine.rules import legal_actions
from solitario_env.game.rules import STANDARD, VIEWS, Rules
from solitario_env.jit import Array, Record, inlined, kernel
from solitario_env.jit.bits import as_int, has, lsb, members, only_if, popcount

_NO_POSITION = "the observation shows no position of the game: was it changed?"

#: In a talon that is being decoded, a spot whose card is not known yet.
_NO_SPOT = 255


def decode(observations: Any) -> tuple[Array, Array]:
    """The `DEAL` that starts from each row, of either observation, and the number of its view.

    Cards that the view hides come in the order of their numbers, first in the waste and then in
    the stock. Raises a ValueError unless every row shows a position.
    """
    rows = np.asarray(observations)
    if rows.shape[1:] == CARDS_SHAPE:
        return _decoded_cards(rows)
    if rows.ndim != 2 or rows.shape[1] != OBSERVATION_SIZE or rows.dtype.kind != "f":
        raise ValueError(
            f"observations are rows of {OBSERVATION_SIZE} floats, in shape (n, {OBSERVATION_SIZE}),"
            f" or cards in shape (n, 40, 4), not {rows.dtype} of shape {rows.shape}"
        )
    if not 0 <= rows.min(initial=0) <= rows.max(initial=1) <= 1:
        raise ValueError("an observation's values lie from 0 to 1: was it normalised?")
    deals = np.zeros(len(rows), DEAL)
    views = np.rint(rows[:, AT.view_kind] * (len(VIEWS) - 1)).astype(np.int64)
    if not _decode_rows(np.require(rows, np.float32, ["C", "A", "W"]), views, deals):
        raise ValueError(_NO_POSITION)
    return deals, views


def without_padding(observations: Any) -> tuple[Array, Array]:
    """The rows other than the zeros that `Solitario-Turn-v0` pads with, and which rows they are."""
    rows = np.asarray(observations)
    if rows.shape[1:] != CARDS_SHAPE:
        return rows, np.ones(rows.shape[:1], bool)
    is_position = rows.any(axis=(1, 2))
    return rows[is_position], np.asarray(is_position)


def _decoded_cards(rows: Array) -> tuple[Array, Array]:
    cards, deals = np.require(rows, np.uint8, ["C", "A", "W"]), np.zeros(len(rows), DEAL)
    views = cards[:, 0, 3].astype(np.int64) // PILES
    is_exact = rows.dtype == np.uint8 or np.array_equal(cards, rows)
    if not (is_exact and (views < len(VIEWS)).all() and _decode_each(cards, views, deals)):
        if not without_padding(rows)[1].all():
            raise ValueError("a row of zeros is padding: pass only the rows that the mask allows")
        raise ValueError(_NO_POSITION)
    return deals, views


def legal_sets(deals: Array) -> Array:
    """The actions that the bare rules allow at each deal's start."""
    sets = np.empty(len(deals), np.int64)
    _write_legal(deals, sets)
    return sets


def rules_of(deals: Array) -> Rules:
    """The rules that all the deals share; the standard ones if there are no deals."""
    if not len(deals):
        return STANDARD
    deck, piles = deals["deck"][0], deals["piles"][0]
    if (deals["deck"] != deck).any() or (deals["piles"] != piles).any():
        raise ValueError("the observations come from games with different rules")
    return Rules(int(deck).bit_count() // SUITS, piles)


@inlined
def _numerator(fraction: float, whole: int) -> int:
    return int(fraction * whole + 0.5)


@inlined
def _first_cards(count: int) -> CardSet:
    return (1 << count) - 1


@inlined
def _decode_row(row: Array, view: int, deal: Record) -> bool:
    """Fill `deal`, and return whether the row shows a position."""
    start = deal.start
    deal.number, deal.piles = -1, _numerator(row[AT.work_piles], PILES)
    for suit in range(SUITS):
        height = _numerator(row[AT.foundations + suit], RANKS)
        start.home |= suit_cards(suit) & _first_cards(SUITS * height)
    cards, size, sound = start.home, popcount(start.home), deal.piles > 0

    for pile in range(PILES):
        fitting = ALL_CARDS if pile < deal.piles else 0
        for depth in range(RANKS):
            card = card_of_code(_numerator(row[AT.work + PILES * depth + pile], CARDS))
            sound &= card & ~fitting == 0
            fitting = parents(card)
            start.work[pile] |= card
        cards, size = cards | start.work[pile], size + popcount(start.work[pile])

    start.drawn = _numerator(row[AT.waste_size], CARDS)
    start.waste = (1 << start.drawn) - 1
    deal.spots = start.drawn + _numerator(row[AT.stock_size], CARDS)
    if deal.spots > CARDS:
        return False
    unseen = 0
    for number in range(CARDS):
        unseen |= (row[AT.stock + number] > 0) << number
    for spot in range(deal.spots):
        number = -1
        if spot < start.drawn:
            number = _numerator(row[AT.waste + start.drawn - 1 - spot], CARDS) - 1
        elif view == OPEN:
            for candidate in range(CARDS):
                if _numerator(row[AT.stock + candidate], CARDS) == CARDS - (spot - start.drawn):
                    number = candidate
        if number < 0:
            number = min(lsb(unseen), CARDS - 1)
            sound &= unseen != 0
        unseen &= ~(1 << number)
        deal.talon[spot] = number
        cards |= 1 << number

    size += deal.spots
    deal.deck = cards
    whole_deck = 2 * SUITS <= size <= CARDS and size % SUITS == 0 and cards == _first_cards(size)
    return sound and whole_deck and unseen == 0


@kernel
def _decode_rows(rows: Array, views: Array, deals: Array) -> bool:
    sound = True
    for i in range(len(rows)):
        sound &= _decode_row(rows[i], views[i], deals[i])
    return sound


@kernel
def _decode_each(cards: Array, views: Array, deals: Array) -> bool:
    sound = True
    for i in range(len(cards)):
        sound &= _decode_cards(cards[i], views[i], deals[i])
    return sound


@kernel
def _write_legal(deals: Array, sets: Array) -> None:
    for i in range(len(deals)):
        sets[i] = legal_actions(deals[i], load(deals[i].start))


@inlined
def _is_run(pile: CardSet) -> bool:
    sound = True
    for number in members(pile ^ top(pile)):
        sound &= has(parents(top(pile)), number) != 0
        pile ^= top(pile)
    return sound


@inlined
def _decode_cards(cards: Array, view: int, deal: Record) -> bool:
    """Fill a `deal` of zeros as `decode` does, and return whether the cards show a position."""
    start, stock, unseen, placed = deal.start, 0, 0, 0
    deal.number, deal.piles = -1, cards[0, 3] % PILES + 1
    for number in range(CARDS):
        place, card = as_int(cards[number, 0]), 1 << number
        deal.deck |= only_if(place != ABSENT, card)
        start.home |= only_if(place == AT_HOME, card)
        if IN_WORK <= place < IN_WORK + deal.piles:
            start.work[place - IN_WORK] |= card
        elif place == UNSEEN:
            stock, unseen = as_int(cards[number, 2]), unseen | card
        elif place == IN_WASTE:
            start.drawn = cards[number, 2]
        deal.talon[number] = _NO_SPOT
    deal.spots = start.drawn + stock
    if deal.spots > CARDS:
        return False
    start.waste = (1 << start.drawn) - 1
    for number in range(CARDS):
        place, depth = cards[number, 0], as_int(cards[number, 1])
        if place == IN_WASTE and depth < start.drawn:
            deal.talon[start.drawn - 1 - depth] = number
        elif place == UNSEEN and view == OPEN and depth < stock:
            deal.talon[start.drawn + depth], unseen = number, unseen ^ 1 << number
    for spot in range(CARDS):
        if spot >= deal.spots:
            deal.talon[spot] = 0
            continue
        if deal.talon[spot] == _NO_SPOT:
            if not unseen:
                return False
            deal.talon[spot], unseen = lsb(unseen), unseen & unseen - 1
        placed |= 1 << card_at(deal, spot)
    sound, size = start.home >> SUITS & ~start.home == 0, popcount(deal.deck)
    for pile in range(PILES):
        sound, placed = sound & _is_run(start.work[pile]), placed | start.work[pile]
    is_whole = size >= 2 * SUITS and size % SUITS == 0 and deal.deck == (1 << size) - 1
    return sound and is_whole and placed | start.home == deal.deck
