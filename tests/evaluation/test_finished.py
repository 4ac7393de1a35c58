"""Finished games stand in for their agents, and give the same comparison."""

import json
from pathlib import Path

import numpy as np
import pandas
import pytest

from helpers import VALIDATION, refusal, succeeds
from solitario_env import Deck, Game, Rules, compare, evaluate, make_text_policy

G = {"ranks": 4, "work_piles": 2}
V = {"games": 120, "deals": "validation"}
pytestmark = [
    pytest.mark.usefixtures("in_tmp"),
    pytest.mark.filterwarnings("ignore:Not played now", "ignore:.* was trained for"),
]


def last_allowed(_, masks):
    return 21 - masks[:, ::-1].argmax(1)


def figures(comparison):
    table = comparison.to_dataframe().drop(columns="seconds_per_game")
    return table.to_json(double_precision=12), comparison.differences


@pytest.fixture
def live():
    return compare({"=g": "greedy", "two": ["random", last_allowed]}, out="old.csv", **G, **V)


def test_files_and_evaluations_give_the_comparison_of_the_live_agents():
    compare({"two": ["random", last_allowed]}, out="a.csv", **G, **V)
    greedy = evaluate("greedy", out="b.csv", **G, **V)
    for games in (120, 50):
        live = compare(
            {"two": ["random", last_allowed], "greedy": "greedy"}, games, VALIDATION, **G
        )
        for second in ("b.csv", greedy):
            assert figures(compare(["a.csv", second], games, VALIDATION)) == figures(live)


@pytest.mark.parametrize(
    "how",
    [
        {"deals": "endgames", "games": 30},
        {"deals": "puzzles", "games": 4},
        {"deals": [5, Deck.numbered(7, 4), 5, 3, 5], **G},
        {"deals": [Game(1, Rules(4, 2)), Game(2, Rules(4, 2))], **G},
        {"conditions": {"a": {"deals": "puzzles"}, "b": G, "c": G | {"view": "table"}}, "games": 3},
    ],
    ids=["endgames", "puzzles", "listed", "starts", "conditions"],
)
def test_any_set_of_games_comes_back(how):
    live = compare(["greedy", "random"], out="old.csv", **how)
    again = compare(["old.csv"], **how)
    assert figures(again) == figures(live)
    assert again.to_dataframe("games").equals(live.to_dataframe("games"))
    assert len(pandas.read_csv("old.csv")) == len(live.to_dataframe("games"))


@pytest.mark.parametrize(
    "save",
    [
        lambda frame: frame.to_csv("new.csv"),
        lambda frame: frame.to_csv("new.csv", sep=";", decimal=",", encoding="utf-8-sig"),
        lambda frame: frame.to_csv("new.csv", sep="\t", encoding="utf-16", index=False),
        lambda frame: frame.astype({"won": bool, "deal": float, "ranks": float}).to_csv("new.csv"),
        lambda frame: frame.sort_values(["agent", "score"]).iloc[:, ::-1].to_csv("new.csv"),
        lambda frame: frame.rename(columns=str.title).to_csv("new.csv", quoting=1),
    ],
)
def test_a_file_that_was_saved_again_gives_the_same(live, save):
    save(pandas.read_csv("old.csv"))
    again = compare({"=g": "new.csv/=g", "two": "new.csv/two"}, **V)
    columns = ["win_rate", "low", "high", "mean_score"]
    assert again.to_dataframe()[columns].equals(live.to_dataframe()[columns])


@pytest.mark.parametrize(
    ("spoil", "why"),
    [
        (lambda text: text.replace("20000000003", "2E+10"), "line 11: .*2E\\+10"),
        (lambda text: text.replace("20000000003", "########"), "line 11"),
        (lambda text: text.replace(",score,", ",points,"), "one column score"),
        (lambda text: text[: text.index("20000000119") + 17], "line 359: .*whole number"),
        (lambda text: text[: text.index("20000000119")], "lack 1 of .* deal 20000000119"),
        (lambda text: text + text.splitlines()[0], "line 362"),
        (lambda text: text.replace(",4,2,", ",4,3,", 1), "another game here"),
        (lambda text: text.splitlines()[0], "holds no games"),
        (lambda text: "", "no results file"),
    ],
)
def test_a_spoiled_file_is_refused_with_the_cause(live, spoil, why):
    Path("new.csv").write_text(spoil(Path("old.csv").read_text()))
    with pytest.raises(ValueError, match=why):
        compare(["new.csv"], **V)


@pytest.mark.parametrize(
    ("policies", "how", "why"),
    [
        (["old.csv"], {"games": 121}, "lack 1 of the 121 validation deals"),
        (["old.csv"], {"ranks": 5}, "played with ranks 4, and not 5"),
        (["old.csv"], {"allow_repeats": True}, "allow_repeats False, and not True"),
        (["old.csv", "ppo"], {}, "different games"),
        (["old.csv"], {"wrapper": lambda env: env}, "no wrapper applies"),
        ({"old": "old.csv"}, {}, "choose one, as in old.csv/=g"),
        (["old.csv/x"], {}, "no agent 'x', but only =g, two"),
    ],
)
def test_games_that_do_not_fit_are_refused(live, policies, how, why):
    with pytest.raises(ValueError, match=why):
        compare(policies, **V | how)


def test_a_file_of_release_4_needs_its_game_named(live):
    pandas.read_csv("old.csv").iloc[:, :7].to_csv("0.4.csv", index=False)
    flags = "--deals", "0.4.csv"
    assert "Name that game with ranks" in refusal("solitario", "eval", "0.4.csv", *flags)
    words = "solitario", "eval", "0.4.csv", *flags, "--work-piles", 2, "--ranks"
    assert "do not fit ranks 10" in refusal(*words, 10)
    found = json.loads(succeeds(*words, 4, "--json"))
    assert found["methods"][0]["win_rate"] == live.to_dataframe().loc["=g", "win_rate"]
    assert found["methods"][0]["seconds_per_game"] is None
    assert "recorded by release 0.4 or earlier" in found["notes"][0]


def test_the_report_tells_recorded_games_from_those_played_now():
    evaluate("greedy", out="old.csv", **G, **V)
    text = str(compare(["greedy", "old.csv"], **V))
    lines = {line.split()[0]: line for line in reversed(text.splitlines()) if line}
    assert lines["old.csv/greedy"].endswith("recorded")
    assert not lines["greedy"].endswith("recorded")
    assert lines["Not"].endswith(": old.csv/greedy.")


@pytest.mark.slow
@pytest.mark.parametrize("deals", ["benchmark", "validation"])
@pytest.mark.parametrize("name", ["random", "greedy", "ppo", "expert", "master"])
def test_the_shipped_agents_play_the_games_of_the_ladder(name, deals):
    """If this fails, an agent has changed: run benchmarks/ladder.py."""
    games = 10 if name == "master" else 30
    played = evaluate(name, games, deals=deals).results
    recorded = evaluate(f"ladder/{name}", games, deals=deals).results
    differing = np.count_nonzero(played != recorded)
    assert differing <= 1  # Another processor can tip a near tie.


def test_a_report_says_that_the_ladder_was_not_played_now():
    report = str(compare(["greedy", "ladder"], 200, deals="validation"))
    assert report.count(" recorded") >= 5
    assert "Not played now" in report


def test_a_part_of_a_text_policys_games_has_no_share_of_fallbacks():
    answers = iter(["draw", "draw", "Hmm.", "Hmm."])
    evaluate(make_text_policy(lambda _: next(answers)), 4, deals="puzzles", out="t.csv")
    assert evaluate("t.csv", 4, deals="puzzles").fallback_rate == 0.5
    part = evaluate("t.csv", 2, deals="puzzles")
    assert part.fallback_rate is None
    assert "2 fallbacks in the 4 answers of all its 4 finished games" in " ".join(part.notes)


def test_two_agents_that_were_joined_under_one_name_are_noticed():
    files = "a.csv", "b.csv"
    for policy, file in zip((last_allowed, lambda _, masks: masks.argmax(1)), files, strict=True):
        evaluate(policy, out=file, **G, **V)
    pandas.concat(map(pandas.read_csv, files)).assign(agent="x").to_csv("both.csv")
    assert "further finished games" in evaluate("both.csv", **V).notes[-1]
    assert "further finished games" not in evaluate("a.csv", 50, VALIDATION).notes[-1]
