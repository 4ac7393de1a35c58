"""Writing the observation. Each value is a small whole number over a fixed whole.

All but the `stock` field of the open view comes from a `Sight`, which holds nothing that the view
hides. Lanes work out each field for all its cards, piles or ranks at once.
"""

import types
from typing import Any, NamedTuple

import numpy as np

from solitario_env.engine.bits import count, highest, index, lowest
from solitario_env.engine.compiling import inlined
from solitario_env.engine.fields import OBSERVATION_FIELDS, OPEN, TABLE
from solitario_env.engine.int_lanes import (
    Ints,
    at_most,
    counts,
    headroom,
    lane,
    lanes_of,
    lowests,
    or_else,
    put_shares,
    where,
)
from solitario_env.engine.layout import ACES, ALL_CARDS, CARDS, CLUBS, Array, Position, Record
from solitario_env.engine.rules import children, top, wanted, work_cards

# Where each field starts. Numba reads a module's attributes as constants.
AT: Any = types.ModuleType("field_starts")
vars(AT).update({name: field.slice.start for name, field in OBSERVATION_FIELDS.items()})

_DEEP = 15  # deeper cards of the waste count as this deep
_EIGHT, _SIXTEEN = tuple(range(8)), tuple(range(16))
_EACH_RANK = tuple(ACES << 4 * rank & ALL_CARDS for rank in range(16))
_EACH_SUIT = tuple(CLUBS << suit for suit in range(4))
_KINGS = ACES << 36
_FORTIETHS = np.arange(CARDS + 1, dtype=np.float32) * (np.float32(1) / np.float32(CARDS))
_HIGHER_IN_SUIT = np.array([CLUBS << card + 4 & ALL_CARDS for card in range(CARDS)])


class Sight(NamedTuple):
    """Sets of cards, as far as the view shows them."""

    home: int
    unseen: int
    waste: int
    burying: int  # the waste cards that lie above a lower card of their suit
    depths: Ints  # lane i: the waste cards whose depth has binary digit i


@inlined
def _scan_waste(deal: Record, position: Position, spots: int, out: Array) -> Sight:
    """Walk up the spots of the waste that are in sight, and list their cards."""
    nothing = lanes_of(_EIGHT) & 0
    for start in range(0, CARDS, 8):
        put_shares(out, AT.waste + start, nothing, 1, 8)
    waste = waiting = burying = flags = 0
    depths = lanes_of((0, 0, 0, 0))
    for depth in range(count(spots) - 1, -1, -1):
        number = deal.talon[index(lowest(spots))]
        spots &= spots - 1
        card = 1 << number
        out[index(AT.waste + depth)] = _FORTIETHS[index(number + 1)]
        waste |= card
        burying |= card & waiting
        flags = 2 * flags + (waiting >> number & 1)
        waiting |= _HIGHER_IN_SUIT[number]
        depths = depths | where(lanes_of((1, 2, 4, 8)) & min(depth, _DEEP), card)
    put_shares(out, AT.waste_burying, flags >> lanes_of(_SIXTEEN) & 1, 1, 16)
    unseen = deal.deck & ~(position.home | work_cards(position.work) | waste)
    return Sight(position.home, unseen, waste, burying, depths)


@inlined
def _extreme(sets: Ints, sight: Sight, flip: int) -> Ints:
    """One more than the greatest `depth ^ flip` in each set, found digit by digit; 0 for none."""
    sets = sets & sight.waste
    found = at_most(sets, 1)
    for digit in range(3, -1, -1):
        having = sets & (lane(sight.depths, digit) ^ flip)
        found = found + where(having, 1 << digit)
        sets = or_else(having, sets)
    return found


@inlined
def _depth(sets: Ints, sight: Sight) -> Ints:
    """How deep each set reaches into the waste: 1 for the top card, up to 16."""
    return _extreme(sets, sight, 0)


@inlined
def _nearness(sets: Ints, sight: Sight) -> Ints:
    """How near each set comes to the top of the waste: 16 for the top card, down to 1."""
    return _extreme(sets, sight, -1)


@inlined
def _cousins(cards: Ints) -> Ints:
    return where(cards, ACES << (lowests(cards) & 60) ^ cards)


@inlined
def _write_position(deal: Record, position: Position, view: int, sight: Sight, out: Array) -> None:
    for start in range(0, CARDS, 8):
        put_shares(out, AT.stock + start, (sight.unseen >> start) >> lanes_of(_EIGHT) & 1, 1, 8)
    if view == OPEN:
        for spot in range(position.drawn, deal.spots):
            wait = spot - position.drawn
            out[AT.stock + deal.talon[index(spot)]] = _FORTIETHS[index(CARDS - wait)]

    one, two, three, four = position.work
    piles = lanes_of((one, two, three, four, one, two, three, four))
    piles = piles & piles - lanes_of((0, 0, 0, 0, 1, 1, 1, 1))
    for start in range(0, CARDS, 8):
        put_shares(out, AT.work + start, where(piles, lowests(piles) + 1), CARDS, 8)
        piles = piles & piles - 1
        piles = piles & piles - 1

    put_shares(out, AT.foundations, counts(lanes_of(_EACH_SUIT) & position.home), 10, 4)
    out[AT.stock_size] = _FORTIETHS[index(deal.spots - position.drawn)]
    out[AT.waste_size] = _FORTIETHS[index(count(position.waste))]
    out[AT.score] = _FORTIETHS[index(count(position.home))]
    out[AT.view_kind], out[AT.work_piles] = view * 0.5, deal.piles * 0.25
    out[AT.burying_count] = min(count(sight.burying), 16) * 0.0625


@inlined
def _write_cards(cards: Ints, sight: Sight, out: Array) -> None:
    number = lowests(cards)
    lower = where(cards, CLUBS << (number & 3) & cards - 1)
    cousins = _cousins(cards)
    above, below = cousins << 4, cousins >> 4
    in_waste = counts(lower & sight.waste)
    put_shares(out, AT.card_rank, where(cards, (number >> 2) + 1), 10, 8)
    put_shares(out, AT.card_distance, counts(lower & ~sight.home), 9, 8)
    put_shares(out, AT.card_buries, at_most(in_waste, 1), 1, 8)
    put_shares(out, AT.card_lower_in_waste, at_most(in_waste, 4), 4, 8)
    put_shares(out, AT.card_lower_depth, _depth(lower, sight), 16, 8)
    put_shares(out, AT.card_lower_unseen, counts(lower & sight.unseen), 9, 8)
    put_shares(out, AT.card_parents_unseen, counts(above & sight.unseen), 3, 8)
    put_shares(out, AT.card_children_unseen, counts(below & sight.unseen), 3, 8)
    put_shares(out, AT.card_children_burying, counts(below & sight.burying), 3, 8)
    put_shares(out, AT.card_children_left, counts(below & ~sight.home), 3, 8)
    put_shares(out, AT.card_child_nearness, _nearness(below, sight), 16, 8)


@inlined
def _write_piles(position: Position, pile_count: int, sight: Sight, out: Array) -> None:
    one, two, three, four = position.work
    piles = lanes_of(position.work)
    sizes, last = counts(piles), 63 - headroom(piles | 1)
    bottoms = piles & 1 << last
    exists = (1 << pile_count) - 1 >> lanes_of((0, 1, 2, 3)) & 1
    taken = children(top(one)) | children(top(two)) | children(top(three)) | children(top(four))
    lower = piles >> 4 | piles >> 8
    lower = lower | lower >> 8
    lower = lower | lower >> 16
    lower = lower | lower >> 32
    ready = piles & wanted(position.home)
    put_shares(out, AT.pile_empty, exists - at_most(sizes, 1), 1, 4)
    put_shares(out, AT.pile_single, 1 - at_most(sizes ^ 1, 1), 1, 4)
    put_shares(out, AT.pile_size, sizes, 10, 4)
    put_shares(out, AT.pile_bottom_rank, where(piles, (last >> 2) + 1), 10, 4)
    put_shares(out, AT.pile_bottom_king, counts(piles & _KINGS), 1, 4)
    put_shares(out, AT.pile_bottom_fits, counts(bottoms & taken), 1, 4)
    parents = _cousins(bottoms) << 4 & sight.unseen
    put_shares(out, AT.pile_bottom_parents_unseen, counts(parents), 3, 4)
    put_shares(out, AT.pile_lower_unseen, at_most(counts(lower & sight.unseen), 16), 16, 4)
    put_shares(out, AT.pile_lower_depth, _depth(lower, sight), 16, 4)
    cover = counts(piles & (ready & 0 - ready) - 1)
    put_shares(out, AT.pile_ready_nearness, where(ready, 4 - at_most(cover, 3)), 4, 4)

    nexts = lanes_of(_EACH_SUIT) & wanted(position.home)
    put_shares(out, AT.next_unseen, counts(nexts & sight.unseen), 1, 4)
    put_shares(out, AT.next_in_work, counts(nexts & work_cards(position.work)), 1, 4)
    put_shares(out, AT.next_nearness, _nearness(nexts, sight), 16, 4)


@inlined
def _bottom(pile: int) -> int:
    return pile & 1 << highest(pile | 1)


@inlined
def _write_ranks(position: Position, first: int, second: int, sight: Sight, out: Array) -> None:
    one, two, three, four = position.work
    tops = top(one) | top(two) | top(three) | top(four)
    bottoms = _bottom(one) | _bottom(two) | _bottom(three) | _bottom(four)
    ranks = lanes_of(_EACH_RANK)
    put_shares(out, AT.rank_unseen, counts(ranks & sight.unseen), 4, 10)
    put_shares(out, AT.rank_in_work, counts(ranks & work_cards(position.work)), 4, 10)
    put_shares(out, AT.rank_in_waste, counts(ranks & sight.waste), 4, 10)
    put_shares(out, AT.rank_burying, counts(ranks & sight.burying), 4, 10)
    put_shares(out, AT.rank_nearness, _nearness(ranks, sight), 16, 10)
    put_shares(out, AT.rank_tops, counts(ranks & tops), 4, 10)
    put_shares(out, AT.rank_bottoms, counts(ranks & bottoms), 4, 10)
    put_shares(out, AT.rank_waste_top, counts(ranks & first), 1, 10)
    put_shares(out, AT.rank_waste_second, counts(ranks & second), 1, 10)


@inlined
def write_observation(deal: Record, position: Position, legal: int, view: int, out: Array) -> None:
    """Fill every value of `out`. `legal` holds the actions that the bare rules allow."""
    spots = _bottom(position.waste) if view == TABLE else position.waste
    sight = _scan_waste(deal, position, spots, out)
    ones, twos = lane(sight.depths, 0), lane(sight.depths, 1)
    shallow = sight.waste & ~(lane(sight.depths, 2) | lane(sight.depths, 3))
    first, second = shallow & ~ones & ~twos, shallow & ones & ~twos
    third, fourth = shallow & ~ones & twos, shallow & ones & twos
    one, two, three, four = position.work
    cards = lanes_of((top(one), top(two), top(three), top(four), first, second, third, fourth))

    _write_position(deal, position, view, sight, out)
    _write_cards(cards, sight, out)
    _write_piles(position, deal.piles, sight, out)
    _write_ranks(position, first, second, sight, out)
    put_shares(out, AT.legal, legal >> lanes_of(_SIXTEEN) & 1, 1, 16)
    put_shares(out, AT.legal + 16, (legal >> 16) >> lanes_of(_EIGHT) & 1, 1, 6)
