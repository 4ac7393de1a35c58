import csv
import json
import re
from collections import Counter
from dataclasses import replace

import gymnasium
import numpy as np
import pytest

from helpers import command, refusal, succeeds
from solitario_env import PolicyError, compare, evaluate, make_searcher, record
from solitario_env.evaluation.deal_sets import deal_set
from solitario_env.evaluation.results import Scoreboard, summary_of
from solitario_env.evaluation.scoring import Played

EVAL = ("solitario", "eval", "greedy", "--workers", 1, "--deals")


@pytest.fixture(scope="module")
def greedy():
    return evaluate("greedy", deals="endgames")


@pytest.mark.slow
def test_a_player_that_follows_the_exact_values_has_no_regret():
    policy = make_searcher(lambda seen: np.zeros(len(seen)), exact=8)
    result = evaluate(policy, 500, deals="endgames", on_illegal="raise")
    assert 0 < result.win_rate == result.optimum < 1
    assert result.regret == 0


@pytest.mark.slow
def test_every_order_of_each_stock_is_played_once(greedy):
    result = greedy
    assert result.games == len(set(map(bytes, result.starts.observe("open")))) == 20_400
    assert Counter(Counter(result.starts.keys).values()) == {24: 200, 120: 130}
    assert result.regret == pytest.approx(result.optimum - result.win_rate)
    assert result.regret > 0


def test_some_games_are_whole_positions_and_can_be_replayed():
    result = evaluate("greedy", 130, deals="endgames")
    assert set(Counter(result.starts.keys).values()) <= {24, 120}
    assert result.games >= 130
    assert f"optimum of {result.optimum:.1%}" in repr(result)
    for row in result.results[::20]:
        game = record("greedy", result.starts.game(row["deal"]))
        assert (game.score, len(game.history)) == (row["score"], row["steps"])


@pytest.mark.slow
@pytest.mark.parametrize("how", [{"workers": 2}, {"wrapper": gymnasium.Wrapper}])
def test_the_results_are_the_same_however_they_are_played(how):
    results = (evaluate("random", 130, deals="endgames", **each).results for each in ({}, how))
    assert np.array_equal(*results)


def test_a_few_positions_are_said_to_tell_little():
    result = evaluate("greedy", 24, deals="endgames")
    assert (result.positions, result.games) == (1, 24)
    assert result.regret_interval[1] > 0.5
    assert "1 of the endgame benchmark's positions" in str(result)
    low, high = compare(["greedy", "ppo"], 240, deals="endgames").differences[0].interval
    assert low < 0 < high


@pytest.mark.slow
@pytest.mark.parametrize("size", [3, 10, 100])
def test_the_regrets_interval_covers_that_of_all_positions(size, greedy):
    whole, rng, covered = deal_set("endgames", None, None), np.random.default_rng(0), []
    all_keys = np.array(whole.keys)
    rows_of = [np.flatnonzero(all_keys == key) for key in dict.fromkeys(whole.keys)]
    for _ in range(300):
        chosen = [rows_of[position] for position in rng.integers(330, size=size)]
        rows, keys = np.concatenate(chosen), np.arange(size).repeat([*map(len, chosen)]).tolist()
        table = Scoreboard(
            {"": replace(whole, numbers=rows, keys=keys, best=whole.best[rows])}, [], {}
        )
        table.add("", "", None, {"": Played(greedy.results[rows], Counter())})
        low, high = summary_of(table, [""], "").regret_interval
        covered.append(low <= greedy.regret <= high)
    assert np.mean(covered) > 0.94
    assert high - low < 2 / size**0.5


def test_other_sets_have_no_optimum():
    result = evaluate("greedy", 2, deals="validation")
    assert (result.optimum, result.regret, result.starts) == (None, None, None)
    assert result.results["deal"][0] == 20_000_000_000


def test_a_failing_policy_is_told_its_endgame():
    with pytest.raises(PolicyError, match="on endgame 0, at step 1"):
        evaluate(lambda *_: 1 / 0, 1, deals="endgames")


def test_the_command_shows_the_optimum(in_tmp):
    result = evaluate("greedy", 1, deals="endgames")
    shown = succeeds(*EVAL, "endgames", "--games", 1, "--out", "games.csv").split()
    assert f"the optimum {result.optimum:.2%} greedy {result.win_rate:.2%}" in " ".join(shown)
    (agent,) = json.loads(succeeds(*EVAL, "endgames", "--games", 1, "--json"))["agents"]
    assert (agent["optimum"], agent["regret"]) == (result.optimum, result.regret)
    rows = list(csv.DictReader((in_tmp / "games.csv").open()))
    assert [int(row["endgame"]) for row in rows] == list(range(result.games))
    assert command("solitario", "solve", "games.csv").returncode == 2  # It holds no deals.


@pytest.mark.parametrize(
    ("flags", "why"),
    [
        ("endgame", "no file or set of deals"),
        ("endgames --first-deal 3", "not both"),
        ("endgames --validation", "not both"),
        ("endgames --ranks 5", "optimum is for"),
        ("endgames --view open", "stock hidden"),
        ("endgames --games 30000", "20,?400"),
    ],
)
def test_what_has_no_optimum_is_refused(flags, why):
    assert re.search(why, refusal(*EVAL, *flags.split()))
