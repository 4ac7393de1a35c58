"""Encoding an episode as its observation of 398 floats, each of which is a simple fraction.

All but the `stock` field of the open view comes from `Visible`, which holds nothing that the view
hides. SIMD vectors work out each field for all its cards, piles or ranks at once, a lane for each.
`store_fractions(out, start, vector, whole, n)` then writes n lanes, divided by `whole`.
"""

from typing import NamedTuple

import numpy as np

from solitario_env.engine.fields import AT, OPEN
from solitario_env.engine.position import (
    ACES,
    CARDS,
    CLUBS,
    RANKS,
    SUITS,
    CardNumber,
    CardSet,
    Position,
    SpotSet,
    Work,
    any_by_rank,
    card_at,
    count_by_rank,
    load,
    rank_of,
    rank_start,
    stock_size,
    suit_cards,
    suit_of,
    whole_ranks,
    work_cards,
    work_tops,
)
from solitario_env.engine.rules import existing_piles, store_mask, wanted
from solitario_env.jit import Array, Record, called, inlined, record_type
from solitario_env.jit.bits import highest_bit, index, lsb, members, msb_or_zero, only_if, popcount
from solitario_env.jit.simd import (
    Ints,
    int32_vector,
    int64_vector,
    load_eight,
    lowest_bits,
    minimum,
    narrowed,
    or_else,
    popcounts,
    store_fractions,
    ten_nibbles,
    unless,
    where,
    widened,
)

# What a view shows of the waste, kept up move by move so that no step has to walk through it.
#
# Depths are bit-sliced: `depth_bits[i]` is the set of cards whose depth has binary digit i. So all
# the cards sink or rise in a few operations, and so is the deepest card of any set found.


_DEPTH_BITS = 6
_EVERY_BIT = -1
#: A card's code is its number plus one, and 0 is no card. `codes` lists the waste from
#: `codes[top]` down to its bottom card at `codes[CARDS]`. Zeros follow. `track` always writes
#: above the top, so there is room for that even over a waste of 40 cards.
WASTE_TRACKER = record_type(
    cards="i8",
    burying="i8",  # those that lie above a lower card of their suit
    burying_depths="i8",  # the same, as a set of depths
    depth_bits=("i8", _DEPTH_BITS),
    top="i8",
    codes=("u1", 2 * CARDS + 8),
)


class Visible(NamedTuple):
    """Sets of cards, as far as the view shows them."""

    home: CardSet
    unseen: CardSet
    waste: CardSet
    burying: CardSet
    depth_bits: tuple[CardSet, CardSet, CardSet, CardSet]  # deeper cards count as 15 deep


@inlined
def card_of_code(code: int) -> CardSet:
    return 1 << code >> 1


@inlined
def track(tracker: Record, taken: CardSet, number: CardNumber, is_drawn: bool) -> None:
    """Remove the card `taken` from the top, if any. Lay card `number` there, if it `is_drawn`."""
    card, is_taken = is_drawn << number, taken != 0
    buries = is_drawn & (suit_cards(suit_of(number)) & card - 1 & tracker.cards != 0)
    # All the other cards sink or rise by one: a ripple carry, for all of them at once.
    rises = only_if(is_taken, _EVERY_BIT)
    carry = only_if(is_taken | is_drawn, tracker.cards & ~taken)
    for digit in range(_DEPTH_BITS):
        before = tracker.depth_bits[digit]
        tracker.depth_bits[digit] = before ^ carry
        carry &= before ^ rises
    tracker.cards ^= taken | card
    tracker.burying = tracker.burying & ~taken | buries << number
    tracker.burying_depths = tracker.burying_depths >> is_taken << is_drawn | buries
    tracker.codes[index(tracker.top - 1)] = number + 1
    tracker.top += is_taken - is_drawn


@called
def rebuild(tracker: Record, deal: Record, waste: SpotSet, only_top: bool) -> None:
    """Begin anew from the spots of the waste."""
    tracker.cards = tracker.burying = tracker.burying_depths = 0
    tracker.top = CARDS + 1
    for digit in range(_DEPTH_BITS):
        tracker.depth_bits[digit] = 0
    for spot in members(highest_bit(waste) if only_top else waste):
        track(tracker, 0, card_at(deal, spot), True)


@inlined
def card_at_depth(tracker: Record, depth: int) -> CardSet:
    return card_of_code(tracker.codes[index(tracker.top) + depth])


@inlined
def visible_cards(tracker: Record, deal: Record, position: Position) -> Visible:
    waste, bits = tracker.cards, tracker.depth_bits
    unseen = deal.deck & ~(position.home | work_cards(position.work) | waste)
    deep = bits[4] | bits[5]
    depth_bits = bits[0] | deep, bits[1] | deep, bits[2] | deep, bits[3] | deep
    return Visible(position.home, unseen, waste, tracker.burying, depth_bits)


@inlined
def _greatest(sets: Ints, visible: Visible, flip: int) -> Ints:
    """One more than the greatest `depth ^ flip` in each set, found digit by digit; 0 for none."""
    sets = sets & visible.waste
    found = where(sets, 1)
    for digit in range(3, -1, -1):
        having = sets & (visible.depth_bits[digit] ^ flip)
        found = found + where(having, 1 << digit)
        sets = or_else(having, sets)
    return narrowed(found)


@inlined
def depth(sets: Ints, visible: Visible) -> Ints:
    """How deep each set reaches into the waste: 1 for the top card, up to 16."""
    return _greatest(sets, visible, 0)


@inlined
def nearness(sets: Ints, visible: Visible) -> Ints:
    """How near each set comes to the top of the waste: 16 for the top card, down to 1."""
    return _greatest(sets, visible, _EVERY_BIT)


@inlined
def nearness_by_rank(visible: Visible) -> int:
    """One less than the nearness of each rank that is in the waste, in that rank's nibble."""
    cards, found = visible.waste, 0
    for digit in range(3, -1, -1):
        having = any_by_rank(cards & ~visible.depth_bits[digit])
        found |= having << digit
        cards &= ~(visible.depth_bits[digit] & whole_ranks(having))
    return found


# The fields of the observation.

#: What has changed since an observation was written. A draw changes only the talon, and a
#: work-to-work move only the arrangement of the work cards.
TALON, ARRANGEMENT, EVERYTHING = 1, 2, 3

_THIRTY_TWO = tuple(range(32))
_EACH_SUIT = tuple(CLUBS << suit for suit in range(SUITS))
_SUIT_COUNTS = sum(suits.bit_count() << 2 * suits for suits in range(15))  # two bits an entry
_SIXTEENTHS = np.arange(17, dtype=np.float32) / 16
_FORTIETHS = np.arange(CARDS + 1, dtype=np.float32) * (np.float32(1) / np.float32(CARDS))


@inlined
def _bit_lanes(bits: int) -> Ints:
    """A lane for each of the lowest 32 bits."""
    return bits >> int32_vector(_THIRTY_TWO) & 1


@inlined
def _count_suits(suits: Ints) -> Ints:
    """The size of each set of up to three suits, looked up in a constant."""
    return _SUIT_COUNTS >> suits + suits & 3


@inlined
def _codes(piles: Ints, club_codes: Ints) -> Ints:
    """The code of the card in each lane's lowest nibble, given that of the club of its rank."""
    bit = piles & ACES
    suit = (bit >> 1) - (bit >> 3)  # 1, 2, 4 and 8 give 0, 1, 2 and 3
    return where(bit, club_codes + suit)


@inlined
def _cards_numbered(numbers: Ints) -> Ints:
    """Each number's card as a set; empty for 64, the `lsb` of no card."""
    return 1 - (numbers >> 6) << (numbers & 63)


@inlined
def _lower_than_any(cards: Ints) -> Ints:
    """The cards that are lower than one of each set in its suit."""
    lower = cards >> 4 | cards >> 8
    lower = lower | lower >> 8
    lower = lower | lower >> 16
    return lower | lower >> 32


@inlined
def _encode_work(work: Work, out: Array) -> None:
    """Each pile's codes from its top down: two depths to a vector, and four to a round."""
    one, two, three, four = work
    a, b = rank_start(lsb(one)), rank_start(lsb(two))
    c, d = rank_start(lsb(three)), rank_start(lsb(four))
    one, two, three, four = one >> a, two >> b, three >> c, four >> d
    shifts = int32_vector((0, 0, 0, 0, SUITS, SUITS, SUITS, SUITS))
    clubs = int32_vector((a, b, c, d, a, b, c, d)) + shifts + 1
    store_fractions(out, AT.work + 8, _bit_lanes(0), 1, 32)
    for start in range(0, CARDS, 16):
        piles = int32_vector((one, two, three, four, one, two, three, four)) >> shifts
        store_fractions(out, AT.work + start, _codes(piles, clubs + start), CARDS, 8)
        if start + 8 < CARDS:
            deeper = _codes(piles >> 8, clubs + start + 8)
            store_fractions(out, AT.work + start + 8, deeper, CARDS, 8)
        one, two, three, four = one >> 16, two >> 16, three >> 16, four >> 16
        if not one | two | three | four:
            break


@inlined
def _encode_totals(
    deal: Record, position: Position, view: int, visible: Visible, out: Array
) -> None:
    store_fractions(out, AT.foundations, popcounts(int64_vector(_EACH_SUIT) & position.home), 10, 4)
    out[AT.stock_size] = _FORTIETHS[index(stock_size(deal, position))]
    out[AT.waste_size] = _FORTIETHS[index(popcount(position.waste))]
    out[AT.score] = _FORTIETHS[index(popcount(position.home))]
    out[AT.view_kind] = _SIXTEENTHS[index(8 * view)]
    out[AT.work_piles] = _SIXTEENTHS[index(4 * deal.piles)]
    out[AT.burying_count] = _SIXTEENTHS[index(min(popcount(visible.burying), 16))]


@inlined
def _encode_cards(numbers: Ints, visible: Visible, out: Array) -> None:
    """`numbers` are those of the cards in play, with 64 where there is none."""
    cards, club = _cards_numbered(numbers), rank_start(numbers)
    lower = suit_cards(suit_of(numbers)) & (1 << club) - 1
    cousins = where(cards, ACES << club) ^ cards
    in_waste = narrowed(popcounts(lower & visible.waste))
    store_fractions(out, AT.card_rank, rank_of(narrowed(where(cards, club + SUITS))), 10, 8)
    store_fractions(out, AT.card_distance, narrowed(popcounts(lower & ~visible.home)), 9, 8)
    store_fractions(out, AT.card_buries, minimum(in_waste, 1), 1, 8)
    store_fractions(out, AT.card_lower_in_waste, minimum(in_waste, 4), 4, 8)
    store_fractions(out, AT.card_lower_depth, depth(lower, visible), 16, 8)
    store_fractions(out, AT.card_lower_unseen, narrowed(popcounts(lower & visible.unseen)), 9, 8)
    store_fractions(out, AT.card_child_nearness, nearness(cousins >> SUITS, visible), 16, 8)

    # Each set is shifted so that the rank below the card's comes to the lowest nibble.
    suits = narrowed(cousins >> club)
    unseen = narrowed(visible.unseen << SUITS >> club)
    burying = narrowed(visible.burying << SUITS >> club)
    left = narrowed(~visible.home << SUITS >> club)
    store_fractions(out, AT.card_parents_unseen, _count_suits(suits & unseen >> 2 * SUITS), 3, 8)
    store_fractions(out, AT.card_children_unseen, _count_suits(suits & unseen), 3, 8)
    store_fractions(out, AT.card_children_burying, _count_suits(suits & burying), 3, 8)
    store_fractions(out, AT.card_children_left, _count_suits(suits & left), 3, 8)


@inlined
def _bottoms(work: Work) -> tuple[int, int, int, int]:
    return msb_or_zero(work[0]), msb_or_zero(work[1]), msb_or_zero(work[2]), msb_or_zero(work[3])


@inlined
def _parent_suits(work: Work) -> tuple[Ints, Ints]:
    """For each pile's bottom card: the suits of its parents, and the first card of their rank."""
    suits = where(
        narrowed(popcounts(int64_vector(work))), ACES ^ 1 << suit_of(int32_vector(_bottoms(work)))
    )
    return suits, rank_start(int64_vector(_bottoms(work))) + SUITS


@inlined
def _encode_piles(deal: Record, position: Position, out: Array) -> None:
    """What the work piles and the foundations tell by themselves."""
    work = position.work
    piles, bottom = int64_vector(work), int32_vector(_bottoms(work))
    sizes = narrowed(popcounts(piles))
    store_fractions(out, AT.pile_empty, unless(piles, existing_piles(deal)), 1, 4)
    store_fractions(out, AT.pile_single, unless(sizes - 1, 1), 1, 4)
    store_fractions(out, AT.pile_size, sizes, 10, 4)
    store_fractions(out, AT.pile_bottom_rank, where(sizes, rank_of(bottom) + 1), 10, 4)
    store_fractions(out, AT.pile_bottom_king, unless(rank_of(bottom) - (RANKS - 1), 1), 1, 4)
    suits, above = _parent_suits(work)
    store_fractions(
        out, AT.pile_bottom_fits, where(suits & narrowed(work_tops(work) >> above), 1), 1, 4
    )
    ready = lowest_bits(piles & wanted(position.home))
    cover = narrowed(popcounts(piles & ready - 1))  # the whole pile, if no card is ready
    store_fractions(out, AT.pile_ready_nearness, where(sizes - cover, 4 - minimum(cover, 3)), 4, 4)

    one, two, three, four = work
    bottoms = highest_bit(one) | highest_bit(two) | highest_bit(three) | highest_bit(four)
    counts = count_by_rank(int64_vector((work_tops(work), bottoms)))
    store_fractions(out, AT.rank_tops, ten_nibbles(counts), 4, 20)  # and `rank_bottoms`


@inlined
def _encode_pile_needs(work: Work, visible: Visible, out: Array) -> None:
    suits, above = _parent_suits(work)
    parents = suits & narrowed(visible.unseen >> above)
    store_fractions(out, AT.pile_bottom_parents_unseen, _count_suits(parents), 3, 4)
    lower = _lower_than_any(int64_vector(work))
    awaited = narrowed(popcounts(lower & visible.unseen))
    store_fractions(out, AT.pile_lower_unseen, minimum(awaited, 16), 16, 4)
    store_fractions(out, AT.pile_lower_depth, depth(lower, visible), 16, 4)


@inlined
def _encode_foundations(position: Position, visible: Visible, out: Array) -> None:
    nexts = int64_vector(_EACH_SUIT) & wanted(position.home)
    store_fractions(out, AT.next_unseen, where(nexts & visible.unseen, 1), 1, 4)
    store_fractions(out, AT.next_in_work, where(nexts & work_cards(position.work), 1), 1, 4)
    store_fractions(out, AT.next_nearness, nearness(nexts, visible), 16, 4)


@inlined
def _encode_ranks(work: Work, tracker: Record, visible: Visible, out: Array) -> None:
    """Fields that follow one another are written together."""
    sets = int64_vector((visible.unseen, work_cards(work), visible.waste, visible.burying))
    store_fractions(out, AT.rank_unseen, ten_nibbles(count_by_rank(sets)), 4, 40)
    near = ten_nibbles(int64_vector((nearness_by_rank(visible),)))
    present = ten_nibbles(int64_vector((any_by_rank(visible.waste),)))
    store_fractions(out, AT.rank_nearness, near + present, 16, 10)
    uppermost = int64_vector((card_at_depth(tracker, 0), card_at_depth(tracker, 1)))
    store_fractions(out, AT.rank_waste_top, where(ten_nibbles(uppermost), 1), 1, 20)


@inlined
def _encode_talon(episode: Record, view: int, visible: Visible, out: Array) -> None:
    deal, position, tracker = episode.deal, load(episode.position), episode.tracker
    store_fractions(out, AT.stock, _bit_lanes(visible.unseen), 1, 32)
    store_fractions(out, AT.stock + 32, _bit_lanes(visible.unseen >> 32), 1, 8)
    for start in range(0, CARDS, 8):
        codes = widened(load_eight(tracker.codes, tracker.top + start))
        store_fractions(out, AT.waste + start, codes, CARDS, 8)
    _encode_totals(deal, position, view, visible, out)
    _encode_foundations(position, visible, out)
    _encode_ranks(position.work, tracker, visible, out)
    store_fractions(out, AT.waste_burying, _bit_lanes(tracker.burying_depths), 1, 16)
    if view == OPEN:
        for spot in range(position.drawn, deal.spots):
            wait = spot - position.drawn
            out[index(AT.stock + card_at(deal, spot))] = _FORTIETHS[index(CARDS - wait)]


@called
def encode(episode: Record, view: int, changed: int, out: Array, mask: Array) -> None:
    """Fill the action mask, and those values of the observation `out` that may have `changed`."""
    deal, position, tracker = episode.deal, load(episode.position), episode.tracker
    visible = visible_cards(tracker, deal, position)
    one, two, three, four = position.work
    first, second = card_at_depth(tracker, 0), card_at_depth(tracker, 1)
    third, fourth = card_at_depth(tracker, 2), card_at_depth(tracker, 3)
    tops = lsb(one), lsb(two), lsb(three), lsb(four)
    uppermost = lsb(first), lsb(second), lsb(third), lsb(fourth)
    _encode_cards(int64_vector(tops + uppermost), visible, out)
    _encode_pile_needs(position.work, visible, out)
    store_fractions(out, AT.legal, _bit_lanes(episode.legal), 1, 22)
    store_mask(mask, episode.allowed)
    if changed & TALON:
        _encode_talon(episode, view, visible, out)
    if changed & ARRANGEMENT:
        _encode_work(position.work, out)
        _encode_piles(deal, position, out)
