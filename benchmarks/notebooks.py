"""Run notebooks whole from an empty compile cache, time them, and save their outputs."""

import os
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from typing import Any

import nbformat
import typer
from nbclient import NotebookClient

_SHOWN = (
    "execute_input",
    "stream",
    "display_data",
    "update_display_data",
    "execute_result",
    "comm_msg",
)


class TimedClient(NotebookClient):
    """It notes when each cell begins, and when it shows anything."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, record_timing=False, store_widget_state=False, **kwargs)
        self.moments: list[tuple[float, int]] = []

    def process_message(self, msg: Any, cell: Any, cell_index: int) -> Any:
        if msg["msg_type"] in _SHOWN:
            self.moments.append((time.monotonic(), cell_index))
        return super().process_message(msg, cell, cell_index)


def _has_gone(output: Any) -> bool:
    """Whether it is a progress bar or a notice of compiling, which vanish when their work ends."""
    data = output.get("data", {})
    return data == {"text/html": ""} or "%|" in data.get("text/plain", "")


def main(paths: list[Path], cold: bool = True) -> None:
    """With --no-cold it keeps the compile cache, which is quicker after an edit."""
    for path in paths:
        with tempfile.TemporaryDirectory() as cache:
            os.environ.update({"NUMBA_CACHE_DIR": cache} if cold else {})
            notebook = nbformat.read(path, as_version=4)
            client = TimedClient(notebook, resources={"metadata": {"path": path.parent}})
            client.execute()
        moments = client.moments
        silence, cell = max((end - start, cell) for (start, cell), (end, _) in pairwise(moments))
        print(f"{path.name}: {moments[-1][0] - moments[0][0]:.0f} s;", end=" ")
        print(f"the longest silence is {silence:.1f} s, in cell {cell}", flush=True)
        for each in notebook.cells:
            if "outputs" in each:
                each.outputs = [out for out in each.outputs if not _has_gone(out)]
        notebook.metadata.language_info = {"name": "python"}
        nbformat.write(notebook, path)


if __name__ == "__main__":
    typer.run(main)
