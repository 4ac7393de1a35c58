"""A parallel map: one job over many pieces of work, here, on local processes or on any executor."""

import functools
import math
import multiprocessing
import os
import pickle
import signal
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, wait
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import cloudpickle
import loky
import psutil

from solitario_env.support.checks import quoted, whole_number
from solitario_env.support.cluster import (
    Cluster,
    as_cluster,
    check_same_code,
    code_digest,
    dask_executor,
)

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_WORKER_DEFAULTS = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e12",  # Or it would take the solver's tables for a leak.
}
_AHEAD_PER_WORKER = 256  # so that one slow piece leaves no worker idle
_AHEAD_ON_EXECUTOR = 1024
_POLL_SECONDS = 0.1
_IDLE_SECONDS = 30  # after which an isolated job's process ends by itself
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
    with mapping(job, workers, executor) as results_of:
        yield from results_of(pieces)


@contextmanager
def mapping(
    job: Callable[[Piece], Result], workers: int, executor: Executor | None
) -> Iterator[Callable[[Iterable[Piece]], Iterator[Result]]]:
    """Give a function like `parallel_map`. Its calls share the workers, who get the job once."""
    whole_number("workers", workers, 1)
    if executor is not None:
        yield _on_executor(executor, _packed(job))
    elif workers == 1:
        yield functools.partial(map, job)
    else:
        with _local_pool(workers, _packed(job)) as pool:
            submit = functools.partial(pool.submit, _run_locally)
            yield functools.partial(_in_order, submit, ahead=_AHEAD_PER_WORKER * workers)


@contextmanager
def computing(workers: int | None, cluster: str | None) -> Iterator[tuple[int, Executor | None]]:
    """The workers and the executor that `--workers` and `--cluster` ask for."""
    if cluster is None:
        yield workers or local_cores(), None
        return
    if workers is not None:
        raise ValueError("give --workers or --cluster, not both")
    with dask_executor(cluster) as executor:
        yield 1, executor


class Isolated:
    """A job in a process of its own, which is killed if a piece takes too long.

    A call then raises TimeoutError, and after a crash ChildProcessError. The next one starts anew.
    """

    def __init__(self, job: Callable[[Any], Any], seconds: float) -> None:
        self._packed, self._seconds = _packed(job), seconds
        self._pool: Any = None

    def __call__(self, piece: Any) -> Any:
        if self._pool is None:
            multiprocessing.current_process().daemon = False  # Or a Dask worker may have no child.
            self._pool = _new_pool(1, self._packed, timeout=_IDLE_SECONDS)
        _result(self._pool.submit(_unpack_locally))  # Loading the job is not timed.
        future = self._pool.submit(_run_locally, piece)
        if not _is_done_within(future, self._seconds):
            self.close()
            raise TimeoutError
        try:
            return future.result()
        except loky.BrokenProcessPool:
            self.close()
            raise ChildProcessError from None

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
            self._pool = None


def _packed(job: Callable[[Any], Any]) -> bytes:
    try:
        return bytes(cloudpickle.dumps(job))  # which also carries a notebook's lambdas and classes
    except Exception as error:
        raise ValueError(f"cannot send the job to other workers: {error}") from error


def _in_order(submit: Callable[[Any], Any], pieces: Iterable[Any], ahead: int) -> Iterator[Any]:
    waiting: deque[Any] = deque()
    try:
        for future in map(submit, pieces):
            waiting.append(future)
            while waiting and (len(waiting) >= ahead or waiting[0].done()):
                yield _result(waiting.popleft())
        while waiting:
            yield _result(waiting.popleft())
    finally:
        for future in waiting:
            if not isinstance(future, loky.Future):  # That pool is about to be killed.
                future.cancel()


def _result(future: Any) -> Any:
    if isinstance(future, Future):
        _is_done_within(future, math.inf)
    return future.result()


def _is_done_within(future: Future[Any], seconds: float) -> bool:
    """It waits in short spells, since on Windows before Python 3.14 Ctrl-C ends no wait."""
    deadline = time.monotonic() + seconds
    while not future.done() and time.monotonic() < deadline:
        wait([future], _POLL_SECONDS)
    return future.done()


def _on_executor(executor: Executor, packed: bytes) -> Callable[[Iterable[Any]], Iterator[Any]]:
    if not hasattr(executor, "submit"):
        raise ValueError(f"executor must be a concurrent.futures one, not {quoted(executor)}")
    executor = as_cluster(executor)
    job = executor.share(packed) if isinstance(executor, Cluster) else packed
    task = functools.partial(_run, code_digest(), uuid.uuid4().hex)
    submit = functools.partial(executor.submit, task, job)
    return functools.partial(_in_order, submit, ahead=_AHEAD_ON_EXECUTOR)


def _run(digest: str, name: str, packed: bytes, piece: Any) -> Any:
    """Each thread unpacks its own copy of a job, once, since a policy may have memory."""
    if getattr(_worker, "name", None) != name:
        check_same_code("a worker", code_digest(), digest)
        _worker.job, _worker.name = pickle.loads(packed), name
    return _worker.job(piece)


def _unpack_locally() -> None:
    if not hasattr(_worker, "job"):
        _worker.job = pickle.loads(_worker.packed)


def _run_locally(piece: Any) -> Any:
    _unpack_locally()
    return _worker.job(piece)


def _new_pool(workers: int, packed: bytes, **options: Any) -> Any:
    environment = {name: os.environ.get(name, value) for name, value in _WORKER_DEFAULTS.items()}
    pool = loky.ProcessPoolExecutor(
        workers, initializer=_serve, initargs=(os.getpid(), packed), env=environment, **options
    )
    with _deaf_to_ctrl_c():
        pool.submit(int)  # starts the workers
    return pool


@contextmanager
def _local_pool(workers: int, packed: bytes) -> Iterator[Any]:
    pool = _new_pool(workers, packed)
    try:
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
