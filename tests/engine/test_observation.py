"""The observation against its description in the docs, worked out here from a `Game`."""

import hashlib
import re

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import ROOT, VIEWS, games, seeds, with_unseen_shuffled
from solitario_env import (
    ACTIONS,
    OBSERVATION_FIELDS,
    Card,
    Game,
    action_mask,
    observe,
    sample_game,
)

views = st.sampled_from(VIEWS)


def described(game, view):
    table = game.table
    waste = list(reversed(table.waste))[: 1 if view == "table" else None]
    stock = list(reversed(table.stock))
    unseen = {*stock, *table.waste} - set(waste)
    piles = [list(reversed(pile)) for pile in table.work] + [[]] * (4 - len(table.work))
    work = {card for pile in piles for card in pile}
    home = {card for pile in table.foundations for card in pile}
    nexts = [
        {Card(suit, len(f) + 1)} if len(f) < 10 else set()
        for suit, f in enumerate(table.foundations)
    ]
    ranks = [{Card(suit, rank) for suit in range(4)} for rank in range(1, 11)]

    def lower(*cards):
        return {Card(card.suit, rank) for card in cards for rank in range(1, card.rank)}

    def kin(card, step):
        rank = card.rank + step
        return {c for c in ranks[rank - 1] if c.suit != card.suit} if 1 <= rank <= 10 else set()

    def depths(cards):
        return [min(depth, 15) for depth, card in enumerate(waste) if card in cards]

    def depth(cards):
        return (max(depths(cards), default=-1) + 1) / 16

    def nearness(cards):
        return (16 - min(depths(cards), default=16)) / 16

    def code(cards, i):
        return (4 * cards[i].rank + cards[i].suit - 3) / 40 if i < len(cards) else 0

    def arrival(card):
        return 1 - stock.index(card) / 40 if view == "open" else 1

    def by_card(value):
        in_play = [pile[:1] for pile in piles] + [waste[i : i + 1] for i in range(4)]
        return [value(slot[0]) if slot else 0 for slot in in_play]

    def by_pile(value):
        return [value(pile) if pile else 0 for pile in piles]

    def by_rank(cards, whole=4):
        return [len(rank & set(cards)) / whole for rank in ranks]

    def ready(pile):
        covers = [i for i, card in enumerate(pile) if {card} in nexts]
        return (4 - min(covers[0], 3)) / 4 if covers else 0

    burying = {card for i, card in enumerate(waste) if lower(card) & set(waste[i:])}
    tops = {pile[0] for pile in piles if pile}
    return {
        "stock": [
            [arrival(c) if (c := Card(s, r)) in unseen else 0 for s in range(4)]
            for r in range(1, 11)
        ],
        "waste": [code(waste, i) for i in range(40)],
        "work": [[code(pile, i) for pile in piles] for i in range(10)],
        "foundations": [len(pile) / 10 for pile in table.foundations],
        "stock_size": [len(stock) / 40],
        "waste_size": [len(table.waste) / 40],
        "score": [game.score / 40],
        "view_kind": [VIEWS.index(view) / 2],
        "work_piles": [len(table.work) / 4],
        "card_rank": by_card(lambda c: c.rank / 10),
        "card_distance": by_card(lambda c: len(lower(c) - home) / 9),
        "card_buries": by_card(lambda c: bool(lower(c) & set(waste))),
        "card_lower_in_waste": by_card(lambda c: min(len(lower(c) & set(waste)), 4) / 4),
        "card_lower_depth": by_card(lambda c: depth(lower(c))),
        "card_lower_unseen": by_card(lambda c: len(lower(c) & unseen) / 9),
        "card_parents_unseen": by_card(lambda c: len(kin(c, 1) & unseen) / 3),
        "card_children_unseen": by_card(lambda c: len(kin(c, -1) & unseen) / 3),
        "card_children_burying": by_card(lambda c: len(kin(c, -1) & burying) / 3),
        "card_children_left": by_card(lambda c: len(kin(c, -1) - home) / 3),
        "card_child_nearness": by_card(lambda c: nearness(kin(c, -1))),
        "pile_empty": [not pile and i < len(table.work) for i, pile in enumerate(piles)],
        "pile_single": by_pile(lambda p: len(p) == 1),
        "pile_size": by_pile(lambda p: len(p) / 10),
        "pile_bottom_rank": by_pile(lambda p: p[-1].rank / 10),
        "pile_bottom_king": by_pile(lambda p: p[-1].rank == 10),
        "pile_bottom_fits": by_pile(lambda p: bool(kin(p[-1], 1) & tops)),
        "pile_bottom_parents_unseen": by_pile(lambda p: len(kin(p[-1], 1) & unseen) / 3),
        "pile_lower_unseen": by_pile(lambda p: min(len(lower(*p) & unseen), 16) / 16),
        "pile_lower_depth": by_pile(lambda p: depth(lower(*p))),
        "pile_ready_nearness": by_pile(ready),
        "next_unseen": [len(card & unseen) for card in nexts],
        "next_in_work": [len(card & work) for card in nexts],
        "next_nearness": [nearness(card) for card in nexts],
        "rank_unseen": by_rank(unseen),
        "rank_in_work": by_rank(work),
        "rank_in_waste": by_rank(waste),
        "rank_burying": by_rank(burying),
        "rank_nearness": [nearness(rank) for rank in ranks],
        "rank_tops": by_rank(tops),
        "rank_bottoms": by_rank([pile[-1] for pile in piles if pile]),
        "rank_waste_top": by_rank(waste[:1], 1),
        "rank_waste_second": by_rank(waste[1:2], 1),
        "waste_burying": [i < len(waste) and waste[i] in burying for i in range(16)],
        "burying_count": [min(len(burying), 16) / 16],
        "legal": [move in game.legal_moves() for move in ACTIONS],
    }


@settings(max_examples=300)
@given(games(), views)
def test_every_field_is_as_described(game, view):
    observation, expected = observe(game, view), described(game, view)
    assert list(expected) == list(OBSERVATION_FIELDS)
    assert 0 <= observation.min() <= observation.max() <= 1
    for name, (where, shape) in OBSERVATION_FIELDS.items():
        assert np.allclose(observation[where].reshape(shape), expected[name], atol=1e-6), name


def test_the_docs_list_every_field_in_order():
    page = (ROOT / "docs" / "environment.md").read_text().partition("## Observation")[2]
    rows = re.findall(r"^\| `(\w+)` \| (\d+) \|", page, re.MULTILINE)
    assert rows == [(name, str(field.slice.start)) for name, field in OBSERVATION_FIELDS.items()]


def test_v0_never_changes():
    """Trained models depend on every bit. A change here needs a new id."""
    digest = hashlib.sha256()
    for view in VIEWS:
        envs = gymnasium.make_vec("Solitario-v0", 32, view=view)
        _, infos = envs.reset(seed=0)
        for step in range(400):
            order = (np.arange(22) * 7 + step * step) % 23 + 1
            *arrays, infos = envs.step((infos["action_mask"] * order).argmax(axis=1))
            for array in (*arrays, infos["action_mask"], infos["deal"]):
                digest.update(array.tobytes())
    assert digest.hexdigest()[:16] == "89af93a28fd798d8"


@given(games(), views, seeds)
def test_a_sampled_game_gives_back_the_observation(game, view, seed):
    observation = observe(game, view)
    sampled = sample_game(observation, np.random.default_rng(seed))
    assert sampled.rules == game.rules
    assert np.array_equal(observe(sampled, view), observation)
    assert view != "open" or sampled.table == game.table


@pytest.mark.parametrize("view", ["recall", "table"])
def test_any_unseen_card_may_be_sampled_anywhere(view):
    game, rng = Game(7), np.random.default_rng(0)
    game.play("sw")
    tables = [sample_game(observe(game, view), rng).table for _ in range(400)]
    assert len({table.stock.top for table in tables}) == (35 if view == "table" else 34)
    assert len({next(iter(table.waste)) for table in tables}) == (35 if view == "table" else 1)


@given(games(), st.sampled_from(["recall", "table"]), seeds)
def test_the_order_of_unseen_cards_shows_nowhere(game, view, seed):
    game, twin = Game(game.table, game.rules), with_unseen_shuffled(game, view, seed)
    assert np.array_equal(observe(game, view), observe(twin, view))
    assert np.array_equal(action_mask(game), action_mask(twin))
    assert str(game) == str(twin)


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda o: o[:-1], "398 floats"),
        (lambda o: o[None], "398 floats"),
        (lambda o: o - 0.5, "normalised"),
        (lambda o: o * np.nan, "from 0 to 1"),
        (np.zeros_like, "no position"),
        (np.ones_like, "no position"),
        (lambda o: o[::-1], "no position"),
    ],
)
def test_what_is_no_observation_cannot_be_sampled(change, why):
    with pytest.raises(ValueError, match=why):
        sample_game(change(observe(Game(0))), 0)


def test_a_tampered_table_never_reaches_compiled_code():
    game = Game(0)
    game.table.waste.push(game.table.waste.top)
    for function in (observe, action_mask):
        with pytest.raises(ValueError, match="repeated: 2D"):
            function(game)
