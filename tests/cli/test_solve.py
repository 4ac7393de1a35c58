import csv
import json
import subprocess
import time

import pytest

from helpers import STUCK_GAME, WON_GAME, command, refusal, script, scripted, succeeds
from solitario_env import Deck, Rules, review, solve
from solitario_env.support.intervals import wilson

SOLVE = ("solitario", "solve", "--workers", 1)
SMALL = ("--ranks", 5, "--work-piles", 2)


def summary(*args):
    return json.loads(succeeds(*SOLVE, *args, "--json"))


def test_one_deal_gives_its_line():
    line = [str(move) for move in solve(5).moves]
    assert succeeds(*SOLVE, 5).split()[4:] == line
    assert summary(Deck.numbered(5))["moves"].split() == line


def test_a_saved_game_is_solved_from_where_it_stands(in_tmp):
    game = scripted(WON_GAME, 40)
    game.save("saved")
    for move in summary("saved")["moves"].split():
        game.play(move)
    assert game.is_won


def test_ranges_and_files_name_the_same_deals(in_tmp):
    (in_tmp / "deals.txt").write_text("\n".join(map(str, range(3, 30))))
    verdicts = [solve(deal, rules=Rules(5, 2)).verdict for deal in range(3, 30)]
    for what in (["3..29"], ["3-29"], [3, "--games", 27], ["deals.txt"]):
        found = summary(*what, *SMALL)
        assert (found["deals"], found["winnable"]) == (27, verdicts.count("winnable"))


def test_the_file_tells_how_many_positions_each_deal_took(in_tmp):
    succeeds(*SOLVE, "0..9", *SMALL, "--out", "out.csv")
    written = [int(row["positions"]) for row in csv.DictReader((in_tmp / "out.csv").open())]
    assert written == [solve(deal, rules=Rules(5, 2)).positions for deal in range(10)]
    assert len(set(written)) > 5
    cut_short = solve(20_000_000_000, 3000, rules=Rules(work_piles=3))
    assert (cut_short.verdict, round(cut_short.positions, -3)) == ("unknown", 3000)


def test_unknown_deals_count_against_both_ends():
    found = summary("validation", "--games", 40, "--effort", 4000)
    won, unknown = found["winnable"], found["unknown"]
    assert won > 0 < unknown
    assert found["interval"] == [wilson(won, 40)[0], wilson(won + unknown, 40)[1]]


def test_it_goes_on_from_a_file_that_was_cut_anywhere(in_tmp):
    job, file = (*SOLVE, "0..2", *SMALL, "--out", "out.csv"), in_tmp / "out.csv"
    counts = succeeds(*job).splitlines()[0]
    whole = file.read_bytes()
    for size in [*range(0, len(whole), 23), len(whole) - 1, len(whole)]:
        file.write_bytes(whole[:size])
        assert succeeds(*job).splitlines()[0] == counts
        assert file.read_bytes() == whole
    assert "already holds 3 of the 5" in command(*SOLVE, "0..4", *job[5:]).stderr
    succeeds(*job)
    assert [row["deal"] for row in csv.DictReader(file.open())] == list("01234")


@pytest.mark.slow
def test_two_workers_go_on_after_a_kill_and_write_what_one_does(in_tmp):
    job, file = ["solve", "0..1499", *map(str, SMALL), "--out"], in_tmp / "killed.csv"
    with subprocess.Popen([script("solitario"), *job, file, "--workers", "2"]) as process:
        while process.poll() is None and not (file.exists() and file.stat().st_size > 1000):
            time.sleep(0.005)
        process.kill()
    assert 1 < len(file.read_text().splitlines()) < 1500
    succeeds("solitario", *job, file, "--workers", 2)
    succeeds("solitario", *job, "whole.csv", "--workers", 1)
    assert file.read_text() == (in_tmp / "whole.csv").read_text()


@pytest.mark.parametrize(
    ("args", "why"),
    [
        (["5..9"], "line 2 has deal '0' where this run has '5'"),
        (["0..9", "--effort", 7], "line 2 has effort"),
        (["0..9", "--ranks", 6], "line 2 has ranks"),
        (["out.csv", "--overwrite"], "named twice"),
    ],
)
def test_another_runs_file_is_left_alone(in_tmp, args, why):
    succeeds(*SOLVE, "0..1", "--out", "out.csv")
    before = (in_tmp / "out.csv").read_bytes()
    assert why in refusal(*SOLVE, *args, "--out", "out.csv")
    assert (in_tmp / "out.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("args", "why"),
    [
        (["-1"], "from 0 to 9223372036854775807"),
        (["1.5"], "from 0 to"),
        (["1.2E+18"], "from 0 to"),
        ([f"0..{2**63}"], "from 0 to"),
        (["9..3"], "is empty"),
        (["AC 2C"], "missing"),
        (["nowhere.txt"], "there is no file or set of deals 'nowhere.txt'"),
        (["notes.txt"], "notes.txt, line 2"),
        (["notes.txt", "--games", 3], "--games goes with"),
        (["1", "--out", "notes.txt"], "notes.txt is not as solitario solve writes it"),
        (["cut.json"], "cut short"),
        (["."], "directory"),
        (["--efort"], "No such option"),
    ],
)
def test_a_refusal_is_one_line(in_tmp, args, why):
    (in_tmp / "notes.txt").write_text("1\nbuy milk")
    (in_tmp / "cut.json").write_text('{"format": 1,')
    assert why in refusal(*SOLVE, *args)
    assert (in_tmp / "notes.txt").read_text() == "1\nbuy milk"


@pytest.mark.slow
def test_review_prints_what_python_finds(in_tmp):
    scripted(STUCK_GAME).save("game.json")
    found = review(scripted(STUCK_GAME))
    assert succeeds("solitario", "review", "game.json").strip() == str(found)
    marks = json.loads(succeeds("solitario", "review", "game.json", "--json"))
    assert (marks["last_winnable"], marks["first_lost"]) == (found.last_winnable, found.first_lost)
    assert "nothing.json" in refusal("solitario", "review", "nothing.json")


def test_a_second_run_of_one_deal_gives_its_line_again(in_tmp):
    assert succeeds(*SOLVE, 3, "--out", "one.csv") == succeeds(*SOLVE, 3, "--out", "one.csv")


def test_it_says_when_a_file_may_not_mean_what_it_reads(in_tmp):
    (in_tmp / "my 2d deals.txt").write_text("42 hard ones\n3\n4")
    done = command(*SOLVE, "my 2d deals.txt", *SMALL, "--out", "small.csv")
    assert "2 deals" in done.stdout
    assert "line 1: '42 hard ones' is taken for a title" in done.stderr
    assert "has ranks '5', but is read with ranks 10" in command(*SOLVE, "small.csv").stderr
