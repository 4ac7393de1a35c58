"""A text policy asks in parallel, and pays for no answer twice."""

import asyncio
import json
import re
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from helpers import succeeds
from solitario_env import PolicyError, compare, evaluate, make_text_policy, record

pytestmark = pytest.mark.usefixtures("in_tmp")
PUZZLES = {"deals": "puzzles", "games": 7}
GAMES = {"deals": "validation", "games": 6, "ranks": 3}


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr("solitario_env.policies.asking._PAUSES", (0.001, 0.001))


def last_allowed(prompt):
    moves = re.findall(r"(\w\w) \(", prompt.partition("Allowed now")[2])
    return f"Moves: {moves[-1] if moves else 'draw'}"


class Model:
    """It holds a lock, as an HTTP client does, and fails from some call on."""

    def __init__(self, lasts=None):
        self.lock, self.lasts = threading.Lock(), lasts
        self.answered, self.failed = [], []

    def __call__(self, prompt):
        with self.lock:
            if len(self.answered) == self.lasts:
                self.failed.append(prompt)
                raise ConnectionError("the server is gone")
            self.answered.append(prompt)
        return last_allowed(prompt)


def lines():
    return [json.loads(line) for line in Path("t.jsonl").read_text().splitlines()]


def test_so_many_calls_are_under_way_at_once_and_the_result_is_the_same():
    plain = evaluate(make_text_policy(last_allowed), **PUZZLES).results
    together, under_way, most = threading.Barrier(4, timeout=60), set(), []

    def ask(prompt):
        under_way.add(prompt)
        most.append(len(under_way))
        if len(most) <= 4:
            together.wait()
        under_way.remove(prompt)
        return last_allowed(prompt)

    assert np.array_equal(evaluate(make_text_policy(ask, 4), **PUZZLES).results, plain)
    assert max(most) == 4


@pytest.mark.parametrize("concurrency", [1, 4])
def test_ask_may_be_async_while_a_loop_is_running(concurrency):
    loops = set()

    async def ask(prompt):
        loops.add(asyncio.get_running_loop())
        await asyncio.sleep(0)
        return last_allowed(prompt)

    async def notebook():
        return evaluate(make_text_policy(ask, concurrency), **PUZZLES).results

    plain = evaluate(make_text_policy(last_allowed), **PUZZLES).results
    assert np.array_equal(asyncio.run(notebook()), plain)
    assert len(loops) == 1


def test_it_stays_in_this_process_whatever_the_workers():
    model = Model()
    with ThreadPoolExecutor(2) as threads:
        evaluate(make_text_policy(model), executor=threads, **PUZZLES)
    asked = len(model.answered)
    evaluate(make_text_policy(model), workers=2, **PUZZLES)
    assert len(model.answered) == 2 * asked > 0


def test_a_failed_call_is_tried_twice_more():
    tries = Counter()

    def flaky(prompt):
        tries[prompt] += 1
        if tries[prompt] < 3:
            raise ConnectionError
        return "draw"

    assert evaluate(make_text_policy(flaky), **PUZZLES).fallback_rate == 0
    model = Model(lasts=2)
    with pytest.raises(
        PolicyError, match=r"on puzzle 2, at step 1, .*the server is gone"
    ) as raised:
        evaluate(make_text_policy(model), **PUZZLES)
    assert isinstance(raised.value.__cause__, ConnectionError)
    assert (len(model.answered), len(model.failed), len(set(model.failed))) == (2, 3, 1)


@pytest.mark.parametrize("how", [PUZZLES, GAMES], ids=["puzzles", "games"])
@pytest.mark.parametrize("cut", [0, 1, 30])
def test_no_answered_prompt_is_asked_again(how, cut):
    whole = evaluate(make_text_policy(unbroken := Model()), **how)
    first, second = Model(lasts=len(unbroken.answered) // 2), Model()
    with pytest.raises(PolicyError, match="resume=True"):
        evaluate(make_text_policy(first, 3, transcript="t.jsonl"), **how)
    assert Counter(line["prompt"] for line in lines()) == Counter(first.answered)
    assert all(line["answer"] == f"Moves: {line['moves'][0]}" for line in lines())
    text = Path("t.jsonl").read_text()
    Path("t.jsonl").write_text(text + text[:cut] if cut else text.rstrip())
    with pytest.raises(FileExistsError, match="resume=True"):
        make_text_policy(second, transcript="t.jsonl")
    resumed = evaluate(make_text_policy(second, 3, transcript="t.jsonl", resume=True), **how)
    assert np.array_equal(resumed.results, whole.results)
    assert set(first.answered).isdisjoint(second.answered)
    assert len(lines()) == len(first.answered) + len(second.answered) <= len(unbroken.answered)


def test_each_game_gets_its_own_answers_back_from_a_model_that_samples():
    rng = np.random.default_rng(0)
    how = {"deals": [1] * 6, "ranks": 3}

    def sampling(prompt):
        return last_allowed(prompt) if rng.random() < 0.6 else "draw"

    first = evaluate(make_text_policy(sampling, transcript="t.jsonl", resume=True), **how)
    again = evaluate(make_text_policy(Model(0), transcript="t.jsonl", resume=True), **how)
    assert len(set(first.results["steps"])) > 1
    assert np.array_equal(first.results, again.results)


def test_another_file_is_not_taken_for_a_transcript():
    Path("t.jsonl").write_text("my notes")
    with pytest.raises(PolicyError, match="line 1: that is no line of a transcript"):
        evaluate(make_text_policy(Model(0), transcript="t.jsonl", resume=True), **PUZZLES)
    assert Path("t.jsonl").read_text() == "my notes"


@pytest.mark.parametrize("concurrency", [1, 3])
def test_ctrl_c_keeps_the_calls_under_way_and_begins_no_other(concurrency, capsys):
    together, asked = threading.Barrier(concurrency, timeout=60), []

    def ask(prompt):
        asked.append(prompt)
        if together.wait() == 0:
            signal.raise_signal(signal.SIGINT)
        while signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            time.sleep(0.001)
        return "draw"

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            evaluate(make_text_policy(ask, concurrency, transcript="t.jsonl"), **PUZZLES)
    finally:
        signal.signal(signal.SIGINT, before)
    assert len(asked) == len(lines()) == concurrency
    assert "Stopping once the calls under way" in capsys.readouterr().err


def test_fallbacks_are_plain_to_see_in_every_report():
    answers = iter(["Moves: f1", "I would <b>draw</b>."])
    result = evaluate(make_text_policy(lambda _: next(answers, "draw")), **PUZZLES)
    example = "One answer that could not be read is 'I would <b>draw</b>.'"
    assert "with 29% fallbacks" in str(result).splitlines()[0]
    assert example in result.notes[0]
    found = compare({"mine": result, "greedy": "greedy"}, **PUZZLES)
    assert re.search(r"Fallbacks(.|\n)*28\.6%", str(found))
    assert example in str(found)
    assert "&lt;b&gt;draw" in found._repr_html_()
    with pytest.warns(UserWarning, match=r"\(100%\).*'Hmm'"):
        record(make_text_policy(lambda _: "Hmm"), 0, ranks=2)


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), ("--timeout", 100)])
def test_a_file_with_a_transcript_is_rated_by_the_command(flags):
    Path("mine.py").write_text(
        "from solitario_env import make_text_policy\n"
        "policy = make_text_policy(lambda prompt: 'draw', 4, transcript='t.jsonl')\n"
    )
    words = "--games", 101, "--ranks", 2, "--work-piles", 1, "--workers", 2, "--json"
    found = json.loads(succeeds("solitario", "eval", "mine.py", *words, *flags))
    assert f"of {len(lines()):,} answers" in found["notes"][0]
