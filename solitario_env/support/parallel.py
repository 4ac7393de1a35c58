"""A parallel map: one job over many pieces of work, here, on local processes or on any executor."""

import functools
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext
from itertools import islice
from queue import LifoQueue
from typing import Any, TypeVar

import loky

from solitario_env.support import pickling
from solitario_env.support.checks import quoted, whole_number
from solitario_env.support.cluster import (
    Cluster,
    as_cluster,
    check_same_code,
    code_digest,
    dask_executor,
)
from solitario_env.support.worker import Worker

Piece = TypeVar("Piece")
Result = TypeVar("Result")
#: It gets the position and the result of a piece that is finished before an earlier one.
OnEarly = Callable[[int, Any], None]

_MOST_WORKERS = 4096
_AHEAD = 1024  # pieces under way, so that one slow piece leaves no worker idle
_WATCHED = 256  # of those pieces, the oldest, among which one may be finished early
_POLL_SECONDS = 0.005
_remote = threading.local()  # what a thread of an executor keeps between pieces


def local_cores() -> int:
    """How many processes can run at once here, within the limits of a container or of Windows."""
    return int(loky.cpu_count())


class WorkerPool:
    """Where work is done: on `executor`, or else on `size` local processes. Close it after use."""

    def __init__(self, size: int = 1, executor: Executor | None = None) -> None:
        self.size = whole_number("workers", size, 1, _MOST_WORKERS)
        if not (executor is None or hasattr(executor, "submit")):
            raise ValueError(f"executor must be a concurrent.futures one, not {quoted(executor)}")
        self.executor: Any = as_cluster(executor)
        self._threads = ThreadPoolExecutor(self.size)  # Each waits for one worker at a time.
        self._workers = [Worker() for _ in range(self.size)]
        self._idle = LifoQueue[Worker]()
        for worker in self._workers:
            self._idle.put(worker)

    def map(
        self,
        job: Callable[[Piece], Result] | bytes,
        pieces: Iterable[Piece],
        is_small: bool = False,
        isolated: bool = False,
        on_early: OnEarly | None = None,
    ) -> Iterator[Result]:
        """Give `job(piece)` for each piece, in order. A job that leaves may be pickled already.

        Work that `is_small`, or has one worker, stays in this process unless it is `isolated`. Then
        it always gets a process of its own, and a crash of that raises `WorkerDiedError`.
        """
        if self.stays_here(is_small) and not isolated:
            assert callable(job)
            return map(job, pieces)
        return _in_order(self.submitter(job, isolated), pieces, on_early)

    def stays_here(self, is_small: bool = False) -> bool:
        """Whether work stays in this process."""
        return not self.executor and (is_small or self.size == 1)

    def submitter(
        self, job: Callable[[Any], Any] | bytes, isolated: bool = False
    ) -> Callable[[Any], Any]:
        """A function that sends a piece to a worker, and gives the future of its result."""
        packed = job if isinstance(job, bytes) else pickling.dumps(job)
        if not self.executor:
            return lambda piece: self._threads.submit(self._run, packed, piece)
        shared = self.executor.share(packed) if isinstance(self.executor, Cluster) else packed
        return functools.partial(
            self.executor.submit, _run_remotely, code_digest(), isolated, shared
        )

    def end_processes(self) -> None:
        """Free the memory of the local workers. Further work starts new ones."""
        for worker in self._workers:
            worker.end_process()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.close()

    def _run(self, job: bytes, piece: Any) -> Any:
        worker = self._idle.get()
        try:
            return worker.run(job, piece)
        finally:
            self._idle.put(worker)


@contextmanager
def computing(workers: int | None, cluster: str | None) -> Iterator[WorkerPool]:
    """The pool that `--workers` and `--cluster` ask for."""
    if cluster is not None and workers is not None:
        raise ValueError("give --workers or --cluster, not both")
    with (
        nullcontext() if cluster is None else dask_executor(cluster) as executor,
        closing(WorkerPool(workers or local_cores(), executor)) as pool,
    ):
        yield pool


def _in_order(
    submit: Callable[[Any], Any], pieces: Iterable[Any], on_early: OnEarly | None
) -> Generator[Any, None, None]:
    waiting: deque[Any] = deque()
    unfinished: dict[Any, int] = {}  # the position of each future's piece

    def oldest_result() -> Any:
        while waiting[0] in unfinished:
            future = first_done(list(islice(unfinished, _WATCHED if on_early else 1)))
            position = unfinished.pop(future)
            if on_early and future is not waiting[0] and _has_succeeded(future):
                on_early(position, future.result())
        return waiting.popleft().result()

    try:
        for position, future in enumerate(map(submit, pieces)):
            waiting.append(future)
            unfinished[future] = position
            while waiting and (len(waiting) >= _AHEAD or waiting[0].done()):
                yield oldest_result()
        while waiting:
            yield oldest_result()
    finally:
        for future in waiting:
            future.cancel()


def _has_succeeded(future: Any) -> bool:
    """A Dask task tells of its failure only by raising it."""
    try:
        future.result()
    except Exception:
        return False
    return True


def first_done(futures: Collection[Any]) -> Any:
    """Wait until one is done. On Windows before Python 3.14, Ctrl-C would end no other wait."""
    while not (done := [future for future in futures if future.done()]):
        time.sleep(_POLL_SECONDS)
    return done[0]


def _run_remotely(digest: str, isolated: bool, packed: bytes, piece: Any) -> Any:
    """Each thread unpacks its own copy of a job, once, since a policy may have memory."""
    check_same_code("a worker", code_digest(), digest)
    if getattr(_remote, "task", None) != (isolated, packed):
        _remote.job = (
            functools.partial(Worker().run, packed) if isolated else pickling.loads(packed)
        )
        _remote.task = isolated, packed
    return _remote.job(piece)
