import copy
import re

import nbformat
import pytest
from nbclient import NotebookClient

from helpers import ROOT

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
notebooks = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def results(cell):
    """What it printed and drew, but for progress bars and the ids of widgets."""
    shown = (out.get("data", {}) for out in cell.outputs)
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
