"""Telling the user that code is being compiled. Importing this loads no Numba."""

import functools
import multiprocessing
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def _tell_stderr() -> None:
    if multiprocessing.parent_process() is None and sys.stderr:  # Workers leave it to their parent.
        print("Solitario is compiling. Only a first use does this...", file=sys.stderr, flush=True)


_listeners: list[Callable[[], None]] = [functools.cache(_tell_stderr)]


@contextmanager
def on_compile(listener: Callable[[], None]) -> Iterator[None]:
    """Call `listener` once, in place of the usual notice, if anything has to be compiled."""
    _listeners.append(once := functools.cache(listener))
    try:
        yield
    finally:
        _listeners.remove(once)


def compile_begins() -> None:
    _listeners[-1]()
