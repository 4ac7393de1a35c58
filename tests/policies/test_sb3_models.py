import pickle

import numpy as np
import pytest
import torch
from sb3_contrib import ARS, MaskablePPO, RecurrentPPO
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.vec_env import VecFrameStack, VecMonitor, VecNormalize

from helpers import make
from solitario_env import Game, PolicyError, evaluate, load_policy, make_sb3_env, observe, record

GAMES = 4
CHAINS = {
    "normalised": VecNormalize,
    "rewards only": lambda envs: VecNormalize(envs, norm_obs=False),
    "stacked": lambda envs: VecFrameStack(envs, 3),
    "stacked, then normalised": lambda envs: VecNormalize(VecFrameStack(envs, 2)),
    "normalised, then stacked": lambda envs: VecMonitor(VecFrameStack(VecNormalize(envs), 2)),
}
pytestmark = pytest.mark.filterwarnings("ignore:The environment is already wrapped")


def trained(chain, callback=None):
    envs = CHAINS[chain](make_sb3_env(GAMES))
    return MaskablePPO("MlpPolicy", envs, n_steps=64, n_epochs=1, seed=0).learn(256, callback)


def in_its_own_env(model):
    """The score and the steps of deals 0 to 3, played in the env that it was trained in."""
    envs, outcomes = model.env, {}
    if normaliser := model.get_vec_normalize_env():
        normaliser.training = False
    envs.seed(0)
    observations, steps = envs.reset(), 0
    while len(outcomes) < GAMES:
        masks, steps = envs.unwrapped.action_masks(), steps + 1
        actions, _ = model.predict(observations, action_masks=masks, deterministic=True)
        observations, _, dones, infos = envs.step(actions)
        for row in dones.nonzero()[0]:
            outcomes.setdefault(row, (infos[row]["score"], steps))
    return [outcomes[row] for row in range(GAMES)]


def rated(policy, **kwargs):
    return evaluate(policy, GAMES, 0, **kwargs).results[["score", "steps"]].tolist()


@pytest.mark.parametrize("chain", CHAINS)
def test_a_live_model_plays_behind_its_own_wrappers(chain):
    model = trained(chain)
    found, game = rated(model), record(model, 2)
    assert found == in_its_own_env(model)
    assert (game.score, len(game.history)) == found[2]


@pytest.mark.slow
def test_its_wrappers_reach_other_processes():
    model = trained("normalised, then stacked")
    assert np.array_equal(*(evaluate(model, 101, 0, workers=n).results for n in (1, 2)))


@pytest.mark.parametrize("name", ["vecnormalize", "vec_normalize", "model", "model_vecnormalize"])
@pytest.mark.slow
def test_a_saved_model_finds_its_statistics(in_tmp, name):
    model = trained("normalised")
    model.save("model")
    for without_statistics in ("model.zip", MaskablePPO.load("model")):
        with pytest.raises(PolicyError, match="trained under VecNormalize"):
            rated(without_statistics)
    model.env.save(f"{name}.pkl")
    assert rated("model.zip") == in_its_own_env(model)


def test_a_checkpoint_finds_its_statistics(in_tmp):
    model = trained("normalised", CheckpointCallback(64, ".", save_vecnormalize=True))
    checkpoint = MaskablePPO.load("rl_model_256_steps", model.env)
    assert rated("rl_model_256_steps.zip") == in_its_own_env(checkpoint)


def test_a_model_whose_rewards_alone_were_normalised_needs_no_statistics(in_tmp):
    model = trained("rewards only")
    model.save("model")
    assert rated("model.zip") == in_its_own_env(model)


def test_vec_env_wrappers_can_be_given_and_are_never_applied_twice(in_tmp):
    model = trained("normalised, then stacked")
    model.save("model")
    model.get_vec_normalize_env().save("statistics.pkl")

    def both(envs):
        return VecFrameStack(VecNormalize.load("statistics.pkl", envs), 2)

    assert rated("model.zip", wrapper=both) == rated(model, wrapper=both) == in_its_own_env(model)
    for player in ("model.zip", model):
        with pytest.raises(PolicyError, match="not normalised"):
            rated(player, wrapper=lambda envs: VecFrameStack(envs, 2))


@pytest.mark.parametrize("network", ["MlpPolicy", "LinearPolicy"])
def test_an_ars_model_plays_its_best_allowed_action(in_tmp, network):
    model = ARS(network, make(), zero_policy=False, seed=0)
    model.save("model")
    observations = np.array([observe(Game(deal)) for deal in range(20)])
    favourites = load_policy("model")(observations, np.ones((20, 22), bool))
    assert np.array_equal(favourites, model.predict(observations)[0])
    assert rated(model) == rated("model")


def test_a_model_travels_without_its_optimiser_and_stays_whole():
    from solitario_env.policies.sb3_models import live_model

    model = trained("rewards only")
    sent = pickle.loads(pickle.dumps(live_model(model)))
    assert sent.network.optimizer is None
    assert model.policy.optimizer.state
    assert rated(sent) == rated(model)


def test_a_recurrent_model_is_played_with_its_state():
    model = RecurrentPPO("MlpLstmPolicy", make(), seed=0, policy_kwargs={"lstm_hidden_size": 8})
    for weights in model.policy.lstm_actor.parameters():
        weights.data *= 5  # so that its memory sways its choices
    env, policy = make(), model.policy

    def steps_by_hand(deal, remembers):
        (observation, info), state, steps = env.reset(seed=deal), (torch.zeros(1, 1, 8),) * 2, 0
        while info["action_mask"].any():
            actions, later = policy.get_distribution(
                torch.tensor(observation[None]), state, torch.zeros(1)
            )
            logits = actions.distribution.logits[0].detach().numpy()
            observation, *_, info = env.step(
                np.where(info["action_mask"], logits, -np.inf).argmax()
            )
            state, steps = later if remembers else state, steps + 1
        return steps

    played = evaluate(model, 6, 0).results["steps"].tolist()
    assert played == [steps_by_hand(deal, True) for deal in range(6)]
    assert played != [steps_by_hand(deal, False) for deal in range(6)]
