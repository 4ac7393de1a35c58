import gymnasium
import numpy as np
import onnxruntime
import pytest
import torch
from sb3_contrib import MaskablePPO

from helpers import make, wander
from solitario_agents import make_ppo
from solitario_env import Game, evaluate, make_sb3_env, observe, sparse_features

pytestmark = pytest.mark.slow
SMALL = {"ranks": 3, "work_piles": 2}
BRIEF = {"n_steps": 16, "batch_size": 16, "width": 8}


def weights(model):
    return torch.nn.utils.parameters_to_vector(model.policy.parameters()).detach()


def observations_of(games):
    return np.array([observe(wander(Game(deal), 3 * deal, deal)) for deal in range(games)])


@pytest.mark.parametrize(
    "arguments",
    [
        lambda: SMALL | {"n_steps": 2, "batch_size": 512},
        lambda: {"env": make(**SMALL)},
        lambda: {"env": make_sb3_env(2, **SMALL), "learning_rate": lambda left: 1e-3},
    ],
    ids=["its own env", "gymnasium.make", "make_sb3_env"],
)
def test_it_learns_and_plays_the_same_after_saving(arguments, in_tmp):
    model = make_ppo(**BRIEF | arguments())
    before = weights(model)
    model.learn(2 * model.n_steps * model.n_envs).save("model")
    assert type(model) is MaskablePPO
    assert not torch.equal(weights(model), before)
    assert np.array_equal(
        *(evaluate(each, 20, 0, **SMALL).results for each in (model, "model.zip"))
    )


def test_a_seed_fixes_the_training():
    first, again, other = (
        weights(make_ppo(make(), seed=seed, **BRIEF).learn(32)) for seed in (1, 1, 2)
    )
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        (lambda: {"steps": 5}, "no setting 'steps'"),
        (lambda: {"width": 0}, "width"),
        (lambda: {"env": "Solitario-v0"}, "env must come from"),
        (lambda: {"env": gymnasium.make_vec("Solitario-v0", 2)}, "env must come from"),
        (lambda: {"env": gymnasium.make("CartPole-v1")}, "observations of Solitario"),
        (lambda: {"env": make(), "ranks": 5}, "the env's own"),
    ],
)
def test_a_bad_argument_is_named(arguments, why):
    with pytest.raises(ValueError, match=why):
        make_ppo(**arguments())


def test_the_network_exports_to_onnx_for_any_batch(in_tmp):
    network = make_ppo(make(), width=8).policy.network.eval()
    for each in network.parameters():
        torch.nn.init.normal_(each, std=0.3)
    example = tuple(map(torch.from_numpy, sparse_features(observations_of(3))[:6]))
    free = [{0: torch.export.Dim.DYNAMIC}] * 6
    torch.onnx.export(network, example, "ppo.onnx", dynamic_shapes=free)
    session = onnxruntime.InferenceSession("ppo.onnx")
    for size in (1, 20):
        features = sparse_features(observations_of(size))
        inputs = {each.name: getattr(features, each.name) for each in session.get_inputs()}
        expected = network(*map(torch.from_numpy, features[:6]))[0].detach()
        np.testing.assert_allclose(session.run(None, inputs)[0], expected, atol=1e-4)


def test_the_network_makes_no_tensor_off_its_device():
    """The meta device refuses to mix with the CPU, as a GPU does."""
    network = make_ppo(make(), width=8).policy.network.to("meta")
    features = (
        torch.from_numpy(each).to("meta") for each in sparse_features(observations_of(3))[:6]
    )
    ratings, _ = network(*features)
    ratings.sum().backward()
    assert {each.grad.device.type for each in network.parameters()} == {"meta"}


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_it_trains_on_a_gpu():
    model = make_ppo(make(), device="cuda", **BRIEF).learn(32)
    assert weights(model).is_cuda
    assert evaluate(model, 200, 0, workers=2).games == 200
