import csv
import json
import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest
from PIL import Image

from helpers import DATA, VALIDATION, press, refusal, succeeds, wander
from solitario_env import (
    OBSERVATION_FIELDS,
    Game,
    Move,
    PolicyError,
    Rules,
    States,
    diagnose,
    evaluate,
    exact_action_values,
    load_value,
    make_searcher,
    record,
    replay,
)
from solitario_env.analysis.turn_costs import Example, Turn
from solitario_env.game.game import after
from solitario_env.support.intervals import of_differences

pytestmark = pytest.mark.slow
MASTER = load_value("master")


def size_of(pile, observations):
    return np.rint(40 * observations[:, OBSERVATION_FIELDS[f"{pile}_size"].slice.start])


def flawed(flaw):
    return make_searcher(lambda seen: flaw(seen, MASTER(seen)))


def adds_up(found):
    gap = found.reference_win_rate - found.win_rate
    return [
        sum(row.loss for row in rows) for rows in (found.by_stage, found.by_kind)
    ] == pytest.approx([gap, gap])


@pytest.fixture(scope="module")
def of_greedy():
    return diagnose("greedy", 150, VALIDATION)


def test_the_reference_loses_nothing_against_itself():
    found = diagnose(make_searcher(MASTER), 100, VALIDATION, rows=True)
    assert found.win_rate == found.reference_win_rate > 0.4
    assert set(found.to_dataframe()["kind"]) == {"played as the reference does"}
    assert not found.to_dataframe()["loss"].any()
    assert "No stage and no kind of turn loses clearly" in " ".join(str(found).split())


def test_a_flaw_in_one_stage_is_found_there():
    policy = flawed(lambda seen, v: np.where(abs(size_of("stock", seen) - 18) <= 2, -v, v))
    found = diagnose(policy, 500, VALIDATION)
    (stage,) = (row for row in found.by_stage if row.loss)
    assert (stage.stock, stage.interval[0] > 0.1) == (range(16, 21), True)
    assert adds_up(found)


@pytest.mark.parametrize(
    ("weight", "label"), [(0.1, "drew too soon"), (-1, "took too much from the waste")]
)
def test_a_flaw_of_one_kind_is_found_as_that(weight, label):
    found = diagnose(flawed(lambda seen, v: v + weight * size_of("waste", seen)), 150, VALIDATION)
    assert (found.by_kind[0].label, found.by_kind[0].interval[0] > 0) == (label, True)
    assert all(row.loss == 0 for row in found.by_kind[1:])
    assert adds_up(found)


def test_a_missed_win_is_found_at_the_end():
    searcher = make_searcher(MASTER)

    def careless(seen, masks):
        return np.where(size_of("stock", seen) > 0, searcher(seen, masks), masks.argmax(1))

    found = diagnose(careless, 100, VALIDATION)
    assert found.by_kind[0].label == "missed a win with nothing hidden"
    assert found.by_kind[0].loss == found.by_stage[-1].loss > 0
    assert adds_up(found)
    assert len(found.examples[0].table.stock) == 1


def test_its_win_rates_are_those_of_evaluate(of_greedy):
    rates = [evaluate(each, 150, VALIDATION).win_rate for each in ("greedy", make_searcher(MASTER))]
    assert [of_greedy.win_rate, of_greedy.reference_win_rate] == rates
    assert adds_up(of_greedy)
    assert [size for row in of_greedy.by_stage[::-1] for size in row.stock] == list(range(36))


def test_the_rows_the_examples_and_the_notebooks_form(of_greedy):
    frame = of_greedy.to_dataframe()
    assert len(frame) == 150 * 35
    assert frame["loss"][frame["stock"] > 30].sum() / 150 == of_greedy.by_stage[0].loss
    for example in of_greedy.examples:
        moves = len(example.history)
        assert record("greedy", example.start).history[:moves] == example.history
        (loss,) = frame["loss"][(frame["deal"] == example.start) & (frame["move"] == moves)]
        assert loss == 1
    assert "<img" in of_greedy._repr_html_()
    assert "not against the best play" in " ".join(str(of_greedy).split())
    assert str(pickle.loads(pickle.dumps(of_greedy))) == str(of_greedy)


def test_each_kind_has_up_to_three_examples_with_both_turns(of_greedy):
    kinds = [example.kind for example in of_greedy.examples]
    assert kinds[:3] == [of_greedy.by_kind[0].label] * 3
    assert max(map(kinds.count, kinds)) == 3
    for example in of_greedy.examples:
        played, better = (after(example, turn.moves) for turn in (example.played, example.better))
        assert record("greedy", example.start).history[: len(played.history)] == played.history
        theirs = record(make_searcher(MASTER), example.copy()).history
        assert theirs[: len(better.history)] == better.history
        assert example.better.chance - example.played.chance >= 0.1
        if 1 < len(example.table.stock) <= 7:
            for turn in (example.played, example.better):
                truth = exact_action_values(after(example, turn.moves[:-1]))[turn.moves[-1]]
                assert turn.chance == pytest.approx(float(truth))
        words = " ".join(str(example).split())
        assert re.search(r"\d% after its turn, .*\d% after the reference's", words)
        assert re.search("The agent plays: .* The reference plays: ", words)
        assert "The agent plays" not in str(played)


def test_an_example_replays_with_both_turns(of_greedy, in_tmp):
    example = of_greedy.examples[0]
    widget = replay(example)
    assert widget.game.history == example.history
    assert example.summary() in widget.message
    for who, turn in (("agent", example.played), ("reference", example.better)):
        press(widget, "End")
        assert widget.game.history == example.history + turn.moves
        assert f"The {who} plays: " in widget.message
        press(widget, "b")
    assert "<img" in example._repr_html_()
    example.save("example.json")
    assert Game.load("example.json").table == example.table


def test_it_names_a_worst_habit_only_if_that_is_clearly_the_worst(of_greedy):
    def both_ways(seen, value):
        """It is too eager in some turns, and too hasty in others."""
        stock, waste = size_of("stock", seen), size_of("waste", seen)
        return value + np.select([stock > 32, stock % 9 == 2], [-waste, waste])

    words = " ".join(str(diagnose(flawed(both_ways), 150)).split())
    named = re.search(r"loses most in turns where it (.*?)\. These games cannot tell which", words)
    assert "drew too soon" in named[1]
    assert "took too much" in named[1]
    clear = (
        r"loses most in turns where it took too much from the waste \([\d.]+ points\)\. It fills"
    )
    assert re.search(clear, " ".join(str(of_greedy).split()))


def test_it_plays_the_validation_deals_by_default(of_greedy):
    assert str(diagnose("greedy", 150)) == str(of_greedy)
    assert "do not tune" in " ".join(str(diagnose("greedy", 5, deals="benchmark")).split())


def test_the_rows_are_kept_and_no_game_is_played_again():
    choose = [lambda masks: masks.argmax(1)]
    found = diagnose(lambda _, masks: choose[0](masks), 20, 0)
    choose.clear()
    frame = pickle.loads(pickle.dumps(found)).to_dataframe()
    assert frame["loss"].sum() == round(20 * (found.reference_win_rate - found.win_rate)) > 0
    with pytest.raises(ValueError, match="rows=False"):
        diagnose("greedy", 1, rows=False).to_dataframe()


def test_an_example_that_release_4_pickled_is_still_that_game():
    example = pickle.loads((DATA / "release_0.4_example.pickle").read_bytes())
    assert example.history == example.before.history
    assert "The reference plays" in str(example)


def test_it_is_the_same_however_it_is_played(of_greedy):
    with ThreadPoolExecutor(2) as threads:
        for how in ({"workers": 2}, {"executor": threads}, {"wrapper": gymnasium.Wrapper}):
            assert str(diagnose("greedy", 150, VALIDATION, **how)) == str(of_greedy)


@pytest.mark.parametrize(
    "how",
    [
        lambda: {"deals": [wander(Game(deal), 3 * deal, deal) for deal in range(20)]},
        lambda: {"deals": States(range(20)).step(0)},
        lambda: {"deals": "endgames", "games": 100},
        lambda: {"games": 20, "first_deal": 0, "view": "table"},
        lambda: {"games": 20, "first_deal": 0, "max_episode_steps": 50},
        lambda: {"games": 60, "deals": "validation", "ranks": 8, "work_piles": 3, "value": MASTER},
    ],
)
def test_it_takes_what_evaluate_takes(how):
    found = diagnose("greedy", **how())
    arguments = {name: value for name, value in how().items() if name != "value"}
    assert found.win_rate == evaluate("greedy", **arguments).win_rate < found.reference_win_rate
    assert adds_up(found)
    assert found.examples


def test_what_it_cannot_diagnose_is_named():
    with pytest.raises(ValueError, match=r"needs a value function.*--ranks 5 --work-piles 4"):
        diagnose("greedy", 5, ranks=5)
    with pytest.raises(PolicyError, match="on deal 0"):
        diagnose(lambda *_: 1 / 0, 5, 0)

    class Drawing(gymnasium.ActionWrapper):
        def action(self, action):
            return int(self.unwrapped.action_masks().argmax())

    with pytest.raises(ValueError, match="wrapper changes the actions"):
        diagnose("greedy", 5, 0, Drawing)


@pytest.mark.parametrize("games", [100, 2000])
@pytest.mark.parametrize(("up", "down"), [(0.002, 0), (0.03, 0), (0.03, 0.02), (0.2, 0.05)])
def test_the_intervals_cover_the_truth(games, up, down):
    """A game's turns of one kind mostly cost -1, 0 or 1 together, and seldom 2."""
    losses, chances = np.array([2, 1, -1, 0]), [up / 20, up, down, 1 - 1.05 * up - down]
    samples = np.random.default_rng(0).multinomial(games, chances, 2000)
    intervals = [of_differences(each @ losses, each @ losses**2, games) for each in samples]
    assert np.mean([low <= losses @ chances <= high for low, high in intervals]) >= 0.93


def test_the_command(of_greedy, in_tmp):
    flags = "greedy", "--validation", "--games", 150, "--workers", 1
    files = "--out", "turns.csv", "--plot", "losses.png"
    summary = json.loads(succeeds("solitario", "diagnose", *flags, *files, "--json"))
    assert [row["loss"] for row in summary["by_kind"]] == [row.loss for row in of_greedy.by_kind]
    rows = list(csv.DictReader((in_tmp / "turns.csv").open()))
    assert [row["kind"] for row in rows] == of_greedy.to_dataframe()["kind"].tolist()
    assert Image.open("losses.png").size == (605, 616)
    (in_tmp / "game.json").write_text(json.dumps(summary["examples"][0]["game"]))
    assert Game.load("game.json").table == of_greedy.examples[0].table
    assert "--overwrite" in refusal("solitario", "diagnose", *flags, *files)
    small = "greedy", "--games", 5, "--ranks", 5
    assert "--value FOLDER" in refusal("solitario", "diagnose", *small)
    assert f"trained for {Rules()}" in " ".join(
        succeeds("solitario", "diagnose", *small, "--value", "expert").split()
    )


def test_any_kind_of_integers_will_do_for_actions():
    small, usual = (diagnose(lambda _, masks, k=k: masks.argmax(1).astype(k), 5) for k in "Bq")
    assert small.by_stage == usual.by_stage


def test_a_deal_counts_as_one_sample_however_often_it_is_played():
    once, often = (diagnose("greedy", deals=list(range(10)) * times) for times in (1, 12))
    for rows in ("by_kind", "by_stage"):
        intervals = [[row.interval for row in getattr(each, rows)] for each in (once, often)]
        np.testing.assert_allclose(*intervals)
    assert "(26.4 to 100.0)" in " ".join(str(often).split())


def test_a_notebook_shows_the_example_as_a_table_and_from_where_its_turns_part(of_greedy):
    assert of_greedy._repr_html_().endswith(of_greedy.examples[0]._repr_html_())
    shuffles = [Move.parse(move) for move in 10 * ["32", "23"]]
    played, better = ((*shuffles, Move.parse(last)) for last in ("draw", "32"))
    example = Example(Game(42), "drew too soon", Turn(played, 0.1), Turn(better, 0.5))
    words = " ".join(str(example).split())
    assert "Both turns begin with the same 20 moves, and part" in words
    assert "The agent plays: draw." in words
