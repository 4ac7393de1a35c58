import os
import secrets
import shutil
import subprocess
import time

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

from helpers import STUCK_GAME, WON_GAME, free_port, point_on, script, scripted
from solitario_env import Game, Move, Place, play, replay, review
from solitario_env.view.layout import WIDTH

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
OFFLINE = [
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]


@pytest.mark.slow
def test_the_replay_marks_a_review():
    game = scripted(STUCK_GAME)
    found = review(game)
    widget = replay(game, found)
    widget.position = found.first_lost
    assert "In hindsight: first proven lost" in widget.message
    assert widget.game.history == game.history[: found.first_lost]
    widget.position = 10**6
    assert widget.game.history == game.history
    with pytest.raises(ValueError, match="review must be"):
        replay(Game(1), found)


def test_play_leaves_the_game_that_it_was_given_alone():
    game = Game(1)
    widget = play(game)
    x, y = point_on(Place.STOCK)
    widget._handle(widget, {"kind": "press", "x": x, "y": y, "seconds": 0}, [])
    assert (len(widget.game.history), len(game.history)) == (1, 0)


@pytest.fixture
def lab(tmp_path):
    """The address of a real JupyterLab on loopback, which serves `tmp_path`."""
    if not CHROMIUM:
        pytest.skip("no chromium on PATH: install it to test the widgets in a browser")
    port, token = free_port(), secrets.token_hex()
    home = {f"JUPYTER_{kind}_DIR": str(tmp_path / kind) for kind in ("CONFIG", "DATA", "RUNTIME")}
    serve = [script("jupyter-lab"), "--no-browser", "--allow-root", "--ip=127.0.0.1", *OFFLINE]
    environment = os.environ | home | {"JUPYTER_TOKEN": token, "JUPYTER_PORT": str(port)}
    log = tmp_path / "log"
    with subprocess.Popen(serve, cwd=tmp_path, env=environment, stderr=log.open("w")) as server:
        try:
            while "is running at" not in log.read_text():
                assert server.poll() is None, log.read_text()
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/lab/tree/test.ipynb?token={token}"
        finally:
            server.terminate()


@pytest.mark.slow
def test_moves_undo_and_the_slider_in_jupyterlab(lab, tmp_path):
    cells = [
        f"import solitario_env\ntable = solitario_env.play({WON_GAME['deal']})\ntable",
        "print('played:', *table.game.history)\nsolitario_env.replay(table.game)",
    ]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    notebook.metadata.update(kernel)
    nbformat.write(notebook, tmp_path / "test.ipynb")
    moves = WON_GAME["moves"].split()[:12]
    expect.set_options(timeout=90_000)

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        page = browser.new_page(viewport={"width": 1300, "height": 2000})
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(lab)
        expect(page.get_by_text("| Idle")).to_be_visible()

        def run_cell(number):
            page.locator(".jp-CodeCell .cm-content").nth(number).click()
            page.keyboard.press("Control+Enter")
            widget = page.locator(".solitario").nth(number)
            expect(widget.locator("img")).to_have_js_property("naturalWidth", 1080)
            return widget

        table = run_cell(0)
        box = table.locator("img").bounding_box()

        def at(place):
            x, y = (each * box["width"] / WIDTH for each in point_on(place))
            return box["x"] + x, box["y"] + y

        for number, move in enumerate(map(Move.parse, moves)):
            if move.source is Place.STOCK:
                page.mouse.click(*at(move.source))
            elif number % 2:
                page.mouse.click(*at(move.source))
                page.mouse.click(*at(move.destination))
            else:
                page.mouse.move(*at(move.source))
                page.mouse.down()
                page.mouse.move(*at(move.destination), steps=3)
                page.mouse.up()
        table.get_by_text("Undo").click()
        expect(table).to_contain_text(f"Took back {moves[-1]}.")
        table.get_by_role("button", name="Hint").click()
        expect(table).to_contain_text("Hint: ")

        film = run_cell(1)
        expect(page.get_by_text(f"played: {' '.join(moves[:-1])}")).to_be_visible()
        slider = film.get_by_role("slider")
        slider.click(position={"x": slider.bounding_box()["width"] * 8 / 11, "y": 8})
        expect(film).to_contain_text("Move 8 of 11.")
        film.get_by_text("Play").click()
        expect(film).to_contain_text("Move 11 of 11.")
        browser.close()
    assert all("//127.0.0.1:" in url for url in requests if not url.startswith("data:"))
