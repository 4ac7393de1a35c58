"""How the commands speak: refusals, progress bars, and a word while compiling."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import typer
from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)

from solitario_env.engine.notices import on_compile

# No markup, and no table too narrow for a name, so that a user's text is shown as it is.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, width=10_000)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

_SECONDS_BETWEEN_LINES = 20


def new_app(summary: str) -> typer.Typer:
    return typer.Typer(
        help=summary, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )


def run(app: typer.Typer) -> None:
    """Run a command. A refusal is one line on standard error and exit status 2."""
    if len(sys.argv) == 1:
        sys.argv.append("--help")
    try:
        with on_compile(lambda: err.print("Compiling (only the first run does this)...")):
            status = app(standalone_mode=False)
    except (typer.Abort, KeyboardInterrupt):
        status = 130
    except Exception as error:
        if hasattr(error, "format_message"):  # a usage error
            message = error.format_message()
        elif isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}"
        elif isinstance(error, ValueError | OSError | RuntimeError | ModuleNotFoundError):
            message = str(error)
        else:
            raise
        err.print("error:", " ".join(message.splitlines()))
        status = 2
    sys.exit(status)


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
