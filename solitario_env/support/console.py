"""How the commands speak: plain text and progress bars."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)

# No markup, and no table too narrow for a name, so that a user's text is shown as it is.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, width=10_000)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

_SECONDS_BETWEEN_LINES = 20


@contextmanager
def progress_bar(label: str, total: int, done: int = 0) -> Iterator[Callable[[int, str], None]]:
    """Give `show(done, note)`. Away from a terminal it prints a line now and then."""
    columns: list[Any] = [
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=24),
        MofNCompleteColumn(),
        TextColumn("{task.fields[note]}", markup=False),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
    ]
    last_line = time.monotonic()
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as bar:
        task = bar.add_task(label, total=total, completed=done, note="")

        def show(done: int, note: str) -> None:
            nonlocal last_line
            bar.update(task, completed=done, note=note)
            if not err.is_terminal and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                err.print(f"{label} {done:,}/{total:,} {note}")
                last_line = time.monotonic()

        yield show
