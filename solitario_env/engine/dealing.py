"""Shuffling, and numbered deals."""

from solitario_env.engine.card_sets import SUITS
from solitario_env.engine.position import PILES
from solitario_env.jit.arrays import Record
from solitario_env.jit.bits import index, remainder, splitmix
from solitario_env.jit.decorators import called, inlined


@inlined
def shuffle_talon(deal: Record, first: int, end: int, state: int) -> int:
    """A Fisher-Yates shuffle of some spots. It takes and returns a SplitMix64 state."""
    cards = deal.talon
    for i in range(end - 1, first, -1):
        state, bits = splitmix(state)
        j = index(first + remainder(bits, i - first + 1))
        cards[index(i)], cards[j] = cards[j], cards[index(i)]
    return state


@called
def deal_numbered(deal: Record, number: int, ranks: int, piles: int) -> None:
    """Fill `deal` with the deal of that number, by the shuffle that `docs/rules.md` describes."""
    size = SUITS * ranks
    cards = deal.talon
    for suit in range(SUITS):
        for rank in range(ranks):
            cards[index(suit * ranks + rank)] = SUITS * rank + suit
    shuffle_talon(deal, 0, size, number)

    for pile in range(PILES):
        deal.start.work[pile] = (pile < piles) << cards[pile]
    for spot in range(size - piles):
        cards[spot] = cards[index(spot + piles)]
    deal.barred = 0
    deal.start.home, deal.start.waste, deal.start.drawn = 0, 1, 1
    deal.number, deal.deck, deal.piles, deal.spots = number, (1 << size) - 1, piles, size - piles
