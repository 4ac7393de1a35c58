import io

import gymnasium
import numpy as np
import pygame
import pytest
from hypothesis import given, settings
from PIL import Image, ImageSequence
from stable_baselines3.common.vec_env import VecVideoRecorder

from helpers import WON_GAME, games, make, scripted, seeds, with_unseen_shuffled
from solitario_env import Card, Game, Place, Table, make_sb3_env, save_gif
from solitario_env.game.cards import all_cards
from solitario_env.view import layout
from solitario_env.view.arrows import label_boxes
from solitario_env.view.cards import card_face
from solitario_env.view.picture import (
    Marks,
    ShownMove,
    _arrow,
    lettered_areas,
    rank_areas,
    table_picture,
)


@pytest.mark.parametrize("style", ["spanish", "french"])
def test_the_strip_that_shows_of_a_covered_card_tells_it_from_all_others(style):
    strip = 0, 0, layout.CARD_WIDTH, layout.FAN
    assert len({card_face(card, style, 1).crop(strip).tobytes() for card in all_cards(10)}) == 40


def test_the_longest_pile_fits_on_the_table():
    run = [Card(rank % 2, rank) for rank in range(10, 0, -1)]
    table = Table([card for card in all_cards(10) if card not in run], work=[run, [], [], []])
    assert layout.top_spot(table, Place.WORK_1)[1] + layout.CARD_HEIGHT < layout.HEIGHT


@settings(max_examples=15)
@given(games(), seeds)
def test_a_picture_shows_no_hidden_card(game, seed):
    same = Game(game.table, game.rules)
    assert table_picture(with_unseen_shuffled(game, "table", seed)) == table_picture(same)


@pytest.mark.parametrize("style", ["spanish", "french"])
def test_frames_have_a_constant_even_size_and_follow_the_game(style):
    env = make(render_mode="rgb_array", card_style=style)
    env.reset(seed=1)
    before = env.render()
    env.step(0)
    after = env.render()
    assert (before.shape, before.dtype) == (after.shape, after.dtype) == ((560, 720, 3), np.uint8)
    assert not np.array_equal(before, after)


def test_the_vector_env_renders_as_the_sync_one():
    frames = []
    for mode in (None, "sync"):
        envs = gymnasium.make_vec("Solitario-v0", 2, mode, render_mode="rgb_array")
        envs.reset(seed=1)
        envs.step([0, 0])
        frames.append(envs.render())
    assert np.array_equal(*frames)


def test_human_mode_draws_in_a_window():
    env = make(render_mode="human")
    env.reset(seed=1)
    shown = pygame.image.tobytes(pygame.display.get_surface(), "RGB")
    env.close()
    assert shown == table_picture(Game(1)).tobytes()
    assert pygame.display.get_surface() is None


def test_both_video_recorders_write_a_film(tmp_path):
    env = gymnasium.wrappers.RecordVideo(make(render_mode="rgb_array"), str(tmp_path / "gym"))
    env.reset(seed=0)
    envs = make_sb3_env(2, render_mode="rgb_array")
    envs = VecVideoRecorder(envs, str(tmp_path / "sb3"), lambda step: step == 0, video_length=3)
    envs.reset()
    for _ in range(4):
        env.step(0)
        envs.step(np.zeros(2, int))
    env.close()
    envs.close()
    assert [film.stat().st_size > 5000 for film in tmp_path.glob("*/*.mp4")] == [True, True]


def test_a_game_shows_itself_in_a_notebook():
    assert Image.open(io.BytesIO(Game(1)._repr_png_())).size == (540, 420)


def test_a_gif_ends_on_the_last_position(tmp_path):
    game = scripted(WON_GAME, 12)
    save_gif(game, tmp_path / "game.gif", scale=0.5)
    gif = Image.open(tmp_path / "game.gif")
    gif.seek(gif.n_frames - 1)
    last = np.asarray(gif.convert("RGB"), int)
    gaps = [
        np.abs(last - table_picture(scripted(WON_GAME, moves), scale=0.5)).mean()
        for moves in range(13)
    ]
    assert np.argmin(gaps) == 12
    assert gaps[12] < 3


@pytest.mark.parametrize("speed", [4, 15, 26, 35, 50])
def test_a_gif_plays_at_the_speed_asked_for(tmp_path, speed):
    save_gif(scripted(WON_GAME, 30), tmp_path / "game.gif", speed=speed, scale=0.25)
    frames = ImageSequence.Iterator(Image.open(tmp_path / "game.gif"))
    *moves, _ = (frame.info["duration"] for frame in frames)
    assert sum(moves) == pytest.approx(30_000 / speed, abs=5)
    assert min(moves) >= 20  # Browsers slow a shorter frame down.


def test_rendering_each_step_never_goes_over_the_history(monkeypatch):
    env = make(render_mode="ansi", ranks=4)
    env.reset(seed=0), env.render()
    for name in ("history", "copy"):
        monkeypatch.delattr(Game, name)
    for _ in range(5):
        env.step(0)
        assert "last move sw" in env.render()
        assert table_picture(env.unwrapped._batch.own_game(0)).size == (720, 560)


@given(games())
def test_labels_hide_no_arrow_no_rank_and_no_other_label(game):
    def overlap(one, other):
        return one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3]

    arrows = [_arrow(game.table, ShownMove(move, ">99%", "red")) for move in game.legal_moves()[:3]]
    boxes = list(label_boxes(arrows, list(lettered_areas(game))).values())
    points = [arrow.at(share / 50) for arrow in arrows for share in range(51)]
    others = [*lettered_areas(game), *((at.real, at.imag) * 2 for at in points)]
    for place, box in enumerate(boxes):
        assert not any(overlap(box, other) for other in (*others, *boxes[:place]))


@given(games())
def test_no_arrow_covers_a_cards_rank(game):
    marks = Marks(moves=tuple(ShownMove(move, "", "red") for move in game.legal_moves()[:3]))
    bare, marked = (np.asarray(table_picture(game, marks=each)) for each in (Marks(), marks))
    assert (bare != marked).any() == bool(marks.moves)
    for left, top, right, bottom in rank_areas(game):
        assert np.array_equal(bare[top:bottom, left:right], marked[top:bottom, left:right])
