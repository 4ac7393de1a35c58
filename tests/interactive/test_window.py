import pygame
import pytest

from helpers import WON_GAME, point_on, scripted
from solitario_env import Game, Move, Place
from solitario_env.interactive.controller import Controller
from solitario_env.interactive.pointer import Pointer
from solitario_env.interactive.window import Window
from solitario_env.view.toolbar import button_box

MOVES = [Move.parse(move) for move in WON_GAME["moves"].split()]


def mouse(kind, point):
    return pygame.event.Event(kind, button=1, pos=point)


def click(point):
    return [mouse(pygame.MOUSEBUTTONDOWN, point), mouse(pygame.MOUSEBUTTONUP, point)]


def drag(source, destination):
    return [click(source)[0], mouse(pygame.MOUSEMOTION, destination), click(destination)[1]]


def button(label):
    left, top, *_ = button_box(label)
    return click((left + 5, top + 5))


def keys(*pressed):
    return [
        pygame.event.Event(pygame.KEYDOWN, key=ord(each), unicode=each) for each in "".join(pressed)
    ]


def run(game, events):
    controller = Controller(game, "greedy")
    window = Window(controller, "spanish")
    for event in (*events, pygame.event.Event(pygame.QUIT)):
        pygame.event.post(event)
    window.run()
    return controller


@pytest.mark.parametrize("style", ["drag", "two clicks", "double-click"])
def test_a_whole_game_is_won_with_the_mouse(style):
    events = []
    for move in MOVES:
        source, destination = point_on(move.source), point_on(move.destination)
        if move.source is Place.STOCK:
            events += click(source)
        elif style == "drag":
            events += drag(source, destination)
        elif style == "double-click" and move.destination is Place.FOUNDATION:
            events += click(source) + click(source)
        else:
            events += click(source) + click(destination)
    controller = run(Game(WON_GAME["deal"]), events)
    assert list(controller.game.history) == MOVES
    assert controller.message == "You won!"


def test_an_illegal_move_says_why_and_changes_nothing():
    controller = run(Game(0), drag(point_on(Place.WORK_1), point_on(Place.FOUNDATION)))
    assert controller.game.history == ()
    assert "cannot go on the foundation" in controller.message


def test_the_buttons():
    assert len(run(scripted(WON_GAME, 5), button("Undo") + keys("u")).game.history) == 3
    assert run(scripted(WON_GAME, 5), button("Restart")).game.table == Game(WON_GAME["deal"]).table
    assert run(Game(10**7), button("New deal")).game.start != 10**7
    assert run(Game(0), button("Hint")).hinted in Game(0).legal_moves()


def test_save_and_load_ask_for_a_name(in_tmp):
    name = keys("\b" * 20, "mine.json\r")
    run(scripted(WON_GAME, 5), button("Save") + name)
    assert run(Game(0), button("Load") + name).game.history == tuple(MOVES[:5])


def test_the_legal_targets_of_a_chosen_card_are_lit():
    for played, move in enumerate(MOVES[:60]):
        if move.source is not Place.STOCK:
            game = scripted(WON_GAME, played)
            pointer = Pointer(Controller(game))
            pointer.press(*point_on(move.source), seconds=0)
            lit = [Move(move.source, target) for target in pointer.marks.targets]
            assert lit == [each for each in game.legal_moves() if each.source is move.source]
