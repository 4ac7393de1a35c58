"""Letting a command say that it is compiling. Importing this loads no Numba."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

_listeners: list[Callable[[], None]] = []


@contextmanager
def on_compile(listener: Callable[[], None]) -> Iterator[None]:
    """Call `listener` once if anything has to be compiled."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.clear()


def compile_begins() -> None:
    while _listeners:
        _listeners.pop()()
