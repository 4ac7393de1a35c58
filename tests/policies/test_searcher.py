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
    exact_action_values,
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


def turn_starts(game):
    """The position at the start of each turn with a card hidden, and the one that it drew from."""
    stages = Positions(game)
    draws = [i for i, move in enumerate(game.history) if move == ACTIONS[0]][:-1]
    return [(stages[a + 1], stages[b]) for a, b in zip([-1, *draws], draws, strict=False)]


@pytest.mark.parametrize(("depth", "exact"), [(0, 0), (1, 0), (3, 0), (1, 5)])
def test_it_moves_to_the_afterstate_that_it_rates_best_and_draws(depth, exact):
    searcher, choices = make_searcher(short_waste, depth, exact), 0
    for start, end in turn_starts(record(searcher, 5)):
        children, _, values = searcher.rate(States(start))
        best = [children.game(row) for row in np.flatnonzero(values == values.max())]
        if len(start.table.stock) <= exact:  # The exact line may end in another arrangement.
            assert np.float32(exact_action_values(end)[ACTIONS[0]]) == values.max()
        else:
            assert end.table in [game.table for game in best]
        choices += len(children) > 1
    assert choices > 10


def test_rate_gives_the_value_itself_at_depth_0_and_its_mean_after_a_draw_at_depth_1():
    states = States([start for start, _ in turn_starts(record("greedy", 5))[:-1]])
    children, parents, values = make_searcher(short_waste).rate(states)
    expected = states.afterstates()
    assert (children.keys.tolist(), parents.tolist()) == (
        expected[0].keys.tolist(),
        expected[1].tolist(),
    )
    np.testing.assert_allclose(values, short_waste(children.observe()), 1e-6)
    values = make_searcher(short_waste, 1).rate(states)[2]
    best = np.lexsort((-values, parents))[parents.searchsorted(range(len(states)))]
    np.testing.assert_allclose(values[best], deeper(children[best]), atol=2e-3)


@pytest.mark.parametrize("exact", [0, 4])
def test_rate_is_exact_with_nothing_hidden_and_from_the_exact_stock_on(exact):
    stages = [
        stage
        for deal in range(9)
        for stage in Positions(record("greedy", deal, ranks=8, work_piles=3))
    ]
    late = [stage for stage in stages if len(stage.table.stock) <= max(exact, 1)]
    children, _, values = make_searcher(lambda _: 1 / 0, 2, exact).rate(States(late))
    games = map(children.game, range(len(children)))
    truths = [exact_action_values(x)[ACTIONS[0]] if x.table.stock else x.is_won for x in games]
    assert values.tolist() == [np.float32(truth) for truth in truths]
    assert 0 < values.mean() < 1


@pytest.mark.parametrize("depth", [1, 4])
def test_no_rating_depends_on_the_order_of_the_stock_or_on_the_batch(depth):
    searcher = make_searcher(load_value("master"), depth)
    states = States([start for start, _ in turn_starts(record("ppo", 1))])
    together = searcher.rate(states)[2]
    alone = [searcher.rate(states[row].shuffled(row))[2] for row in range(len(states))]
    np.testing.assert_array_equal(together, np.concatenate(alone))
    assert not np.array_equal(together, make_searcher(load_value("master")).rate(states)[2])
    assert [len(part) for part in searcher.rate(states[:0])] == [0, 0, 0]


def test_the_work_grows_with_the_depth_and_not_with_its_power():
    def valued(depth):
        counts = []
        searcher = make_searcher(lambda seen: counts.append(len(seen)) or short_waste(seen), depth)
        searcher.rate(States(range(20)))
        return sum(counts)

    assert valued(4) < valued(8) < 4 * valued(4)


@pytest.mark.slow
def test_with_exact_values_any_value_plays_endgames_without_regret():
    worst = make_searcher(lambda seen: 1 - short_waste(seen), exact=8)
    assert evaluate(worst, 1000, deals="endgames").regret == 0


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
    with pytest.raises(ValueError, match="states must be States"):
        make_searcher(short_waste).rate(observe(Game(1))[None])
    for arguments, why in (
        (("master",), "function of observations"),
        ((short_waste, 41), "depth"),
        ((short_waste, 0, 16), "exact"),
    ):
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


@pytest.mark.parametrize(
    "scaled",
    [lambda chances: 100 * chances, lambda chances: np.log(chances / (1 - chances + 1e-9) + 1e-9)],
    ids=["percentages", "log-odds"],
)
def test_values_that_are_no_chances_play_but_give_no_targets(scaled):
    value = load_value("master")
    searcher = make_searcher(lambda seen: scaled(value(seen).astype(float)))
    with pytest.raises(ValueError, match="rate needs chances from 0 to 1"):
        searcher.rate(States(range(50)))
    assert record(searcher, 3).history == record(make_searcher(value), 3).history
    assert make_searcher(lambda seen: value(seen) + 0.4).rate(States(range(50)))[2].max() == 1
