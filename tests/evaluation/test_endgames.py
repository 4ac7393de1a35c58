import csv
import json
import re
import runpy
from collections import Counter

import gymnasium
import numpy as np
import pytest

from helpers import ROOT, command, refusal, succeeds
from solitario_env import PolicyError, evaluate, record

EVAL = ("solitario", "eval", "greedy", "--workers", 1, "--deals")


@pytest.mark.slow
def test_a_player_that_follows_the_exact_values_has_no_regret():
    policy = runpy.run_path(str(ROOT / "benchmarks" / "best_play.py"))["policy"]
    result = evaluate(policy, 500, deals="endgames", on_illegal="raise")
    assert 0 < result.win_rate == result.optimum < 1
    assert result.regret == 0


@pytest.mark.slow
def test_every_order_of_each_stock_is_played_once():
    result = evaluate("greedy", deals="endgames")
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
