"""Moves to the foundations that can never lose a game, which every search plays at once."""

from solitario_env.engine.actions import ALL_ACTIONS, WASTE_TO_FOUNDATION, ActionSet
from solitario_env.engine.card_sets import ACES, CLUBS, SUITS, CardSet, whole_ranks
from solitario_env.engine.position import Position, waste_top
from solitario_env.engine.rules import play, wanted, work_to_foundation
from solitario_env.jit.arrays import Record
from solitario_env.jit.bits import lowest_bit, lsb
from solitario_env.jit.decorators import inlined

_ACES_AND_TWOS: CardSet = ACES | ACES << SUITS


@inlined
def safe_cards(home: CardSet) -> CardSet:
    """The cards that can go to their foundation at no loss: the others are within two ranks.

    Such a card is useful only to carry a child, one rank lower. But every child is then either
    home or wanted there, and could go there instead. That child in turn can carry nothing: the
    cards two ranks lower are all home, in this card's own suit too. So any winning line still
    wins with these moves made first.
    """
    complete = whole_ranks(home & home >> 1 & home >> 2 & home >> 3 & CLUBS)
    return wanted(home) & (complete << 2 * SUITS | _ACES_AND_TWOS)


@inlined
def safe_action(deal: Record, position: Position, actions: ActionSet) -> ActionSet:
    """One of `actions` that takes a safe card to its foundation, as a set of one; or none."""
    safe = safe_cards(position.home)
    from_waste = (waste_top(deal, position.waste) & safe != 0) << WASTE_TO_FOUNDATION
    return lowest_bit((from_waste | work_to_foundation(position.work, safe)) & actions)


@inlined
def with_safe_cards_home(deal: Record, position: Position) -> Position:
    while True:
        safe = safe_action(deal, position, ALL_ACTIONS)
        if not safe:
            return position
        position = play(deal, position, lsb(safe))
