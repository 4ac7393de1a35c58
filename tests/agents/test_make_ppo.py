import gymnasium
import numpy as np
import onnxruntime
import pytest
import torch
from sb3_contrib import MaskablePPO

from helpers import VALIDATION, make, wander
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
    assert isinstance(model, MaskablePPO)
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


TINY = {"ranks": 5, "work_piles": 2}


@pytest.fixture(scope="module")
def rates():
    """Validation win rates on a tiny game: untrained, after one call, and after twelve."""
    whole, pieces = make_ppo(**TINY), make_ppo(**TINY)
    untrained = evaluate(whole, 1000, VALIDATION).win_rate
    for _ in range(12):
        pieces.learn(10_000, reset_num_timesteps=False)
    whole.learn(pieces.num_timesteps)
    return untrained, *(evaluate(each, 1000, VALIDATION).win_rate for each in (whole, pieces))


def test_it_learns_to_win_a_tiny_game(rates):
    untrained, trained, _ = rates
    assert trained > untrained + 0.2


def test_it_learns_about_as_well_in_pieces(rates):
    _, whole, pieces = rates
    assert pieces > 0.85 * whole


@pytest.mark.parametrize("reset", [True, False])
def test_the_rate_falls_over_each_call_and_no_update_is_lost(reset, in_tmp):
    model, seen = make_ppo(make(**SMALL), learning_rate=0.006, **BRIEF), []
    for updates in (1, 3, 1, 1, 2, 3):
        hook = model.policy.optimizer.register_step_pre_hook(
            lambda optimizer, *_: seen.append(round(1000 * optimizer.param_groups[0]["lr"], 6))
        )
        model.learn(16 * updates, reset_num_timesteps=reset)
        hook.remove()
        if updates == 2:
            model.save("model")
            model = type(model).load("model", model.env)
    assert seen == [6, 6, 4, 2, 6, 6, 6, 3, 6, 4, 2]


def first_deals(model):
    model.env.reset()
    return [game.start for game in model.env.get_attr("game")]


def test_an_env_keeps_its_own_seed():
    first, again, other = (make_ppo(make_sb3_env(2, seed), **BRIEF) for seed in (10, 10, 20))
    assert (first_deals(first), first_deals(other)) == ([10, 11], [20, 21])
    assert torch.equal(weights(first), weights(again))
    assert not torch.equal(weights(first), weights(other))
    assert first_deals(make_ppo(make_sb3_env(2, 10), seed=1, **BRIEF)) == [10, 11]
    (env := make()).reset(seed=5)
    (twin := make()).reset(seed=5)
    for seed in ({}, {"seed": 0}):
        assert first_deals(model := make_ppo(env, **BRIEF | seed)) == [twin.reset()[1]["deal"]]
        assert model.seed == seed.get("seed", 5)


@pytest.mark.parametrize("new_env", [make, lambda: make_sb3_env(2)])
def test_an_env_with_no_seed_gets_the_models_also_when_it_is_used_again(new_env):
    env = new_env()
    first, again, fresh = (first_deals(make_ppo(each, **BRIEF)) for each in (env, env, new_env()))
    assert first == again == fresh != first_deals(make_ppo(env, seed=1, **BRIEF))


def test_a_call_after_one_that_was_stopped_has_the_whole_rate():
    model, seen = make_ppo(make(**SMALL), learning_rate=0.004, **BRIEF), []
    model.learn(1600, lambda *_: model.num_timesteps < 40)
    model.policy.optimizer.register_step_pre_hook(
        lambda optimizer, *_: seen.append(1000 * optimizer.param_groups[0]["lr"])
    )
    model.learn(64, reset_num_timesteps=False)
    assert seen == pytest.approx([4, 3, 2, 1])


def test_with_no_seed_two_models_differ():
    first, second = (make_ppo(seed=None, **BRIEF) for _ in "12")
    assert not torch.equal(weights(first), weights(second))
    assert not set(first_deals(first)) & set(first_deals(second))


def test_it_learns_on_one_thread_and_leaves_the_users_number():
    model, used = make_ppo(make(), **BRIEF), set()
    model.policy.value_net.register_forward_hook(lambda *_: used.add(torch.get_num_threads()))
    model.policy.optimizer.register_step_pre_hook(lambda *_: used.add(torch.get_num_threads()))
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        model.learn(32)
        assert (used, torch.get_num_threads()) == ({1}, 3)
    finally:
        torch.set_num_threads(before)
