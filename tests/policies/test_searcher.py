import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from helpers import DATA, succeeds, wander
from solitario_env import (
    ACTIONS,
    OBSERVATION_FIELDS,
    Game,
    PolicyError,
    Rules,
    States,
    action_mask,
    evaluate,
    load_value,
    make_searcher,
    observe,
    record,
    solve,
)
from solitario_env.game.game import Positions
from solitario_env.interactive.controller import Controller

SMALL = {"ranks": 6, "work_piles": 3}
WEIGHTS = np.random.default_rng(0).random(398)


def short_waste(observations):
    """No two positions tie."""
    waste = observations[:, OBSERVATION_FIELDS["waste_size"].slice.start]
    return 0.9 - waste + (observations * WEIGHTS).sum(axis=1) / 2000


def deeper(children):
    drawn, sources = children.draws()
    after, parents = drawn.afterstates()
    best = np.maximum.reduceat(
        short_waste(after.observe()), parents.searchsorted(range(len(drawn)))
    )
    return np.bincount(sources, best) / np.bincount(sources)


@pytest.mark.parametrize("depth", [0, 1])
def test_it_moves_to_the_best_afterstate_and_draws(depth):
    game, choices = record(make_searcher(short_waste, depth), 5), 0
    stages, start = Positions(game), 0
    for moves in [i for i, move in enumerate(game.history) if move == ACTIONS[0]][:-2]:
        children = States(stages[start]).afterstates()[0]
        children = children[np.argsort(-short_waste(children.observe()))[:4]]
        values = deeper(children) if depth else short_waste(children.observe())
        best = np.flatnonzero(values > values.max() - 1e-9)  # Two may lead to the same.
        assert stages[moves].table in [children.game(row).table for row in best]
        start, choices = moves + 1, choices + (len(children) > 1)
    assert choices > 10


@pytest.mark.slow
def test_once_nothing_is_hidden_it_wins_whatever_can_be_won():
    stages = (Positions(record("greedy", deal, **SMALL)) for deal in range(60))
    starts = [
        Game(next(g for g in each if len(g.table.stock) == 1).table, Rules(6, 3)) for each in stages
    ]
    truths = [solve(each).verdict == "winnable" for each in starts]
    searcher = make_searcher(lambda _: 1 / 0)
    assert evaluate(searcher, deals=starts, **SMALL).results["won"].tolist() == truths
    assert 0 < sum(truths) < 60


@pytest.mark.parametrize("allow_repeats", [False, True])
def test_it_takes_over_in_mid_game_and_finishes(allow_repeats):
    starts = [wander(Game(deal, Rules(6, 3)), deal % 70, deal) for deal in range(200)]
    starts = [game for game in starts if action_mask(game).any()]
    result = evaluate(
        make_searcher(short_waste), deals=starts, allow_repeats=allow_repeats, **SMALL
    )
    assert (result.cut_off_rate, result.wins > 50) == (0, True)


def test_value_gets_whole_batches_that_hide_the_order_of_the_stock():
    seen = []

    def noting(observations):
        seen.append(observations)
        return short_waste(observations)

    shown, hidden = (
        evaluate(make_searcher(noting), 100, 0, view=view).results for view in ("open", "recall")
    )
    assert np.array_equal(shown, hidden)
    assert set(np.concatenate(seen)[:, :40].ravel()) == {0, 1}
    assert len(seen) <= 2 * shown["steps"].max()
    assert len(seen[0]) > 100


@pytest.mark.parametrize(
    ("value", "why"),
    [
        (lambda seen: np.zeros((len(seen), 1)), r"in shape \(\d+,\), but it gave float64 of shape"),
        (lambda seen: 0.5, r"of shape \(\)"),
        (lambda seen: None, "gave object"),
        (lambda seen: np.full(len(seen), np.nan), r"value gave NaN for Table\("),
    ],
)
def test_a_faulty_value_gets_a_clear_error(value, why):
    with pytest.raises(PolicyError, match=why):
        evaluate(make_searcher(value), 2, 0)


def test_what_it_cannot_do_is_refused():
    with pytest.raises(PolicyError, match="table view"):
        evaluate(make_searcher(short_waste), 1, 0, view="table")
    for arguments, why in ((("master",), "function of observations"), ((short_waste, 9), "depth")):
        with pytest.raises(ValueError, match=why):
            make_searcher(*arguments)
    for name, why in (("ppo", "no value network"), (DATA / "format_1/ppo", "of a value run")):
        with pytest.raises(ValueError, match=why):
            load_value(name)


@pytest.mark.slow
def test_it_works_with_workers_threads_the_command_and_the_coach(in_tmp):
    (in_tmp / "searching.py").write_text(
        "import solitario_env as s\npolicy = s.make_searcher(s.load_value('expert'))\n"
    )
    searcher = make_searcher(load_value("expert"))
    alone = evaluate(searcher, 200, 0)
    with ThreadPoolExecutor(2) as threads:
        halves = threads.map(lambda first: evaluate(searcher, 100, first).results, (0, 100))
        assert np.array_equal(np.concatenate(list(halves)), alone.results)
    flags = "--games", 200, "--first-deal", 0, "--workers", 2, "--json"
    summary = json.loads(succeeds("solitario", "eval", "searching:policy", *flags))
    assert summary["agents"][0]["wins"] == alone.wins > 80
    controller = Controller(Game(3), searcher)
    controller.hint()
    assert next(iter(controller.hinted)) == record(searcher, 3).history[0]


def test_a_loaded_value_plays_as_any_other_function_would():
    value = pickle.loads(pickle.dumps(load_value("master")))
    direct, plain = (evaluate(make_searcher(v), 30, 0) for v in (value, lambda seen: value(seen)))
    assert np.array_equal(direct.results, plain.results)
    assert value(observe(Game(1), "open")[None]) == value(observe(Game(1))[None])


@pytest.mark.slow
def test_the_value_of_a_run_knows_its_game(in_tmp):
    succeeds(
        "solitario-train", "value", "--games", 1, "--out", "run", "--ranks", 3, "--eval-games", 1
    )
    assert record(make_searcher(load_value("run")), 1).rules == Rules(3)
