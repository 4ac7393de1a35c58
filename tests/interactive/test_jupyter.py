"""The widgets in a real JupyterLab. The tests share one page, and the last ends its kernel."""

from itertools import product

import pytest
from playwright.sync_api import expect

import jupyter_lab
from helpers import STUCK_GAME, WON_GAME, scripted
from solitario_env import Game, Move, Place

pytestmark = pytest.mark.slow
HISTORY = "*table.game.history"
NEXT_FRAME = "() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    if not jupyter_lab.CHROMIUM:
        pytest.skip("no chromium on PATH: install it to test the widgets in a browser")
    with jupyter_lab.opened(tmp_path_factory.mktemp("lab")) as lab:
        yield lab


def test_the_mouse_plays(lab):
    table, game = lab.show(f"play({WON_GAME['deal']})"), Game(WON_GAME["deal"])
    for number, move in enumerate(map(Move.parse, WON_GAME["moves"].split()[:12])):
        if move.source is Place.STOCK:
            lab.click(move.source)
        elif number % 2:
            lab.click(move.source, game)
            lab.click(move.destination)
        else:
            lab.drag(lab.at(move.source, game), lab.at(move.destination))
        game.play(move)
    lab.button("Undo").click()
    expect(table).to_contain_text("Took back")
    game.undo()
    assert lab.printed(HISTORY).split() == list(map(str, game.history))


def test_a_drag_moves_only_the_card_in_hand(lab):
    table = lab.show("play(42)")
    lab.click("3")
    lab.drag(lab.at("2"), lab.at("1"))
    expect(table).to_contain_text("cannot go on the")
    expect(table).to_contain_text(" of ")
    lab.drag(lab.at("3"), lab.at("2"))
    lab.drag(lab.at("2", down=-50), lab.at("3"))
    expect(table).to_contain_text("That card is covered")
    assert lab.printed(HISTORY) == "32"


def test_keys_go_to_the_table_and_not_to_jupyter(lab):
    table = lab.show("play(42)")
    lab.click("s")
    expect(table).to_be_focused()
    expect(table).to_have_css("outline-style", "solid")
    top = table.bounding_box()["y"]
    lab.press("3", "2", "d", "d", "m", "x", "r")
    expect(table).to_contain_text("Restarted")
    lab.button("Undo").click()
    lab.press("Space", "n")
    expect(table).to_contain_text("Undo brings the last game back")
    lab.press("u")
    expect(table).to_contain_text("Brought back")
    expect(table).to_contain_text("Deal 42")
    assert (lab.cells.count(), table.bounding_box()["y"]) == (2, top)
    assert lab.printed(HISTORY) == "sw 32 sw"


def test_save_and_load(lab):
    table = lab.show("play(42)")
    lab.click("s")
    lab.press("s")
    expect(table.get_by_label("File name")).to_be_focused()
    lab.page.keyboard.type("run and <b>.json\n")
    expect(table).to_contain_text("Saved run and <b>.json.")
    lab.press("Space", "l")
    expect(table.get_by_label("File name")).to_be_focused()
    lab.press("Enter")
    expect(table).to_contain_text("Loaded run and")
    assert lab.printed(HISTORY) == "sw"
    expect(lab.show("play('run and <b>.json')")).to_contain_text("Deal 42")
    assert lab.printed(HISTORY) == "sw"


#: It makes the kernel take half a second over every request.
SLOW = "(lambda t: (t.on_msg(lambda *_: __import__('time').sleep(0.5)), t)[1])"


def test_with_a_slow_kernel_a_name_is_no_keys_and_a_restart_replaces_no_file(lab):
    table = lab.show(f"{SLOW}(play(42))")
    lab.click("s")
    lab.page.keyboard.type("snew1\n")
    expect(table).to_contain_text("Saved new1.")
    lab.page.keyboard.type("rs\n")
    expect(table).to_contain_text("new1 exists")
    expect(table.get_by_label("File name")).to_be_focused()
    saved = Game.load(lab.folder / "new1")
    assert (saved.start, saved.history) == (42, (Move.parse("sw"),))
    lab.button("Replace the file").click()
    expect(table).to_contain_text("Saved new1.")
    assert Game.load(lab.folder / "new1").history == ()


def test_no_gesture_that_saves_can_replace_a_file(lab):
    scripted(WON_GAME, 11).save(kept := lab.folder / "solitario.json")
    table, before = lab.show("play(42)"), kept.read_bytes()
    lab.button("Save").click()
    lab.button("Save file").dblclick(delay=150)
    expect(lab.button("Replace the file")).to_be_visible()
    for _ in range(5):
        lab.page.keyboard.down("Enter")
    lab.page.keyboard.up("Enter")
    assert lab.printed(HISTORY) == ""
    table.locator("img").click(position={"x": 5, "y": 300})
    expect(lab.button("Replace the file")).to_be_hidden()
    lab.press("s", "Enter")
    expect(lab.button("Replace the file")).to_be_visible()
    assert kept.read_bytes() == before


def test_replace_acts_only_on_the_name_in_the_box(lab):
    scripted(WON_GAME, 11).save(kept := lab.folder / "keep42.json")
    table, before = lab.show("play(42)"), kept.read_bytes()
    box, replace = table.get_by_label("File name"), lab.button("Replace the file")
    for meanwhile in (lambda: box.fill("brandnew.json"), lambda: lab.click("f")):
        lab.button("Save").click()
        box.fill("keep42.json")
        lab.press("Enter")
        expect(replace).to_be_visible()
        meanwhile()
        expect(replace).to_be_hidden()
        lab.press("F2")
        assert lab.printed(HISTORY) == ""
        assert kept.read_bytes() == before
    lab.button("Save").click()
    box.fill("keep42.json")
    lab.press("Enter")
    expect(replace).to_be_visible()
    expect(box).to_be_focused()
    lab.press("F2")
    expect(table).to_contain_text("Saved keep42.json.")
    expect(box).to_be_hidden()


def test_ctrl_z_in_the_name_box_leaves_a_typed_cell_alone(lab):
    lab.show("play(1)")
    code = lab.cells.first.locator(".cm-content")
    code.click()
    lab.press("Control+a", "Backspace")
    lab.page.keyboard.type("table = play(42); table")
    lab.press("Control+Enter")
    expect(lab.widget).to_contain_text("Deal 42")
    lab.button("Load").click()
    lab.press(*["Control+z"] * 3, "Escape")
    assert lab.printed(HISTORY) == ""
    assert code.inner_text() == "table = play(42); table"


def test_the_second_click_of_two_deals_no_game_and_presses_no_other_button(lab):
    table = lab.show("play(42)")
    lab.button("New deal").dblclick(delay=100)
    expect(table).to_contain_text("Undo brings the last game back")
    lab.button("Undo").click()
    expect(table).to_contain_text("Brought back")
    expect(table).to_contain_text("Deal 42")
    scripted(WON_GAME, 11).save(lab.folder / "short.json")
    film = lab.show("replay('short.json')")
    lab.button("Next").dblclick()
    expect(film).to_contain_text("2 of 11 moves")
    lab.button("Take over").click()
    expect(lab.button("Restart")).to_be_visible()
    lab.page.mouse.down()
    lab.page.mouse.up()
    assert len(lab.printed(HISTORY).split()) == 2


def test_ctrl_z_takes_back_a_move_and_leaves_the_cells_code_alone(lab):
    table = lab.show("play(42)")
    lab.click("s")
    lab.press("Space", "Control+z")
    expect(table).to_contain_text("Took back")
    lab.press("Control+Shift+z", "Control+y")
    expect(lab.cells.first.locator(".cm-content")).to_contain_text("table = play(42)")
    assert lab.printed(HISTORY) == "sw"


def test_no_button_moves_when_the_chance_is_shown(lab):
    table = lab.show("play(42)")
    tops = """root => [...root.querySelectorAll("button")].map(each => each.offsetTop)"""

    def places():
        for width in range(400, 1500, 100):
            lab.page.set_viewport_size({"width": width, "height": 700})
            lab.page.wait_for_function(f"jupyterapp.shell.node.offsetWidth === {width}")
            lab.page.evaluate(NEXT_FRAME)
            yield table.evaluate(tops)

    before = list(places())
    table.press("c")
    expect(table).to_contain_text("Chance of winning: ")
    assert list(places()) == before
    lab.page.set_viewport_size({"width": 1300, "height": 1400})


def test_with_a_slow_kernel_every_game_that_was_played_on_is_kept(lab):
    scripted(WON_GAME, 11).save(lab.folder / "short.json")
    film = lab.show(f"{SLOW}(replay('short.json'))")
    film.focus()
    lab.page.keyboard.type("p  b")
    lab.press("End", "p", "u", "b", "Home")
    lab.page.keyboard.type("psnew")
    expect(film.get_by_label("File name")).to_be_visible()
    assert lab.printed(HISTORY) == "sw sw"


def test_on_a_laptop_cards_messages_and_buttons_are_in_view_together(lab):
    scripted(STUCK_GAME).save(lab.folder / "lost.json")
    for code, key, words in (
        ("play(42)", "s", "Save file"),
        ("replay('lost.json', review(Game.load('lost.json')))", "v", "Better: "),
    ):
        table = lab.show(code)
        table.press(key)
        expect(table).to_contain_text(words)
        lab.command("application:toggle-left-area")
        for width, height in product((1100, 1280, 1366, 1536, 1920), (650, 720, 768, 800, 1080)):
            lab.page.set_viewport_size({"width": width, "height": height})
            lab.page.wait_for_function(f"jupyterapp.shell.node.offsetWidth === {width}")
            lab.page.wait_for_function(f"jupyterapp.shell.node.offsetHeight === {height}")
            lab.page.evaluate(NEXT_FRAME)
            table.evaluate("root => root.scrollIntoView({block: 'center'})")
            expect(table).to_be_in_viewport(ratio=0.99, timeout=5000)
            board, message = (table.locator(x).bounding_box() for x in ("img", "[role=status]"))
            assert message["x"] >= board["x"] + board["width"], (width, height)
            assert board["width"] > (450 if width > 1200 else 330), (width, height)
        lab.command("application:toggle-left-area")
        lab.page.set_viewport_size({"width": 1300, "height": 1400})


def test_a_hint_says_that_it_is_being_worked_out(lab):
    slow = "lambda _, masks: __import__('time').sleep(2) or masks.argmax(axis=1)"
    table = lab.show(f"play(42, agent={slow})")
    lab.button("Hint").click()
    expect(table.get_by_role("alert")).to_be_visible()
    lab.click("s")
    expect(table).to_contain_text("Hint: draw. By the odds")
    expect(table.get_by_role("alert")).to_be_hidden()
    lab.button("Chance").click()
    expect(table).to_contain_text("Chance of winning: ")
    assert lab.printed(HISTORY) == ""


def test_keys_that_are_pressed_while_the_coach_works_are_played_afterwards(lab):
    slow = "lambda _, masks: __import__('time').sleep(2) or masks.argmax(axis=1)"
    table = lab.show(f"play(42, agent={slow})")
    lab.button("Hint").click()
    expect(table.get_by_role("alert")).to_be_visible()
    lab.page.keyboard.type(" smeanwhile\n")
    expect(table).to_contain_text("Saved meanwhile.")
    assert Game.load(lab.folder / "meanwhile").history == (Move.parse("sw"),)


def keep_busy(lab):
    """Until the file that it returns exists."""
    (free := lab.folder / "free").unlink(missing_ok=True)
    lab.run(1, "import os, time\nwhile not os.path.exists('free'): time.sleep(0.05)")
    expect(lab.page.get_by_text("| Busy")).to_be_visible()
    return free


def test_a_busy_kernel_shows_and_plays_nothing_later(lab):
    table = lab.show("play(42)")
    free = keep_busy(lab)
    lab.click("s")
    lab.click("s")
    expect(table).to_contain_text("The kernel is busy")
    free.touch()
    expect(table.get_by_role("alert")).to_be_hidden()
    lab.click("s")
    lab.press("u")
    expect(table).to_contain_text("Took back")
    assert lab.printed(HISTORY) == ""


def test_a_replay_moves_only_with_its_picture(lab):
    scripted(WON_GAME, 11).save(lab.folder / "short.json")
    film = lab.show("replay('short.json')")
    slider = film.get_by_role("slider")
    slider.click(position={"x": slider.bounding_box()["width"] * 8 / 11, "y": 8})
    expect(film).to_contain_text("8 of 11 moves")
    lab.press("ArrowLeft", "ArrowLeft", "ArrowRight")
    expect(film).to_contain_text("7 of 11 moves")
    free = keep_busy(lab)
    lab.button("Run").click(force=True)
    expect(film).to_contain_text("The kernel is busy")
    expect(slider).to_have_value("7")
    free.touch()
    lab.button("Run").click()
    expect(film).to_contain_text("11 of 11 moves")
    expect(slider).to_have_value("11")


def test_a_review_fits_a_phone(lab):
    scripted(STUCK_GAME).save(lab.folder / "lost.json")
    film = lab.show("replay('lost.json', review(Game.load('lost.json')))")
    lab.button("Next mistake").click()
    expect(film).to_contain_text("Better: ")
    lab.page.set_viewport_size({"width": 390, "height": 1400})
    lab.page.wait_for_function("document.querySelector('.solitario').offsetWidth < 390")
    inside = """root => [...root.querySelectorAll("button, input")].every(each =>
        each.getBoundingClientRect().right <= Math.min(root.getBoundingClientRect().right, 390))"""
    assert film.evaluate(inside)
    lab.page.set_viewport_size({"width": 1300, "height": 1400})


def test_a_table_outlives_its_kernel_as_a_picture(lab):
    table, still = lab.show("play(42)"), lab.page.locator(".solitario-still")
    at_first = still.get_attribute("style")
    lab.click("s")
    expect(still).not_to_have_attribute("style", at_first)
    expect(still).to_be_hidden()
    lab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(table).to_contain_text("The kernel has stopped or restarted")
    lab.command("docmanager:save")
    lab.page.reload()
    expect(still).to_be_visible()
    assert still.bounding_box()["height"] > 300
    expect(lab.page.get_by_text("model not found")).to_be_attached()
    expect(lab.page.get_by_text("model not found")).to_be_hidden()
