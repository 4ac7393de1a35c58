import copy
import json
import pickle
import tracemalloc

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space
from hypothesis import given, settings
from hypothesis import strategies as st
from stable_baselines3.common import env_checker

from helpers import DATA, assert_same, games, pick, rules, seeds, with_unseen_shuffled
from released import digest, scripted_actions
from solitario_env import (
    ACTIONS,
    Game,
    IllegalMoveError,
    States,
    card_observations,
    load_value,
    make_sb3_env,
)

ID = "Solitario-Turn-v0"


@pytest.mark.filterwarnings("ignore:.*(image|resolution|unconventional)")
def test_the_checkers_pass():
    check_env(gymnasium.make(ID, render_mode="ansi").unwrapped, skip_render_check=True)
    env_checker.check_env(gymnasium.make(ID))


def test_it_shows_the_afterstates_of_each_turn_that_has_a_choice():
    env, rng = gymnasium.make(ID, afterstates=256), np.random.default_rng(0)
    for deal in range(5):
        (observation, info), is_over = env.reset(seed=deal), False
        assert env.unwrapped.game.start == info["deal"] == deal
        while not is_over:
            children = env.unwrapped.states.afterstates()[0]
            assert info["action_mask"].sum() == len(children) > 1
            assert np.array_equal(
                observation[: len(children)], card_observations(children.observe())
            )
            assert not observation[len(children) :].any()
            observation, _, is_over, _, info = env.step(pick(info["action_mask"], rng))


def test_with_too_little_room_each_size_of_the_waste_keeps_its_nearest():
    wide, narrow = (gymnasium.make(ID, afterstates=room) for room in (256, 4))
    rng, crowded = np.random.default_rng(0), 0
    for deal in range(10):
        (every, info), is_over = wide.reset(seed=deal), False
        while not is_over:
            kept = narrow.reset(options={"states": wide.unwrapped.states})[0]
            listed = every[info["action_mask"] > 0]
            wastes = (listed[:, :, 0] == 2).sum(axis=1).tolist()
            turns = [wastes[:place].count(size) for place, size in enumerate(wastes)]
            expected = listed[np.sort(np.argsort(turns, kind="stable")[:4])]
            assert np.array_equal(kept[: len(expected)], expected)
            crowded += len(listed) > 4
            every, _, is_over, _, info = wide.step(pick(info["action_mask"], rng))
    assert crowded > 10


@pytest.mark.parametrize("mode", AutoresetMode)
@settings(max_examples=8)
@given(rules, st.sampled_from(["cards", "win"]), st.sampled_from([1000, 3]), seeds)
@pytest.mark.slow
def test_the_vector_env_equals_the_single_one(mode, rules, reward, limit, seed):
    kwargs = {"ranks": rules.ranks, "work_piles": rules.work_piles, "afterstates": 6}
    kwargs |= {"reward": reward, "max_episode_steps": limit, "render_mode": "ansi"}
    ours = gymnasium.make_vec(ID, 3, autoreset_mode=mode, **kwargs)
    sync = gymnasium.make_vec(ID, 3, "sync", {"autoreset_mode": mode}, **kwargs)
    rng = np.random.default_rng(seed)
    assert_same(ours.reset(seed=seed), sync.reset(seed=seed))
    for step in range(50):
        actions = pick(ours.action_masks(), rng) if step % 7 else rng.integers(6, size=3)
        assert_same(result := ours.step(actions), sync.step(actions))
        if mode is AutoresetMode.DISABLED and (ended := result[2] | result[3]).any():
            assert_same(*(envs.reset(options={"reset_mask": ended}) for envs in (ours, sync)))
    assert ours.render() == sync.render()


@given(games(), seeds)
def test_no_offer_depends_on_the_order_of_the_stock(game, seed):
    starts = States([Game(game.table, game.rules), with_unseen_shuffled(game, "recall", seed)])
    children, parents = starts.afterstates()
    if len(children) > 2:  # Or else the env would draw at once, and so show a card.
        envs = gymnasium.make_vec(ID, 2, ranks=game.rules.ranks, work_piles=game.rules.work_piles)
        observations, infos = envs.reset(options={"states": starts})
        assert np.array_equal(*observations)
        assert np.array_equal(*infos["action_mask"])
    assert parents.mean() == 0.5


@pytest.mark.slow
def test_its_episodes_are_episodes_of_the_main_env():
    """Half of the players take the network's best afterstate, and so win often."""
    size, rng, value = 1000, np.random.default_rng(0), load_value("master")
    envs = gymnasium.make_vec(ID, size, afterstates=8)
    (observations, _), played, returns = envs.reset(seed=0), {}, np.zeros(size)
    while len(played) < size:
        masks = envs.action_masks()
        ratings = np.where(masks, rng.random(masks.shape), -1)
        ratings[::2][masks[::2]] = value(observations[::2][masks[::2]])
        observations, rewards, terminated, _, _ = envs.step(ratings.argmax(axis=1))
        returns += rewards
        for row in set(np.flatnonzero(terminated)) - set(played):
            played[row] = envs.unwrapped._batch.game(row), returns[row]
    env = gymnasium.make("Solitario-v0", on_illegal="raise")
    for row, (game, total) in played.items():
        env.reset(seed=int(row))
        steps = [env.step(ACTIONS.index(move)) for move in game.history]
        assert steps[-1][2]
        assert sum(step[1] for step in steps) == pytest.approx(total)
    assert sum(game.is_won for game, _ in played.values()) > 200


@pytest.mark.parametrize("twin_of", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_as_the_env_does(twin_of):
    env, rng = gymnasium.make(ID, afterstates=5), np.random.default_rng(0)
    assert_same(twin_of(env).reset(seed=1), env.reset(seed=1))
    for _ in range(60):
        twin, action = twin_of(env), pick(env.unwrapped.action_masks(), rng)
        assert_same(twin.step(action), result := env.step(action))
        if result[2]:
            assert_same(twin.reset(), env.reset())


@pytest.mark.parametrize(
    "arguments",
    [{"view": "table"}, {"observation": "full"}, {"allow_repeats": True}, {"afterstates": 1}],
    ids=str,
)
def test_an_argument_that_makes_no_sense_here_is_refused_by_name(arguments):
    for make in (
        gymnasium.make,
        gymnasium.make_vec,
        lambda id, **k: make_sb3_env(2, env_id=id, **k),
    ):
        with pytest.raises(ValueError, match=next(iter(arguments))):
            make(ID, **arguments)


def test_a_masked_action_is_ignored_or_refused():
    env = gymnasium.make(ID)
    before, _ = env.reset(seed=3)
    observation, reward, *_, info = env.step(31)
    assert np.array_equal(observation, before)
    assert (reward, info["illegal"]) == (0, True)
    (env := gymnasium.make(ID, on_illegal="raise")).reset(seed=3)
    with pytest.raises(IllegalMoveError, match="action 31 is masked"):
        env.step(31)


def test_every_episode_has_a_step_also_where_no_turn_has_a_choice():
    envs = gymnasium.make_vec(ID, 5000, ranks=5, work_piles=1, afterstates=2)
    choices = envs.reset(seed=0)[1]["action_mask"].sum(axis=1)
    assert choices.min() == 1
    env = gymnasium.make(ID, ranks=5, work_piles=1)
    env.reset(seed=int(choices.argmin()))
    _, reward, terminated, _, info = env.step(0)
    assert terminated or info["action_mask"].sum() > 1
    assert reward == pytest.approx(info["score"] / 20)


def outputs(steps=60, size=40, **arguments):
    """Every output of some steps, one in nine of which may be masked, and then the games."""
    envs = gymnasium.make_vec(ID, size, **arguments)
    observations, infos = envs.reset(seed=1)
    for step in range(steps):
        choices = (infos["action_mask"].sum(axis=1) + (step % 9 == 0)).clip(
            1, observations.shape[1]
        )
        *arrays, infos = envs.step((np.arange(size) + step * step) % choices)
        yield from (each.copy() for each in arrays)
        yield from (infos[key].copy() for key in ("action_mask", "deal", "score", "illegal"))
        yield from (each for each in infos.get("final_obs", ()) if each is not None)
    yield [game.history for game in envs.get_attr("game")[:5]]


def in_mid_turn():
    states = States(range(100))
    for step in range(25):
        states = states.step(scripted_actions(states.masks, step))
    return states


CASES = {
    "the default": dict,
    "crowded": lambda: {"afterstates": 4, "autoreset_mode": "same_step"},
    "cut off": lambda: {
        "ranks": 5,
        "reward": "win",
        "max_episode_steps": 5,
        "autoreset_mode": "same_step",
    },
    "begun in mid-turn": lambda: {"deals": in_mid_turn()},
    "endgames": lambda: {"deals": "endgames", "afterstates": 256},
    "one pile": lambda: {"ranks": 4, "work_piles": 1},
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("how", [{}, {"threads": 3}, {"copy": False}], ids=str)
def test_its_outputs_are_those_of_release_3(case, how):
    expected = json.loads((DATA / "turn_digests.json").read_text())[case]
    assert digest(outputs(**CASES[case]() | how)) == expected


def test_an_ending_that_needs_more_room_gets_it(monkeypatch):
    states = gymnasium.make("Solitario-Endgame-v0").unwrapped.positions[:100]
    while (draws := states.masks[:, 0]).any():
        states = states[draws].step(0) if draws.all() else states[~draws]
    how = {"deals": states[~states.over], "autoreset_mode": "same_step", "steps": 3}
    expected = digest(outputs(**how))
    monkeypatch.setattr("solitario_env.envs.turn.FIRST_ROOM", 2)
    assert digest(outputs(**how)) == expected


def test_its_space_of_observations_is_gymnasiums():
    envs = gymnasium.make_vec(ID, 3)
    assert envs.observation_space == batch_space(envs.single_observation_space, 3)
    assert envs.reset()[0] in envs.observation_space
    assert envs.observation_space.sample() in envs.observation_space


def test_without_copies_a_step_updates_the_last_observations():
    envs = gymnasium.make_vec(ID, 2, copy=False)
    envs.reset(seed=0)
    first, second = (envs.step([0, 0])[0] for _ in "12")
    assert np.shares_memory(first, second)
    assert not second.flags.writeable


def test_it_needs_less_than_three_times_the_memory_of_its_observations():
    gymnasium.make_vec(ID, 1).reset()
    tracemalloc.start()
    envs = gymnasium.make_vec(ID, 1024, afterstates=256)
    observations = envs.reset(seed=0)[0]
    for _ in range(3):
        observations = envs.step(np.zeros(1024, int))[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * observations.nbytes
