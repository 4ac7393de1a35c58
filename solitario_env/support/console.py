"""How the commands and long calls speak: paragraphs, tables and progress bars.

A user's text is shown as it is, and is never read as markup or HTML.
"""

import base64
import errno
import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from html import escape
from typing import Any

from rich.box import Box
from rich.console import Console
from rich.table import Table

# No markup, and no table too narrow for a name, so that a user's text is shown as it is.
_PLAIN: dict[str, Any] = {"markup": False, "highlight": False, "emoji": False, "soft_wrap": True}
_WIDTH = 10_000

_SECONDS_ON_A_SCREEN, _SECONDS_IN_A_LOG = 0.2, 20  # between two updates of a bar

Show = Callable[[int, str], None]

#: A table's rows, each by column. A cell that a row lacks is blank.
Rows = list[dict[str, str]]
# These keep MathJax from reading a name with dollar signs as a formula.
_NO_FORMULAS = "tex2jax_ignore mathjax_ignore"
#: A rule under the header and no other, in ASCII, which every encoding has.
_RULED = Box("\n".join(["    "] * 2 + [" -- "] + ["    "] * 5), ascii=True)
_WIDEST = 40  # of a cell of figures


class _Output(Console):
    """Printing to a closed pipe or a full disk does not cost the work that is under way."""

    #: Why it has fallen silent, if it has.
    failure: OSError | None = None

    def print(self, *args: Any, **kwargs: Any) -> None:
        try:
            super().print(*args, **kwargs)
        except OSError as error:
            self.failure = error
            self.quiet = True

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError(errno.EPIPE, "Broken pipe")  # Rich itself would end the program.


out, err = _Output(width=_WIDTH, **_PLAIN), _Output(stderr=True, **_PLAIN)


@contextmanager
def progress_bar(label: str, total: int, done: int = 0) -> Iterator[Show]:
    """Give `show(done, note)`. Work that takes under a second shows no bar."""
    from tqdm.auto import tqdm

    seconds = _SECONDS_ON_A_SCREEN if err.is_terminal or err.is_jupyter else _SECONDS_IN_A_LOG
    timing = {"delay": max(seconds, 1), "mininterval": seconds, "miniters": 0}
    bar = tqdm(desc=label, total=total, initial=done, unit="", leave=False, **timing)

    def show(done: int, note: str) -> None:
        with suppress(OSError):  # A closed pipe or a full disk does not cost the work.
            bar.set_postfix_str(note, refresh=False)
            bar.update(done - bar.n)

    try:
        yield show
    finally:
        with suppress(OSError):
            bar.close()


def text_of(parts: Iterable[str | Rows]) -> str:
    """The parts as `out` would print them, with no colours."""
    text = io.StringIO()
    console = Console(file=text, width=_WIDTH, force_jupyter=False, color_system=None, **_PLAIN)
    for part in parts:
        console.print(part if isinstance(part, str) else _text_table(part))
    return "\n".join(map(str.rstrip, text.getvalue().splitlines())).rstrip()


def html_of(parts: Iterable[str | Rows]) -> str:
    return "".join(
        f'<p class="{_NO_FORMULAS}">{escape(part)}</p>'
        if isinstance(part, str)
        else _html_table(part)
        for part in parts
    )


def image_html(png: bytes, description: str) -> str:
    return f'<img src="data:image/png;base64,{base64.b64encode(png).decode()}" alt="{description}">'


def _headers(rows: Rows) -> list[str]:
    return list(dict.fromkeys(header for row in rows for header in row))


def _text_table(rows: Rows) -> Table:
    """Figures are aligned to the right, and names and sentences to the left."""
    table = Table(box=_RULED, pad_edge=False, collapse_padding=True)
    headers = _headers(rows)
    for header in headers:
        is_text = header == headers[0] or any(len(row.get(header, "")) > _WIDEST for row in rows)
        table.add_column(header, justify="left" if is_text else "right")
    for row in rows:
        table.add_row(*(row.get(header, "") for header in headers))
    return table


def _html_table(rows: Rows) -> str:
    headers = _headers(rows)
    head = "".join(f"<th>{escape(header)}</th>" for header in headers)
    cells = ("".join(f"<td>{escape(row.get(key, ''))}</td>" for key in headers) for row in rows)
    body = "".join(f"<tr>{row}</tr>" for row in cells)
    return (
        f'<table class="{_NO_FORMULAS}"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
    )
