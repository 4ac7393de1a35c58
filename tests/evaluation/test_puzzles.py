import csv
import json
from collections import Counter
from dataclasses import replace

import gymnasium
import numpy as np
import pytest

from helpers import refusal, succeeds
from solitario_agents import make_ppo
from solitario_env import (
    ACTIONS,
    OBSERVATION_FIELDS,
    Game,
    compare,
    describe,
    diagnose,
    evaluate,
    exact_action_values,
    make_puzzles,
    make_searcher,
    record,
    score_answer,
)
from solitario_env.envs.deals import PUZZLES_FILE, TRAINING_ENDGAMES_FILE, load_endgames
from solitario_env.evaluation.deal_sets import deal_set
from solitario_env.evaluation.results import Scoreboard, summary_of
from solitario_env.evaluation.scoring import Played
from solitario_env.game.game import Positions

DRAW = ACTIONS[0]
WASTE = OBSERVATION_FIELDS["waste_size"].slice.start


def draw_at_once(observations, masks):
    return masks.argmax(axis=1)


@pytest.fixture(scope="module")
def of_greedy():
    return evaluate("greedy", 42, deals="puzzles")


def test_a_loss_is_the_exact_value_less_that_of_the_draw_that_ends_the_turn(of_greedy):
    values, losses = [], []
    for row in range(12):
        start = of_greedy.starts.game(row)
        game = record("greedy", start)
        moves = game.history.index(DRAW)
        values.append(max(exact_action_values(start).values()))
        losses.append(float(values[-1] - exact_action_values(Positions(game)[moves])[DRAW]))
        assert of_greedy.results["steps"][row] == moves + 1
    first = evaluate("greedy", 12, deals="puzzles")
    assert first.results["loss"] == pytest.approx(losses)
    assert first.results["won"].tolist() == [loss == 0 for loss in losses]
    assert (first.regret, first.optimum) == pytest.approx((np.mean(losses), float(np.mean(values))))
    assert first.regret_interval[0] < first.regret < first.regret_interval[1]
    assert "solved: regret" in str(first)


@pytest.mark.slow
def test_master_solves_them():
    result = evaluate("master", 70, deals="puzzles")
    assert (result.regret, result.wins) == (0, 70)


@pytest.mark.slow
def test_no_rule_of_one_line_solves_most():
    for rule in (draw_at_once, make_searcher(lambda seen: -seen[:, WASTE])):
        assert evaluate(rule, 105, deals="puzzles").win_rate < 0.5


def test_any_part_from_the_start_has_all_sizes_of_the_stock_alike():
    positions = gymnasium.make("Solitario-Endgame-v0", deals="puzzles").unwrapped.positions
    stocks = [len(positions.game(row).table.stock) for row in range(len(positions))]
    assert len(set(positions.keys)) == len(stocks) >= 1000
    for size in (70, 700):
        assert Counter(stocks[:size]) == dict.fromkeys(range(2, 9), size // 7)


def test_it_is_the_same_behind_a_wrapper_and_with_workers(of_greedy):
    for how in ({"wrapper": gymnasium.Wrapper}, {"workers": 2}, {"view": "table"}):
        again = evaluate("greedy", 42, deals="puzzles", **how)
        assert np.array_equal(again.results, of_greedy.results)


def test_a_turn_that_never_draws_loses_all():
    def shuffler(observations, masks):
        return 21 - masks[:, ::-1].argmax(axis=1)

    result = evaluate(shuffler, 7, deals="puzzles", allow_repeats=True, max_episode_steps=1)
    assert result.cut_off_rate == 1
    assert result.regret == pytest.approx(result.optimum)


def test_a_comparison_is_of_the_regrets(of_greedy):
    found = compare({"greedy": "greedy", "hasty": draw_at_once}, 42, deals="puzzles")
    ((*_, difference, (low, high)),) = found.differences
    hasty = evaluate(draw_at_once, 42, deals="puzzles")
    assert low < difference == pytest.approx(hasty.regret - of_greedy.regret)
    assert difference < high
    assert found.to_dataframe()["regret"].tolist() == [of_greedy.regret, hasty.regret]
    assert "Solved" in str(found)
    conditions = {"puzzles": {"deals": "puzzles"}, "deals": {"deals": "validation"}}
    assert compare(["greedy"], 5, conditions=conditions).condition_differences == []


def test_the_command(of_greedy, in_tmp):
    flags = "--deals", "puzzles", "--games", 42, "--out", "out.csv", "--plot", "out.png", "--json"
    summary = json.loads(succeeds("solitario", "eval", "greedy", *flags))
    assert (summary["deals"], summary["agents"][0]["regret"]) == ("puzzles", of_greedy.regret)
    rows = list(csv.DictReader((in_tmp / "out.csv").read_text().splitlines()))
    assert [float(row["loss"]) for row in rows] == of_greedy.results["loss"].tolist()


@pytest.mark.slow
def test_nothing_trains_on_them_and_what_cannot_use_them_says_so(in_tmp):
    assert "nothing may train on" in refusal("solitario-train", "ppo", "--deals", "puzzles")
    with pytest.raises(ValueError, match="puzzles that are a benchmark"):
        make_ppo(gymnasium.make("Solitario-Endgame-v0", deals="puzzles"))
    with pytest.raises(ValueError, match="whole games"):
        diagnose("greedy", deals="puzzles")
    with pytest.raises(ValueError, match="with the stock hidden"):
        evaluate("greedy", deals="puzzles", view="open")


@pytest.fixture(scope="module")
def own():
    return make_puzzles(6, seed=1, stocks=[3, 4])


@pytest.mark.slow
def test_puzzles_to_train_on_have_exact_values_and_turns_that_matter(own, of_greedy):
    positions, values = own
    _, parents, rated = make_searcher(lambda _: 1 / 0, exact=8).rate(positions)
    for row, value in enumerate(values):
        assert len(positions.game(row).table.stock) in (3, 4)
        assert value == float(max(exact_action_values(positions.game(row)).values()))
        assert rated[parents == row].min() < rated[parents == row].max() == np.float32(value)
    assert set(positions.keys).isdisjoint(of_greedy.starts.keys)
    assert make_puzzles(1, seed=2, stocks=[3, 4])[0].keys[0] != positions.keys[0]
    on_workers = make_puzzles(5, seed=1, stocks=(4, 3), workers=2)
    assert on_workers.positions.keys.tolist() == positions.keys[:5].tolist()
    for stocks in (4, [], [9], "45"):
        with pytest.raises(ValueError, match="stocks"):
            make_puzzles(1, stocks=stocks)


def test_a_shipped_position_is_never_a_puzzle_to_train_on(monkeypatch):
    first, second = load_endgames(PUZZLES_FILE).deals[:2].copy()
    first["start"]["work"] = first["start"]["work"][::-1]
    other = load_endgames(TRAINING_ENDGAMES_FILE).deals[0]
    found = [(first, 0.1), (second, 0.2), (other, 0.3)]
    monkeypatch.setattr("solitario_env.evaluation.puzzles._puzzles_from", lambda *_: found)
    assert make_puzzles(1).values.tolist() == [0.3]


@pytest.mark.slow
def test_your_own_puzzles_are_scored_as_puzzles(own, in_tmp):
    found = compare(["master", "greedy"], deals=own, out="own.csv")
    assert "6 given puzzles" in str(found)
    assert found.to_dataframe()["regret"].tolist()[0] == 0 < found.differences[0].difference
    assert evaluate("greedy", 4, deals=own).optimum == own.values[:4].mean()
    assert compare(["own.csv"], deals=own).differences == found.differences
    with pytest.raises(ValueError, match=r"are of the puzzles \w+, and not of puzzles"):
        compare(["own.csv"], 6, deals="puzzles")


def test_an_answers_score_is_minus_its_loss_and_cannot_be_gamed(of_greedy):
    for row in range(6):
        position = of_greedy.starts[row]
        history = record("greedy", position.game(0)).history
        turn = ", ".join(map(str, history[: history.index(DRAW)]))
        loss = of_greedy.results["loss"][row]
        assert score_answer(position, f"Moves: {turn}, draw") == pytest.approx(-loss)
        for junk in ("11, 99, f1", "draw, f1", "ww"):
            assert score_answer(position, f"Moves: {turn}, {junk}") == pytest.approx(-loss - 1)
        barred = ACTIONS[position.masks[0].argmin()]
        prompt = describe(position.observe()[0], position.masks[0])
        drew = score_answer(position.game(0), "Moves: draw")
        for answer in ("Sorry, I cannot draw any", prompt, "<think>draw", None, str(barred)):
            assert score_answer(position, answer) == drew - 1
    for position in (of_greedy.starts, Game(1)):
        with pytest.raises(ValueError, match=r"one row|cards in the stock"):
            score_answer(position, "draw")


@pytest.fixture(scope="module")
def all_rows():
    """The rows of some puzzles, for an agent that is often wrong and for one that is less so."""
    return np.array([evaluate(name, 140, deals="puzzles").results for name in ("greedy", "ppo")])


@pytest.mark.slow
@pytest.mark.parametrize("runs", [1, 3, 5])
@pytest.mark.parametrize("size", [20, 100, 1000])
def test_the_regrets_interval_covers_the_truth(runs, size, all_rows):
    """A simulated run plays a share of the puzzles as ppo does, and the others as greedy does.

    Each of several runs draws that share anew, so their truth is the mean of the two agents.
    """
    whole, rng = deal_set("puzzles", 140, None), np.random.default_rng(0)
    truth, covered, widths = all_rows["loss"].mean(), [], []
    for _ in range(500):
        chosen = rng.integers(whole.size, size=size)
        deals = replace(whole, numbers=range(size), keys=range(size), best=whole.best[chosen])
        board = Scoreboard({"": deals}, [], {})
        for run in range(runs):
            share = 0.5 if runs == 1 else rng.normal(0.5, 0.15)
            rows = all_rows[(rng.random(size) < share).astype(int), chosen]
            board.add("", str(run), None, {"": Played(rows, Counter())})
        low, high = summary_of(board, board.runs, "").regret_interval
        covered.append(low <= truth <= high)
        widths.append(high - low)
    assert np.mean(covered) >= 0.92
    assert np.mean(widths) < 0.06 * (runs > 1) + 1.8 / size**0.5
