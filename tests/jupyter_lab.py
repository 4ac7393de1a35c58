"""A real JupyterLab on loopback, driven through Chromium."""

import contextlib
import json
import os
import secrets
import shutil
import subprocess
import time

import nbformat
from playwright.sync_api import expect, sync_playwright

from helpers import free_port, point_on, script
from solitario_env import Place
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
    "--LabApp.expose_app_in_browser=True",
]


@contextlib.contextmanager
def served(folder):
    """The address of a notebook in `folder`."""
    # Widgets then wait for a busy kernel, as they do in Colab and with older kernels.
    settings = folder / "CONFIG/lab/user-settings/@jupyterlab/apputils-extension"
    settings.mkdir(parents=True)
    kernels = settings / "kernels-settings.jupyterlab-settings"
    kernels.write_text(json.dumps({"commsOverSubshells": "disabled"}))
    (settings / "notification.jupyterlab-settings").write_text(json.dumps({"fetchNews": "false"}))
    port, token = free_port(), secrets.token_hex()
    home = {f"JUPYTER_{kind}_DIR": str(folder / kind) for kind in ("CONFIG", "DATA", "RUNTIME")}
    serve = [script("jupyter-lab"), "--no-browser", "--allow-root", "--ip=127.0.0.1", *OFFLINE]
    environment = os.environ | home | {"JUPYTER_TOKEN": token, "JUPYTER_PORT": str(port)}
    log = folder / "log"
    with subprocess.Popen(serve, cwd=folder, env=environment, stderr=log.open("w")) as server:
        try:
            while "is running at" not in log.read_text():
                assert server.poll() is None, log.read_text()
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/lab/tree/test.ipynb?token={token}"
        finally:
            server.terminate()


@contextlib.contextmanager
def opened(folder):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell() for _ in range(2)])
    notebook.metadata.update({"kernelspec": {"name": "python3", "display_name": "Python 3"}})
    nbformat.write(notebook, folder / "test.ipynb")
    expect.set_options(timeout=90_000)
    requests = []
    with served(folder) as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        page = browser.new_page(viewport={"width": 1300, "height": 1400})
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        expect(page.get_by_text("| Idle")).to_be_visible()
        lab = Lab(page, folder)
        lab.command("application:toggle-left-area")
        yield lab
        browser.close()
    assert all("//127.0.0.1:" in url for url in requests if not url.startswith("data:"))


class Lab:
    """Its first cell shows a widget named `table`, and its second asks the kernel about that."""

    def __init__(self, page, folder):
        self.page, self.folder = page, folder
        self.cells, self.widget = page.locator(".jp-CodeCell"), page.locator(".solitario")

    def run(self, number, code):
        self.cells.nth(number).locator(".cm-content").fill(code)
        self.page.keyboard.press("Control+Enter")

    def show(self, code):
        self.run(0, f"from solitario_env import *\ntable = {code}\ntable")
        expect(self.cells.first).not_to_contain_text("[*]")
        expect(self.widget.locator("img")).to_have_js_property("naturalWidth", 1080)
        return self.widget

    def printed(self, code):
        self.run(1, f"print({code}, end='#{(mark := secrets.token_hex(4))}')")
        output = self.cells.nth(1).locator(".jp-OutputArea-output")
        expect(output).to_contain_text(mark)
        return output.inner_text().split("#")[0]

    def command(self, name, **arguments):
        self.page.evaluate("([n, a]) => jupyterapp.commands.execute(n, a)", [name, arguments])

    def at(self, place, game=None, down=0):
        box = self.widget.locator("img").bounding_box()
        x, y = point_on(Place(place), game)
        return box["x"] + x * box["width"] / WIDTH, box["y"] + (y + down) * box["width"] / WIDTH

    def click(self, place, game=None):
        self.page.mouse.click(*self.at(place, game))

    def drag(self, source, destination):
        self.page.mouse.move(*source)
        self.page.mouse.down()
        self.page.mouse.move(*destination, steps=3)
        self.page.mouse.up()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def button(self, name):
        return self.widget.get_by_role("button", name=name, exact=True)
