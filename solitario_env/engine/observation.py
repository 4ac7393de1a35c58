"""Writing the observation. Each value is a small whole number over a fixed whole.

All but the `stock` field of the open view comes from a `Sight`, which holds nothing that the view
hides. Lanes work out each field for all its cards, piles or ranks at once.
"""

import types
from typing import Any

import numpy as np

from solitario_env.engine.bits import count, highest, index, lowest
from solitario_env.engine.compiling import called, inlined
from solitario_env.engine.fields import OBSERVATION_FIELDS, OPEN
from solitario_env.engine.int_lanes import (
    Ints,
    at_most,
    by_rank,
    counts,
    eight_bytes,
    lanes_of,
    put_flags,
    put_shares,
    short_lanes_of,
    shortened,
    where,
)
from solitario_env.engine.layout import (
    ACES,
    ACTION_COUNT,
    CARDS,
    CLUBS,
    RANKS,
    Array,
    Position,
    Record,
    Work,
)
from solitario_env.engine.rules import load, wanted, work_cards, work_tops
from solitario_env.engine.runs import any_by_rank, count_by_rank
from solitario_env.engine.sight import Sight, card_at, depth, nearness, nearness_by_rank, sight_of

# Where each field starts. Numba reads a module's attributes as constants.
AT: Any = types.ModuleType("field_starts")
vars(AT).update({name: field.slice.start for name, field in OBSERVATION_FIELDS.items()})

_THIRTY_TWO = tuple(range(32))
_EACH_SUIT = tuple(CLUBS << suit for suit in range(4))
_SIZES_OF_FEW = sum(suits.bit_count() << 2 * suits for suits in range(15))
_SIXTEENTHS = np.arange(17, dtype=np.float32) / 16
_FORTIETHS = np.arange(CARDS + 1, dtype=np.float32) * (np.float32(1) / np.float32(CARDS))


@inlined
def _flags(members: int) -> Ints:
    """A lane for each of the lowest 32 bits."""
    return members >> short_lanes_of(_THIRTY_TWO) & 1


@inlined
def _write_work(work: Work, out: Array) -> None:
    """Each pile's codes from its top down, four depths at a time."""
    one, two, three, four = work
    a, b, c, d = lowest(one) & 60, lowest(two) & 60, lowest(three) & 60, lowest(four) & 60
    one, two, three, four = one >> a, two >> b, three >> c, four >> d
    steps = short_lanes_of((0, 0, 0, 0, 4, 4, 4, 4))
    clubs = short_lanes_of((a, b, c, d, a, b, c, d)) + steps + 1
    put_shares(out, AT.work + 8, _flags(0), 1, 32)
    for start in range(0, CARDS, 16):
        piles = short_lanes_of((one, two, three, four, one, two, three, four)) >> steps
        put_shares(out, AT.work + start, _codes(piles, clubs + start), CARDS, 8)
        if start + 8 < CARDS:
            put_shares(out, AT.work + start + 8, _codes(piles >> 8, clubs + start + 8), CARDS, 8)
        one, two, three, four = one >> 16, two >> 16, three >> 16, four >> 16
        if not one | two | three | four:
            break


@inlined
def _codes(piles: Ints, clubs: Ints) -> Ints:
    """The code of the card in each lane's lowest four bits, given that of the club of its rank."""
    suits = piles & ACES
    return where(suits, clubs + (suits >> 1) - (suits >> 3))


@inlined
def _write_position(deal: Record, position: Position, view: int, sight: Sight, out: Array) -> None:
    put_shares(out, AT.stock, _flags(sight.unseen), 1, 32)
    put_shares(out, AT.stock + 32, _flags(sight.unseen >> 32), 1, 8)
    _write_work(position.work, out)
    put_shares(out, AT.foundations, counts(lanes_of(_EACH_SUIT) & position.home), 10, 4)
    out[AT.stock_size] = _FORTIETHS[index(deal.spots - position.drawn)]
    out[AT.waste_size] = _FORTIETHS[index(count(position.waste))]
    out[AT.score] = _FORTIETHS[index(count(position.home))]
    out[AT.view_kind] = _SIXTEENTHS[index(8 * view)]
    out[AT.work_piles] = _SIXTEENTHS[index(4 * deal.piles)]
    out[AT.burying_count] = _SIXTEENTHS[index(min(count(sight.burying), 16))]


@inlined
def _few(sets: Ints) -> Ints:
    """The size of each set of up to three suits."""
    return _SIZES_OF_FEW >> sets + sets & 3


@inlined
def _write_cards(numbers: Ints, sight: Sight, out: Array) -> None:
    """`numbers` are those of the cards in play, with 64 where there is none."""
    number = numbers & 63
    cards = 1 - (numbers >> 6) << number
    club = number & 60  # of the same rank
    lower = CLUBS << (number & 3) & (1 << club) - 1
    cousins = where(cards, ACES << club) ^ cards
    in_waste = shortened(counts(lower & sight.waste))
    put_shares(out, AT.card_rank, shortened(where(cards, club + 4)) >> 2, 10, 8)
    put_shares(out, AT.card_distance, shortened(counts(lower & ~sight.home)), 9, 8)
    put_shares(out, AT.card_buries, at_most(in_waste, 1), 1, 8)
    put_shares(out, AT.card_lower_in_waste, at_most(in_waste, 4), 4, 8)
    put_shares(out, AT.card_lower_depth, depth(lower, sight), 16, 8)
    put_shares(out, AT.card_lower_unseen, shortened(counts(lower & sight.unseen)), 9, 8)
    put_shares(out, AT.card_child_nearness, nearness(cousins >> 4, sight), 16, 8)

    # Each set is shifted so that the rank below the card's comes to the lowest four bits.
    suits = shortened(cousins >> club)
    unseen = shortened(sight.unseen << 4 >> club)
    burying, left = shortened(sight.burying << 4 >> club), shortened(~sight.home << 4 >> club)
    put_shares(out, AT.card_parents_unseen, _few(suits & unseen >> 8), 3, 8)
    put_shares(out, AT.card_children_unseen, _few(suits & unseen), 3, 8)
    put_shares(out, AT.card_children_burying, _few(suits & burying), 3, 8)
    put_shares(out, AT.card_children_left, _few(suits & left), 3, 8)


@inlined
def _write_piles(position: Position, pile_count: int, sight: Sight, out: Array) -> None:
    one, two, three, four = position.work
    piles = lanes_of(position.work)
    lasts = highest(one | 1), highest(two | 1), highest(three | 1), highest(four | 1)
    last, sizes = (
        short_lanes_of(lasts),
        short_lanes_of((count(one), count(two), count(three), count(four))),
    )
    exists = (1 << pile_count) - 1 >> short_lanes_of((0, 1, 2, 3)) & 1
    lower = piles >> 4 | piles >> 8
    lower = lower | lower >> 8
    lower = lower | lower >> 16
    lower = lower | lower >> 32
    ready = piles & wanted(position.home)
    put_shares(out, AT.pile_empty, exists - at_most(sizes, 1), 1, 4)
    put_shares(out, AT.pile_single, 1 - at_most(sizes ^ 1, 1), 1, 4)
    put_shares(out, AT.pile_size, sizes, 10, 4)
    put_shares(out, AT.pile_bottom_rank, where(sizes, (last >> 2) + 1), 10, 4)
    put_shares(out, AT.pile_bottom_king, 1 - at_most(last >> 2 ^ RANKS - 1, 1), 1, 4)
    above, suits = (lanes_of(lasts) & 60) + 4, where(sizes, ACES ^ 1 << (last & 3))
    fits = suits & shortened(work_tops(position.work) >> above)
    put_shares(out, AT.pile_bottom_fits, where(fits, 1), 1, 4)
    parents = suits & shortened(sight.unseen >> above)
    put_shares(out, AT.pile_bottom_parents_unseen, _few(parents), 3, 4)
    awaited = shortened(counts(lower & sight.unseen))
    put_shares(out, AT.pile_lower_unseen, at_most(awaited, 16), 16, 4)
    put_shares(out, AT.pile_lower_depth, depth(lower, sight), 16, 4)
    cover = shortened(counts(piles & (ready & 0 - ready) - 1))
    put_shares(out, AT.pile_ready_nearness, where(sizes - cover, 4 - at_most(cover, 3)), 4, 4)

    nexts = lanes_of(_EACH_SUIT) & wanted(position.home)
    put_shares(out, AT.next_unseen, where(nexts & sight.unseen, 1), 1, 4)
    put_shares(out, AT.next_in_work, where(nexts & work_cards(position.work), 1), 1, 4)
    put_shares(out, AT.next_nearness, nearness(nexts, sight), 16, 4)


@inlined
def _bottom(pile: int) -> int:
    return pile & 1 << highest(pile | 1)


@inlined
def _write_ranks(work: Work, first: int, second: int, sight: Sight, out: Array) -> None:
    """Fields that follow one another are written together."""
    one, two, three, four = work
    bottoms = _bottom(one) | _bottom(two) | _bottom(three) | _bottom(four)
    sets = lanes_of((sight.unseen, work_cards(work), sight.waste, sight.burying))
    put_shares(out, AT.rank_unseen, by_rank(count_by_rank(sets)), 4, 40)
    near, present = lanes_of((nearness_by_rank(sight),)), lanes_of((any_by_rank(sight.waste),))
    put_shares(out, AT.rank_nearness, by_rank(near) + by_rank(present), 16, 10)
    sets = lanes_of((work_tops(work), bottoms, first, second))
    put_shares(out, AT.rank_tops, by_rank(count_by_rank(sets) << lanes_of((0, 0, 2, 2))), 4, 40)


@called
def show(episode: Record, view: int, out: Array, mask: Array) -> None:
    """Fill every value of the observation `out`, and of the action mask."""
    deal, position, known = episode.deal, load(episode.position), episode.recollection
    sight = sight_of(known, deal, position)
    one, two, three, four = position.work
    first, second = card_at(known, 0), card_at(known, 1)
    third, fourth = card_at(known, 2), card_at(known, 3)
    tops = lowest(one), lowest(two), lowest(three), lowest(four)
    uppermost = lowest(first), lowest(second), lowest(third), lowest(fourth)

    _write_position(deal, position, view, sight, out)
    for start in range(0, CARDS, 8):
        put_shares(out, AT.waste + start, eight_bytes(known.codes, known.top + start), CARDS, 8)
    _write_cards(lanes_of(tops + uppermost), sight, out)
    _write_piles(position, deal.piles, sight, out)
    _write_ranks(position.work, first, second, sight, out)
    put_shares(out, AT.waste_burying, _flags(known.burying_depths), 1, 16)
    put_shares(out, AT.legal, _flags(episode.legal), 1, 22)
    put_flags(mask, 0, episode.allowed)
    put_flags(mask, ACTION_COUNT - 16, episode.allowed >> ACTION_COUNT - 16)
    if view == OPEN:
        for spot in range(position.drawn, deal.spots):
            wait = spot - position.drawn
            out[AT.stock + deal.talon[index(spot)]] = _FORTIETHS[index(CARDS - wait)]
