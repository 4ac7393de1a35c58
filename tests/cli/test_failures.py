"""One agent's failure costs the others nothing."""

import csv
import json
import sys

import pytest

from helpers import command, refusal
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
    [(list(CAUSES)[:3], ()), (list(CAUSES), ("--timeout", 2, "--workers", 2))],
    ids=["here", "with a timeout"],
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
    assert "Failed, and left out: pupils:raises: on deal 171" in done.stdout
    sound = command("solitario", "eval", "mine=greedy,random", *conditions).stdout
    assert [x for x in done.stdout.splitlines() if "Failed" not in x] == sound.splitlines()


def test_an_exit_is_never_a_success(in_tmp):
    assert "sys.exit(0)" in refusal(*EVAL, "pupils:exits")
    with pytest.raises(PolicyError, match="on deal 171"):
        evaluate("pupils:exits", 200, 0)
    (in_tmp / "quitter.py").write_text("raise SystemExit(0)")
    assert "cannot import quitter:policy: SystemExit" in refusal(*EVAL, "quitter:policy")
    assert "--timeout" in refusal(*EVAL, "greedy", "--timeout", 0)
