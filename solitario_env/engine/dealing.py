"""Numbered deals, and the stream that picks one deal after another."""

from solitario_env.engine.bits import GOLDEN_GAMMA, index, mix, remainder, wrapping_add
from solitario_env.engine.compiling import called, inlined
from solitario_env.engine.layout import PILES, Record


@inlined
def splitmix(state: int) -> tuple[int, int]:
    """SplitMix64: the next state, and 64 random bits."""
    state = wrapping_add(state, GOLDEN_GAMMA)
    return state, mix(state)


@called
def deal_numbered(deal: Record, number: int, ranks: int, piles: int) -> None:
    """Fill `deal` with the deal of that number."""
    size = 4 * ranks
    cards = deal.talon
    for suit in range(4):
        for rank in range(ranks):
            cards[index(suit * ranks + rank)] = 4 * rank + suit
    state = number
    for i in range(size - 1, 0, -1):
        state, bits = splitmix(state)
        j = index(remainder(bits, i + 1))
        cards[index(i)], cards[j] = cards[j], cards[index(i)]

    for pile in range(PILES):
        deal.start.work[pile] = (pile < piles) << cards[pile]
    for spot in range(size - piles):
        cards[spot] = cards[index(spot + piles)]
    deal.start.home, deal.start.waste, deal.start.drawn = 0, 1, 1
    deal.number, deal.deck, deal.piles, deal.spots = number, (1 << size) - 1, piles, size - piles
