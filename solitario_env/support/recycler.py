"""Using an object again once nothing else refers to it, where a new one costs much."""

import sys
import threading
from collections.abc import Callable
from typing import Any

_KEPT = 3


class Recycler:
    """Keeps the last few sets of objects that `make` gave.

    A view of an array refers to the array that owns the memory, so that counts as a use of it.
    """

    def __init__(self, make: Callable[[], tuple[Any, ...]]) -> None:
        self._make, self._lock = make, threading.Lock()
        #: Each set, with the sum of its reference counts while only the recycler has it.
        self._kept: list[tuple[tuple[Any, ...], int]] = []

    def take(self) -> list[Any]:
        with self._lock:  # The list is itself a use, so no other thread gets the same set.
            for objects, unused in self._kept:
                if _references(objects) == unused:
                    return list(objects)
            objects = self._make()
            self._kept = [(objects, _references(objects)), *self._kept[: _KEPT - 1]]
            return list(objects)


def _references(objects: tuple[Any, ...]) -> int:
    return sum(map(sys.getrefcount, objects))
