"""How many work piles a set of cards needs, if it may be arranged at will.

The features describe positions by these bounds, and the solver's relaxation prunes by them.
"""

from solitario_env.engine.card_sets import (
    CLUBS,
    RANKS,
    SUITS,
    CardSet,
    any_by_rank,
    count_by_rank,
    count_of_rank,
)
from solitario_env.jit.bits import popcount
from solitario_env.jit.decorators import inlined


@inlined
def _subtract_nibbles(left: int, right: int) -> int:
    """`max(left - right, 0)` in each nibble, for nibbles up to 7."""
    difference = (left | 8 * CLUBS) - right  # a nibble keeps its 8 unless it went below zero
    return difference & (difference >> 3 & CLUBS) * 7


@inlined
def _sum_of_nibbles(nibbles: int) -> int:
    """The sum of nibbles that are each at most 7."""
    ones, twos, fours = nibbles & CLUBS, nibbles & 2 * CLUBS, nibbles & 4 * CLUBS
    return popcount(ones) + 2 * popcount(twos) + 4 * popcount(fours)


@inlined
def fewest_piles(cards: CardSet) -> int:
    """The fewest work piles that can hold exactly these cards.

    A card begins a pile unless it has a parent to lie on. Two neighbouring ranks pair up as far
    as their counts allow, except when each has just one card and those share a suit.
    """
    counts = count_by_rank(cards)
    unpaired = _sum_of_nibbles(_subtract_nibbles(counts, counts >> SUITS))
    not_single, unlike_next_rank = counts ^ CLUBS, cards ^ cards >> SUITS
    return unpaired + popcount(~any_by_rank(not_single | unlike_next_rank) & CLUBS)


@inlined
def fewest_piles_with(cards: CardSet, fillers: CardSet) -> int:
    """A lower bound on the piles that hold `cards`, if any of `fillers` may join them."""
    piles = open_piles = 0
    for rank in range(RANKS - 1, -1, -1):
        needed = count_of_rank(cards, rank)
        piles += max(needed - open_piles, 0)
        open_piles = min(max(needed, open_piles), count_of_rank(cards | fillers, rank))
    return piles
