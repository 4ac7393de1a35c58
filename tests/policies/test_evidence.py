"""A model is rated on what it trained on, or it is refused with the argument to pass."""

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import (
    FlattenObservation,
    FrameStackObservation,
    NormalizeObservation,
    TransformAction,
    TransformObservation,
    TransformReward,
)
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack, VecNormalize

from helpers import make
from solitario_agents import make_ppo
from solitario_env import (
    OBSERVATION_FIELDS,
    PolicyError,
    Rules,
    diagnose,
    evaluate,
    load_policy,
    load_value,
    make_sb3_env,
    record,
)

pytestmark = pytest.mark.slow
G = {"ranks": 5, "work_piles": 2}
NINE = {"ranks": 9, "work_piles": 4}
BRIEF = {"n_steps": 32, "batch_size": 32}
TURNS = "Solitario-Turn-v0"


def plain(env, seed=0):
    return MaskablePPO("MlpPolicy", env, seed=seed, n_epochs=1, **BRIEF).learn(32)


def ours(env):
    return make_ppo(env, policy="MlpPolicy", **BRIEF).learn(32)


def centred(env):
    space = gymnasium.spaces.Box(-1, 1, env.observation_space.shape)
    return TransformObservation(env, lambda observation: 2 * observation - 1, space)


def without_stock(env):
    kept = np.ones(398, "f4")
    kept[OBSERVATION_FIELDS["stock"].slice] = 0
    return TransformObservation(env, lambda observation: observation * kept, None)


def by_hand(model, env, games=6):
    """The games that it plays in its own env."""
    for deal in range(games):
        (observation, info), is_over = env.reset(seed=deal), False
        while not is_over:
            action, _ = model.predict(
                observation, action_masks=info["action_mask"], deterministic=True
            )
            observation, _, is_over, _, info = env.step(action)
        yield env.unwrapped.game


def outcomes(games):
    return [(game.score, len(game.history)) for game in games]


def rated(policy, **kwargs):
    return evaluate(policy, 6, 0, **kwargs).results[["score", "steps"]].tolist()


@pytest.mark.parametrize("wrapper", [centred, without_stock])
@pytest.mark.parametrize("maker", [plain, ours])
def test_changed_observations_need_their_wrapper(maker, wrapper, in_tmp):
    (model := maker(wrapper(make(ranks=9)))).save("model")
    with_env = MaskablePPO.load("model", wrapper(make(ranks=9)))
    for form in (model, "model.zip", load_policy("model.zip"), with_env):
        with pytest.raises(ValueError, match="wrapper="):
            rated(form, **NINE)
        with pytest.raises(ValueError, match="wrapper="):
            record(form, 0, **NINE)
        expected = outcomes(by_hand(model, wrapper(make(ranks=9))))
        assert rated(form, wrapper=wrapper, **NINE) == expected


def test_an_unknown_game_must_be_named(in_tmp):
    (model := plain(NormalizeObservation(make(**G)))).save("model")
    for form in ("model.zip", model.policy):
        with pytest.raises(ValueError, match="Name it with ranks and work_piles"):
            rated(form, wrapper=NormalizeObservation, ranks=5)
    assert record(model, 0, wrapper=NormalizeObservation).rules == Rules(5, 2)
    ours(NormalizeObservation(make(**G))).save("ours")
    assert record("ours.zip", 0, wrapper=NormalizeObservation).rules == Rules(5, 2)


def test_a_wrapper_that_left_the_observations_alone_is_no_obstacle():
    model = plain(TransformReward(make(**G), lambda reward: 2 * reward))
    assert rated(model) == outcomes(by_hand(model, make(**G)))


def test_an_env_in_another_process_is_asked_for_nothing_that_it_cannot_send():
    envs = SubprocVecEnv([lambda: TransformReward(make(**G), lambda reward: 2 * reward)], "fork")
    model = ours(envs)
    assert record(model, 0).rules == Rules(5, 2)
    assert model.learn(32).num_timesteps == 32
    envs.close()


def test_a_model_that_has_not_trained_in_its_env_yet_is_judged_by_that_env(in_tmp):
    plain(centred(make(**G))).save("centred")
    for env in (centred(make(**G)), VecNormalize(make_sb3_env(1, **G))):
        with pytest.raises(ValueError, match="wrapper="):
            rated(make_ppo(env, start="centred.zip"))
    (model := DQN("MlpPolicy", make(**G), buffer_size=8).learn(8)).save("dqn")
    assert rated(DQN.load("dqn", make(**G))) == rated(model)


def test_changed_actions_need_their_wrapper(in_tmp):
    (model := ours(TransformAction(make(**G), lambda action: 21 - action, None))).save("model")
    for form in (model, "model.zip"):
        with pytest.raises(ValueError, match="wrapper="):
            rated(form)


def test_a_record_is_not_believed_once_a_plain_model_has_trained_on(in_tmp):
    ours(make(**G)).save("model")
    model = MaskablePPO.load("model", make(ranks=7)).learn(32)
    model.set_env(make(ranks=7))
    model.save("model")
    assert record(model, 0).rules == Rules(7)
    with pytest.raises(ValueError, match="which game"):
        rated("model.zip")


def test_a_normalised_model_is_never_rated_without_its_own_statistics(in_tmp):
    model, other = (plain(VecNormalize(make_sb3_env(2, **G)), seed) for seed in (0, 10))
    model.save("model")
    other.env.save("vecnormalize.pkl")
    with pytest.raises(PolicyError, match="trained under VecNormalize"):
        rated("model.zip")
    model.env.save("vec_normalize.pkl")
    assert rated("model.zip") == rated(model)

    def normalised(envs):
        return VecNormalize.load("vec_normalize.pkl", envs)

    (loaded := MaskablePPO.load("model", normalised(make_sb3_env(2, **G)))).save("again")
    assert rated(loaded) == rated("again.zip", wrapper=normalised) == rated(model)
    for form in ("again.zip", MaskablePPO.load("model", VecNormalize(make_sb3_env(2, **G)))):
        with pytest.raises(ValueError, match=r"VecNormalize\.load"):
            rated(form)


def test_a_change_below_vec_normalize_needs_its_wrapper_too(in_tmp):
    model = plain(VecNormalize(DummyVecEnv([lambda: centred(make(**G))])))
    model.save("model"), model.env.save("vecnormalize.pkl")
    for form in (model, "model.zip"):
        with pytest.raises(ValueError, match="wrapper="):
            rated(form, **G)
    assert rated(model, wrapper=centred) == rated("model.zip", wrapper=centred, **G)


@pytest.mark.parametrize("wrapper", [FlattenObservation, lambda env: FrameStackObservation(env, 2)])
def test_a_model_of_turns_is_rated_behind_its_wrapper(wrapper, in_tmp):
    (model := plain(wrapper(gymnasium.make(TURNS, afterstates=8, **G)))).save("model")
    own = list(by_hand(model, wrapper(gymnasium.make(TURNS, afterstates=8, **G))))
    for form in (model, "model.zip"):
        with pytest.raises(PolicyError, match="wrapper="):
            rated(form)
        assert rated(form, wrapper=wrapper) == outcomes(own)
    assert record("model.zip", 3, wrapper).history == own[3].history
    found = diagnose("model.zip", 6, 0, wrapper, value=load_value("master"))
    assert found.win_rate == np.mean([game.is_won for game in own])


def test_a_model_of_turns_is_rated_behind_a_vec_env_wrapper(in_tmp):
    envs = VecFrameStack(make_sb3_env(1, env_id=TURNS, afterstates=8, **G), 2)
    (model := plain(envs)).save("model")
    assert rated("model.zip", wrapper=lambda envs: VecFrameStack(envs, 2)) == rated(model)
