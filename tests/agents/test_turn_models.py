import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO

from helpers import VALIDATION, python, refusal, succeeds
from solitario_agents import make_ppo
from solitario_env import diagnose, evaluate, make_sb3_env, record
from solitario_env.nnue.weight_files import read_weights

pytestmark = pytest.mark.slow
ID = "Solitario-Turn-v0"
TINY = {"ranks": 6, "work_piles": 2}
MODELS = {
    "ours": lambda: make_ppo(make_sb3_env(4, env_id=ID), n_steps=16, batch_size=32),
    "MlpPolicy": lambda: MaskablePPO("MlpPolicy", gymnasium.make(ID, afterstates=8), n_steps=64),
}


@pytest.mark.parametrize("kind", MODELS)
def test_a_model_is_rated_on_the_games_that_it_plays_in_its_own_env(kind, in_tmp):
    model = MODELS[kind]().learn(64)
    model.save("mine")
    env, own = gymnasium.make(ID, afterstates=int(model.action_space.n)), []
    for deal in range(12):
        (observation, info), is_over = env.reset(seed=deal), False
        while not is_over:
            action = model.predict(
                observation, action_masks=info["action_mask"], deterministic=True
            )
            observation, _, is_over, _, info = env.step(action[0])
        own.append(env.unwrapped.game)
    for player in (model, "mine.zip"):
        assert evaluate(player, 12, 0).results["score"].tolist() == [game.score for game in own]
    assert record("mine.zip", 3).history == own[3].history
    assert diagnose("mine.zip", 12, 0).win_rate == np.mean([game.is_won for game in own])


def test_it_learns_to_win_a_tiny_game():
    model = make_ppo(turns=True, **TINY)
    untrained = evaluate(model, 500, VALIDATION).win_rate
    assert evaluate(model.learn(25_000), 500, VALIDATION).win_rate > untrained + 0.2


def test_a_run_resumes_and_its_weights_play_without_torch(in_tmp):
    train = "solitario-train", "ppo", "--out", "run", "--eval-games", 5
    succeeds(*train, "--turns", "--ranks", 6, "--work-piles", 2, "--steps", 8000)
    succeeds(*train, "--resume", "--steps", 16_000)
    header = read_weights(in_tmp / "run/model.safetensors")[1]
    assert (header["done"], header["settings"]["turns"]) == (16_384, True)
    by_numpy = python("""
import sys, solitario_env
sys.modules["torch"] = None
print(*solitario_env.evaluate("run", 100, 0).results["steps"])
""")
    by_torch = evaluate("run/model.zip", 100, 0).results["steps"]
    assert np.mean(by_torch == list(map(int, by_numpy.split()))) > 0.8  # Ties may round apart.
    assert "cannot play the table view" in refusal("solitario", "eval", "run", "--view", "table")
    assert "recall" in refusal("solitario-train", "ppo", "--turns", "--view", "table")
