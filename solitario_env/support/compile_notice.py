"""Telling the user that code is being compiled. Importing this loads no Numba."""

import functools
import multiprocessing
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def _tell_stderr() -> None:
    if multiprocessing.parent_process() is None and sys.stderr:  # Workers leave it to their parent.
        print("Solitario is compiling. Only a first use does this...", file=sys.stderr, flush=True)


_listeners: list[Callable[[], None]] = [functools.cache(_tell_stderr)]
_is_ticking = threading.Lock()  # One compilation begins others.


@contextmanager
def on_compile(listener: Callable[[], None]) -> Iterator[None]:
    """Call `listener` once, in place of the usual notice, if anything has to be compiled."""
    _listeners.append(once := functools.cache(listener))
    try:
        yield
    finally:
        _listeners.remove(once)


@contextmanager
def compiling() -> Iterator[None]:
    """Give notice. A notebook's cell also shows a dot now and then, so as not to seem stuck."""
    _listeners[-1]()
    if _listeners[1:] or "ipykernel" not in sys.modules or not _is_ticking.acquire(blocking=False):
        yield
        return
    threading.Thread(target=_tick, args=[ended := threading.Event()], daemon=True).start()
    try:
        yield
    finally:
        ended.set()
        _is_ticking.release()


def _tick(ended: threading.Event) -> None:
    seconds = 0.5  # Many short compilations in a row must show too.
    while not ended.wait(seconds):
        print(".", end="", file=sys.stderr, flush=True)
        seconds = 2
