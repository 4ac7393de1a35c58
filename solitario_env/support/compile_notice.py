"""Telling the user that code is being compiled. Importing this loads no Numba."""

import functools
import importlib
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_NOTICE = "Solitario is compiling. Only a first use does this..."
_listeners: list[Callable[[], None]] = []
_is_showing = threading.Lock()  # One compilation begins others.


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
    """Give notice: once on standard error, or in a notebook's cell for as long as it lasts."""
    if _listeners or not _is_in_a_kernel():
        (_listeners[-1] if _listeners else _tell_stderr)()
        yield
    elif not _is_showing.acquire(blocking=False):
        yield
    else:
        threading.Thread(target=_show_in_cell, args=[ended := threading.Event()]).start()
        try:
            yield
        finally:
            ended.set()
            _is_showing.release()


def _is_in_a_kernel() -> bool:
    """A script or IPython's terminal may import ipykernel, and still have no cell."""
    if "ipykernel" not in sys.modules:
        return False
    return hasattr(importlib.import_module("IPython").get_ipython(), "kernel")


@functools.cache
def _tell_stderr() -> None:
    if sys.stderr:
        print(_NOTICE, file=sys.stderr, flush=True)


def _show_in_cell(ended: threading.Event) -> None:
    """It counts the seconds, so as not to seem stuck, and leaves nothing behind."""
    display = importlib.import_module("IPython.display").display
    began = time.monotonic()
    handle = None
    while not ended.wait(0.5):
        handle = handle or display({"text/html": ""}, raw=True, display_id=True)
        handle.update({"text/html": f"{_NOTICE} {time.monotonic() - began:.0f} s"}, raw=True)
    if handle:
        handle.update({"text/html": ""}, raw=True)
