"""What commit 204409f did and pickled. Every later release must agree: never rewrite the data."""

import json
import pickle
import zipfile

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec

import released
from helpers import DATA, make, succeeds
from released import digest
from solitario_env import (
    Game,
    Rules,
    evaluate,
    load_policy,
    make_sb3_env,
    observe,
    sparse_features,
)

STORED = DATA / "format_1"
DIGESTS = json.loads((STORED / "digests.json").read_text())
#: Of deals 0 to 999, in release 0.3.
WINS_OF_THE_VALUE_RUN = 961


def unpickled(name):
    return pickle.loads((STORED / "pickles" / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("name", released.RECIPES)
@pytest.mark.slow
def test_the_same_as_in_the_release(name):
    assert digest(released.RECIPES[name]()) == DIGESTS[name]


def test_the_pickled_game():
    game, saved = unpickled("game"), Game.load(STORED / "pickles" / "game.json")
    assert (game.start, game.history, game.table) == (4, saved.history, saved.table)
    assert game.undo() == saved.undo()
    assert game.table == saved.table


@pytest.mark.parametrize(
    ("file", "name", "play", "steps"),
    [
        ("env", "pickled env", released.single_steps, 400),
        ("vector_env", "pickled vector env", released.vector_steps, 300),
        ("sb3_env", "pickled SB3 env", released.sb3_steps, 200),
    ],
)
def test_a_pickled_env_goes_on_from_mid_game(file, name, play, steps):
    assert digest(play(unpickled(file), steps)) == DIGESTS[name]


def test_an_sb3_env_that_release_3_pickled_in_mid_game_goes_on():
    old, new = pickle.loads((DATA / "release_0.3_sb3_env.pickle").read_bytes()), make_sb3_env(2, 5)
    new.reset(), new.step(np.zeros(2, int))
    assert digest(released.sb3_steps(old, 200)) == digest(released.sb3_steps(new, 200))


def test_an_env_pickled_before_its_first_reset():
    observation, _ = unpickled("unstarted_env").reset(seed=1)
    assert np.array_equal(observation, make(ranks=5).reset(seed=1)[0])


def test_the_env_spec():
    spec = EnvSpec.from_json((STORED / "env_spec.json").read_text())
    expected = observe(Game(1, Rules(6)), "open")
    assert np.array_equal(gymnasium.make(spec).reset(seed=1)[0], expected)
    assert np.array_equal(gymnasium.make_vec(spec, 2).reset(seed=0)[0][1], expected)


@pytest.mark.slow
def test_the_value_run_plays_no_worse_and_goes_on_training(in_tmp):
    """Its table of features began at zero, not at random, so that it packs small."""
    zipfile.ZipFile(STORED / "value.zip").extractall("run")
    assert evaluate("run", 1000, 0, ranks=3, work_piles=1).wins >= WINS_OF_THE_VALUE_RUN
    before = (in_tmp / "run/model.safetensors").read_bytes()
    succeeds(
        "solitario-train", "value", "--out", "run", "--resume", "--games", 60, "--eval-games", 1
    )
    assert (in_tmp / "run/model.safetensors").read_bytes() != before


@pytest.mark.parametrize(("ranks", "piles"), [(10, 4), (10, 2), (5, 3)])
def test_the_features_are_numbered_as_in_the_release(ranks, piles):
    def parts():
        envs = gymnasium.make_vec("Solitario-v0", 64, ranks=ranks, work_piles=piles)
        observations, greedy = envs.reset(seed=9)[0], load_policy("greedy")
        for step in range(150):
            yield from sparse_features(observations)[:4]
            masks = envs.action_masks()
            scripted = released.scripted_actions(masks, step)
            actions = np.where(np.arange(64) % 2, scripted, greedy(observations, masks))
            actions[:4] = masks[:4].argmax(1)
            observations = envs.step(actions)[0]

    assert digest(parts()) == DIGESTS[f"features, {ranks} ranks on {piles} piles"]


def test_an_env_that_release_3_made_with_deals_keeps_them():
    """Its spec is of a class of ours."""
    old = pickle.loads((DATA / "release_0.3_deals_env.pickle").read_bytes())
    new = make(deals=[4, 7])
    assert np.array_equal(old.reset(seed=1)[0], new.reset(seed=1)[0])
    assert old.unwrapped.spec.to_json() == new.unwrapped.spec.to_json()
