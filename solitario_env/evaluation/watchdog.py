"""`time_limit`, which enforces `--timeout` by ending the worker's process."""

import faulthandler
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from solitario_env.jit.numba_internals import Listener, install_listener


class _Watchdog(Listener):
    """Stands still while Numba holds its compiler's lock, and begins anew after that."""

    def __init__(self, seconds: float, log: Any) -> None:
        self._seconds = seconds
        self._log = log
        self._locks = 1

    def on_start(self, _event: object) -> None:
        self._locks += 1
        faulthandler.cancel_dump_traceback_later()

    def on_end(self, _event: object) -> None:
        self._locks -= 1
        if not self._locks:  # Its thread runs even if the policy never lets go of the interpreter.
            faulthandler.dump_traceback_later(self._seconds, exit=True, file=self._log)


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """End this whole process if the block takes longer. Use it only in a worker.

    The time that Numba takes to compile does not count.
    """
    if seconds is None:
        yield
        return
    with (
        Path(os.devnull).open("wb") as log,
        install_listener("numba:compiler_lock", watchdog := _Watchdog(seconds, log)),
    ):
        watchdog.on_end(None)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()
