"""Running one job over many pieces of work: here, on local processes, or on any executor."""

import functools
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any, TypeVar

import cloudpickle

from solitario_env.game.errors import quoted, whole_number

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_AHEAD_PER_WORKER = 256  # so that one slow piece leaves no worker idle
_AHEAD_ON_EXECUTOR = 1024
_unpacked = threading.local()


def local_cores() -> int:
    """How many cores this process may use."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def spread(
    job: Callable[[Piece], Result],
    pieces: Iterable[Piece],
    workers: int = 1,
    executor: Executor | None = None,
) -> Generator[Result, None, None]:
    """Yield `job(piece)` for each piece, in order, with only a bounded number under way."""
    whole_number("workers", workers, 1)
    if executor is not None:
        if not hasattr(executor, "submit"):
            raise ValueError(f"executor must be a concurrent.futures one, not {quoted(executor)}")
        yield from _in_order(executor, job, pieces, _AHEAD_ON_EXECUTOR)
    elif workers == 1:
        yield from map(job, pieces)
    else:
        with _local_pool(workers) as pool:
            yield from _in_order(pool, job, pieces, _AHEAD_PER_WORKER * workers)


def _in_order(
    executor: Executor, job: Callable[[Piece], Result], pieces: Iterable[Piece], ahead: int
) -> Iterator[Result]:
    # cloudpickle also carries the lambdas and classes of a notebook.
    try:
        packed = cloudpickle.dumps(job)
    except Exception as error:
        raise ValueError(f"cannot send the job to other workers: {error}") from error
    task = functools.partial(_run, uuid.uuid4().hex, packed)
    waiting: deque[Future[Result]] = deque()
    try:
        for piece in pieces:
            waiting.append(executor.submit(task, piece))
            while waiting and (len(waiting) >= ahead or waiting[0].done()):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()


def _run(name: str, packed: bytes, piece: Any) -> Any:
    """Each thread unpacks its own copy of a job, once, since a policy may have memory."""
    if getattr(_unpacked, "name", None) != name:
        _unpacked.job, _unpacked.name = pickle.loads(packed), name
    return _unpacked.job(piece)


@contextmanager
def _local_pool(workers: int) -> Iterator[Executor]:
    # Spawned, since a fork of a process that has run torch or Jupyter threads may hang.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _serve_parent)
    limits = {name: value for name, value in _ONE_THREAD.items() if name not in os.environ}
    os.environ.update(limits)
    try:
        with _deaf_to_ctrl_c():
            for _ in range(workers):
                pool.submit(int)  # starts a worker
        yield pool
    except BrokenProcessPool:
        raise RuntimeError(
            "a worker process died. Either it was killed, or a script starts workers outside"
            ' `if __name__ == "__main__":`'
        ) from None
    finally:
        for name in limits:
            del os.environ[name]
        for process in list((pool._processes or {}).values()):
            process.terminate()
        pool.shutdown(cancel_futures=True)


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """A process started meanwhile ignores Ctrl-C from its very start, and prints no traceback."""
    before = signal.getsignal(signal.SIGINT)
    may_change = before is not None and threading.current_thread() is threading.main_thread()
    if may_change:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        if may_change:
            signal.signal(signal.SIGINT, before)


def _serve_parent() -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow, daemon=True).start()
