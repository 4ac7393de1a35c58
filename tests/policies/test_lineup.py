"""A model is rated on the game that it last trained on, unless the user names another."""

import json

import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from helpers import DATA, command, make, refusal, succeeds
from solitario_agents import make_ppo
from solitario_env import PolicyError, Rules, compare, evaluate, load_policy, make_sb3_env, record

SMALL = {"ranks": 5, "work_piles": 2}
BRIEF = {"n_steps": 8, "batch_size": 16}
RUN = DATA / "format_1" / "ppo"
MAKERS = {
    "make_ppo": lambda envs: make_ppo(envs, width=4, **BRIEF),
    "plain": lambda envs: MaskablePPO("MlpPolicy", envs, **BRIEF),
    "normalised": lambda envs: MaskablePPO("MlpPolicy", VecNormalize(envs), **BRIEF),
}


def every_form(model):
    model.save("model")
    if normaliser := model.get_vec_normalize_env():
        normaliser.save("vecnormalize.pkl")
        return model, "model.zip"
    return model, "model.zip", MaskablePPO.load("model"), load_policy("model.zip")


@pytest.mark.parametrize("maker", MAKERS)
@pytest.mark.slow
def test_live_or_saved_it_plays_its_own_game(maker, in_tmp):
    model = MAKERS[maker](make_sb3_env(2, view="table", **SMALL)).learn(16)
    expected = evaluate(model, 10, 0, view="table", **SMALL).results.tolist()
    for form in every_form(model):
        result = evaluate(form, 10, 0)
        assert (result.results.tolist(), result.notes) == (expected, ())
        assert "Rules(ranks=5, work_piles=2) and the table view" in str(result)
        assert record(form, 3).rules == Rules(5, 2)


@pytest.mark.parametrize("maker", ["make_ppo", "plain"])
@pytest.mark.slow
def test_its_game_is_the_last_that_it_trained_on(maker, in_tmp):
    model = MAKERS[maker](make_sb3_env(2, **SMALL)).learn(16)
    model.set_env(make_sb3_env(2, ranks=7))
    assert {record(form, 3).rules for form in every_form(model.learn(16))} == {Rules(7)}


def test_an_env_that_it_has_not_trained_on_yet_does_not_count(in_tmp):
    model = make_ppo(make(**SMALL), width=4, **BRIEF).learn(16)
    model.set_env(make())
    assert {record(form, 3).rules for form in every_form(model)} == {Rules(5, 2)}


@pytest.mark.parametrize("name", [RUN, RUN / "model.zip", RUN / "model.safetensors"])
def test_another_game_may_be_named_and_the_result_says_so(name):
    note = f"{name} was trained for {Rules(5, 2)} and the recall view, but plays {Rules(6, 2)}"
    assert note in str(evaluate(name, 2, 0, ranks=6))
    assert note in str(compare([name], 2, 0, ranks=6))
    with pytest.warns(UserWarning, match="was trained for"):
        assert record(name, 3, ranks=6).rules == Rules(6, 2)


def test_the_commands_follow_the_same_rule(in_tmp):
    summary = json.loads(succeeds("solitario", "eval", RUN, "greedy", "--games", 5, "--json"))
    assert (summary["ranks"], summary["work_piles"], summary["notes"]) == (5, 2, [])
    assert summary["agents"][1]["wins"] == evaluate("greedy", 5, **SMALL).wins
    watched = command("solitario", "watch", RUN, "--ranks", 2, "--gif", "game.gif")
    assert watched.returncode == 0
    assert "was trained for Rules(ranks=5" in watched.stderr


def test_agents_of_different_games_need_a_choice():
    line = refusal("solitario", "eval", RUN, "ppo", "--games", 1)
    assert f"{RUN} for {Rules(5, 2)} and the recall view; ppo for {Rules()}" in line
    assert line.endswith("giving ranks and work_piles")
    assert "ppo was trained for" in str(compare([RUN, "ppo"], 1, 0, **SMALL))


def test_a_saved_model_with_stacked_frames_says_what_to_pass(in_tmp):
    envs = VecFrameStack(make_sb3_env(2, **SMALL), 3)
    (model := MaskablePPO("MlpPolicy", envs, **BRIEF).learn(16)).save("model")
    with pytest.raises(PolicyError, match=r"wrapper=lambda env: VecFrameStack\(env, 3\)"):
        evaluate("model.zip", 5, 0)
    rated = evaluate("model.zip", 5, 0, wrapper=lambda env: VecFrameStack(env, 3))
    assert rated.results.tolist() == evaluate(model, 5, 0, **SMALL).results.tolist()
