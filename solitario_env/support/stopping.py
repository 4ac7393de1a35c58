"""Ctrl-C and `kill`: ending a command for them, or holding them back until it is safe to."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Stopped(SystemExit):
    """A signal asked the command to stop. Its exit status is the one that a shell would give."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(128 + signal_number)


@contextmanager
def held_signals() -> Iterator[list[int]]:
    """Note Ctrl-C and `kill` in a list meanwhile, and raise `Stopped` for them at the end."""
    received: list[int] = []
    before = {
        number: signal.signal(number, lambda number, _frame: received.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if received:
        raise Stopped(received[0])


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C until the end. A library that is half imported stays broken."""
    if threading.current_thread() is not threading.main_thread():  # Only that one gets signals.
        yield
        return
    try:
        with held_signals() as received:
            yield
    except Stopped:
        signal.raise_signal(received[0])


@contextmanager
def first_signal_put_off(notice: str) -> Iterator[list[int]]:
    """Note the first Ctrl-C or `kill` in a list, and act on it at the end. A second acts at once.

    The block is to watch that list, and to end soon. The first signal prints the notice.
    """
    received: list[int] = []
    before: dict[int, Any] = {}

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def note(number: int, _frame: object) -> None:
        received.append(number)
        restore()
        print(notice, file=sys.stderr)

    if threading.current_thread() is threading.main_thread():  # Only that one gets signals.
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                before[number] = signal.signal(number, note)
    try:
        yield received
    finally:
        restore()
    if received:
        signal.raise_signal(received[0])
        raise Stopped(received[0])  # The program's own handler has let it pass.
