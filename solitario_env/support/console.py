"""How the commands and long calls speak: plain text and progress bars."""

import errno
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from rich.console import Console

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

_SECONDS_ON_A_SCREEN, _SECONDS_IN_A_LOG = 0.2, 20  # between two updates of a bar

Show = Callable[[int, str], None]


def as_plain_text(*parts: Any) -> str:
    """Lines and tables as `out` would print them, with no colours."""
    text = io.StringIO()
    text_out = Console(file=text, width=_WIDTH, force_jupyter=False, color_system=None, **_PLAIN)
    for part in parts:
        text_out.print(part)
    return "\n".join(map(str.rstrip, text.getvalue().splitlines())).rstrip()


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
