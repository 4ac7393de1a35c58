"""Threads that join in a short job, of which each takes what it can. The kernels free the GIL."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor


class ThreadPool:
    """Starts its threads when they are first needed, and again in a forked process."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._pool: ThreadPoolExecutor | None = None
        self._process = 0

    def share(self, work: Callable[[int], None], is_done: Callable[[], bool]) -> None:
        """Call `work(thread)` in each thread, of which the caller's is 0.

        It returns once `is_done()`. So a call that comes later must find nothing left to do.
        """
        if self.size == 1:
            work(0)
            return
        if self._pool is None or self._process != os.getpid():
            self._pool, self._process = ThreadPoolExecutor(self.size - 1), os.getpid()
        others = [self._pool.submit(work, thread) for thread in range(1, self.size)]
        try:
            work(0)
        finally:
            begun = [other for other in others if not other.cancel()]
            if not is_done():
                for other in begun:
                    other.result()

    def close(self) -> None:
        if self._pool is not None and self._process == os.getpid():
            self._pool.shutdown()
        self._pool = None
