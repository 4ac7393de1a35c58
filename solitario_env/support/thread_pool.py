"""Threads that share out the rows of a batch. The kernels free the GIL."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import pairwise
from typing import TypeVar

Result = TypeVar("Result")


class ThreadPool:
    """Starts its threads when they are first needed, and again in a forked process."""

    def __init__(self, rows: int, threads: int) -> None:
        self.size = min(threads, rows)
        self._ranges = list(pairwise(rows * part // self.size for part in range(self.size + 1)))
        self._pool: ThreadPoolExecutor | None = None
        self._process = 0

    def share(self, work: Callable[[int, tuple[int, int]], Result]) -> list[Result]:
        """Call `work(part, (first_row, end_row))` for each part. The caller's thread takes one."""
        if self.size == 1:
            return [work(0, self._ranges[0])]
        if self._pool is None or self._process != os.getpid():
            self._pool, self._process = ThreadPoolExecutor(self.size - 1), os.getpid()
        others = [self._pool.submit(work, part, self._ranges[part]) for part in range(1, self.size)]
        try:
            first = work(0, self._ranges[0])
        finally:
            wait(others)
        return [first, *(other.result() for other in others)]

    def close(self) -> None:
        if self._pool is not None and self._process == os.getpid():
            self._pool.shutdown()
        self._pool = None
