from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from brute_force import DRAW, undecided
from helpers import STUCK_GAME, WON_GAME, games, scripted, seeds, wander, with_unseen_shuffled
from solitario_env import (
    ACTIONS,
    Game,
    Rules,
    States,
    Table,
    exact_action_values,
    load_policy,
    solve,
)
from solitario_env.engine.states import deals_of
from solitario_env.search import afterstates
from solitario_env.search.afterstates import class_keys

small_games = games(st.builds(Rules, st.sampled_from([3, 4, 5]), st.sampled_from([1, 2, 3])))
#: Rules, sizes of the stock, and how many undecided positions.
SAMPLES = [
    (Rules(3, 1), (2, 3, 4), 200),
    (Rules(5, 1), (2, 3, 4), 200),
    (Rules(5, 2), (2, 3, 4), 250),
    (Rules(7, 3), (2, 3), 200),
    (Rules(), (2, 3), 150),
]


def reached(states):
    """The key of every position that the repeat rule lets one row reach without a draw."""
    keys, frontier = set(states.keys), states
    while len(frontier):
        rows, actions = frontier.masks[:, 1:].nonzero()
        frontier = frontier[rows].step(actions + 1)
        new, firsts = np.unique(frontier.keys, return_index=True)
        frontier = frontier[firsts[[key not in keys for key in new]]]
        keys.update(new)
    return keys


@pytest.mark.parametrize(("rules", "stocks", "size"), SAMPLES, ids=str)
@pytest.mark.slow
def test_the_best_afterstate_is_worth_as_much_as_the_position(rules, stocks, size):
    positions, values = zip(*islice(undecided(rules, stocks), size), strict=True)
    children, parents = States(positions, allow_repeats=True).afterstates()
    best = [0] * size
    for row, parent in enumerate(parents):
        if best[parent] < max(values[parent].values()):
            best[parent] = max(best[parent], exact_action_values(children.game(row))[DRAW])
        assert best[parent] <= max(values[parent].values())
    assert best == [max(each.values()) for each in values]


@pytest.mark.parametrize("rules", [Rules(4, 1), Rules(6, 2), Rules(7, 3), Rules()], ids=str)
@pytest.mark.slow
def test_with_an_empty_stock_the_win_is_found_whenever_there_is_one(rules, monkeypatch):
    monkeypatch.setattr(afterstates, "FIRST_ROOM", 4)  # so that it must also grow
    monkeypatch.setattr(afterstates, "_memory", afterstates._Memory())
    monkeypatch.setattr(afterstates, "room_for", lambda _: 4)
    states, greedy = States(range(100), rules), load_policy("greedy")
    while (drawing := states.masks[:, 0]).any():
        actions = greedy(states.observe(), states.masks)
        states = States.concatenate([states[~drawing], states[drawing].step(actions[drawing])])
    children, parents = states.afterstates()
    assert parents.tolist() == list(range(100))
    assert children.over.all()
    truths = [solve(states.game(row)).verdict == "winnable" for row in range(100)]
    assert children.won.tolist() == truths
    assert 0 < sum(truths) < 100


@given(small_games)
def test_each_can_be_reached_and_is_of_another_class(game):
    states = States(game, allow_repeats=True)
    children, parents = states.afterstates()
    assert not parents.any()
    assert set(children.keys) <= reached(states)
    assert len(set(class_keys(deals_of(children)))) == len(children) > 0
    assert children.masks[:, 0].all() or not game.table.stock


@given(games(), seeds)
def test_the_order_of_the_stock_plays_no_part_and_is_kept(game, seed):
    game = Game(game.table, game.rules)
    children, others = (
        States(each).afterstates()[0] for each in (game, with_unseen_shuffled(game, "recall", seed))
    )
    assert np.array_equal(children.observe(), others.observe())
    assert {str(children.game(row).table.stock) for row in range(len(children))} == {
        str(game.table.stock)
    }


def test_a_move_that_can_follow_the_draw_is_left_and_a_safe_one_is_made():
    homes = ["AC 2C", "", "", ""]
    stock = "AH 2H 3H 4H AS 2S 3S 4S 2D 3D 4D"
    game = Game(Table(stock, "4C AD", ["3C"], homes), Rules(4, 1))
    children = States(game).afterstates()[0]
    tables = [children.game(row).table for row in range(len(children))]
    assert [(str(each.waste), str(each.work[0])) for each in tables] == [
        ("4C", "3C"),
        ("", "4C"),
    ]


def test_the_repeat_rule_bars_what_only_a_way_back_leads_to():
    narrower = 0
    for deal in range(150):
        game = wander(Game(deal, Rules(5, 3)), 12, deal)
        states = States(Game(game.table, game.rules))
        for _ in range(2):
            shuffles = [a for a in states.masks[0].nonzero()[0] if str(ACTIONS[a]).isdigit()]
            states = states.step(shuffles[0]) if shuffles else states
        children, bare = states.afterstates()[0], States(states.game(0), allow_repeats=True)
        assert set(children.keys) <= reached_by_any_path(states)
        narrower += len(children) < len(bare.afterstates()[0])
    assert narrower


def reached_by_any_path(states):
    keys, waiting = set(), [states]
    while waiting:
        state = waiting.pop()
        keys.add(state.keys[0])
        for action in state.masks[0, 1:].nonzero()[0] + 1:
            if not str(ACTIONS[action]).isdigit():
                if (after := state.step(action)).keys[0] not in keys:
                    keys |= reached(States(after.game(0), allow_repeats=True))
            else:
                waiting.append(state.step(action))
    return keys


def test_rows_that_are_over_limits_and_batches():
    states = States(
        [scripted(WON_GAME), *(scripted(WON_GAME, n) for n in range(100)), scripted(STUCK_GAME)]
    )
    children, parents = states.afterstates()
    assert children.keys[[0, -1]].tolist() == states.keys[[0, -1]].tolist()
    assert np.bincount(parents).max() > 2
    nearest = np.arange(len(parents)) - parents.searchsorted(parents) < 2
    assert np.array_equal(states.afterstates(2)[0].keys, children.keys[nearest])
    many, rows = states[np.tile(np.arange(len(states)), 50)].afterstates()
    assert np.array_equal(many.keys, np.tile(children.keys, 50))
    assert np.array_equal(rows % len(states), np.tile(parents, 50))
    assert len(states[:0].afterstates()[0]) == 0
    with pytest.raises(ValueError, match="limit"):
        states.afterstates(0)
