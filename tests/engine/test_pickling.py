import copy
import pickle

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import DATA, VIEWS, assert_same, pick, rules, seeds
from solitario_env.engine.batch import Batch


@given(rules, st.sampled_from(VIEWS), st.booleans(), seeds)
def test_a_copy_goes_on_as_the_original_does(rules, view, allow_repeats, seed):
    arguments = {"ranks": rules.ranks, "work_piles": rules.work_piles, "max_episode_steps": 90}
    envs = gymnasium.make_vec(
        "Solitario-v0", 5, view=view, allow_repeats=allow_repeats, **arguments
    )
    envs.reset(seed=seed)
    rng = np.random.default_rng(seed)
    for _ in range(seed % 150):
        envs.step(pick(envs.action_masks() | (rng.random((5, 22)) < 0.02), rng))
    twin = copy.deepcopy(envs)
    for _ in range(100):
        actions = pick(envs.action_masks(), rng)
        assert_same(twin.step(actions), envs.step(actions))


def test_any_flipped_bit_of_the_episodes_is_noticed():
    env = gymnasium.make("Solitario-v0")
    env.reset(seed=1)
    env.step(0)
    state = env.unwrapped._batch.__getstate__()
    for place in range(len(state["data"])):
        data = bytearray(state["data"])
        data[place] ^= 1 << place % 8
        with pytest.raises(ValueError, match="the pickled env is damaged"):
            Batch.__new__(Batch).__setstate__(state | {"data": bytes(data)})


@pytest.mark.parametrize(
    "damage",
    [
        lambda state: state["episodes"]["deal"]["talon"].fill(200),
        lambda state: state["episodes"]["deal"]["spots"].fill(2**40),
        lambda state: state["episodes"]["deal"]["piles"].fill(9),
        lambda state: state["_logs"].fill(70),
        lambda state: state["_logs"].fill(1),
        lambda state: state["_settings"]["view_kind"].fill(7),
        lambda state: state.update(_pool=state["_pool"]._replace(entries=np.array([-99]))),
    ],
)
def test_a_damaged_pickle_of_the_first_release_is_refused(damage, monkeypatch):
    restore = Batch.__setstate__
    monkeypatch.setattr(
        Batch, "__setstate__", lambda me, state: damage(state) or restore(me, state)
    )
    with pytest.raises(ValueError, match="the pickled env is damaged"):
        pickle.loads((DATA / "format_1/pickles/vector_env.pickle").read_bytes())
