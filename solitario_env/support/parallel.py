"""A parallel map: one job over many pieces of work, here, on local processes or on any executor."""

import functools
import os
import pickle
import signal
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import cloudpickle
import loky
import psutil

from solitario_env.support.checks import quoted, whole_number
from solitario_env.support.cluster import Cluster, as_cluster, check_same_code, code_digest

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_WORKER_DEFAULTS = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e12",  # Or it would take the solver's tables for a leak.
}
_AHEAD_PER_WORKER = 256  # so that one slow piece leaves no worker idle
_AHEAD_ON_EXECUTOR = 1024
_worker = threading.local()


def local_cores() -> int:
    """How many processes can run at once here, within the limits of a container or of Windows."""
    return int(loky.cpu_count())


def parallel_map(
    job: Callable[[Piece], Result],
    pieces: Iterable[Piece],
    workers: int = 1,
    executor: Executor | None = None,
) -> Generator[Result, None, None]:
    """Yield `job(piece)` for each piece, in order, with only a bounded number under way."""
    whole_number("workers", workers, 1)
    if executor is not None:
        yield from _on_executor(executor, _packed(job), pieces)
    elif workers == 1:
        yield from map(job, pieces)
    else:
        with _local_pool(workers, _packed(job)) as pool:
            futures = (pool.submit(_run_locally, piece) for piece in pieces)
            yield from _in_order(futures, deque(), _AHEAD_PER_WORKER * workers)


def _packed(job: Callable[[Any], Any]) -> bytes:
    try:
        return bytes(cloudpickle.dumps(job))  # which also carries a notebook's lambdas and classes
    except Exception as error:
        raise ValueError(f"cannot send the job to other workers: {error}") from error


def _in_order(futures: Iterable[Any], waiting: deque[Any], ahead: int) -> Iterator[Any]:
    for future in futures:
        waiting.append(future)
        while waiting and (len(waiting) >= ahead or waiting[0].done()):
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


def _on_executor(executor: Executor, packed: bytes, pieces: Iterable[Any]) -> Iterator[Any]:
    if not hasattr(executor, "submit"):
        raise ValueError(f"executor must be a concurrent.futures one, not {quoted(executor)}")
    executor = as_cluster(executor)
    job = executor.share(packed) if isinstance(executor, Cluster) else packed
    task = functools.partial(_run, code_digest(), uuid.uuid4().hex)
    waiting: deque[Future[Any]] = deque()
    try:
        futures = (executor.submit(task, job, piece) for piece in pieces)
        yield from _in_order(futures, waiting, _AHEAD_ON_EXECUTOR)
    finally:
        for future in waiting:
            future.cancel()


def _run(digest: str, name: str, packed: bytes, piece: Any) -> Any:
    """Each thread unpacks its own copy of a job, once, since a policy may have memory."""
    if getattr(_worker, "name", None) != name:
        check_same_code("a worker", code_digest(), digest)
        _worker.job, _worker.name = pickle.loads(packed), name
    return _worker.job(piece)


def _run_locally(piece: Any) -> Any:
    return _run(code_digest(), "local", _worker.packed, piece)


@contextmanager
def _local_pool(workers: int, packed: bytes) -> Iterator[Executor]:
    environment = {name: os.environ.get(name, value) for name, value in _WORKER_DEFAULTS.items()}
    pool = loky.ProcessPoolExecutor(
        workers, initializer=_serve, initargs=(os.getpid(), packed), env=environment
    )
    try:
        with _deaf_to_ctrl_c():
            pool.submit(int)  # starts the workers
        yield pool
    except loky.BrokenProcessPool:
        raise RuntimeError("a worker process died: it crashed, or it was killed") from None
    finally:
        pool.shutdown(kill_workers=True)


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


def _serve(parent: int, packed: bytes) -> None:
    """Keep the job. Leave Ctrl-C to the parent, and end with it even if it is killed."""
    _worker.packed = packed
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            # A parent that was killed stays a zombie until its own parent has reaped it.
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=follow, daemon=True).start()
