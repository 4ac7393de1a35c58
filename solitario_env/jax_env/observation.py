"""The observation of `engine/encode.py`, with the same bits in every value."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from solitario_env.engine.fields import AT_HOME, IN_WASTE, IN_WORK, OBSERVATION_FIELDS, UNSEEN
from solitario_env.engine.position import CARDS, PILES, RANKS, SUITS
from solitario_env.game.rules import VIEWS
from solitario_env.jax_env.bitboards import (
    CardSet,
    as_mask,
    below,
    card,
    lower_in_suit,
    lower_than_any,
    other_suits,
    popcount,
    rank_cards,
    rank_of,
    suit_cards,
    suit_of,
    wanted,
)
from solitario_env.jax_env.position import Position, Sizes, Waste, select, tops_of, waste_of
from solitario_env.jax_env.xla import computed_once

#: Each field's values as whole numbers, and what to divide them by.
Fields = dict[str, tuple[Any, int]]
_RANKS, _SUITS, _CARDS = (np.arange(size, dtype=np.int32) for size in (RANKS, SUITS, CARDS))
_DEEPEST = 16


def observation(position: Position, legal: Array, rules: Sizes, view: str) -> Array:
    waste = waste_of(position.waste.order[:1]) if view == "table" else position.waste
    in_work = position.work.union()
    unseen = below(rules.deck_size) & ~(position.home | in_work | waste.cards)
    nexts = wanted(position.home) & suit_cards(_SUITS)
    fields: Fields = {
        "stock": (_turns(position.stock), CARDS) if view == "open" else (unseen.has(_CARDS), 1),
        "waste": (waste.order + 1, CARDS),
        "work": (_work_codes(position.work), CARDS),
        "foundations": ((position.home & suit_cards(_SUITS)).size(), RANKS),
        "stock_size": (position.stock_size, CARDS),
        "waste_size": (position.waste.cards.size(), CARDS),
        "score": (position.home.size(), CARDS),
        "view_kind": (VIEWS.index(view), len(VIEWS) - 1),
        "work_piles": (rules.work_piles, PILES),
        **_card_fields(position, waste, unseen),
        **_pile_fields(position, waste, unseen, rules.work_piles),
        "next_unseen": ((nexts & unseen).any(), 1),
        "next_in_work": ((nexts & in_work).any(), 1),
        "next_nearness": (_nearness(nexts, waste), _DEEPEST),
        **_rank_fields(position.work, waste, unseen),
        "waste_burying": (waste.burying_depths.has(_CARDS[:_DEEPEST]), 1),
        "burying_count": (jnp.minimum(waste.burying.size(), 16), 16),
        "legal": (as_mask(legal), 1),
    }
    numerators = [jnp.ravel(fields[name][0]).astype(jnp.int8) for name in OBSERVATION_FIELDS]
    wholes = [fields[name][1] for name in OBSERVATION_FIELDS]
    parts = np.repeat(1 / np.array(wholes, np.float32), list(map(len, numerators)))
    return jnp.concatenate(numerators).astype(jnp.float32) * parts


def by_cards(position: Position, rules: Sizes, view: str) -> Array:
    """The observation of `engine/encode_cards.py`."""
    waste = position.waste
    zeros = jnp.zeros(CARDS, jnp.int32)
    depth = sum((digit.has(_CARDS) << i for i, digit in enumerate(waste.depth_bits)), zeros)
    turns = CARDS - _turns(position.stock) if view == "open" else zeros
    places: list[tuple[Any, ...]] = [(position.home.has(_CARDS), AT_HOME, 0, 0)]
    in_sight = waste.cards.has(_CARDS) & ((depth == 0) | (view != "table"))
    places.append((in_sight, IN_WASTE, depth, waste.cards.size()))
    for place, top in enumerate(tops_of(position.work)):
        pile = position.work[place]
        above = rank_of(_CARDS) - rank_of(top)
        places.append((pile.has(_CARDS), IN_WORK + place, above, pile.size()))
    places.append((rules.deck_size > _CARDS, UNSEEN, turns, position.stock_size))
    tests, *columns = zip(*places, strict=True)
    shown = [jnp.select(tests, [zeros + each for each in column]) for column in columns]
    game = zeros + PILES * VIEWS.index(view) + rules.work_piles - 1
    return jnp.stack([*shown, game], axis=1).astype(jnp.uint8)


def _turns(stock: Array) -> Array:
    """For each card of the stock, 40 less the draws before it."""
    numbers = jnp.where(stock >= 0, stock, CARDS)
    return jnp.zeros(CARDS, jnp.int32).at[numbers].set(CARDS - _CARDS, mode="drop")


def _work_codes(work: CardSet) -> Array:
    def by_depth_and_pile(piles: Array) -> Array:
        """XLA makes faster code of this than of a second axis."""
        lanes = piles[0]
        for pile in range(1, PILES):
            lanes = jnp.where(pile == _CARDS % PILES, piles[pile], lanes)
        return lanes

    ranks = by_depth_and_pile(rank_of(tops_of(work))) + _CARDS // PILES
    suits = CardSet(by_depth_and_pile(work.low), by_depth_and_pile(work.high)).suits_at(ranks)
    return jnp.where(suits != 0, SUITS * ranks + popcount(suits - 1) + 1, 0)


def _card_fields(position: Position, waste: Waste, unseen: CardSet) -> Fields:
    numbers = jnp.concatenate([tops_of(position.work), waste.order[:4].astype(jnp.int32)])
    ranks, lower, suits = rank_of(numbers), lower_in_suit(numbers), other_suits(numbers)
    in_waste = (lower & waste.cards).size()
    children = rank_cards(ranks - 1) & ~suit_cards(suit_of(numbers))
    return {
        "card_rank": (ranks + 1, RANKS),
        "card_distance": ((lower & ~position.home).size(), 9),
        "card_buries": (in_waste > 0, 1),
        "card_lower_in_waste": (jnp.minimum(in_waste, 4), 4),
        "card_lower_depth": (_depth(lower, waste), _DEEPEST),
        "card_lower_unseen": ((lower & unseen).size(), 9),
        "card_parents_unseen": (popcount(suits & unseen.suits_at(ranks + 1)), 3),
        "card_children_unseen": ((children & unseen).size(), 3),
        "card_children_burying": ((children & waste.burying).size(), 3),
        "card_children_left": ((children & ~position.home).size(), 3),
        "card_child_nearness": (_nearness(children, waste), _DEEPEST),
    }


def _pile_fields(position: Position, waste: Waste, unseen: CardSet, piles: Array) -> Fields:
    work = position.work
    sizes, bottoms, lower = work.size(), computed_once(work.highest()), lower_than_any(work)
    suits, above = other_suits(bottoms), rank_of(bottoms) + 1
    ready = (work & wanted(position.home)).lowest()
    cover = (work & below(ready)).size()
    return {
        "pile_empty": ((sizes == 0) & (np.arange(PILES) < piles), 1),
        "pile_single": (sizes == 1, 1),
        "pile_size": (sizes, RANKS),
        "pile_bottom_rank": (above, RANKS),
        "pile_bottom_king": (above == RANKS, 1),
        "pile_bottom_fits": (suits & card(tops_of(work)).union().suits_at(above) != 0, 1),
        "pile_bottom_parents_unseen": (popcount(suits & unseen.suits_at(above)), 3),
        "pile_lower_unseen": (jnp.minimum((lower & unseen).size(), 16), 16),
        "pile_lower_depth": (_depth(lower, waste), _DEEPEST),
        "pile_ready_nearness": (jnp.where(ready >= 0, 4 - jnp.minimum(cover, 3), 0), 4),
    }


def _rank_fields(work: CardSet, waste: Waste, unseen: CardSet) -> Fields:
    counted = {
        "rank_unseen": unseen,
        "rank_in_work": work.union(),
        "rank_in_waste": waste.cards,
        "rank_burying": waste.burying,
        "rank_tops": card(tops_of(work)).union(),
        "rank_bottoms": card(computed_once(work.highest())).union(),
    }
    return {name: (popcount(cards.suits_at(_RANKS)), SUITS) for name, cards in counted.items()} | {
        "rank_nearness": (_nearness(rank_cards(_RANKS), waste), _DEEPEST),
        "rank_waste_top": (rank_of(waste.order[0]) == _RANKS, 1),
        "rank_waste_second": (rank_of(waste.order[1]) == _RANKS, 1),
    }


def _depth(sets: CardSet, waste: Waste) -> Array:
    """How deep each set reaches into the waste: 1 for the top card, up to 16; 0 if not at all."""
    return _greatest(sets & waste.cards, _capped_depths(waste))


def _nearness(sets: CardSet, waste: Waste) -> Array:
    """How near each set comes to the top of the waste: 16 for the top card, down to 1."""
    return _greatest(sets & waste.cards, [~digit for digit in _capped_depths(waste)])


def _capped_depths(waste: Waste) -> list[CardSet]:
    """Deeper cards count as 15 deep."""
    return [digit | waste.depth_bits[4] | waste.depth_bits[5] for digit in waste.depth_bits[:4]]


def _greatest(sets: CardSet, digits: list[CardSet]) -> Array:
    """One more than the greatest bit-sliced number in each set, found digit by digit."""
    found = sets.any().astype(jnp.int32)
    for place, digit in reversed(list(enumerate(digits))):
        having = sets & digit
        found += having.any().astype(jnp.int32) << place
        sets = select(having.any(), having, sets)
    return found
