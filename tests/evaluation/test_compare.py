import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from helpers import refusal, succeeds
from solitario_agents import make_ppo
from solitario_env import compare, evaluate, load_policy
from solitario_env.evaluation.deal_sets import deal_set
from solitario_env.evaluation.results import (
    Scoreboard,
    condition_differences,
    difference,
    summary_of,
)
from solitario_env.evaluation.scoring import Played
from solitario_env.policies.lockstep import RESULT
from solitario_env.support.intervals import student_margin

SMALL = {"games": 200, "deals": "validation", "ranks": 5, "work_piles": 2}


def test_a_list_under_one_name_is_one_method():
    comparison = compare({"mixed": ["greedy", "random"], "alone": load_policy("greedy")}, **SMALL)
    greedy, random = (evaluate(name, **SMALL) for name in ("greedy", "random"))
    table = comparison.to_dataframe()
    assert table["run_win_rates"]["mixed"] == [greedy.win_rate, random.win_rate]
    assert table["win_rate"]["mixed"] == pytest.approx((greedy.win_rate + random.win_rate) / 2)
    assert (table["low"]["alone"], table["high"]["alone"]) == greedy.interval
    ((first, second, gap, _),) = comparison.differences
    assert (first, second) == ("mixed", "alone")
    assert gap == pytest.approx((random.win_rate - greedy.win_rate) / 2)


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
    assert Image.open("chart.png").size == (605, 242)
    assert "--overwrite" in refusal("solitario", "eval", "greedy", *flags)


@pytest.mark.parametrize(("runs", "quantile"), [(2, 12.706), (3, 4.303), (5, 2.776), (31, 2.042)])
def test_students_margin_matches_the_tables(runs, quantile):
    sample = np.arange(runs, dtype=float)
    error = sample.std(ddof=1) / np.sqrt(runs)
    assert student_margin(sample.tolist()) / error == pytest.approx(quantile, abs=2e-3)


SETS = {
    name: deal_set(None, 300, int(name == "unpaired")) for name in ("one", "paired", "unpaired")
}


def simulated(rng, runs, seed_spread, luck, games=300):
    """Two equal methods under two equal conditions, the second with its own deals.

    A game is won if its deal's ease, its run's skill and its own luck add up to more than 0. A
    method finds some deals easier than the other does, and a run is better under some condition.
    """
    table, skill = Scoreboard(SETS, [], {}), rng.normal(0, seed_spread, (2 * runs, 1))
    results = np.zeros((3, 2 * runs, games), RESULT)
    for won, ease in zip(results["won"], rng.normal(size=(2, games))[[0, 0, 1]], strict=True):
        taste = rng.normal(0, 0.3, (2, games)).repeat(runs, axis=0)
        fit = rng.normal(0, seed_spread, skill.shape)
        won[:] = ease + taste + skill + fit + rng.normal(0, luck, won.shape) > 0
    for run in range(2 * runs):
        played = {
            name: Played(own[run], Counter()) for name, own in zip(SETS, results, strict=True)
        }
        table.add("ab"[run // runs], str(run), None, played)
    return table


@pytest.mark.slow
@pytest.mark.parametrize("runs", [3, 5])
@pytest.mark.parametrize(("seed_spread", "luck"), [(0.2, 0.5), (0.04, 1.0)])
def test_the_intervals_across_seeds_cover_the_truth(runs, seed_spread, luck):
    rng, covered = np.random.default_rng(0), []
    for _ in range(2000):
        table = simulated(rng, runs, seed_spread, luck)
        of_a = replace(table, methods={"a": table.methods["a"]})
        differences = difference(table, "a", "b", "one"), *condition_differences(of_a)[:2]
        low, high = summary_of(table, table.methods["a"], "one").interval
        covered.append([low <= 0.5 <= high, *(np.prod(each.interval) <= 0 for each in differences)])
    of_a_method, *of_differences = np.mean(covered, axis=0)
    assert 0.93 <= of_a_method <= 0.985
    assert 0.93 <= min(of_differences) <= max(of_differences) <= 0.97


def test_each_heading_says_what_its_intervals_are_about():
    methods = {"a": ["greedy", "random"], "b": ["random", "greedy"], "c": "greedy", "d": "random"}
    lines = [" ".join(line.split()) for line in str(compare(methods, **SMALL)).splitlines()]
    headings = {}
    for line in lines:
        if "Points" in line:
            heading = line
        elif " - " in line:
            headings[line[:5]] = heading
    assert headings["a - b"].endswith("95% interval over deals and seeds")
    assert headings["a - c"].startswith("Against one run, and not its method")
    assert headings["b - d"].endswith("over deals and one side's seeds")
    assert headings["c - d"].endswith("over deals only")
    assert "Wins 95% interval over deals and seeds 95% interval over deals only" in lines[2]


@pytest.mark.slow
def test_identical_runs_count_once():
    game = {"ranks": 5, "work_piles": 2}
    *same, other = (make_ppo(policy="MlpPolicy", seed=seed, **game) for seed in (0, 0, 0, 1))
    found = compare({"same": same, "two": [*same, other]}, **SMALL)
    assert "same[2] is the same model as same[0], so it counts only once" in str(found)
    with pytest.warns(UserWarning, match="counts only once"):
        table = found.to_dataframe()
    assert table["runs"].tolist() == [1, 2]
    assert (table["low"]["same"], table["high"]["same"]) == evaluate(same[0], **SMALL).interval


def test_no_two_agents_share_a_label():
    assert "two agents are called 'a'" in refusal("solitario", "eval", "a=greedy", "a=random")
    with pytest.raises(ValueError, match="two agents are called"):
        compare({1: "greedy", "1": "random"})
    names = "a=greedy,random", "b=greedy,random", "greedy"
    summary = json.loads(succeeds("solitario", "eval", *names, "--games", 5, "--json"))
    assert len({each["name"] for each in summary["agents"]}) == 5


def test_a_files_own_name_comes_before_a_pattern(in_tmp):
    for name, choice in (("run[1]", "masks.argmax(1)"), ("run1", "21 - masks[:, ::-1].argmax(1)")):
        (in_tmp / f"{name}.py").write_text(f"def policy(seen, masks): return {choice}")
    scores = compare(["literal=run[1].py", "pattern=run[0-9].py"], 5).to_dataframe()["mean_score"]
    assert scores["literal"] == evaluate("run[1].py", 5).mean_score != scores["pattern"]
    assert scores["pattern"] == evaluate("run1.py", 5).mean_score


def test_too_many_games_are_refused_at_once():
    for policies, how in (
        (["random"], {"games": 10**8 + 1}),
        (["random"], {"deals": "0..99999999999"}),
        (["random", "greedy"], {"games": 10**8}),
    ):
        with pytest.raises(ValueError, match="at most 100,000,000 games"):
            compare(policies, **how)


def test_many_agents_are_ranked_and_keep_all_their_pairs():
    found = compare({f"agent{i}": ("random", "greedy")[i == 4] for i in range(7)}, **SMALL)
    lines = str(found).splitlines()
    assert next(line for line in lines if "agent" in line).split()[::8] == ["agent4", "1"]
    assert sum(" - " in line for line in lines) == 6
    assert len(found.differences) == 21
