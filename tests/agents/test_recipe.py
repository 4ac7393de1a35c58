"""The recipe of `make_ppo` leaves the user's env, callbacks and torch as they are."""

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3.common.vec_env import VecNormalize

from helpers import make
from solitario_agents import make_ppo
from solitario_agents.training.ppo.episodes import StartOrder
from solitario_env import Deck, Game, evaluate, make_sb3_env

pytestmark = pytest.mark.slow
G = {"ranks": 5, "work_piles": 2}
BRIEF = {"n_steps": 16, "batch_size": 16}
BENCHMARK = 10_000_000_000
TURNS = "Solitario-Turn-v0"


def weights(model):
    return torch.nn.utils.parameters_to_vector(model.policy.parameters()).detach()


def test_a_callback_that_reads_the_schedule_or_rates_a_file_changes_nothing(in_tmp):
    make_ppo(make(**G), policy="MlpPolicy", **BRIEF).learn(16).save("old")

    def trained(callback):
        model = make_ppo(make(**G), width=4, **BRIEF)
        return weights(model.learn(64, lambda *_: callback(model) is not None))

    alone = trained(lambda model: 0)
    assert torch.equal(alone, trained(lambda model: model.lr_schedule(0.3)))
    assert torch.equal(
        alone, trained(lambda model: model.num_timesteps % 20 or evaluate("old.zip", 2, 0))
    )


def test_the_env_stays_the_users_own_so_that_eval_callbacks_work():
    envs, others = (VecNormalize(make_sb3_env(2, **G)) for _ in "12")
    model = make_ppo(envs, policy="MlpPolicy", **BRIEF)
    model.learn(64, callback := MaskableEvalCallback(others, n_eval_episodes=2, eval_freq=16))
    assert model.get_env() is envs
    assert callback.best_mean_reward >= 0


def rewards_and_ends(env, **settings):
    """The recipe's rewards of 200 steps, made in two calls, and the info of each that ended."""
    model, rewards, ends = make_ppo(env, n_steps=100, width=4, **settings), [], {}

    def note(step, _):
        if step["dones"][0]:
            ends[len(rewards)] = step["infos"][0]
        rewards.append(float(step["rewards"][0]))
        return True

    model.learn(100, note).learn(100, note, reset_num_timesteps=False)
    assert model.rollout_buffer.rewards[:, 0].tolist() == rewards[100:]
    return rewards, ends


@pytest.mark.parametrize("reward", ["cards", "win"])
def test_on_turns_the_cards_are_paid_at_the_end_and_a_users_shaping_at_once(reward):
    env = gymnasium.make(TURNS, reward=reward, **G)
    rewards, ends = rewards_and_ends(gymnasium.wrappers.TransformReward(env, lambda r: r + 0.1))
    expected = np.full(200, 0.15)
    for step, info in ends.items():
        earned = info["score"] / 20 if reward == "cards" else info["is_success"]
        expected[step] += 1.5 * earned + 2.5 * info["is_success"]
    assert {info["is_success"] for info in ends.values()} == {True, False}
    np.testing.assert_allclose(rewards, expected, atol=1e-5)


def test_a_win_earns_its_bonus_on_single_moves():
    rewards, ends = rewards_and_ends(make(ranks=2, reward="win"))
    wins = [step for step, info in ends.items() if info["is_success"]]
    assert wins
    assert rewards == [4 * (step in wins) for step in range(200)]


def test_the_reward_of_the_default_env_can_be_chosen():
    assert make_ppo(reward="win").get_env().get_attr("spec")[0].kwargs["reward"] == "win"


def test_a_stock_policy_is_saved_by_torch_and_a_seed_may_be_numpys(in_tmp):
    model = make_ppo(make(), policy="MlpPolicy", seed=np.int64(3))
    torch.save(model.policy, "policy.pt")
    assert type(torch.load("policy.pt", weights_only=False)) is type(model.policy)
    assert torch.equal(weights(model), weights(make_ppo(make(), policy="MlpPolicy", seed=3)))


def test_a_plain_maskable_ppo_opens_the_file_and_trains_on(in_tmp):
    make_ppo(make(**G), width=4, **BRIEF).learn(32).save("model")
    model = MaskablePPO.load("model", make(**G))
    before = weights(model)
    assert not torch.equal(weights(model.learn(16, reset_num_timesteps=False)), before)


def in_progress(deal):
    (game := Game(deal)).play("d")
    return game


@pytest.mark.parametrize(
    "deals",
    [
        lambda: "benchmark",
        lambda: "endgames",
        lambda: [1, np.int64(BENCHMARK + 9_999)],
        lambda: [str(Deck.numbered(BENCHMARK + 5))],
        lambda: [in_progress(BENCHMARK)],
    ],
    ids=["by name", "endgames", "by number", "by cards", "a game"],
)
def test_it_refuses_to_train_on_a_benchmark(deals):
    for env in (make(deals=deals()), make_sb3_env(2, deals=deals())):
        with pytest.raises(ValueError, match="nothing may train on"):
            make_ppo(env)
    model = make_ppo(make_sb3_env(2, deals="validation"), width=4, **BRIEF)
    model.get_env().env_method("set_deals", deals())
    with pytest.raises(ValueError, match="nothing may train on"):
        model.learn(1)


def test_nor_may_a_seed_choose_a_benchmark_deal_but_the_training_endgames_are_free():
    with pytest.raises(ValueError, match=f"benchmark's deal {BENCHMARK}"):
        make_ppo(make_sb3_env(1, BENCHMARK, ranks=2), width=4, n_steps=64).learn(1)
    positions = gymnasium.make("Solitario-Endgame-v0").unwrapped.positions
    assert make_ppo(make_sb3_env(2, deals=positions), width=4, **BRIEF).learn(1).num_timesteps


def test_a_users_own_network_keeps_torchs_threads():
    model, used = make_ppo(make(), policy="MlpPolicy", **BRIEF), set()
    model.policy.optimizer.register_step_pre_hook(lambda *_: used.add(torch.get_num_threads()))
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        model.learn(16)
    finally:
        torch.set_num_threads(before)
    assert used == {2}


def test_the_training_games_count_in_the_order_in_which_they_began():
    """Half of these games are lost in 3 steps, and half are won in 10."""
    rng, order = np.random.default_rng(0), StartOrder(400)
    wins = rng.random(400) < 0.5
    left = np.where(wins, 10, 3)
    rates = []
    for _ in range(40):
        left -= 1
        dones = left == 0
        if counted := order.step([{"is_success": won} for won in wins], dones):
            rates.append((np.mean([info["is_success"] for info in counted]), len(counted)))
        wins[dones] = rng.random(dones.sum()) < 0.5
        left[dones] = np.where(wins[dones], 10, 3)
    assert rates[0][1] == 400
    assert all(abs(rate - 0.5) < 2 / games**0.5 for rate, games in rates)


def test_a_models_first_win_rate_is_not_that_of_the_shortest_games():
    model = make_ppo(start="ppo", ranks=6, n_steps=8, stats_window_size=10_000)
    while not model.ep_success_buffer:
        model.learn(1, reset_num_timesteps=False)
    true_rate = evaluate("ppo", 500, deals="validation", ranks=6).win_rate
    assert np.mean(model.ep_success_buffer) == pytest.approx(true_rate, abs=0.1)
