"""One agent's failure costs the others nothing."""

import contextlib
import csv
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

from helpers import DATA, command, heed_ctrl_c, refusal, script, succeeds
from solitario_env import PolicyError, evaluate

PLAYERS = """
import os, re, sys
from solitario_env import Game, observe

START = observe(Game(171))

def good(seen, masks):
    return masks.argmax(1)

def on_one_deal(fault):
    def policy(seen, masks):
        return fault(masks) if (seen == START).all(1).any() else masks.argmax(1)
    return policy

raises = on_one_deal(lambda masks: 1 / 0)
exits = on_one_deal(lambda masks: sys.exit(0))
hangs = on_one_deal(lambda masks: re.match("(a*)*b", 99 * "a"))  # It never lets go of the GIL.
crashes = on_one_deal(lambda masks: os._exit(0))

def masked(seen, masks):
    return (masks ^ (seen == START).all(1)[:, None]).argmax(1)
"""
CAUSES = {
    "raises": "ZeroDivisionError",
    "exits": "called sys.exit(0)",
    "masked": "the masked action",
    "hangs": "took more than 2 seconds",
    "crashes": "crashed",
}
EVAL = ("solitario", "eval", "--deals", "0..249")


@pytest.fixture(autouse=True)
def players(in_tmp, monkeypatch):
    (in_tmp / "pupils.py").write_text(PLAYERS)
    monkeypatch.syspath_prepend(in_tmp)
    yield
    sys.modules.pop("pupils", None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("faulty", "flags"),
    [
        ([name for name in CAUSES if name != "hangs"], ()),
        (list(CAUSES), ("--timeout", 2, "--workers", 2)),
    ],
    ids=["with none", "with a timeout"],
)
def test_of_thirty_agents_the_sound_ones_finish(in_tmp, faulty, flags):
    sound = [f"good{i}=pupils:good" for i in range(30 - len(faulty))]
    names = [*sound[:9], *(f"pupils:{name}" for name in faulty), *sound[9:]]
    done = command(*EVAL, *names, *flags, "--json", "--out", "r.csv", "--plot", "r.png")
    assert done.returncode == 2
    summary = json.loads(done.stdout)
    for failure, name in zip(summary["failures"], faulty, strict=True):
        assert failure["reason"].startswith(f"pupils:{name}: on deal 171,")
        assert CAUSES[name] in failure["reason"]
        assert failure["reason"] in done.stderr
    expected = evaluate("pupils:good", 250, 0).mean_score
    assert [each["mean_score"] for each in summary["agents"]] == [expected] * len(sound)
    agents = [row["agent"] for row in csv.DictReader((in_tmp / "r.csv").open())]
    assert agents == [name.split("=")[0] for name in sound] * 250
    assert (in_tmp / "r.png").exists()


def test_a_method_goes_on_without_its_failed_run_under_every_condition():
    conditions = "--condition", "a:deals=0..9", "--condition", "b:deals=171..180"
    done = command("solitario", "eval", "mine=pupils:raises,greedy,random", *conditions)
    assert done.returncode == 2
    assert re.search(r"^ *pupils:raises +on deal 171", done.stdout, re.MULTILINE)
    sound = command("solitario", "eval", "mine=greedy,random", *conditions).stdout
    assert set(sound.splitlines()) < set(done.stdout.splitlines())


def test_an_exit_is_never_a_success(in_tmp):
    assert "sys.exit(0)" in refusal(*EVAL, "pupils:exits")
    with pytest.raises(PolicyError, match="on deal 171"):
        evaluate("pupils:exits", 200, 0)
    (in_tmp / "quitter.py").write_text("raise SystemExit(0)")
    assert "cannot import quitter:policy: SystemExit" in refusal(*EVAL, "quitter:policy")
    assert "--timeout" in refusal(*EVAL, "greedy", "--timeout", 0)


@pytest.mark.slow
def test_a_lone_agent_that_ends_its_process_leaves_an_error_and_only_its_finished_batch(in_tmp):
    assert "on deal 171, the policy ended" in refusal(*EVAL, "pupils:crashes", "--out", "r.csv")
    files = {path.name for path in in_tmp.iterdir() if path.is_file()}
    assert files == {"pupils.py", "r.csv.partial"}
    _header, *batches = (in_tmp / "r.csv.partial").read_text().splitlines()
    assert [json.loads(line)["batch"] for line in batches] == [0]


SOUND = "def policy(seen, masks): return masks.argmax(1)\n"
CLASS = {
    "alice.py": f"import os\nprint('hello')\nos.write(1, b'there')\n{SOUND}",
    "bob.py": "from helper import policy as first\ndef policy(*x): return print(1) or first(*x)",
    "helper.py": SOUND,
    "carol.py": "def policy(:",
    "dave.py": "import os\nos._exit(0)",
    "erin.py": f"{SOUND}mine = policy\ndel policy",
    "frank.py": "input()",
    "grace.zip": "no zip",
}


@pytest.mark.slow
def test_a_class_of_files_gets_a_row_for_every_agent(in_tmp):
    (in_tmp / "class").mkdir()
    for name, text in CLASS.items():
        (in_tmp / "class" / name).write_text(text)
    names = [*(f"class/{name}" for name in CLASS), "class/erin.py:mine", "class/lost.py"]
    done = subprocess.run([script("solitario"), *EVAL[1:], *names, "--json"], capture_output=True)
    summary = json.loads(done.stdout)
    assert done.returncode == 2
    assert [each["name"] for each in summary["agents"]] == [*names[:3], "class/erin.py:mine"]
    causes = (
        "SyntaxError",
        "crashed",
        "no attribute 'policy'",
        "EOFError",
        "not a zip",
        "No such file",
    )
    for failure, cause in zip(summary["failures"], causes, strict=True):
        assert cause in failure["reason"]
    table = command(*EVAL, "greedy", "class/grace.zip").stdout
    assert re.search(r"^ *class/grace.zip +cannot load .* not a zip", table, re.MULTILINE)


@pytest.mark.slow
def test_each_file_runs_once_and_with_its_own_helpers(in_tmp):
    choices = {"alice": "masks.argmax(1)", "bob": "21 - masks[:, ::-1].argmax(1)"}
    for name, choice in choices.items():
        (in_tmp / name).mkdir()
        (in_tmp / name / "utils.py").write_text(f"def choose(masks): return {choice}")
        (in_tmp / name / "agent.py").write_text(
            "import os, utils\nos.chdir(os.path.dirname(__file__))\nos.mkdir(str(os.getpid()))\n"
            "def policy(seen, masks): return utils.choose(masks)"
        )
    summary = json.loads(succeeds(*EVAL, "alice/agent.py", "bob/agent.py", "--json"))
    for agent, choice in zip(summary["agents"], choices.values(), strict=True):
        assert (
            agent["mean_score"] == evaluate(eval(f"lambda _, masks: {choice}"), 250, 0).mean_score
        )


def test_a_file_that_has_changed_is_run_again(in_tmp):
    scores = set()
    for choice in ("masks.argmax(1)", "21 - masks[:, ::-1].argmax(1)"):
        (in_tmp / "mine.py").write_text(f"def policy(seen, masks): return {choice}")
        scores.add(evaluate("mine.py", 20, 0).mean_score)
    assert len(scores) == 2


@pytest.mark.slow
def test_a_function_beside_a_model_of_another_game_needs_the_game_named(in_tmp):
    shutil.copy(DATA / "format_1/ppo/model.safetensors", "small.safetensors")
    both = *EVAL, "pupils:good", "small.safetensors"
    assert refusal(*both).endswith("by giving ranks and work_piles")
    assert "ranks=5" in succeeds(*both, "--ranks", 5, "--work-piles", 2)


@pytest.mark.slow
def test_the_time_of_compiling_is_not_charged_to_an_agent(in_tmp):
    (in_tmp / "slow.py").write_text("""
import time, numba.extending

def identity(x): ...

@numba.extending.overload(identity)
def compile_identity(x):
    time.sleep(2)
    return lambda x: x

compiled = numba.njit(lambda x: identity(x))
policy = lambda seen, masks: masks.argmax(compiled(1))
""")
    succeeds("solitario", "eval", "slow.py", "--games", 1, "--timeout", 1.5)


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("when", ["while it starts", "while it hangs", "killed"])
def test_a_stopped_command_leaves_no_worker_and_says_nothing(when, in_tmp, request):
    (in_tmp / "busy.py").write_text(
        "import os, re\ndef policy(*_):\n    os.mkdir('busy')\n    re.match('(a*)*b', 99 * 'a')"
    )
    line = [script("solitario"), "eval", "busy.py"]
    how = {"start_new_session": True, "preexec_fn": heed_ctrl_c}
    process = subprocess.Popen(line, stderr=subprocess.PIPE, **how)
    request.addfinalizer(process.kill)
    while not (children := psutil.Process(process.pid).children()) or not (
        when == "while it starts" or (in_tmp / "busy").exists()
    ):
        assert process.poll() is None
        time.sleep(0.005)
    os.killpg(process.pid, signal.SIGKILL if when == "killed" else signal.SIGINT)
    # The workers share this pipe, so it closes only once they have all ended.
    assert (process.communicate(timeout=30)[1], bool(children)) == (b"", True)
    assert process.returncode == (-9 if when == "killed" else 130)


WITH_A_POOL = """
import os, time
from concurrent.futures import ProcessPoolExecutor

def child():
    open(f"child-{os.getpid()}", "w").close()

pool = ProcessPoolExecutor(1)

def healthy(seen, masks):
    pool.submit(child).result()
    return masks.argmax(1)

def hangs(seen, masks):
    healthy(seen, masks), time.sleep(600)

def crashes(seen, masks):
    healthy(seen, masks), os._exit(1)
"""


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
def test_the_processes_that_an_agent_starts_hold_nothing_up_and_end_with_it(in_tmp):
    (in_tmp / "pooled.py").write_text(WITH_A_POOL)
    names = (f"pooled.py:{name}" for name in ("crashes", "hangs", "healthy"))
    done = command("solitario", "eval", *names, "--games", 1, "--timeout", 1.5, "--json")
    summary = json.loads(done.stdout)
    assert [each["name"] for each in summary["agents"]] == ["pooled.py:healthy"]
    crash, hang = (each["reason"] for each in summary["failures"])
    assert ("crashed" in crash, "took more than 1.5 seconds" in hang) == (True, True)
    children = [int(path.name.partition("-")[2]) for path in in_tmp.glob("child-*")]
    assert len(children) == 3
    for pid in children:
        with contextlib.suppress(psutil.NoSuchProcess):
            assert psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


@pytest.mark.slow
def test_a_crash_after_a_slow_import_is_no_timeout(in_tmp):
    (in_tmp / "slow.py").write_text(
        "import os, time\ntime.sleep(1)\npolicy = lambda *_: os._exit(1)"
    )
    line = refusal("solitario", "eval", "pupils:crashes", "--deals", "171..171", "--timeout", 0.5)
    assert "crashed its process" in line
    assert "crashed" in refusal("solitario", "eval", "slow.py", "--games", 1, "--timeout", 0.5)
