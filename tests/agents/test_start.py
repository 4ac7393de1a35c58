"""Fine-tuning: `make_ppo(start=...)` and `solitario-train ppo --start`."""

import json

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

from helpers import DATA, VALIDATION, make, refusal, succeeds
from solitario_agents import make_ppo
from solitario_env import evaluate, make_sb3_env

pytestmark = pytest.mark.slow
G = {"ranks": 5, "work_piles": 2}
BRIEF = {"n_steps": 16, "batch_size": 16}
MODELS = {
    "ours": lambda: make_ppo(make(view="table", reward="win", **G), width=4, **BRIEF),
    "turns": lambda: make_ppo(
        make_sb3_env(2, env_id="Solitario-Turn-v0", afterstates=8, **G), width=4, **BRIEF
    ),
    "plain": lambda: MaskablePPO("MlpPolicy", make(observation="cards", **G), **BRIEF),
}


def weights(model):
    return torch.nn.utils.parameters_to_vector(model.policy.parameters()).detach()


def arguments(model):
    return model.get_env().get_attr("spec", 0)[0].kwargs


@pytest.mark.parametrize("kind", MODELS)
def test_it_begins_with_the_starts_weights_game_and_env(kind, in_tmp):
    (first := MODELS[kind]().learn(16)).save("first")
    before = weights(first)
    for start in (first, "first.zip", in_tmp / "first"):
        model = make_ppo(start=start, n_steps=1)
        assert torch.equal(weights(model), before)
        assert arguments(model).items() >= arguments(first).items()
        assert evaluate(model, 5, 0).results.tolist() == evaluate(first, 5, 0).results.tolist()
        assert not torch.equal(weights(model.learn(1)), before)
    assert torch.equal(weights(first), before)
    named = arguments(make_ppo(start="first.zip", ranks=6, reward="cards"))
    assert (named["ranks"], named["work_piles"], named["reward"]) == (6, 2, "cards")


def test_two_seeds_share_no_deals():
    first = MODELS["ours"]()
    envs = [make_ppo(start=first, seed=seed).get_env() for seed in (0, 1)]
    deals = [(each.reset(), {game.start for game in each.get_attr("game")})[1] for each in envs]
    assert len(deals[0] | deals[1]) == 2 * len(deals[0]) == 512


def test_the_shipped_ppo_has_its_critic():
    model = make_ppo(start="ppo")
    ours, shipped = (evaluate(each, 100, VALIDATION).results for each in (model, "ppo"))
    assert np.mean(ours["steps"] == shipped["steps"]) > 0.8  # Ties may round apart.
    values = model.policy.predict_values(torch.from_numpy(model.get_env().reset())).mean()
    assert values.item() == pytest.approx(1.5 * ours["score"].mean() / 40 + 2.5 * 0.5, abs=0.7)


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        (lambda: {"start": "expert"}, "no agent or model|start must be"),
        (lambda: {"start": 3}, "start must be"),
        (lambda: {"start": PPO("MlpPolicy", make())}, "start must be"),
        (lambda: {"start": DATA / "format_1/ppo/model.safetensors"}, "no critic"),
        (lambda: {"start": MODELS["ours"](), "width": 8}, "leave out"),
        (lambda: {"start": MODELS["ours"](), "turns": True}, "leave it out"),
        (lambda: {"start": MODELS["turns"](), "env": make()}, "single moves"),
        (lambda: {"start": MODELS["plain"](), "observation": "full"}, "does not fit"),
        (
            lambda: {
                "start": MaskablePPO("MlpPolicy", VecNormalize(make_sb3_env(1)), **BRIEF).learn(1)
            },
            "pass env=",
        ),
    ],
)
def test_a_start_that_cannot_serve_is_refused(settings, why):
    with pytest.raises(ValueError, match=why):
        make_ppo(**settings())


def test_the_command_starts_from_a_run_and_resumes_without_it(in_tmp):
    train = "solitario-train", "ppo", "--eval-games", 1, "--steps"
    succeeds(*train, 1, "--out", "first", "--ranks", 5, "--view", "table", "--width", 4)
    assert weights(make_ppo(start="first/model.safetensors")).equal(
        weights(make_ppo(start="first"))
    )
    succeeds(*train, 1, "--out", "second", "--start", "first", "--work-piles", 2)
    first, second = (weights(make_ppo(start=run)) for run in ("first", "second"))
    assert 0 < (first - second).abs().max() < 0.01
    (in_tmp / "first").rename("gone")
    succeeds(*train, 9000, "--out", "second", "--resume")
    settings = json.loads((in_tmp / "second/settings.json").read_text())["settings"]
    assert settings.items() >= {**G, "view": "table", "width": 4, "start": "first"}.items()
    assert settings["learning_rate"] < 0.002
    MODELS["plain"]().learn(1).save("plain")
    assert "network of its own" in refusal(*train, 1, "--start", "plain.zip")
