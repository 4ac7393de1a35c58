import json
import os

import pytest

from helpers import WON_GAME, scripted, wander
from solitario_env import Deck, Game, Rules

SMALL = Rules(5, 3)


@pytest.fixture
def saved(tmp_path):
    scripted(WON_GAME, 20).save(tmp_path / "game.json")
    return tmp_path / "game.json"


@pytest.mark.parametrize(
    "start", [2**63 - 1, Deck.numbered(3, 5), wander(Game(3, SMALL), 12, 0).table]
)
def test_a_saved_game_comes_back_whole(tmp_path, start):
    game = wander(Game(start, SMALL), 10, 1)
    game.save(tmp_path / "game.json")
    loaded = Game.load(str(tmp_path / "game.json"))
    assert (loaded.rules, loaded.start, loaded.history) == (SMALL, start, game.history)
    assert loaded.table == game.table


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_an_editor_may_save_it_again(saved, encoding):
    saved.write_bytes(saved.read_text().replace("\n", "\r\n").encode(encoding))
    assert Game.load(saved).history == scripted(WON_GAME, 20).history


def test_a_file_cut_short_anywhere_says_so(saved):
    text = saved.read_text().strip()
    for length in range(len(text)):
        saved.write_text(text[:length])
        with pytest.raises(ValueError, match=r"game\.json: .*cut short"):
            Game.load(saved)


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"format": 2}, "newer format 2"),
        ({"format": "one"}, "format number"),
        ({"moves": "wf sw 1f"}, "move 3 is illegal"),
        ({"moves": None}, "'moves' is malformed"),
        ({"rules": {"ranks": 10}}, "'work_piles' is missing"),
        ({"start": {"stock": "", "waste": "", "work": [1], "foundations": []}}, "Card"),
    ],
)
def test_a_damaged_file_names_the_damage(saved, change, why):
    saved.write_text(json.dumps(json.loads(saved.read_text()) | change))
    with pytest.raises(ValueError, match=why):
        Game.load(saved)


@pytest.mark.parametrize(
    ("text", "why"),
    [(" " * 10_000_001, "10 MB"), ("[" * 100_000, "not a saved game"), ("[]", "no format number")],
    ids=["huge", "nested", "other JSON"],
)
def test_other_files_are_refused(saved, text, why):
    saved.write_text(text)
    with pytest.raises(ValueError, match=why):
        Game.load(saved)


def test_a_failed_save_leaves_the_old_file(saved, monkeypatch):
    def fill_the_disk(file):
        os.ftruncate(file, 5)
        raise OSError("disk full")

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", fill_the_disk)
    with pytest.raises(OSError, match="disk full"):
        Game(1).save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.skipif(os.name != "posix", reason="needs file modes and pipes")
def test_saving_keeps_a_files_mode_and_replaces_no_special_file(tmp_path):
    (tmp_path / "private").touch(0o600)
    Game(1).save(tmp_path / "private")
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="not an ordinary file"):
        Game(1).save(tmp_path / "pipe")
