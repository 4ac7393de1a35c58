"""Numbered deals."""

from solitario_env.engine.card_sets import SUITS
from solitario_env.engine.state import PILES
from solitario_env.jit.arrays import Record
from solitario_env.jit.bits import index, remainder, splitmix
from solitario_env.jit.decorators import called


@called
def deal_numbered(deal: Record, number: int, ranks: int, piles: int) -> None:
    """Fill `deal` with the deal of that number, by the shuffle that `docs/rules.md` describes."""
    size = SUITS * ranks
    cards = deal.talon
    for suit in range(SUITS):
        for rank in range(ranks):
            cards[index(suit * ranks + rank)] = SUITS * rank + suit
    state = number
    for i in range(size - 1, 0, -1):
        state, bits = splitmix(state)
        j = index(remainder(bits, i + 1))
        cards[index(i)], cards[j] = cards[j], cards[index(i)]

    for pile in range(PILES):
        deal.start.work[pile] = (pile < piles) << cards[pile]
    for spot in range(size - piles):
        cards[spot] = cards[index(spot + piles)]
    deal.barred = 0
    deal.start.home, deal.start.waste, deal.start.drawn = 0, 1, 1
    deal.number, deal.deck, deal.piles, deal.spots = number, (1 << size) - 1, piles, size - piles
