"""`time_limit`, which enforces `--timeout` by ending the worker's process."""

import faulthandler
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from solitario_env.jit.numba_internals import Listener, install_listener
from solitario_env.support.worker import answer_pipe


class _Watchdog(Listener):
    """A timer that ends the process. It stops while Numba compiles, and then begins from zero."""

    def __init__(self, seconds: float, log: Any) -> None:
        self._seconds = seconds
        self._log = log
        self._compilations = 0  # that are under way, one inside another

    def start(self) -> None:
        """faulthandler's thread runs even if the policy never releases the GIL."""
        faulthandler.dump_traceback_later(self._seconds, exit=True, file=self._log)

    def on_start(self, _event: object) -> None:
        self._compilations += 1
        faulthandler.cancel_dump_traceback_later()

    def on_end(self, _event: object) -> None:
        self._compilations -= 1
        if not self._compilations:
            self.start()


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """End this whole process if the block takes longer. Use it only in a worker.

    The time that Numba takes to compile does not count. The traceback goes to the process that
    started the worker, which so tells a timeout from a crash.
    """
    if seconds is None:
        yield
        return
    watchdog = _Watchdog(seconds, answer_pipe())
    with install_listener("numba:compiler_lock", watchdog):
        watchdog.start()
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()
