"""A rating that is stopped goes on, and gives the file of an unbroken one."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from helpers import command, refusal, succeeds
from solitario_env import ACTIONS, PolicyError, Run, compare, evaluate, make_text_policy
from solitario_env.support.parallel import WorkerPool

G = {"ranks": 4, "work_piles": 2, "games": 450, "deals": "validation"}
FLAGS = "--ranks", 4, "--work-piles", 2, "--games", 450, "--deals", "validation"
pytestmark = pytest.mark.usefixtures("in_tmp")


class Counting:
    """It notes the size of each batch, and is stopped at the start of one of them."""

    def __init__(self, stop_at=None, shift=0):
        self.sizes, self.stop_at, self.shift = [], stop_at, shift

    def reset(self, seeds):
        if len(self.sizes) == self.stop_at:
            raise KeyboardInterrupt
        self.sizes.append(len(seeds))

    def __call__(self, _, masks):
        return (masks * (1 + (np.arange(22) * 5 + self.shift) % 22)).argmax(1)


def stopped(batches=2, **how):
    with pytest.raises(KeyboardInterrupt):
        evaluate(Counting(batches), out="out.csv", **G | how)


def names():
    return sorted(path.name for path in Path().iterdir())


def test_it_plays_only_what_is_missing_and_leaves_an_old_file_whole():
    whole = evaluate(Counting(), out="whole.csv", **G)
    Path("out.csv").write_text("old")
    stopped(overwrite=True)
    with Path("out.csv.partial").open("a") as file:
        file.write('{"agent": "policy", "cond')
    stopped(resume=True)  # It plays its sample games, and one more batch.
    assert Path("out.csv").read_text() == "old"
    resumed = evaluate(policy := Counting(), out="out.csv", resume=True, **G)
    assert policy.sizes == [16, 100, 50]
    assert np.array_equal(resumed.results, whole.results)
    assert resumed.notes == ()
    assert Path("out.csv").read_bytes() == Path("whole.csv").read_bytes()
    assert names() == ["out.csv", "whole.csv"]


def test_a_finished_rating_is_not_played_again_and_may_gain_an_agent():
    compare({"mine": Counting()}, out="out.csv", resume=True, **G)
    found = compare(
        {"mine": (policy := Counting()), "g": "greedy"}, out="out.csv", resume=True, **G
    )
    assert policy.sizes == [16]
    assert "Not played now, but recorded by release" in str(found)
    compare({"mine": Counting(), "g": "greedy"}, out="whole.csv", **G)
    assert Path("out.csv").read_bytes() == Path("whole.csv").read_bytes()


@pytest.mark.parametrize("is_finished", [False, True])
@pytest.mark.parametrize(
    ("policies", "how", "why"),
    [
        ({"policy": Counting(shift=9)}, {}, "plays its finished games differently"),
        ({"other": Counting()}, {}, "has games of 'policy'"),
        (None, {"work_piles": 3}, "work_piles 2, and not 3"),
        (None, {"view": "table"}, "view recall, and not table"),
        (None, {"max_episode_steps": 9}, "max_episode_steps"),
        (None, {"deals": "benchmark"}, "other deals|lack 450"),
        (None, {"games": 500}, "other deals|450 games, and not 500"),
        (None, {"conditions": {"a": {}}}, "no conditions"),
    ],
)
def test_a_change_is_refused_and_loses_nothing(policies, how, why, is_finished):
    evaluate(Counting(), out="out.csv", **G) if is_finished else stopped()
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(ValueError, match=f"cannot resume out.csv: .*({why})"):
        compare(policies or {"policy": Counting()}, out="out.csv", resume=True, **G | how)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_model_that_was_saved_again_is_refused_even_if_it_plays_alike():
    def save(policy):
        with Run("run", steps=1, overwrite=True, ranks=4, work_piles=2) as run:
            run.save(policy, done=1)

    save(Counting())
    with pytest.raises(KeyboardInterrupt):
        compare({"run": "run", "stop": Counting(0)}, out="out.csv", trust=True, **G)
    save(Counting(shift=22))
    with pytest.raises(ValueError, match="the model of run has changed"):
        compare({"run": "run"}, out="out.csv", resume=True, trust=True, **G)


def test_an_agent_that_does_not_repeat_itself_is_not_refused():
    class Noisy(Counting):
        def __call__(self, _, masks):
            return (masks * (1 + np.random.random(masks.shape))).argmax(1)

    np.random.seed(0)
    with pytest.raises(KeyboardInterrupt):
        evaluate(Noisy(2), out="out.csv", **G)
    assert evaluate(Noisy(), out="out.csv", resume=True, **G).games == 450


def test_a_text_policy_is_asked_nothing_for_its_finished_games():
    asked = []
    policy = make_text_policy(lambda prompt: asked.append(prompt) or "Moves: draw")
    first = evaluate(policy, 2, out="out.csv", ranks=2)
    asked.clear()
    assert (
        evaluate(policy, 2, out="out.csv", resume=True, ranks=2).fallback_rate
        == first.fallback_rate
    )
    assert asked == []


def test_what_is_there_is_replaced_only_when_asked():
    stopped()
    with pytest.raises(FileExistsError, match="Go on with resume"):
        evaluate("greedy", out="out.csv", **G)
    evaluate("greedy", out="out.csv", overwrite=True, **G)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        evaluate("greedy", out="out.csv", **G)
    with pytest.raises(ValueError, match="named twice"):
        compare({"old": "out.csv/greedy"}, out="out.csv", overwrite=True, **G)
    with pytest.raises(ValueError, match="give the results file too"):
        evaluate("greedy", resume=True)


def test_a_failure_keeps_the_games_before_it():
    class Failing(Counting):
        def __call__(self, observations, masks):
            assert len(self.sizes) < 3
            return super().__call__(observations, masks)

    with pytest.raises(PolicyError):
        evaluate(Failing(), out="out.csv", **G)
    with ThreadPoolExecutor(2) as threads:
        found = evaluate(Counting(), out="out.csv", resume=True, executor=threads, **G)
    assert np.array_equal(found.results, evaluate(Counting(), **G).results)


def test_a_batch_that_is_finished_before_an_earlier_one_is_kept_at_once():
    futures = [Future() for _ in range(3)]
    futures[2].set_result("third")
    futures[1].set_exception(ValueError())
    early = []

    def on_early(*args):
        early.append(args)
        futures[0].set_result("first")

    class Executor:
        def submit(self, *args):
            return futures[args[-1]]

    assert next(WorkerPool(1, Executor()).map(str, range(3), on_early=on_early)) == "first"
    assert early == [(2, "third")]


def test_the_command_resumes_with_its_chart():
    with pytest.raises(KeyboardInterrupt):
        compare({"greedy": "greedy", "stop": Counting(0)}, out="out.csv", **G)
    words = "solitario", "eval", "greedy", "random", *FLAGS, "--out", "out.csv", "--plot", "a.svg"
    assert "--resume" in refusal(*words)
    assert "Not played now" not in succeeds(*words, "--resume")
    assert "Not played now" in succeeds(*words, "--resume")
    assert command(*words, "--resume", "--overwrite").returncode == 2
    assert names() == ["a.svg", "out.csv"]


def test_a_finished_rating_keeps_its_file_and_the_users_columns():
    evaluate("greedy", out="out.csv", **G)
    graded = Path("out.csv").read_text().replace("\n", ",grade\n")
    Path("out.csv").write_text(graded)
    assert "Not played now" in evaluate("greedy", out="out.csv", resume=True, **G).notes[0]
    assert Path("out.csv").read_text() == graded


@pytest.mark.slow
@pytest.mark.parametrize("added", [(), ("more.csv",)])
def test_an_agent_that_fails_in_a_resume_keeps_its_finished_games(added):
    sound = "def policy(seen, masks): return masks.argmax(1)"
    evaluate("random", out="more.csv", **G)
    words = "solitario", "eval", "al.py", "greedy", *FLAGS, "--out", "out.csv", "--resume"
    Path("al.py").write_text(sound)
    succeeds(*words)
    Path("al.py").write_text("raise ImportError")
    assert command(*words, *added).returncode == 2
    Path("al.py").write_text(sound)
    report = succeeds(*words, *added)
    assert "recorded" in next(line for line in report.splitlines() if line.startswith(" al.py"))


def test_an_agent_that_samples_is_refused_if_its_score_has_changed():
    class Sampling(Counting):
        def __init__(self, weights, stop_at=None):
            super().__init__(stop_at)
            self.weights, self.rng = weights, np.random.default_rng(0)

        def __call__(self, _, masks):
            return (masks * (self.weights + self.rng.random(masks.shape))).argmax(1)

    good = np.array([1 + 2 * ("f" in str(move)) + ("w" in str(move)) for move in ACTIONS])
    how = G | {"out": "out.csv", "ranks": 5, "work_piles": 3}
    with pytest.raises(KeyboardInterrupt):
        evaluate(Sampling(good, 2), **how)
    with pytest.raises(ValueError, match="plays its finished games differently"):
        evaluate(Sampling(9 - good), resume=True, **how)
    assert "would not be noticed" in evaluate(Sampling(good), resume=True, **how).notes[0]
