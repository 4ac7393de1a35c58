from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from helpers import games, python, seeds, with_unseen_shuffled
from solitario_env import (
    ACTIONS,
    Game,
    Rules,
    States,
    Table,
    action_mask,
    evaluate,
    load_policy,
    observe,
    record,
)
from solitario_env.engine.pool import pack
from solitario_env.game.game import Positions
from solitario_env.search.exact import ExactSolver

LADDER = ["random", "greedy", "ppo", "expert", "master"]


@pytest.fixture(scope="module", params=LADDER)
def policy(request):
    return load_policy(request.param)


def choice(policy, game, view="recall"):
    if hasattr(policy, "reset"):
        policy.reset([1])
    return policy(observe(game, view)[None], action_mask(game)[None])[0]


@settings(max_examples=25)
@given(games(st.just(Rules())), seeds)
@pytest.mark.slow
def test_no_choice_depends_on_the_stocks_order_even_where_it_is_shown(policy, game, seed):
    other = with_unseen_shuffled(game, "open", seed)
    assume(not np.array_equal(observe(other, "open"), observe(game, "open")))
    assert choice(policy, other, "open") == choice(policy, Game(game.table), "open")


@pytest.mark.parametrize("name", ["expert", "master"])
def test_an_agent_says_what_it_cannot_play(name):
    with pytest.raises(ValueError, match=f"{name} was trained for Rules.*cannot play the table"):
        load_policy(name, view="table")


@pytest.mark.parametrize("name", ["ppo", "expert", "master"])
@pytest.mark.parametrize("game", [{"ranks": 5}, {"ranks": 6, "work_piles": 3}])
def test_an_agent_plays_other_rules_and_the_result_says_so(name, game):
    result = evaluate(name, 10, 0, **game)
    assert result.wins > 0
    assert f"{name} was trained for {Rules()} and the recall view, but plays" in str(result)


@pytest.mark.slow
def test_master_plays_the_exact_value_when_it_takes_over_after_a_rearrangement():
    waste, work = "4C 4D 3S 5D 3C JC 6C QH QS 6D KS 7S JD", ["KD QC", "7H", "KH QD JH 7D 6S", "5S"]
    homes = ["AC 2C", "AD 2D 3D", "AH 2H 3H 4H 5H 6H", "AS 2S"]
    orders = permutations(["4S", "5C", "7C", "JS", "KC"])
    starts = [Game(Table(" ".join(order), waste, work, homes)) for order in orders]
    for game in starts:
        game.play("32")
    assert evaluate("master", deals=starts).wins == 25


@pytest.mark.parametrize("name", ["random", "greedy"])
@pytest.mark.parametrize("view", ["table", "open"])
def test_the_simple_agents_play_any_game(name, view):
    assert evaluate(name, 30, 0, ranks=3, work_piles=2, view=view).wins > 0


@pytest.mark.parametrize(("name", "games"), [("expert", 20), ("master", 5)])
@pytest.mark.slow
def test_a_searching_agent_ends_its_games_on_the_bare_rules_too(name, games):
    assert evaluate(name, games, 0, allow_repeats=True).cut_off_rate == 0


@pytest.mark.slow
def test_master_plays_endgames_without_regret():
    assert evaluate("master", 1000, deals="endgames").regret == 0


@pytest.mark.parametrize("stock", range(9))
@pytest.mark.slow
def test_master_loses_no_value_and_ignores_the_order_late_in_a_game(stock):
    master = load_policy("master")
    for deal in range(4 * stock, 4 * stock + 4):
        stages = Positions(record("ppo", deal))
        game = Game(next(each for each in stages if len(each.table.stock) == stock).table)
        if game.is_stuck:
            continue
        other = with_unseen_shuffled(game, "recall", deal)
        assert choice(master, other, "open") == choice(master, game, "open")
        solver = ExactSolver(pack(game.table, game.rules), 30_000_000)
        value = solver.value(pack(game.table, game.rules))
        assert value is not None
        while value and not game.is_won and len(game.table.stock) == stock:
            move = ACTIONS[master(observe(game)[None], action_mask(game)[None])[0]]
            action, deal = ACTIONS.index(move), pack(game.table, game.rules)
            assert solver.value(deal, action) == value
            game.play(move)


@pytest.mark.parametrize("name", ["expert", "master"])
@pytest.mark.slow
def test_it_does_not_draw_where_the_callers_mask_bars_the_draw(name):
    policy, states, barred = load_policy(name), States(range(6)), 0
    while not states.over.all():
        masks = states.masks
        is_barred = masks[:, 0] & masks[:, 1:6].any(axis=1)  # while the waste can be played
        masks[is_barred, 0], barred = False, barred + is_barred.sum()
        actions = policy(states.observe(), masks)
        assert masks[np.arange(6), actions][~states.over].all()
        states = states.step(actions)
    assert barred > 100


@pytest.mark.slow
def test_a_won_game_is_won_by_the_rules():
    won = evaluate("expert", 10, 0).results["won"]
    assert 0 < won.sum() < 10
    assert [record("expert", deal).is_won for deal in range(10)] == won.tolist()


@pytest.mark.slow
def test_the_shipped_agents_need_no_torch():
    code = "import sys, solitario_env as s; s.record('ppo', 1), s.record('expert', 1);"
    assert python(code + "print('torch' in sys.modules)") == "False"


@pytest.mark.parametrize("name", LADDER)
@pytest.mark.slow
def test_threads_that_share_an_agent_play_the_games_that_it_plays_alone(name):
    def games(first):
        return evaluate(policy, 3, first).results.tolist()

    policy, firsts = load_policy(name), range(0, 12, 3)
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(games, firsts)) == list(map(games, firsts))


@pytest.mark.parametrize("name", ["expert", "master"])
@pytest.mark.slow
def test_a_whole_game_is_the_same_with_the_stocks_order_shown(name):
    policy, states = load_policy(name), States(range(3))
    other = load_policy(name)
    while not states.over.all():
        actions = policy(states.observe(), states.masks)
        assert np.array_equal(other(states.observe("open"), states.masks), actions)
        states = states.step(actions)
