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


@pytest.mark.parametrize("runs", [3, 10])
@pytest.mark.parametrize(("seed_spread", "luck"), [(0.3, 0.5), (0.0, 0.0), (0.05, 1.0)])
def test_the_intervals_across_seeds_cover_the_truth(runs, seed_spread, luck):
    """A game is won if its deal's ease, its run's skill and its own luck add up to more than 0."""
    rng, games, trials, covered = np.random.default_rng(0), 300, 400, np.zeros(2)
    methods = [Method(name, [None] * runs) for name in "ab"]
    for _ in range(trials):
        results, board = np.zeros((2 * runs, games), RESULT), Scoreboard(methods, DealSet([0]))
        skill = rng.normal(0, seed_spread, (2 * runs, 1))
        results["won"] = rng.normal(size=games) + skill + rng.normal(0, luck, results.shape) > 0
        board.add([(each, 0) for each in results])
        intervals = next(board.standings()).interval, next(board.differences()).interval
        covered += [
            low <= true <= high for (low, high), true in zip(intervals, (0.5, 0), strict=True)
        ]
    assert covered.min() / trials >= 0.93
    assert covered[0] < trials or luck == 1  # It is not simply very wide.
