"""The relaxation, an easier game that is quick to search: the work cards may be rearranged at will.

Its position is just the waste, the foundations and the number drawn. A card may join or leave the
work piles if some arrangement of them has it on top. Every real move is such a move, or changes
nothing here, so a position that is lost in this game is lost in the real one. Safe cards go home
at once in both: one in a work pile is on top or carries a safe top, so it always can.

As in the real game, a work card's move to its foundation can as well follow a draw. So no draw is
tried straight after one, unless it has let a safe card leave the waste.
"""

from typing import NamedTuple

import numpy as np

from solitario_env.engine.position import (
    CARDS,
    SUITS,
    CardSet,
    Position,
    SpotSet,
    count_of_rank,
    lowest_rank,
    rank_start,
    suit_cards,
    waste_top,
    work_cards,
)
from solitario_env.engine.rules import wanted
from solitario_env.jit import Array, Record, called, inlined, kernel, record_type
from solitario_env.jit.bits import (
    SIGN_BIT,
    highest_bit,
    index,
    lowest_bit,
    lsb,
    mix,
    only_if,
    popcount,
    slot_of,
)
from solitario_env.nnue.position_features import fewest_piles
from solitario_env.search.equivalence import safe_cards

_FRAME = record_type(work="i8", home="i8", waste="i8", drawn="i8", key="i8", untried="i8")
_DRAW = 1 << CARDS  # stands among the cards to move
_IS_WON = SIGN_BIT
_FIRST_ANSWERS = 1 << 14

#: So many positions of this game take about as long as one of the real game, and count as one.
CHEAPER = 16


class Relaxation(NamedTuple):
    """The answers known for one deal, and room for a depth-first search."""

    answers: Array  # keys, with `_IS_WON` added where the easier game is won; new ones push out old
    stack: Array
    visited: Array


def new_relaxation() -> Relaxation:
    stack = np.zeros(3 * CARDS + 1, _FRAME)
    return Relaxation(np.zeros(_FIRST_ANSWERS, np.int64), stack, np.zeros(1, np.int64))


def enlarged(relaxation: Relaxation, size: int) -> Relaxation:
    """The same answers in a table of a larger power of two."""
    answers = np.zeros(size, np.int64)
    for part in np.split(relaxation.answers, 16):  # so that Ctrl-C is heard in between
        _copy_answers(part, answers)
    return relaxation._replace(answers=answers)


@inlined
def _slot(answers: Array, key: int) -> int:
    return slot_of(mix(key), len(answers))


@kernel
def _copy_answers(old: Array, new: Array) -> None:
    for i in range(len(old)):
        if old[i]:
            new[_slot(new, old[i] & ~_IS_WON)] = old[i]


@inlined
def _fits_on_top(card: CardSet, others: CardSet, piles: int) -> bool:
    """Whether the piles can hold the card and the others, with nothing on the card."""
    start = rank_start(lsb(card))
    from_its_rank_up = (others | card) >> start
    up_to_its_rank = others & (1 << start + SUITS) - 1
    in_both = count_of_rank(others, lowest_rank(card))
    return fewest_piles(from_its_rank_up) + fewest_piles(up_to_its_rank) - in_both <= piles


@inlined
def _enter(
    frame: Record,
    deal: Record,
    work: CardSet,
    home: CardSet,
    waste: SpotSet,
    drawn: int,
    may_draw: bool,
) -> None:
    while True:
        safe = safe_cards(home) & (work | waste_top(deal, waste))
        if not safe:
            break
        waste ^= only_if(safe & ~work != 0, highest_bit(waste))
        may_draw |= safe & ~work != 0
        work = work & ~safe
        home = home | safe
    frame.work, frame.home, frame.waste, frame.drawn = work, home, waste, drawn
    may_draw &= drawn < deal.spots
    frame.untried = wanted(home) & work | waste_top(deal, waste) | _DRAW * may_draw
    key = (waste << 6 | drawn) << 1 | may_draw
    for suit in range(SUITS):
        key = key << 4 | popcount(home & suit_cards(suit))
    frame.key = key


@called
def is_hopeless(relaxation: Relaxation, deal: Record, position: Position, most: int) -> bool:
    """True only if the position is certainly lost. It gives up after `most` positions."""
    answers, stack = relaxation.answers, relaxation.stack
    depth = 0
    budget = most
    work = work_cards(position.work)
    _enter(stack[0], deal, work, position.home, position.waste, position.drawn, True)
    is_new = True
    while depth >= 0:
        frame = stack[index(depth)]
        work, home, waste, drawn = frame.work, frame.home, frame.waste, frame.drawn
        if is_new:
            known = answers[_slot(answers, frame.key)]
            if home == deal.deck or known == frame.key | _IS_WON:
                for i in range(depth):
                    answers[_slot(answers, stack[i].key)] = stack[i].key | _IS_WON
                break
            frame.untried *= known != frame.key
            if frame.untried and budget <= 0:
                break
            budget -= 1
        is_new = False
        if not frame.untried:
            answers[_slot(answers, frame.key)] = frame.key
            depth -= 1
            continue

        card = lowest_bit(frame.untried)
        frame.untried ^= card
        lifted = waste ^ highest_bit(waste)
        if card == _DRAW:
            waste = waste | 1 << drawn
            drawn = drawn + 1
        elif card & work:
            if not _fits_on_top(card, work ^ card, deal.piles):
                continue
            work = work ^ card
            home = home | card
        elif _fits_on_top(card, work, deal.piles):
            # If its foundation wants the card, it can go on from the top of its pile.
            work = work | card
            waste = lifted
        elif card & wanted(home):
            home = home | card
            waste = lifted
        else:
            continue
        depth += 1
        is_new = True
        _enter(stack[index(depth)], deal, work, home, waste, drawn, not card & frame.work)
    relaxation.visited[0] += most - budget
    return depth < 0
