"""The ways out of a position that has only work-to-work moves, by a table and with no search.

When only work-to-work moves are legal, no pile is empty, and a move to a top one rank higher bares
that rank again. So the four tops keep their ranks. With the piles sorted by those, a card can move
only within a run of consecutive top ranks, and only the six cards of `MOVABLE` ever can:

    pile         0   1   2   3
    highest      .   .   .   top        a run of four ranks, the longest that there can be
                 x   x   top
                 x   top                x and the tops of piles 0 to 2 are movable
    lowest       top

Suits matter only in that a card cannot lie on its own successor. So a row of the table is for one
*pattern* of gaps between the top ranks, and for the pile that holds each movable card's successor.
It gives the fewest moves until each of those cards is first lifted, and the first of those moves.
"""

import functools
import operator
from itertools import accumulate, combinations, product
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from solitario_env.engine.position import PILES, RANKS, SUITS
from solitario_env.jax_env.bitboards import (
    REARRANGING,
    CardSet,
    action_set,
    rank_cards,
    rank_of,
    suit_cards,
    suit_of,
    wanted,
)
from solitario_env.jax_env.position import Position, tops_of, waste_top
from solitario_env.jax_env.xla import computed_once

Card = tuple[int, int]  # its sorted pile, and its depth in that
MOVABLE: list[Card] = [(pile, depth) for pile in range(PILES) for depth in range(PILES - 1 - pile)]
#: A move goes to a later pile. An entry has a bit for each such pair, and above them the distance.
PAIRS = list(combinations(range(PILES), 2))
NEVER = 255 << len(PAIRS)
GAPS = 3  # between two top ranks: 0, 1, or more

_PILE, _DEPTH = np.array(MOVABLE, np.int32).T
_PLACES = np.arange(PILES, dtype=np.int32)


class StuckTable(NamedTuple):
    """The table that tells whether a game is stuck, with no search."""

    #: (27, 6, 4): by pattern, movable card and the pile of its successor. These add up to a row.
    #: A card's own pile stands for none.
    row_terms: Any
    entries: Any  # (rows, 6) uint16


@functools.cache
def stuck_table() -> StuckTable:
    terms = np.zeros((GAPS ** (PILES - 1), len(MOVABLE), PILES), np.int16)
    entries: list[list[int]] = []
    for pattern, gaps in enumerate(product(range(GAPS), repeat=PILES - 1)):
        ranks = [0, *accumulate(gaps)]
        choices = [_piles_of_parents(ranks, card) for card in MOVABLE]
        terms[pattern, 0], stride = len(entries), 1
        for i in reversed(range(len(MOVABLE))):
            terms[pattern, i, choices[i]] += stride * np.arange(len(choices[i]), dtype=np.int16)
            stride *= len(choices[i])
        entries += (_search(ranks, successors) for successors in product(*choices))
    return StuckTable(terms, np.array(entries, np.uint16))


def _piles_of_parents(ranks: list[int], card: Card) -> list[int]:
    """The piles whose card of the next rank could ever be offered to it. Its own comes first."""
    pile, depth = card

    def reaches(other: int, rank: int) -> bool:
        return ranks[other] <= rank and set(range(ranks[other], rank + 1)) <= set(ranks)

    rank = ranks[pile] + depth + 1
    others = (other for other in range(PILES) if other != pile and reaches(other, rank))
    return [pile, *others] if reaches(pile, rank) else [pile]


def _search(ranks: list[int], successors: tuple[int, ...]) -> list[int]:
    """A breadth-first search, level by level. Each arrangement has the set of its first moves."""
    barred = {card: pile for card, pile in zip(MOVABLE, successors, strict=True) if pile != card[0]}
    start = tuple(tuple((pile, depth) for depth in range(PILES)) for pile in range(PILES))
    found, seen, level, distance = dict.fromkeys(MOVABLE, NEVER), {start}, {start: 0}, 0
    while level:
        following: dict[Any, int] = {}
        distance += 1
        for piles, first_moves in level.items():
            top_ranks = [ranks[pile] + depth for (pile, depth), *_ in piles]
            for source, target in product(range(PILES), repeat=2):
                card, parent = piles[source][0], piles[target][0]
                if top_ranks[target] != top_ranks[source] + 1 or barred.get(card) == parent[0]:
                    continue
                moves = first_moves or 1 << PAIRS.index((source, target))
                if found[card] == NEVER:
                    found[card] = distance << len(PAIRS)
                if found[card] >> len(PAIRS) == distance:
                    found[card] |= moves
                after = list(piles)
                after[source], after[target] = piles[source][1:], (card, *piles[target])
                if (arrangement := tuple(after)) not in seen:
                    following[arrangement] = following.get(arrangement, 0) | moves
        seen |= following.keys()
        level = following
    return list(found.values())


def ways_out(position: Position, table: StuckTable) -> Array:
    """The actions that begin a shortest way to another kind of move; none if the game is stuck."""
    order, work = _sorted_by_top(position.work)
    ranks = _top_ranks(work)
    pattern: Array | int = 0
    for pile in range(1, PILES):
        pattern = GAPS * pattern + jnp.clip(ranks[pile] - ranks[pile - 1], 0, GAPS - 1)

    rank, own = ranks[_PILE] + _DEPTH, work[_PILE]
    suit, holder = own.suits_at(rank), _PILE
    for pile in range(PILES):
        holder = jnp.where(work[pile].suits_at(rank + 1) & suit != 0, pile, holder)
    terms = jnp.asarray(table.row_terms)[pattern, np.arange(len(MOVABLE)), holder]
    entries = jnp.asarray(table.entries)[sum(terms.astype(jnp.int32))]

    # Lifting a card is a way out if it empties its pile, or bares a card that is of use.
    waste = waste_top(position)
    useful = wanted(position.home) | rank_cards(rank_of(waste) + 1) & ~suit_cards(suit_of(waste))
    is_exit = (own & ~useful).suits_at(rank + 1) == 0
    exits = list(computed_once(jnp.where(is_exit, entries, NEVER)))
    fewest = functools.reduce(jnp.minimum, exits) >> len(PAIRS)
    nearest = (each * (each >> len(PAIRS) == fewest) for each in exits)
    moves = computed_once(functools.reduce(operator.or_, nearest))
    return action_set(
        {i: _has_pair(moves, order[a], order[b]) for i, (a, b) in REARRANGING.items()}
    )


def _top_ranks(work: CardSet) -> Array:
    """The piles that a smaller game lacks come last, each far from any other."""
    return jnp.where(work.any(), rank_of(tops_of(work)), RANKS + SUITS + 2 * _PLACES)


def _sorted_by_top(work: CardSet) -> tuple[Array, CardSet]:
    """Each pile's place in the order, and the piles in that order."""
    keys = PILES * _top_ranks(work) + _PLACES
    order = computed_once(sum((keys[pile] < keys for pile in range(PILES)), jnp.int32(0)))
    placed = (work[pile].only_if(order[pile] == _PLACES) for pile in range(PILES))
    return order, functools.reduce(operator.or_, placed)


def _has_pair(moves: Array, source: Array, target: Array) -> Array:
    """`PAIRS` begin (0, 1), (0, 2), (0, 3), (1, 2), so a pair's sum all but gives its bit."""
    return (source < target) & (moves >> jnp.maximum(source + target - (source == 0), 0) & 1 != 0)
