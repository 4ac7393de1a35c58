import csv
import json

import pytest

from helpers import VALIDATION, refusal, succeeds
from solitario_env import evaluate
from solitario_env.evaluation.deal_sets import deal_set

EVAL = ("solitario", "eval", "--workers", 1)


def test_the_table_the_json_and_the_csv_agree_with_evaluate(in_tmp):
    players = ("greedy", "random", "--games", 150, "--validation")
    greedy, chance = (evaluate(name, 150, VALIDATION) for name in players[:2])
    table = succeeds(*EVAL, *players, "--out", "results.csv")
    assert "{:.1%} to {:.1%}".format(*greedy.interval) in table
    assert "greedy - random" in table

    summary = json.loads(succeeds(*EVAL, *players, "--json"))
    assert [agent["wins"] for agent in summary["agents"]] == [greedy.wins, chance.wins]
    (difference,) = summary["differences"]
    assert difference["difference"] == greedy.win_rate - chance.win_rate
    assert 0 < difference["interval"][0] < difference["difference"] < difference["interval"][1]

    rows = list(csv.DictReader((in_tmp / "results.csv").open()))
    assert [int(row["score"]) for row in rows[::2]] == greedy.results["score"].tolist()
    assert "150 deals" in succeeds("solitario", "solve", "results.csv", "--effort", 1, *EVAL[2:])


def test_the_benchmark_gives_the_share_of_winnable_deals():
    table = succeeds(*EVAL, "greedy", "--games", 100)
    assert "Of winnable" in table
    assert f"{evaluate('greedy', 100).winnable_win_rate:.1%}" in table


def test_a_users_policy_is_found_in_the_working_folder(in_tmp):
    (in_tmp / "my_players.py").write_text(
        "def good(seen, masks): return masks.argmax(1)\n"
        "def bad(seen, masks): return masks.argmin(1)\n"
    )
    assert "my_players:good" in succeeds(*EVAL, "my_players:good", "--games", 5)
    line = refusal(*EVAL, "my_players:bad", "--games", 5, "--out", "results.csv")
    assert "my_players:bad: on deal 10000000000" in line
    assert not list(in_tmp.glob("*.csv"))


def test_a_users_text_stays_text(in_tmp):
    from solitario_agents.shipped import PPO_WEIGHTS

    name = "=[bold]1.safetensors"
    (in_tmp / name).write_bytes(PPO_WEIGHTS.read_bytes())
    assert "=[bold]1" in succeeds(*EVAL, name, "--games", 1, "--out", "results.csv")
    assert next(csv.DictReader((in_tmp / "results.csv").open()))["agent"] == f"'{name}"


@pytest.mark.parametrize(
    ("args", "why"),
    [
        (["nobody"], "no agent or model 'nobody'"),
        (["expert", "--view", "table"], "expert was trained for"),
        (["random", "--games", "0"], "--games"),
        (["random", "--ranks", "11"], "ranks"),
        (["random", "--out", "taken.csv"], "--overwrite"),
        (["random", "--out", "no/where.csv"], "there is no folder"),
        (["random", "--cluster", "anywhere"], "not both"),
        (["taken.csv"], "is no results file"),
        ([], "Missing argument"),
    ],
)
def test_a_refusal_is_one_line(in_tmp, args, why):
    (in_tmp / "taken.csv").write_text("mine")
    assert why in refusal(*EVAL, *args)
    assert (in_tmp / "taken.csv").read_text() == "mine"


@pytest.mark.slow
def test_workers_import_a_policy_that_cannot_be_pickled(in_tmp):
    (in_tmp / "locked.py").write_text(
        "import functools, threading\n"
        "policy = functools.partial(lambda lock, seen, masks: masks.argmax(1), threading.Lock())\n"
    )
    succeeds("solitario", "eval", "locked:policy", "--games", 200, "--workers", 2, "--out", "r.csv")
    expected = evaluate(lambda _, masks: masks.argmax(1), 200).results[["score", "steps"]].tolist()
    rows = csv.DictReader((in_tmp / "r.csv").open())
    assert [(int(row["score"]), int(row["steps"])) for row in rows] == expected


@pytest.mark.parametrize(
    ("games", "title"),
    [(10_000, "10,000 benchmark deals"), (20_000, "20,000 deals: the 10,000 of the benchmark set")],
)
def test_only_the_benchmarks_deals_are_called_that(games, title):
    assert str(deal_set(None, games, None)).startswith(title)
