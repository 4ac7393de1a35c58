import pygame
import pytest

from helpers import STUCK_GAME, WON_GAME, point_on, refusal, scripted
from solitario_env import Game, Move, Place, review
from solitario_env.analysis.review import Review
from solitario_env.interactive.controller import Controller
from solitario_env.interactive.play_mode import PlayMode, Pointer
from solitario_env.interactive.replay_mode import ReplayMode
from solitario_env.interactive.window import Window
from solitario_env.view.layout import HEIGHT, MARGIN, WIDTH
from solitario_env.view.panels import button_boxes

MOVES = [Move.parse(move) for move in WON_GAME["moves"].split()]
ONE, TWO, THREE = (point_on(Place(pile)) for pile in "123")


def mouse(kind, point):
    return pygame.event.Event(kind, button=1, pos=point)


def click(point):
    return [mouse(pygame.MOUSEBUTTONDOWN, point), mouse(pygame.MOUSEBUTTONUP, point)]


def drag(source, destination):
    return [click(source)[0], mouse(pygame.MOUSEMOTION, destination), click(destination)[1]]


def button(label):
    boxes = button_boxes(PlayMode(Controller(Game(0))).toolbar().buttons)
    ((left, top, *_),) = (box for each, box in boxes.items() if each.label == label)
    return click((left + 5, top + 5))


def keys(*pressed):
    return [
        pygame.event.Event(pygame.KEYDOWN, key=ord(each), unicode=each) for each in "".join(pressed)
    ]


def special(key):
    return [pygame.event.Event(pygame.KEYDOWN, key=key, unicode="")]


def run_mode(mode, events):
    window = Window(mode)
    for event in (*events, pygame.event.Event(pygame.QUIT)):
        pygame.event.post(event)
    window.run()
    return window.mode


def run(game, events, style="spanish"):
    return run_mode(PlayMode(Controller(game, style=style)), events).controller


@pytest.mark.parametrize("style", ["drag", "two clicks", "double-click", "keys"])
def test_a_whole_game_is_won(style):
    events, game = [], Game(WON_GAME["deal"])
    for move in MOVES:
        source, destination = point_on(move.source, game), point_on(move.destination)
        if style == "keys":
            events += keys(str(move).replace("sw", " "))
        elif move.source is Place.STOCK:
            events += click(source)
        elif style == "drag":
            events += drag(source, destination)
        elif style == "double-click" and move.destination is Place.FOUNDATION:
            events += click(source) + click(source)
        else:
            events += click(source) + click(destination)
        game.play(move)
    controller = run(Game(WON_GAME["deal"]), events)
    assert list(controller.game.history) == MOVES
    assert controller.message == "You won!"


@pytest.mark.parametrize(
    ("style", "names"),
    [("spanish", "The 11 of coins cannot go on the 6 of cups"), ("french", "queen of diamonds")],
)
def test_an_illegal_move_names_the_cards_as_they_are_drawn(style, names):
    rest = [card for card in map(str, Game(0).table.stock) if card not in ("QD", "6H")]
    others = [str(pile.top) for pile in (*Game(0).table.work, Game(0).table.waste)]
    deck = ["QD", "6H", *rest, *(card for card in others if card not in ("QD", "6H"))]
    controller = run(Game(" ".join(deck)), drag(ONE, TWO), style)
    assert controller.game.history == ()
    assert names in controller.message


def test_dragging_another_card_does_not_play_the_chosen_one():
    assert Move.parse("32") in Game(42).legal_moves()
    assert run(Game(42), click(THREE) + drag(TWO, ONE)).game.history == ()
    assert run(Game(42), click(ONE) + drag(THREE, TWO)).game.history == (Move.parse("32"),)


@pytest.mark.parametrize("first", [[], click(ONE)], ids=["nothing chosen", "a card chosen"])
def test_a_covered_card_stays(first):
    game = Game(42)
    game.play("32")
    covered = TWO[0], TWO[1] - 50
    controller = run(game.copy(), first + drag(covered, THREE))
    assert (controller.game.history, "covered" in controller.message) == (game.history, True)
    assert len(run(game, first + drag(point_on(Place.WORK_2, game), THREE)).game.history) == 2


def test_the_buttons():
    assert len(run(scripted(WON_GAME, 5), button("Undo") + keys("u")).game.history) == 3
    assert run(scripted(WON_GAME, 5), button("Restart")).game.table == Game(WON_GAME["deal"]).table
    assert run(Game(10**7), button("New deal")).game.start != 10**7


@pytest.mark.parametrize("typed", ["ru", "nu", "rru", "nnuu", "n uu", "rnuu"])
def test_undo_brings_back_a_game_that_was_left(typed):
    game = run(scripted(WON_GAME, 5), keys(typed)).game
    assert (game.start, game.history) == (WON_GAME["deal"], tuple(MOVES[:5]))


def test_save_and_load_ask_for_a_name(in_tmp):
    name = keys("\b" * 20, "mine.json\r")
    run(scripted(WON_GAME, 5), button("Save") + name)
    assert run(Game(0), button("Load") + name).game.history == tuple(MOVES[:5])
    assert run(Game(0), button("Load") + name + keys("u" * 6)).game.start == 0


def test_the_legal_targets_of_a_chosen_card_are_lit():
    for played, move in enumerate(MOVES[:60]):
        if move.source is not Place.STOCK:
            game = scripted(WON_GAME, played)
            pointer = Pointer(Controller(game))
            pointer.press(*point_on(move.source, game), seconds=0)
            lit = [Move(move.source, target) for target in pointer.marks.targets]
            assert lit == [each for each in game.legal_moves() if each.source is move.source]


@pytest.mark.slow
def test_the_coach_and_a_review_in_the_window():
    controller = run(Game(42), button("Chance") + button("Hint"))
    assert next(iter(controller.hinted.values())) in controller.chance
    assert set(controller.hinted) <= set(Game(42).legal_moves())

    game = scripted(STUCK_GAME)
    found = review(game)
    first = min(mistake.number for mistake in found.mistakes if mistake.number > 1)
    assert (
        run_mode(ReplayMode(game, found, "spanish"), special(pygame.K_DOWN)).position == first - 1
    )
    to_the_end = drag((MARGIN, HEIGHT + 50), (WIDTH, HEIGHT + 50))
    assert run_mode(ReplayMode(game, found, "spanish"), to_the_end).game.history == game.history


def test_a_review_needs_a_window(in_tmp):
    Game(0).save("game.json")
    assert "needs a window" in refusal("solitario", "replay", "game.json", "--review", "--terminal")


def test_a_save_that_would_lose_moves_asks_first_and_keeps_its_prompt(in_tmp):
    mode = run_mode(PlayMode(Controller(scripted(WON_GAME, 5))), keys("snew1\r", " s\r", "rs\r"))
    assert len(Game.load("new1").history) == 6
    assert (mode.asking, mode.file_name, mode.game.start) == ("Save", "new1", WON_GAME["deal"])
    assert "new1 exists" in mode.controller.message
    assert run_mode(mode, keys("\r\r")).asking
    assert Game.load("new1").history != ()
    f2 = pygame.event.Event(pygame.KEYDOWN, key=pygame.K_F2, unicode="")
    assert not run_mode(mode, [f2]).asking
    assert Game.load("new1").history == ()


@pytest.mark.parametrize(
    ("typed", "why"),
    [
        ("s.", "it is a folder"),
        ("l.", "it is a folder"),
        ("s" + 300 * "x", "x...: "),
        ("lnone", "none"),
    ],
    ids=["save a folder", "load a folder", "a long name", "no such file"],
)
def test_a_name_that_fails_is_explained_and_not_offered_again(in_tmp, typed, why):
    mode = run_mode(PlayMode(Controller(Game(1))), keys(typed, "\r"))
    assert mode.asking
    assert why in mode.controller.message
    assert len(mode.controller.message) < 150
    assert run_mode(mode, special(pygame.K_ESCAPE) + keys("s")).file_name == "solitario.json"


def test_the_window_fits_a_laptop(monkeypatch):
    monkeypatch.setattr(pygame.display, "get_desktop_sizes", lambda: [(1366, 650)])
    game = Game(1)
    window = Window(ReplayMode(game, Review(game, None, None, ()), "spanish"))
    assert pygame.display.get_surface().get_height() <= 560
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    window.run()


def test_replace_acts_only_on_the_name_in_the_open_prompt(in_tmp):
    Game(42).save("keep")
    kept, f2 = (in_tmp / "keep").read_bytes(), special(pygame.K_F2)
    for meanwhile in (keys("2"), click((5, 300)), special(pygame.K_ESCAPE)):
        mode = run_mode(PlayMode(Controller(Game(1))), keys("skeep\r") + meanwhile + f2)
        assert "Replace the file" not in [each.label for each in mode.toolbar().buttons]
        assert (in_tmp / "keep").read_bytes() == kept


def test_the_second_click_of_two_deals_no_game_and_presses_no_other_button():
    game = scripted(WON_GAME, 3)
    assert run(game.copy(), 2 * button("New deal") + button("Undo")).game.table == game.table
    assert len(run(game.copy(), 2 * button("Undo")).game.history) == 1
    replay = ReplayMode(game, None, "spanish")
    replay.go(3)
    assert run_mode(replay, 2 * button("Restart")).game.history == game.history  # It is Take over.
