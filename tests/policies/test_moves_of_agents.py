"""An agent that goes to disk, to a worker or to a thread is rated as it was trained."""

import importlib
import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from helpers import command, succeeds
from solitario_agents import make_ppo
from solitario_env import (
    ACTIONS,
    PolicyError,
    Run,
    compare,
    evaluate,
    load_policy,
    make_sb3_env,
    make_text_policy,
    record,
)
from solitario_env.support import pickling

GAME = {"ranks": 5, "work_piles": 3}
#: To a foundation, then from the waste, then a draw.
GOOD = np.array([3.0 if "f" in str(x) else {"w": 2, "s": 1}.get(str(x)[0], 0) for x in ACTIONS])
ZEROS = np.zeros(22)
NET = """
import numpy as np
w = np.zeros(22)
def policy(seen, masks): return np.where(masks, w, -np.inf).argmax(1)
class Net:
    def __call__(self, seen, masks): return np.where(masks, w, -np.inf).argmax(1)
"""
FROM_A_FILE = NET.replace("np.zeros(22)", 'np.load("w.npy")')


@pytest.fixture(autouse=True)
def own_imports(in_tmp, monkeypatch):
    monkeypatch.syspath_prepend(in_tmp)
    yield
    for name, module in list(sys.modules.items()):
        if str(in_tmp) in str([vars(module).get(key) for key in ("__file__", "__path__")]):
            del sys.modules[name]


@pytest.fixture
def no_cure(monkeypatch):
    """cloudpickle then does as it would by itself."""
    monkeypatch.setattr(pickling, "user_modules", dict)
    monkeypatch.setattr(pickling, "_CLASS_MAKERS", ())


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    importlib.invalidate_caches()


def module_of(name, text=NET):
    write(f"{name.replace('.', '/')}.py", text)
    return importlib.import_module(name)


def weighted(w):
    return lambda _, masks: np.where(masks, w, -np.inf).argmax(1)


def rows(policy, games=30, **how):
    return evaluate(policy, games, 0, **GAME | how).results.tolist()


def saved(policy, folder="run", **how):
    with Run(folder, steps=1, **GAME | how) as run:
        run.save(policy, 1)
    return run.folder


@pytest.fixture
def threads():
    with ThreadPoolExecutor(2) as executor:
        yield executor


def three_seeds_of_one_class():
    script = {"__name__": "__main__"}
    exec(NET, script)
    for seed, w in enumerate((GOOD, ZEROS, -GOOD)):
        script["w"] = w.copy()
        saved(script["Net"](), seed=seed)
    return script


def test_seeds_of_one_class_keep_their_own_globals():
    script = three_seeds_of_one_class()
    script["w"] = GOOD
    found = compare(["run"], 30, 0, trust=True).to_dataframe()["run_win_rates"].item()
    assert found == [evaluate(weighted(w), 30, 0, **GAME).win_rate for w in (GOOD, ZEROS, -GOOD)]
    assert found[0] > 0.8 > 0.2 > found[1]
    assert rows(script["Net"]()) == rows(weighted(GOOD))


@pytest.mark.usefixtures("no_cure")
def test_the_check_alone_refuses_seeds_that_share_a_class():
    three_seeds_of_one_class()
    with pytest.raises((ValueError, PolicyError), match="is not the agent that was saved"):
        compare(["run"], 30, 0, trust=True)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["function", "name", "module", "package"])
def test_weights_in_a_module_reach_a_worker(form):
    write("parts/other.py", "import parts.net")
    net = module_of("parts.net", f"import parts.other\n{NET}")
    net.w[:] = GOOD
    package = sys.modules["parts"]
    policy = {
        "function": net.policy,
        "name": "parts.net:policy",
        "module": lambda *given: net.policy(*given),
        "package": lambda *given: package.net.Net()(*given),
    }[form]
    assert rows(policy, 101, workers=2) == rows(weighted(GOOD), 101)


@pytest.mark.slow
@pytest.mark.usefixtures("no_cure")
def test_the_check_alone_refuses_weights_that_stayed_in_a_module():
    (net := module_of("mynet")).w[:] = GOOD
    with pytest.raises(PolicyError, match="not the same agent in a worker"):
        rows(net.policy, 101, workers=2)


@pytest.mark.slow
def test_a_module_that_cannot_be_copied_is_imported_and_checked():
    net = module_of("mynet", f"import threading\nlock = threading.Lock()\n{NET}")
    policy = lambda *given: net.policy(*given)  # noqa: E731
    assert rows(policy, 101, workers=2) == rows(weighted(ZEROS), 101)
    net.w[:] = GOOD
    with pytest.raises(PolicyError, match="not the same agent in a worker"):
        rows(policy, 101, workers=2)


@pytest.mark.parametrize("has_cure", [True, False])
@pytest.mark.parametrize("path", ["solitario_net", "my-packages/mynet", "site-packages/mynet"])
def test_a_run_keeps_the_weights_of_a_module_of_any_name(path, has_cure, monkeypatch, request):
    write(f"{path}.py", NET)
    monkeypatch.syspath_prepend(Path(path).parent.resolve())
    (net := importlib.import_module(Path(path).name)).w[:] = GOOD
    if not has_cure:
        request.getfixturevalue("no_cure")
    saved(net.policy)
    del sys.modules[net.__name__]
    if has_cure:
        assert rows("run", trust=True) == rows(weighted(GOOD))
    else:
        with pytest.raises(ValueError, match="is not the agent that was saved"):
            rows("run", trust=True)


def test_a_package_that_an_installer_put_elsewhere_is_a_library():
    write("lib-1.dist-info/RECORD", "lib.py,,\n")
    write("lib-1.dist-info/METADATA", "Name: lib\n")
    library, own = module_of("lib"), module_of("mine")
    assert pickling.loads(pickling.dumps(library.policy)) is library.policy
    assert pickling.loads(pickling.dumps(own.policy)) is not own.policy


def test_a_run_that_reads_a_file_is_refused_once_that_has_changed():
    np.save("w.npy", GOOD)
    saved(lambda seen, masks: weighted(np.load("w.npy"))(seen, masks))
    load_policy("run", trust=True)
    np.save("w.npy", ZEROS)
    with pytest.raises(ValueError, match=r"plays 8 of its 8 sample games otherwise.*delete"):
        load_policy("run", trust=True)
    Path("run/model_samples.json").unlink()
    assert rows("run", trust=True) == rows(weighted(ZEROS))


def test_a_few_sample_games_may_differ():
    saved(weighted(GOOD))
    samples = json.loads((path := Path("run/model_samples.json")).read_text())
    samples["moves"][:3] = ["sw"] * 3
    path.write_text(json.dumps(samples))
    assert rows("run", trust=True) == rows(weighted(GOOD))


@pytest.mark.parametrize(
    "alice",
    [
        FROM_A_FILE,
        "from mynet import policy",
        "def policy(*given):\n    import mynet\n    return mynet.policy(*given)",
        "import sys\nsys.path.append('common')\nfrom shared_net import policy",
    ],
    ids=["itself", "a helper", "a late import", "another folder"],
)
def test_each_rating_runs_a_file_and_its_helpers_anew(alice):
    np.save("w.npy", ZEROS)
    live = module_of("mynet", FROM_A_FILE)
    write("common/shared_net.py", FROM_A_FILE)
    write("alice.py", alice)
    for w in (ZEROS, GOOD):
        np.save("w.npy", w)
        assert rows("alice.py") == rows(weighted(w))
    assert sys.modules["mynet"] is live
    assert not live.w.any()


def test_two_files_that_import_late_keep_their_own_helpers():
    for name, w in (("alice", GOOD), ("bob", ZEROS)):
        write(f"{name}/utils.py", f"{NET}w[:] = {w.tolist()}")
        write(f"{name}/agent.py", "def policy(*x):\n    import utils\n    return utils.policy(*x)")
    found = compare(["alice/agent.py", "bob/agent.py"], 30, 0, **GAME).to_dataframe()
    expected = [evaluate(weighted(w), 30, 0, **GAME).win_rate for w in (GOOD, ZEROS)]
    assert found["win_rate"].tolist() == expected


@pytest.mark.slow
def test_an_executor_that_is_used_again_runs_the_file_again():
    write("alice.py", f"import threading\nlock = threading.Lock()\n{FROM_A_FILE}")
    with ThreadPoolExecutor(1) as thread:
        for w in (ZEROS, GOOD):
            np.save("w.npy", w)
            assert rows("alice.py", executor=thread) == rows(weighted(w))


@pytest.mark.slow
def test_in_the_command_a_file_runs_in_its_own_folder():
    np.save("w.npy", ZEROS)  # the teacher's
    write("ann/agent.py", FROM_A_FILE)
    np.save("ann/w.npy", GOOD)
    write("old/agent.py", FROM_A_FILE.replace("w.npy", "ann/w.npy"))
    write("lost/agent.py", FROM_A_FILE.replace("w.npy", "lost.npy"))
    names = "ann/agent.py", "old/agent.py", "lost/agent.py"
    flags = "--deals", "0..29", "--ranks", 5, "--work-piles", 3, "--json"
    summary = json.loads(command("solitario", "eval", *names, *flags).stdout)
    wins = evaluate(weighted(GOOD), 30, 0, **GAME).wins
    assert [agent["wins"] for agent in summary["agents"]] == [wins, wins]
    assert summary["notes"][0].startswith("old/agent.py ran in the working folder")
    assert "lost.npy" in summary["failures"][0]["reason"]


@pytest.mark.slow
def test_a_file_that_makes_other_weights_in_each_worker_is_refused():
    np.save("w.npy", GOOD)
    write("alice.py", f"{FROM_A_FILE}np.save('w.npy', 0 * w)")
    done = command("solitario", "eval", "alice.py", "--games", 2000, "--workers", 2)
    assert (done.returncode, "made at random" in done.stderr) == (2, True)


def test_a_policy_that_cannot_be_copied_is_told_the_cure(threads):
    lock = threading.Lock()
    with pytest.raises(ValueError, match=r"each thread of an executor. Rate it with no workers"):
        rows(lambda _, masks: lock and masks.argmax(1), executor=threads)
    with pytest.raises(ValueError, match="cannot save the policy"):
        saved(lambda _, masks: lock and masks.argmax(1))


def test_a_copy_that_has_lost_its_weights_is_refused(threads):
    class Forgetful:
        w = ZEROS

        def __getstate__(self):
            return {}

        def __call__(self, seen, masks):
            return weighted(self.w)(seen, masks)

    (policy := Forgetful()).w = GOOD
    with pytest.raises(PolicyError, match="not the same agent"):
        rows(policy, executor=threads)


class Sampling:
    def reset(self, seeds):
        self.rng = np.random.default_rng(seeds)

    def __call__(self, _, masks):
        return ((1 + self.rng.random(masks.shape)) * masks).argmax(1)


class Global:
    def __call__(self, _, masks):
        return ((1 + np.random.random(masks.shape)) * masks).argmax(1)


class SeedsTheGlobal(Global):
    def reset(self, seeds):
        np.random.seed(seeds[0])


def torch_policy():
    network = torch.nn.Sequential(torch.nn.Linear(398, 64), torch.nn.Linear(64, 22))
    return lambda seen, masks: weighted(network(torch.tensor(seen)).detach().numpy())(seen, masks)


def recurrent_model():
    own = {"lstm_hidden_size": 8, "net_arch": []}
    envs = make_sb3_env(1, **GAME)
    return RecurrentPPO("MlpLstmPolicy", envs, n_steps=8, batch_size=8, policy_kwargs=own).learn(8)


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        *(Sampling, Global, SeedsTheGlobal, torch_policy, recurrent_model),
        *(lambda name=name: name for name in ("random", "greedy", "ppo", "expert", "master")),
    ],
)
def test_no_sound_agent_is_refused(make, threads):
    policy = make()
    assert len(rows(policy, 201, executor=threads)) == 201
    saved(policy)
    has_samples = json.loads(Path("run/model_samples.json").read_text())["moves"] is not None
    assert has_samples == (make is not Global)
    assert len(rows("run", 3, trust=True)) == 3


def test_a_text_policy_is_never_asked_for_sample_games():
    policy = make_text_policy(lambda prompt: Path("asked").touch())
    for folder, each in (("a", policy), ("b", lambda *given: policy(*given))):
        load_policy(saved(each, folder), trust=True)
    assert not Path("asked").exists()


def test_seeds_that_have_collapsed_to_one_way_of_playing_all_count():
    policies = [weighted(GOOD), *(weighted(ZEROS + shift) for shift in range(3))]
    for seed, policy in enumerate(policies):
        saved(policy, seed=seed)
    rates = [evaluate(each, 30, 0, **GAME).win_rate for each in policies]
    table = compare({"live": policies, "saved": "run"}, 30, 0, trust=True, **GAME).to_dataframe()
    assert table["run_win_rates"].tolist() == [rates, rates]
    Path("copy.pkl").write_bytes(Path("run/seed-0/model.pkl").read_bytes())
    copies = compare({"a": ["run/seed-0", "copy.pkl"]}, 30, 0, trust=True, **GAME)
    assert "copy.pkl is the same model as run/seed-0" in str(copies)


def stack(envs):
    return VecFrameStack(envs, 3)


@pytest.mark.slow
@pytest.mark.parametrize(
    "wrap",
    [stack, lambda envs: stack(VecNormalize(envs)), lambda envs: VecNormalize(stack(envs))],
    ids=["stacked", "normalised, then stacked", "stacked, then normalised"],
)
def test_a_run_remembers_the_frames_that_its_model_stacks(wrap):
    model = MaskablePPO("MlpPolicy", wrap(make_sb3_env(2, **GAME)), n_steps=32).learn(64)
    assert rows(saved(model)) == rows(model)
    assert not hasattr(model, "trained_on")


@pytest.mark.slow
@pytest.mark.parametrize("observation", ["full", "cards"])
def test_a_model_of_make_ppo_remembers_the_frames_that_it_stacks(observation):
    envs = stack(make_sb3_env(2, observation=observation, **GAME))
    (model := make_ppo(envs, policy="MlpPolicy", n_steps=8).learn(16)).save("model")
    expected = rows(model)
    assert evaluate("model.zip", 30, 0).results.tolist() == expected
    assert rows(MaskablePPO.load("model")) == rows("model.zip", wrapper=stack) == expected


def negated(env):
    return gymnasium.wrappers.TransformObservation(env, np.negative, None)


def needs_negated(seen, masks):
    return weighted(GOOD if seen.min() < 0 else ZEROS)(seen, masks)


@pytest.mark.slow
def test_a_run_remembers_its_wrapper():
    saved(needs_negated, wrapper=negated)
    expected = evaluate(weighted(GOOD), 30, 0, **GAME)
    assert rows("run", trust=True) == expected.results.tolist()
    assert rows(load_policy("run", trust=True)) == expected.results.tolist()
    assert record("run", 0, trust=True).history == record(weighted(GOOD), 0, **GAME).history
    line = "solitario", "eval", "run", "greedy", "--deals", "0..29", "--trust", "--json"
    wins = [agent["wins"] for agent in json.loads(succeeds(*line))["agents"]]
    assert wins == [expected.wins, evaluate("greedy", 30, 0, **GAME).wins]


@pytest.mark.slow
def test_the_wrapper_of_an_sb3_run_needs_trust():
    model = MaskablePPO("MlpPolicy", negated(gymnasium.make("Solitario-v0", **GAME)), n_steps=64)
    saved(model.learn(64), wrapper=negated)
    with pytest.raises(ValueError, match="pass trust=True"):
        evaluate("run", 5, 0)
    expected = rows(model, 5, wrapper=negated)
    assert evaluate("run", 5, 0, trust=True).results.tolist() == expected
    assert evaluate("run", 5, 0, negated).results.tolist() == expected


def test_each_method_of_a_comparison_has_its_own_wrapper():
    methods = {"mine": needs_negated, "greedy": "greedy"}
    table = compare(methods, 30, 0, {"mine": negated}, **GAME).to_dataframe()
    expected = [evaluate(each, 30, 0, **GAME).win_rate for each in (weighted(GOOD), "greedy")]
    assert table["win_rate"].tolist() == expected
    for wrapper in (negated, stack):
        with pytest.raises(ValueError, match=r'as in wrapper={"mine"'):
            compare(methods, 30, 0, wrapper, **GAME)
    with pytest.raises(ValueError, match="each key of wrapper"):
        compare(methods, 30, 0, {"nime": negated}, **GAME)
    assert "greedy" in str(compare(methods, 3, 0, gymnasium.Wrapper, **GAME))


def test_a_run_keeps_cached_functions_and_properties():
    script = {"__name__": "__main__", "GOOD": GOOD, "weighted": weighted}
    code = """
import functools
@functools.cache
def weights(depth): return weights(depth - 1) if depth else GOOD
class Net:
    @functools.cached_property
    def w(self): return weights(1)
    def __call__(self, seen, masks): return weighted(self.w)(seen, masks)
"""
    exec(code, script)
    assert rows(saved(script["Net"]()), trust=True) == rows(weighted(GOOD))


def test_a_model_with_its_own_predict_is_refused():
    class Own(MaskablePPO):
        def predict(self, *_):
            raise AssertionError

    with pytest.raises(ValueError, match="Own has a predict of its own"):
        rows(Own("MlpPolicy", make_sb3_env(1, **GAME)))
