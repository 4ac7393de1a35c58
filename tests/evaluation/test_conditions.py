import csv
import json

import pytest
from PIL import Image

from helpers import refusal, succeeds
from solitario_env import States, compare, evaluate
from solitario_env.support.intervals import paired, unpaired

CONDITIONS = {
    "seen": {"deals": range(150)},
    "narrow": {"deals": "0..149", "work_piles": 2},
    "unseen": {"deals": "validation"},
}
FLAGS = (
    *("--condition", "seen:deals=0..149"),
    *("--condition", "narrow: deals=0..149, work-piles=2"),
    *("--condition", "unseen:deals=validation"),
)


@pytest.fixture(scope="module")
def found():
    return compare(["greedy", "random"], 200, ranks=5, conditions=CONDITIONS)


def test_each_cell_is_what_evaluate_gives_and_the_same_deals_are_paired(found):
    seen, narrow = (evaluate("greedy", 150, 0, ranks=5, work_piles=piles) for piles in (4, 2))
    unseen = evaluate("greedy", 200, deals="validation", ranks=5)
    rates = found.to_dataframe()["win_rate"]["greedy"].to_dict()
    assert rates == {"seen": seen.win_rate, "narrow": narrow.win_rate, "unseen": unseen.win_rate}

    same, different, *others = found.condition_differences
    first, second = seen.results["won"], narrow.results["won"]
    table = (first & second, first & ~second, ~first & second, ~first & ~second)
    gap, interval = seen.win_rate - narrow.win_rate, paired(*(int(x.sum()) for x in table))
    assert same == ("greedy", "seen", "narrow", gap, interval, True)
    assert different[4:] == (unpaired((seen.wins, 150), (unseen.wins, 200)), False)
    assert len(others) == 4
    assert found.differences[1][:2] == ("greedy (narrow)", "random (narrow)")


def test_the_command_gives_the_same_in_every_file(found, in_tmp):
    command = "solitario", "eval", "greedy", "random", "--games", 200, "--ranks", 5, *FLAGS
    assert succeeds(*command, "--out", "r.csv", "--plot", "r.png").strip() == str(found).strip()
    summary = json.loads(succeeds(*command, "--json"))
    rows = list(csv.DictReader((in_tmp / "r.csv").open()))
    for condition in summary["conditions"]:
        own = [
            row for row in rows if (row["condition"], row["agent"]) == (condition["name"], "greedy")
        ]
        assert len(own) == condition["games"]
        assert sum(int(row["won"]) for row in own) == condition["agents"][0]["wins"]
    assert [each["paired"] for each in summary["condition_differences"]] == [True, False, False] * 2
    assert Image.open("r.png").width == 605


@pytest.mark.slow
def test_workers_change_nothing(found):
    spread = compare(["greedy", "random"], 200, None, None, 2, ranks=5, conditions=CONDITIONS)
    assert spread.condition_differences == found.condition_differences


def test_names_stay_text(in_tmp):
    name = r"=<b>$\x$"
    found = compare(["random"], 2, conditions={name: {}, "other": {"view": "open"}})
    assert "=&lt;b&gt;" in found._repr_html_()
    assert found.plot()._repr_png_()
    succeeds("solitario", "eval", "random", "--games", 1, "--condition", "@a:", "--out", "r.csv")
    assert next(csv.DictReader((in_tmp / "r.csv").open()))["condition"] == "'@a"


@pytest.mark.parametrize(
    ("conditions", "why"),
    [
        (["a:colour=red"], "--condition takes deals, games"),
        (["table"], "--condition takes"),
        (["a:games=many"], "whole number for games"),
        (["a:view=open", "a:view=table"], "'a' twice"),
        (["a:work-piles=2,work_piles=3"], "one key twice"),
        (["ranks=11"], "under the condition 'ranks=11': ranks"),
    ],
)
def test_a_bad_condition_is_named(conditions, why):
    flags = [word for each in conditions for word in ("--condition", each)]
    assert why in refusal("solitario", "eval", "greedy", *flags)


@pytest.mark.parametrize(
    ("conditions", "why"),
    [({}, "dict of dicts"), ({"a": "table"}, "dict of dicts"), ({"a": {"veiw": "open"}}, "veiw")],
)
def test_bad_conditions_are_refused(conditions, why):
    with pytest.raises(ValueError, match=why):
        compare(["greedy"], 5, conditions=conditions)


@pytest.mark.parametrize("deals", [lambda: States(range(30)), lambda: iter(range(30))])
def test_shared_deals_of_any_kind_are_paired(deals):
    views = {"a": {}, "b": {"view": "table"}}
    assert compare(["greedy"], 20, deals=deals(), conditions=views).condition_differences[0].paired


def test_endgames_have_intervals_under_conditions_too():
    found = compare(["greedy"], 48, deals="endgames", conditions={"a": {}, "b": {"view": "table"}})
    (each,) = found.condition_differences
    assert each.interval[0] < each.difference < each.interval[1]
    assert "%, regret " in str(found)
