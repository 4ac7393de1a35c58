import copy
import importlib
import re
import shutil
import sys

import nbformat
import pytest
from nbclient import NotebookClient

from helpers import ROOT
from solitario_env.support import compile_notice

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
TOOLS = ROOT / "notebooks" / "notebook_tools.py"
notebooks = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def results(cell):
    """What it printed and drew, but for progress bars and the ids of widgets."""
    shown = (out.get("data", {}) for out in cell.outputs)
    shown = (data for data in shown if "%|" not in data.get("text/plain", ""))
    drawn = [data.get("image/png") or data.get("text/plain") for data in shown]
    return "".join(out.text for out in cell.outputs if out.get("name") == "stdout"), [
        *filter(None, drawn)
    ]


@notebooks
@pytest.mark.slow
def test_every_cell_runs_and_gives_the_same_when_it_is_run_again(path, tmp_path, monkeypatch):
    """The second time they go backwards, so that each follows all those after it."""
    notebook = nbformat.read(path, as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert code[-1].outputs

    again = copy.deepcopy(code)
    for cell in again:
        cell.id += "-again"
    notebook.cells = code + again[::-1]
    monkeypatch.setenv("SOLITARIO_QUICK", "1")
    shutil.copy(TOOLS, tmp_path)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    warnings = [out.text for cell in code for out in cell.outputs if out.get("name") == "stderr"]
    assert not [text for text in warnings if "Warning" in text]
    for first, second in zip(code, again, strict=True):
        assert results(first) == results(second), first.source


@notebooks
def test_it_links_to_the_docs(path):
    text = "".join(cell.source for cell in nbformat.read(path, 4).cells if "outputs" not in cell)
    links = re.findall(r"\]\(([^)#]+)", text)
    assert any(link.startswith("../docs/") for link in links)
    assert [link for link in links if not (path.parent / link).exists()] == []


#: A module that presses Stop while it is being imported.
STOPPING = "import signal, time\nsignal.raise_signal(signal.SIGINT)\ntime.sleep(0.3)\nwhole = True"


def outputs_of(folder, *sources):
    """Those of each cell, on a real kernel."""
    shutil.copy(TOOLS, folder)
    (folder / "stopping.py").write_text(STOPPING)
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    resources = {"metadata": {"path": folder}}
    NotebookClient(notebook, timeout=100, allow_errors=True, resources=resources).execute()
    return [cell.outputs for cell in notebook.cells]


@pytest.mark.slow
def test_stop_waits_for_an_import_and_ends_the_cell_with_one_line(tmp_path):
    _, stopped, (whole,), (failed,) = outputs_of(
        tmp_path,
        "import notebook_tools, time",
        "import stopping\ntime.sleep(1000)",
        "print(stopping.whole)",
        "raise SystemError('real')",
    )
    said = "".join(output.text for output in stopped)
    assert re.fullmatch(r"Stopping as soon as .*\nStopped\. Run this cell again .*\n", said)
    assert (whole.text, failed.evalue) == ("True\n", "real")


@pytest.mark.slow
def test_without_those_tools_stop_still_waits_for_the_import_of_an_extra(tmp_path):
    (stopped,), (whole,) = outputs_of(
        tmp_path,
        "from solitario_env.support.checks import needs_extra\n"
        "with needs_extra('train', 'a test'): import stopping",
        "print(stopping.whole)",
    )
    assert (stopped.ename, whole.text) == ("KeyboardInterrupt", "True\n")


@pytest.mark.slow
def test_compiling_leaves_nothing_behind_and_a_chart_keeps_its_earlier_curves(tmp_path):
    chart = "live_chart('title', {!r}, 'x', 'y', 10, optimum=3)(1, 2)"
    notice, first, both, changed = outputs_of(
        tmp_path,
        "import time\nfrom notebook_tools import live_chart\n"
        "from solitario_env.support.compile_notice import compiling\n"
        "for _ in 'ab':\n    with compiling(): time.sleep(0.8)\ntime.sleep(0.2)",
        chart.format("first"),
        "import matplotlib.pyplot as plt\nplt.close = lambda figure: print(\n"
        "    *(line.get_label() for line in figure.axes[0].lines), figure.axes[0].get_xlim()[1])\n"
        + chart.format("second"),
        f"rounds = 2\n{chart.format('second')}",
    )
    assert [output.data for output in notice] == [{"text/html": ""}] * 2
    assert "image/png" in first[0].data
    assert both[0].text == "first second the optimum 10.0\n"
    assert changed[0].text == "first second second, run 2 the optimum 10.0\n"


@pytest.mark.parametrize("shell", [None, object()], ids=["script", "shell with no kernel"])
def test_a_script_that_imports_ipykernel_is_told_of_compiling_on_stderr(shell, monkeypatch):
    told = []
    importlib.import_module("ipykernel")
    monkeypatch.setattr("IPython.get_ipython", lambda: shell)
    monkeypatch.setattr(compile_notice, "_tell_stderr", lambda: told.append(True))
    with compile_notice.compiling():
        assert told


@notebooks
def test_stop_is_made_safe_before_any_library_is_imported(path):
    cell = next(cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code")
    assert "notebook_tools" in cell.source.splitlines()[0]
    libraries = re.findall(r"^(?:from|import) (\w+)", TOOLS.read_text(), re.MULTILINE)
    assert set(libraries) <= {"IPython", *sys.stdlib_module_names}


@notebooks
def test_a_saved_widget_has_one_picture_for_a_reader_that_removes_styles(path):
    for cell in nbformat.read(path, 4).cells:
        shown = [output.get("data", {}) for output in cell.get("outputs", [])]
        if any("image/jpeg" in data for data in shown):
            assert not any("<img" in data.get("text/html", "") for data in shown)
