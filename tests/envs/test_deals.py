"""The one reader of `deals`, and `set_deals`."""

import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec

from helpers import VALIDATION, make, wander
from solitario_env import Deck, Game, States, compare, evaluate, make_sb3_env


def deals_drawn(env, resets=40):
    return {env.reset()[1]["deal"] for _ in range(resets)}


@pytest.fixture
def deals_file(in_tmp):
    (in_tmp / "my deals.txt").write_text("# mine\n7\n8\n9\n", encoding="utf-16")
    return in_tmp / "my deals.txt"


@pytest.mark.parametrize("form", [lambda _: [7, 8, 9], lambda _: "7..9", lambda path: path, str])
def test_every_form_gives_the_same_deals_everywhere(form, deals_file):
    deals = form(deals_file)
    assert deals_drawn(make(deals=deals)) == {7, 8, 9}
    assert set(gymnasium.make_vec("Solitario-v0", 64, deals=deals).reset()[1]["deal"]) == {7, 8, 9}
    result = evaluate("greedy", deals=deals)
    assert result.results.tolist() == evaluate("greedy", 3, 7).results.tolist()
    assert compare(["greedy"], deals=deals).to_dataframe()["mean_score"].item() == result.mean_score


def test_sets_go_by_name():
    assert all(0 <= deal - VALIDATION < 10_000 for deal in deals_drawn(make(deals="validation")))
    env = make(deals="endgames")
    env.reset(seed=0)
    assert 0 < len(env.unwrapped.game.table.stock) < 9


def test_given_games_are_played_from_where_they_stand():
    game = Game(3)
    game.play("sw")
    results = evaluate("greedy", deals=[game, Deck.numbered(3), 3]).results
    assert results["deal"].tolist() == [-1, -1, 3]
    assert results[1].tolist()[1:] == results[2].tolist()[1:]


@pytest.mark.parametrize(
    ("deals", "why"),
    [("benchmrak", "no file or set"), ("9..7", "empty"), ([], "empty"), (7, "list of starts")],
)
def test_bad_deals_are_named_and_change_nothing(deals, why):
    env = make(deals=[5])
    for call in (env.unwrapped.set_deals, lambda deals: evaluate("greedy", deals=deals)):
        with pytest.raises(ValueError, match=why):
            call(deals)
    assert deals_drawn(env, 3) == {5}


def test_set_deals_holds_from_the_next_episode_and_survives_a_pickle():
    env = make(deals=[1])
    env.reset(seed=0)
    env.unwrapped.set_deals([2])
    assert env.step(0)[4]["deal"] == 1
    assert deals_drawn(pickle.loads(pickle.dumps(env))) == deals_drawn(env) == {2}
    env.unwrapped.set_deals(None)
    assert len(deals_drawn(env)) == 40


@pytest.mark.parametrize("mode", ["sync", "vector_entry_point"])
def test_set_deals_reaches_the_autoresets_of_a_vector_env(mode):
    envs = gymnasium.make_vec("Solitario-v0", 3, mode, deals=[1], max_episode_steps=2)
    envs.reset(seed=0)
    envs.call("set_deals", [2])
    assert [envs.step(np.zeros(3, int))[4]["deal"][0] for _ in range(3)] == [1, 1, 2]


def test_set_deals_goes_through_sb3():
    envs = make_sb3_env(3, deals=[1], max_episode_steps=1)
    envs.reset()
    envs.env_method("set_deals", "2..2")
    assert [envs.step(np.zeros(3, int))[3][0]["deal"] for _ in range(2)] == [1, 2]
    with pytest.raises(ValueError, match="share one pool"):
        envs.env_method("set_deals", [3], indices=0)


@pytest.mark.parametrize("name", ["deals", "afterstates", "ranks", "view", "reward"])
def test_assigning_an_argument_raises(name):
    for env in (make().unwrapped, gymnasium.make_vec("Solitario-v0", 2), make_sb3_env(2)):
        with pytest.raises(AttributeError, match="set_deals"):
            setattr(env, name, 8)
        assert not hasattr(env, name)
    with pytest.raises(AttributeError, match="set_deals"):
        gymnasium.make_vec("Solitario-v0", 2, "sync").set_attr(name, 8)
    with pytest.raises(AttributeError, match="cannot set"):
        make_sb3_env(2).set_attr(name, 8)


@pytest.mark.parametrize(
    "deals",
    [
        lambda: range(10),
        lambda: range(0, 10, 3),
        lambda: np.arange(5),
        lambda: States(range(5)).step(0),
        lambda: [Deck.numbered(1), Game(2).table, wander(Game(3), 20, 0), "4"],
    ],
)
def test_the_spec_is_json_and_gives_the_same_env(deals):
    def first_observations(env):
        return [env.reset(seed=seed)[0].tolist() for seed in range(10)]

    env = gymnasium.make("Solitario-v0", deals=deals())
    recovered = gymnasium.make(EnvSpec.from_json(env.spec.to_json()))
    assert first_observations(recovered) == first_observations(env)
    assert recovered.spec.to_json() == env.spec.to_json()
    assert gymnasium.make_vec("Solitario-v0", 2, deals=deals()).spec.to_json()


def test_deals_may_be_written_as_pandas_writes_a_column_with_a_gap(tmp_path):
    (path := tmp_path / "deals.csv").write_text("deal\n31.0\n4159.0\n")
    for deals in (path, np.array([31.0, 4159.0])):
        assert evaluate("greedy", deals=deals).results["deal"].tolist() == [31, 4159]
    for text, why in ((f"{2**53}.0", "rounded"), ("1.000", "whole number"), ("1.5", "whole")):
        path.write_text(f"deal\n{text}\n")
        with pytest.raises(ValueError, match=f"line 2: .*{why}"):
            evaluate("greedy", deals=path)
