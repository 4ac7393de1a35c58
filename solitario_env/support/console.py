"""How the commands and long calls speak: plain text and progress bars."""

import errno
import io
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from html import escape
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
_PLAIN: dict[str, Any] = {"markup": False, "highlight": False, "emoji": False, "soft_wrap": True}
_WIDTH = 10_000


class _Output(Console):
    """Printing to a closed pipe or a full disk does not cost the work that is under way."""

    #: Why it has fallen silent, if it has.
    failure: OSError | None = None

    def print(self, *args: Any, **kwargs: Any) -> None:
        try:
            super().print(*args, **kwargs)
        except OSError as error:
            self.failure, self.quiet = error, True

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError(errno.EPIPE, "Broken pipe")  # Rich itself would end the program.


out, err = _Output(width=_WIDTH, **_PLAIN), _Output(stderr=True, **_PLAIN)

_SECONDS_BETWEEN_LINES = 20
_SECONDS_BETWEEN_UPDATES = 1  # in a notebook, where shorter work shows no bar

Show = Callable[[int, str], None]


def as_plain_text(*parts: Any) -> str:
    """Lines and tables as `out` would print them, with no colours."""
    text = io.StringIO()
    text_out = Console(file=text, width=_WIDTH, force_jupyter=False, color_system=None, **_PLAIN)
    for part in parts:
        text_out.print(part)
    return "\n".join(map(str.rstrip, text.getvalue().splitlines())).rstrip()


def progress_bar(label: str, total: int, done: int = 0) -> AbstractContextManager[Show]:
    """Give `show(done, note)`. Away from a terminal or notebook it prints a line now and then."""
    return _notebook_bar(label, total) if err.is_jupyter else _terminal_bar(label, total, done)


@contextmanager
def _notebook_bar(label: str, total: int) -> Iterator[Show]:
    from IPython.display import display

    handle, shown_at = None, time.monotonic()

    def show(done: int, note: str) -> None:
        nonlocal handle, shown_at
        if time.monotonic() - shown_at > _SECONDS_BETWEEN_UPDATES:
            text = escape(f"{label} {done:,}/{total:,} {note}")
            bar = {"text/html": f'<progress value="{done}" max="{total}"></progress> {text}'}
            handle = handle or display({"text/html": ""}, raw=True, display_id=True)  # type: ignore[no-untyped-call]
            handle.update(bar, raw=True)
            shown_at = time.monotonic()

    try:
        yield show
    finally:
        if handle:
            handle.update({"text/html": ""}, raw=True)


@contextmanager
def _terminal_bar(label: str, total: int, done: int) -> Iterator[Show]:
    columns: list[Any] = [
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=24),
        MofNCompleteColumn(),
        TextColumn("{task.fields[note]}", markup=False),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
    ]
    last_line = time.monotonic()
    with Progress(
        *columns, console=err, transient=True, redirect_stdout=False, disable=not err.is_terminal
    ) as bar:
        task = bar.add_task(label, total=total, completed=done, note="")

        def show(done: int, note: str) -> None:
            nonlocal last_line
            bar.update(task, completed=done, note=note)
            if not err.is_terminal and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                err.print(f"{label} {done:,}/{total:,} {note}")
                last_line = time.monotonic()

        yield show
