"""Reading a position back from an observation."""

from typing import Any

import numpy as np

from solitario_env.engine.bits import count, lowest
from solitario_env.engine.compiling import inlined, kernel
from solitario_env.engine.fields import OBSERVATION_SIZE, OPEN, VIEWS
from solitario_env.engine.layout import CARDS, CLUBS, DEAL, PILES, Array, Record
from solitario_env.engine.observation import AT
from solitario_env.engine.rules import parents


def read_observations(observations: Any) -> tuple[Array, Array]:
    """The `DEAL` that starts from each row, and the number of each row's view.

    Cards that the view hides come in the order of their numbers, first in the waste and then in
    the stock. Raises a ValueError unless every row shows a position.
    """
    rows = np.asarray(observations)
    if rows.ndim != 2 or rows.shape[1] != OBSERVATION_SIZE or rows.dtype.kind != "f":
        raise ValueError(
            f"an observation is {OBSERVATION_SIZE} floats,"
            f" not {rows.dtype} of shape {rows.shape[1:]}"
        )
    if not ((rows >= 0) & (rows <= 1)).all():
        raise ValueError("an observation's values lie from 0 to 1: was it normalised?")
    deals = np.zeros(len(rows), DEAL)
    views = np.rint(rows[:, AT.view_kind] * (len(VIEWS) - 1)).astype(np.int64)
    if not _read_rows(np.array(rows, np.float32, order="C"), views, deals):
        raise ValueError("the observation shows no position of the game: was it changed?")
    return deals, views


@inlined
def _whole(share: float, whole: int) -> int:
    return int(share * whole + 0.5)


@inlined
def _read(row: Array, view: int, deal: Record) -> bool:
    start = deal.start
    deal.number, deal.piles = -1, _whole(row[AT.work_piles], PILES)
    for suit in range(4):
        start.home |= CLUBS << suit & (1 << 4 * _whole(row[AT.foundations + suit], 10)) - 1
    cards, size, sound = start.home, count(start.home), deal.piles > 0

    for pile in range(PILES):
        fitting = -1 if pile < deal.piles else 0
        for depth in range(10):
            card = 1 << _whole(row[AT.work + PILES * depth + pile], CARDS) >> 1
            sound &= card & ~fitting == 0
            fitting = parents(card)
            start.work[pile] |= card
        cards, size = cards | start.work[pile], size + count(start.work[pile])

    start.drawn = _whole(row[AT.waste_size], CARDS)
    start.waste = (1 << start.drawn) - 1
    deal.spots = start.drawn + _whole(row[AT.stock_size], CARDS)
    if deal.spots > CARDS:
        return False
    unseen = 0
    for number in range(CARDS):
        unseen |= (row[AT.stock + number] > 0) << number
    for spot in range(deal.spots):
        number = -1
        if spot < start.drawn:
            number = _whole(row[AT.waste + start.drawn - 1 - spot], CARDS) - 1
        elif view == OPEN:
            for candidate in range(CARDS):
                if _whole(row[AT.stock + candidate], CARDS) == CARDS - (spot - start.drawn):
                    number = candidate
        if number < 0:
            number = min(lowest(unseen), CARDS - 1)
            sound &= unseen != 0
        unseen &= ~(1 << number)
        deal.talon[spot] = number
        cards |= 1 << number

    size += deal.spots
    deal.deck = cards
    whole_deck = 8 <= size <= CARDS and size % 4 == 0 and cards == (1 << size) - 1
    return sound and whole_deck and unseen == 0


@kernel
def _read_rows(rows: Array, views: Array, deals: Array) -> bool:
    sound = True
    for i in range(len(rows)):
        sound &= _read(rows[i], views[i], deals[i])
    return sound
