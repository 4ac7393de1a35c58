import json
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import islice

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from brute_force import undecided
from helpers import (
    DATA,
    STUCK_GAME,
    WON_GAME,
    games,
    reference,
    scripted,
    seeds,
    shipped_weights,
    wander,
    with_unseen_shuffled,
)
from solitario_env import (
    ACTIONS,
    Game,
    Rules,
    States,
    Table,
    action_values,
    load_value,
    observe,
    record,
    solve,
    sparse_features,
    values,
)
from solitario_env.engine.pool import pool_of_deals
from solitario_env.engine.states import states_of
from solitario_env.envs.deals import TRAINING_ENDGAMES_FILE, load_endgames
from solitario_env.game.game import Positions, after

standard_games = games(st.just(Rules()))


@given(standard_games, seeds)
def test_no_value_changes_when_hidden_cards_are_reordered(game, seed):
    other = with_unseen_shuffled(game, "recall", seed)
    observations = np.array([observe(game), observe(game, "open"), observe(other, "open")])
    for found in (values(observations), action_values(observations)):
        np.testing.assert_array_equal(found, found[[0, 0, 0]])


@given(standard_games)
def test_an_actions_value_is_that_of_what_follows_it(game):
    (found,) = action_values(observe(game)[None], effort=30)
    assert [ACTIONS[i] for i in np.isfinite(found).nonzero()[0]] == game.legal_moves()
    for move in game.legal_moves():
        after = game.copy()
        after.play(move)
        following = States(game).draws()[0] if str(move) == "sw" else States(after)
        assert found[ACTIONS.index(move)] == pytest.approx(
            values(following.observe(), 30).mean(), abs=1e-6
        )


def test_with_no_move_to_put_off_it_is_the_network_alone():
    first = (Game(deal) for deal in range(50))
    game = next(x for x in first if all(str(move)[0] in "sw" for move in x.legal_moves()))
    features = sparse_features(observe(game)[None]).position_indices
    odds = reference(shipped_weights(True), features, bucket=3)
    assert values(observe(game)[None], 1)[0] == pytest.approx(1 / (1 + np.exp(-odds)), abs=1e-4)


def test_a_value_means_one_thing_everywhere():
    stages = [stage for deal in (2, 3) for stage in Positions(record("greedy", deal))]
    states, value = States(stages, allow_repeats=True), load_value("master")
    np.testing.assert_array_equal(values(states.observe(), 1), value(states.observe()))
    early = states[[len(stage.table.stock) > 2 for stage in stages]]
    children, parents = early.afterstates()
    best = np.maximum.reduceat(value(children.observe()), parents.searchsorted(range(len(early))))
    np.testing.assert_array_equal(values(early.observe()), best)
    assert (best - value(early.observe())).max() > 0.05


def test_the_padding_of_the_env_of_turns_has_no_chance():
    observation, info = gymnasium.make("Solitario-Turn-v0").reset(seed=3)
    is_real = info["action_mask"].astype(bool)
    assert 1 < is_real.sum() < len(is_real)
    for function in (values, load_value("master")):
        found = function(observation)
        np.testing.assert_array_equal(found[is_real], function(observation[is_real]))
        assert found[is_real].all()
        assert not found[~is_real].any()
    found = action_values(observation)
    np.testing.assert_array_equal(found[is_real], action_values(observation[is_real]))
    assert np.isnan(found[~is_real]).all()
    for function in (sparse_features, States.sample):
        with pytest.raises(ValueError, match="row of zeros is padding"):
            function(observation)


@pytest.mark.slow
def test_once_nothing_is_hidden_it_agrees_with_the_solver():
    stages = [stage for deal in range(30) for stage in Positions(record("greedy", deal))]
    endings = [stage for stage in stages if len(stage.table.stock) <= 1]
    truths = [solve(stage).verdict == "winnable" for stage in endings]
    assert 20 < sum(truths) < len(truths) - 20
    for effort in (2, 16, 100_000):
        assert values(States(endings).observe(), effort).tolist() == truths
    drawn = [after(stage, ["draw"] * len(stage.table.stock)) for stage in endings]
    after_drawing = [solve(stage).verdict == "winnable" for stage in drawn]
    assert values(States(endings).observe(), 1).tolist() == after_drawing != truths


def test_a_win_that_takes_a_long_search_is_not_taken_for_a_loss():
    waste = "6C 4S JH 7H 6S JD QS KH KD 5S QD 7D 7C 5C 6H 5H JS"
    work = ["6D", "KC QH JC 7S", "KS QC", "5D"]
    homes = ["AC 2C 3C 4C", "AD 2D 3D 4D", "AH 2H 3H 4H", "AS 2S 3S"]
    observations = observe(Game(Table("", waste, work, homes)))[None]
    assert values(observations) == np.nanmax(action_values(observations)) == 1


@pytest.mark.slow
def test_with_two_cards_in_the_stock_they_are_exact():
    positions, truths = zip(*islice(undecided(Rules(), (2,)), 20), strict=True)
    found = action_values(States(positions).observe())
    for row, truth in zip(found, truths, strict=True):
        assert {move: row[ACTIONS.index(move)] for move in truth} == truth
    assert values(States(positions).observe()).tolist() == [0.5] * 20


def test_finished_games_and_no_games():
    observations = States([scripted(WON_GAME), scripted(STUCK_GAME)]).observe()
    assert values(observations).tolist() == [1, 0]
    assert not np.nan_to_num(action_values(observations)).any()
    assert (values(observations[:0]).shape, action_values(observations[:0]).shape) == (
        (0,),
        (0, 22),
    )


def test_a_value_depends_on_neither_the_batch_nor_other_threads():
    observations = States([wander(Game(deal), deal, 0) for deal in range(90)]).observe()
    alone = np.concatenate([action_values(row[None]) for row in observations])
    with ThreadPoolExecutor(2) as threads:
        for found in threads.map(action_values, [np.tile(observations, (12, 1))] * 2):
            np.testing.assert_array_equal(found, np.tile(alone, (12, 1)))


@pytest.mark.parametrize("function", [values, action_values])
@pytest.mark.parametrize(
    ("observation", "effort", "why"),
    [
        (observe(Game(1), "table"), 1, "table view"),
        (observe(Game(1, Rules(10, 3))), 1, "not for Rules"),
        (observe(Game(1)), 0, "effort"),
        (observe(Game(1)), 0.5, "effort"),
    ],
)
def test_what_it_cannot_value_is_refused(function, observation, effort, why):
    with pytest.raises(ValueError, match=why):
        function(observation[None], effort)


def test_they_are_exact_where_that_fits_the_effort():
    known = json.loads((DATA / "endgames.json").read_text())
    observations = States([Game(1), *(Table(**each["start"]) for each in known)]).observe()
    found = action_values(observations, 200_000)
    for row, each in zip(found[1:], known, strict=True):
        chances = {str(ACTIONS[i]): row[i] for i in np.isfinite(row).nonzero()[0]}
        assert chances == {move: np.float32(Fraction(p)) for move, p in each["chances"].items()}
    np.testing.assert_array_equal(values(observations, 200_000)[1:], np.nanmax(found[1:], axis=1))
    assert 0 < np.nanmin(found[0]) <= np.nanmax(found[0]) < 1


def test_undecided_endgames_are_exact_from_the_least_effort_that_tries_them():
    endgames = load_endgames(TRAINING_ENDGAMES_FILE)
    observations = states_of(pool_of_deals(endgames.deals[:100]), Rules(), True).observe()
    np.testing.assert_allclose(
        values(observations, 2400), (endgames.wins / endgames.orders)[:100], 1e-6
    )
