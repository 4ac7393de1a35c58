"""How many work piles a set of cards needs, if it may be arranged at will."""

from solitario_env.engine.bits import count
from solitario_env.engine.compiling import inlined
from solitario_env.engine.layout import ACES, CLUBS, RANKS


@inlined
def count_by_rank(cards: int) -> int:
    """Each rank's four bits replaced by how many of them are set."""
    pairs = cards - (cards >> 1 & 5 * CLUBS)
    return (pairs & 3 * CLUBS) + (pairs >> 2 & 3 * CLUBS)


@inlined
def any_by_rank(cards: int) -> int:
    """Each rank's four bits replaced by 1 if any of them is set."""
    return (cards | cards >> 1 | cards >> 2 | cards >> 3) & CLUBS


@inlined
def fewest_runs(cards: int) -> int:
    """The fewest work piles that can hold exactly these cards.

    A card begins a pile unless it has a parent to lie on. Two neighbouring ranks pair up as far
    as their counts allow, except when each has just one card and those share a suit.
    """
    counts = count_by_rank(cards)
    surplus = (counts | 8 * CLUBS) - (counts >> 4)
    surplus &= (surplus >> 3 & CLUBS) * 7
    unpaired = (
        count(surplus & CLUBS) + 2 * count(surplus & 2 * CLUBS) + 4 * count(surplus & 4 * CLUBS)
    )
    differs = any_by_rank(counts ^ CLUBS | cards ^ cards >> 4)
    return unpaired + count(~differs & CLUBS)


@inlined
def fewest_runs_with(cards: int, fillers: int) -> int:
    """A lower bound on the piles that hold `cards`, if any of `fillers` may join them."""
    runs = going = 0
    for rank in range(RANKS - 1, -1, -1):
        needed = count(cards >> 4 * rank & ACES)
        runs += max(needed - going, 0)
        going = min(max(needed, going), count((cards | fillers) >> 4 * rank & ACES))
    return runs
