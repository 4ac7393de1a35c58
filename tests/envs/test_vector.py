import copy
import multiprocessing
import pickle
import threading
import time

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import VIEWS, assert_same, pick, python, rules, seeds
from solitario_env import Deck, Game, IllegalMoveError, observe
from solitario_env.engine import kernels
from solitario_env.envs.vector import SolitarioVectorEnv

arguments = st.fixed_dictionaries(
    {
        "view": st.sampled_from(VIEWS),
        "reward": st.sampled_from(["cards", "win"]),
        "allow_repeats": st.booleans(),
        "on_illegal": st.sampled_from(["ignore", "raise"]),
        "max_episode_steps": st.sampled_from([1000, 30, 1, -1]),
        "render_mode": st.just("ansi"),
    }
)


def make_vec(num_envs=3, **kwargs):
    return gymnasium.make_vec("Solitario-v0", num_envs, **kwargs)


@pytest.mark.parametrize("mode", AutoresetMode)
@settings(max_examples=30)
@given(rules, arguments, st.booleans(), seeds)
@pytest.mark.slow
def test_it_equals_the_sync_env_step_for_step(mode, rules, kwargs, pooled, seed):
    kwargs |= {"ranks": rules.ranks, "work_piles": rules.work_piles}
    if pooled:
        kwargs["deals"] = [1, Deck.numbered(2, rules.ranks), Game(3, rules).table]
    ours = make_vec(autoreset_mode=mode, **kwargs)
    sync = make_vec(vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **kwargs)
    assert isinstance(ours, SolitarioVectorEnv)
    assert (ours.observation_space, ours.action_space) == (
        sync.observation_space,
        sync.action_space,
    )

    rng = np.random.default_rng(seed)
    assert_same(ours.reset(seed=seed), sync.reset(seed=seed))
    for step in range(130):
        assert_same(ours.call("action_masks"), sync.call("action_masks"))
        actions = pick(ours.action_masks(), rng)
        if kwargs["on_illegal"] == "ignore" and step % 7 == 0:
            actions = rng.integers(22, size=3)
        result = ours.step(actions)
        assert_same(result, sync.step(actions))
        ended = result[2] | result[3]
        if mode is AutoresetMode.DISABLED and ended.any():
            assert_same(*(envs.reset(options={"reset_mask": ended}) for envs in (ours, sync)))
    assert ours.render() == sync.render()
    again = {"seed": [None, 2**64, 4]}
    assert_same(ours.reset(**again), sync.reset(**again))
    assert_same(ours.reset(options={"deal": 8}), sync.reset(options={"deal": 8}))
    assert_same(ours.reset(), sync.reset())


def test_each_env_may_be_given_its_deal():
    envs, options = make_vec(), {"deals": [5, Deck.numbered(6), Game(7).table]}
    observations, infos = envs.reset(options=options)
    assert np.array_equal(observations, [observe(Game(deal)) for deal in (5, 6, 7)])
    assert infos["deal"].tolist() == [5, -1, -1]
    options = {"deals": [1, 2, 3], "reset_mask": np.array([False, True, False])}
    assert np.array_equal(envs.reset(options=options)[0], [observe(Game(d)) for d in (5, 2, 7)])
    assert "reset_mask" in options


def test_the_mode_belongs_to_the_instance():
    same, default = make_vec(autoreset_mode="same_step"), make_vec()
    assert same.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP
    assert default.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP


def test_results_are_never_overwritten():
    envs, kept = make_vec(), []
    envs.reset(seed=0)
    for _ in range(20):
        result = envs.step([0, 0, 0])
        kept.append((result, copy.deepcopy(result)))
    for result, snapshot in kept:
        assert_same(result, snapshot)


@pytest.mark.parametrize(
    ("call", "error", "why"),
    [
        (lambda envs: envs.step([0, 0]), ValueError, r"shape \(3,\)"),
        (lambda envs: envs.step([0.0, 0, 0]), ValueError, "integers"),
        (lambda envs: envs.step([0, 22, 0]), ValueError, "action of env 1"),
        (lambda envs: envs.step(np.int8([0, 0, -1])), ValueError, "action of env 2"),
        (lambda envs: envs.step([0, 6, 0]), IllegalMoveError, "action 6 of env 1"),
        (lambda envs: envs.reset(seed=[1, 2]), ValueError, "2 seeds for 3"),
        (lambda envs: envs.reset(seed=[1, 2, -3]), ValueError, "seed"),
        (lambda envs: envs.reset(seed=1, options={"deals": [1]}), ValueError, "1 starts for 3"),
        (lambda envs: envs.reset(options={"reset_mask": [1, 0, 0]}), ValueError, "reset_mask"),
        (lambda envs: envs.call("fly"), AttributeError, "fly"),
        (lambda _: make_vec(autoreset_mode="never"), ValueError, "autoreset_mode"),
        (lambda _: make_vec(0), ValueError, "num_envs"),
    ],
)
def test_a_wrong_call_is_named_and_changes_nothing(call, error, why):
    envs = make_vec(on_illegal="raise")
    envs.reset(seed=0)
    twin = pickle.loads(pickle.dumps(envs))
    with pytest.raises(error, match=why):
        call(envs)
    assert_same([envs.step([0] * 3), envs.reset()], [twin.step([0] * 3), twin.reset()])


def test_a_step_needs_a_reset_first():
    envs = make_vec(autoreset_mode="disabled", max_episode_steps=1)
    with pytest.raises(ResetNeeded):
        envs.step([0] * 3)
    with pytest.raises(ResetNeeded):
        envs.reset(options={"reset_mask": np.array([True, False, False])})
    envs.reset()
    envs.step([0] * 3)
    with pytest.raises(ResetNeeded, match="env 0 is over"):
        envs.step([0] * 3)


@pytest.mark.parametrize("threads", [2, 3, 64])
def test_threads_change_no_result(threads, monkeypatch):
    size, step_rows, workers = 40 * kernels._BLOCK + 5, kernels.step_rows, set()

    def noting(*arguments):
        """A thread that finds rows left to take will step some."""
        if threading.current_thread() is threading.main_thread():
            time.sleep(0.001)
        if arguments[-1][kernels.TAKEN] < size:
            workers.add(threading.get_ident())
        step_rows(*arguments)

    monkeypatch.setattr(kernels, "step_rows", noting)
    shared, alone = (make_vec(size, threads=n, autoreset_mode="same_step") for n in (threads, 1))
    assert_same(shared.reset(seed=0), alone.reset(seed=0))
    rng = np.random.default_rng(0)
    for _ in range(120):
        actions = pick(alone.action_masks(), rng)
        assert pickle.dumps(shared.step(actions)) == pickle.dumps(alone.step(actions))
    shared.close()
    assert len(workers) > 1


@pytest.mark.parametrize(
    "method", [each for each in multiprocessing.get_all_start_methods() if "loky" not in each]
)
@pytest.mark.slow
def test_an_env_whose_threads_have_run_works_in_a_child_process(method, tmp_path):
    (tmp_path / "child.py").write_text(f"""
import gymnasium, multiprocessing, solitario_env
def draw(envs): print(envs.step([0] * 8)[0].sum(), flush=True)
def main():
    envs = gymnasium.make_vec("Solitario-v0", 8, threads=2)
    envs.reset(seed=0), envs.step([0] * 8)
    child = multiprocessing.get_context("{method}").Process(target=draw, args=[envs], daemon=True)
    child.start(), child.join(60), draw(envs)
""")
    in_child, in_parent = python("import child; child.main()", cwd=tmp_path).split()
    assert in_child == in_parent


@pytest.mark.parametrize("mode", AutoresetMode)
@settings(max_examples=15)
@given(rules, arguments, st.sampled_from([1, 3]), seeds)
@pytest.mark.slow
def test_updates_in_place_give_what_copies_do(mode, rules, kwargs, threads, seed):
    kwargs |= {"ranks": rules.ranks, "work_piles": rules.work_piles, "on_illegal": "ignore"}
    copying = make_vec(150, autoreset_mode=mode, **kwargs)
    ours = make_vec(150, autoreset_mode=mode, copy=False, threads=threads, **kwargs)
    rng = np.random.default_rng(seed)
    assert_same(ours.reset(seed=seed), copying.reset(seed=seed))
    for step in range(120):
        actions = np.where(rng.random(150) < 0.9, pick(ours.action_masks(), rng), step % 22)
        result = ours.step(actions)
        assert_same(result, copying.step(actions))
        ended = result[2] | result[3]
        if (mode is AutoresetMode.DISABLED or step == 60) and ended.any():
            assert_same(*(envs.reset(options={"reset_mask": ended}) for envs in (ours, copying)))
        if step == 80:
            ours = pickle.loads(pickle.dumps(ours))


def test_without_copies_the_observations_are_shared_and_read_only():
    envs = make_vec(copy=False)
    envs.reset(seed=0)
    first, second = (envs.step([0, 0, 0])[0] for _ in "12")
    assert np.shares_memory(first, second)
    with pytest.raises(ValueError, match="read-only"):
        second *= 2


def test_no_later_step_touches_what_is_still_held():
    envs = make_vec(autoreset_mode="same_step", max_episode_steps=3)
    envs.reset(seed=0)
    held = []
    for step in range(24):
        observations, *_, infos = envs.step([0, 0, 0])
        parts = observations, observations[1, 40:], memoryview(observations), infos["action_mask"]
        held += [(each, np.array(each)) for each in (parts[step % 4], *infos.get("final_obs", ()))]
        del observations, parts
    assert all(np.array_equal(*pair) for pair in held)
