import re

import pytest
from PIL import Image

from helpers import STUCK_GAME, WON_GAME, refusal, scripted, succeeds
from solitario_env import Game, record


def typed(*lines, deal=WON_GAME["deal"], options=("--terminal",)):
    return succeeds("solitario", "play", "--deal", deal, *options, typed="\n".join(lines))


def test_a_whole_game_is_won_by_typed_moves():
    moves = WON_GAME["moves"].split()
    assert "You won!" not in typed(*moves[:-1])
    assert "You won!" in typed(*moves)


def test_a_stuck_game_says_so():
    assert "Stuck" in typed(*STUCK_GAME["moves"].split(), deal=STUCK_GAME["deal"])


def test_mistakes_say_why():
    said = typed("w5", "fw", "undo", "1f", "[bold]", "load nothing.json", deal=0)
    for why in ("1 to 4", "no move has been played", "Cannot play 1f", "'[bold]'", "Cannot load"):
        assert why in said


def test_a_hint_is_a_legal_move():
    hint = re.search(r"Hint: .*\((\w\w)\)", typed("hint"))[1]
    assert hint in map(str, Game(WON_GAME["deal"]).legal_moves())


def test_undo_restart_save_and_load(in_tmp):
    typed(
        "d",
        "",
        "draw",
        "undo",
        "save a.json",
        "restart",
        "save b.json",
        "load a.json",
        "s",
        "save c",
    )
    assert [len(Game.load(name).history) for name in ("a.json", "b.json", "c")] == [2, 0, 3]
    assert "a.json exists" in typed("save a.json", "save a.json")
    assert len(Game.load("a.json").history) == 2
    assert "Saved a.json" in typed("save a.json", "replace")
    assert Game.load("a.json").history == ()


def test_without_a_display_it_uses_the_terminal(monkeypatch):
    monkeypatch.setattr("solitario_env.cli.playing.has_display", lambda: False)
    assert "[s]tock" in typed("quit", options=())


@pytest.mark.slow
def test_watch_and_replay_write_the_same_gif(in_tmp):
    succeeds("solitario", "watch", "greedy", "--deal", 4, "--gif", "a.gif", "--save", "game.json")
    succeeds("solitario", "replay", "game.json", "--gif", "b.gif")
    assert Game.load("game.json").history == record("greedy", 4).history
    assert (in_tmp / "a.gif").read_bytes() == (in_tmp / "b.gif").read_bytes()
    assert Image.open("a.gif").n_frames > len(Game.load("game.json").history)


@pytest.mark.parametrize("where", [["--terminal"], ["--speed", 50]], ids=["terminal", "window"])
@pytest.mark.slow
def test_replay_runs_to_the_end(in_tmp, where):
    scripted(WON_GAME, 3).save("game.json")
    assert "unfinished after 3 moves" in succeeds("solitario", "replay", "game.json", *where)


@pytest.mark.parametrize(
    ("args", "why"),
    [
        (["play", "--deal", "-1"], "from 0 to"),
        (["play", "--card-style", "german"], "--card-style"),
        (["play", "--agent", "nobody"], "nobody"),
        (["play", "taken", "--deal", "1"], "not both"),
        (["watch", "greedy", "--gif", "taken"], "--overwrite"),
        (["replay", "taken", "--gif", "taken", "--overwrite"], "named twice"),
        (["watch", "greedy", "--gif", "both", "--save", "both"], "named twice"),
        (["replay", "taken"], "not a saved game"),
        (["juggle"], "No such command"),
    ],
)
def test_a_refusal_is_one_line(in_tmp, args, why):
    (in_tmp / "taken").write_text("mine")
    assert why in refusal("solitario", *args)
    assert (in_tmp / "taken").read_text() == "mine"
