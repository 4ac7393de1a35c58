"""Threads that share out the rows of a batch. The kernels free the GIL."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import pairwise
from typing import Any


class Crew:
    """A copy, and a forked process, starts threads of its own when it first needs them."""

    def __init__(self, rows: int, threads: int) -> None:
        self.size = min(threads, rows)
        self._rows = rows
        self._spans = list(pairwise(rows * part // self.size for part in range(self.size + 1)))
        self._pool: ThreadPoolExecutor | None = None
        self._process = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Crew, (self._rows, self.size)

    def share(self, work: Callable[[int, int, int], bool]) -> bool:
        """Call `work(part, first_row, end_row)` for each part, and say if any gave True."""
        if self.size == 1:
            return work(0, 0, self._rows)
        if self._pool is None or self._process != os.getpid():
            self._pool, self._process = ThreadPoolExecutor(self.size - 1), os.getpid()
        others = [self._pool.submit(work, part, *self._spans[part]) for part in range(1, self.size)]
        try:
            answer = work(0, *self._spans[0])
        finally:
            wait(others)
        return answer | any(other.result() for other in others)

    def close(self) -> None:
        if self._pool is not None and self._process == os.getpid():
            self._pool.shutdown()
        self._pool = None
