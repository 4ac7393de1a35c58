import json

import numpy as np
import pytest
from PIL import Image

from helpers import refusal, succeeds
from solitario_env import compare, evaluate, load_policy
from solitario_env.evaluation.deal_sets import DealSet
from solitario_env.evaluation.methods import Method
from solitario_env.evaluation.results import RESULT
from solitario_env.evaluation.scoreboard import Scoreboard
from solitario_env.evaluation.study_board import StudyBoard
from solitario_env.support.intervals import student_margin

SMALL = {"games": 200, "deals": "validation", "ranks": 5, "work_piles": 2}


def test_a_list_under_one_name_is_one_method():
    comparison = compare({"mixed": ["greedy", "random"], "alone": load_policy("greedy")}, **SMALL)
    greedy, random = (evaluate(name, **SMALL) for name in ("greedy", "random"))
    table = comparison.to_dataframe()
    assert table["run_win_rates"]["mixed"] == [greedy.win_rate, random.win_rate]
    assert table["win_rate"]["mixed"] == pytest.approx((greedy.win_rate + random.win_rate) / 2)
    assert (table["low"]["alone"], table["high"]["alone"]) == greedy.interval
    ((first, second, difference, _),) = comparison.differences
    assert (first, second) == ("mixed", "alone")
    assert difference == pytest.approx((random.win_rate - greedy.win_rate) / 2)


def test_names_stay_text_in_every_form(in_tmp):
    name = r"_<b>[red]$\x$"
    comparison = compare({name: "greedy"}, **SMALL)
    assert name in repr(comparison)
    assert "_&lt;b&gt;[red]" in comparison._repr_html_()
    assert comparison.plot()._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("policies", "why"),
    [("greedy", "dict by name or a list"), ([], "empty"), ({"a": []}, "no runs"), ([[1]], "name")],
)
def test_bad_policies_are_named(policies, why):
    with pytest.raises(ValueError, match=why):
        compare(policies, 10)


def test_the_command_groups_and_plots(in_tmp):
    flags = ("--games", 20, "--json", "--plot", "chart.png")
    summary = json.loads(succeeds("solitario", "eval", "both=greedy,random", "greedy", *flags))
    assert [(each["name"], each["runs"]) for each in summary["methods"]] == [
        ("both", 2),
        ("greedy", 1),
    ]
    assert len(summary["differences"]) == 1
    assert Image.open("chart.png").size == (550, 380)
    assert "--overwrite" in refusal("solitario", "eval", "greedy", *flags)


@pytest.mark.parametrize(("runs", "quantile"), [(2, 12.706), (3, 4.303), (5, 2.776), (31, 2.042)])
def test_students_margin_matches_the_tables(runs, quantile):
    sample = np.arange(runs, dtype=float)
    error = sample.std(ddof=1) / np.sqrt(runs)
    assert student_margin(sample.tolist()) / error == pytest.approx(quantile, abs=2e-3)


def simulated(rng, runs, seed_spread, luck, games=300):
    """Two equal methods under two equal conditions, the second with its own deals.

    A game is won if its deal's ease, its run's skill and its own luck add up to more than 0. A
    method finds some deals easier than the other does, and a run is better under some condition.
    """
    methods = [Method(name, [None] * runs) for name in "ab"]
    sets = {"one": range(games), "paired": range(games), "unpaired": range(1, games + 1)}
    study = StudyBoard({name: Scoreboard(methods, DealSet(each)) for name, each in sets.items()})
    skill, played = rng.normal(0, seed_spread, (2 * runs, 1)), []
    for ease in rng.normal(size=(2, games))[[0, 0, 1]]:
        results = np.zeros((2 * runs, games), RESULT)
        taste = rng.normal(0, 0.3, (2, games)).repeat(runs, axis=0)
        fit = rng.normal(0, seed_spread, skill.shape)
        results["won"] = ease + taste + skill + fit + rng.normal(0, luck, results.shape) > 0
        played.append([(each, 0) for each in results])
    study.add({0: played[0], 1: played[1]})
    study.add({2: played[2]})
    return study


@pytest.mark.slow
@pytest.mark.parametrize("runs", [3, 5])
@pytest.mark.parametrize(("seed_spread", "luck"), [(0.2, 0.5), (0.04, 1.0)])
def test_the_intervals_across_seeds_cover_the_truth(runs, seed_spread, luck):
    rng, covered = np.random.default_rng(0), []
    for _ in range(2000):
        study = simulated(rng, runs, seed_spread, luck)
        board, of_conditions = study.boards[0], study.condition_differences()
        differences = board.difference(0, 1), next(of_conditions), next(of_conditions)
        low, high = next(board.standings()).interval
        covered.append([low <= 0.5 <= high, *(np.prod(each.interval) <= 0 for each in differences)])
    of_a_method, *of_differences = np.mean(covered, axis=0)
    assert 0.93 <= of_a_method <= 0.985
    assert 0.93 <= min(of_differences) <= max(of_differences) <= 0.97


def test_a_method_of_one_run_is_said_to_have_no_spread_of_seeds():
    text = str(compare({"mixed": ["greedy", "random"], "alone": "greedy"}, **SMALL))
    assert "For alone there is one run" in text
    assert "one run" not in str(compare({"mixed": ["greedy", "random"]}, **SMALL))


def test_many_agents_are_ranked_and_keep_all_their_pairs():
    found = compare({f"agent{i}": ("random", "greedy")[i == 4] for i in range(7)}, **SMALL)
    lines = str(found).splitlines()
    assert next(line for line in lines if "agent" in line).split()[::8] == ["agent4", "1"]
    assert sum(" - " in line for line in lines) == 6
    assert len(found.differences) == 21
