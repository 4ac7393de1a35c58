"""A Dask cluster as an executor that checks its workers, and never waits in silence."""

import functools
import hashlib
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

from solitario_env.support.checks import needs_extra, quoted
from solitario_env.support.user_modules import PACKAGES

_CONNECT_SECONDS = 3
_WORKER_SECONDS = 15
_POLL_SECONDS = 1

_TEXT = (".py", ".pyi", ".txt")
_BINARY = (".safetensors", ".npz", ".xz")


class Cluster(Executor):
    """With no worker left it gives up, or if `waits`, warns: the cluster may be about to grow."""

    def __init__(self, client: Any, waits: bool, **options: Any) -> None:
        self._client = client
        self._waits = waits
        self._options = options | {"pure": False}
        self._address = client.scheduler.address
        self._asked_at = self._had_workers_at = time.monotonic()

    def share(self, data: bytes) -> Any:
        """Check the workers, and send data once. Tasks take the result in place of the data."""
        with self.reporting_loss():
            for address, digest in self._client.run(code_digest, on_error="return").items():
                check_same_code(f"the worker at {address}", digest, code_digest())
            with warnings.catch_warnings(action="ignore"):  # of a large task
                # Unlike scattered data, the result of a task outlives the workers that hold it.
                return self._client.submit(bytes, data, pure=False)

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        with self.reporting_loss():
            return _Task(self, self._client.submit(function, *args, **self._options, **kwargs))

    def check_workers(self) -> None:
        """Whoever waits for a task calls this, and it asks the scheduler now and then."""
        if (now := time.monotonic()) - self._asked_at < _POLL_SECONDS:
            return
        self._asked_at = now
        with self.reporting_loss():
            if self._client.nthreads():
                self._had_workers_at = now
        if now - self._had_workers_at > _WORKER_SECONDS:
            if not self._waits:
                raise _no_worker(self._address)
            warnings.warn(f"waiting, since {_no_worker(self._address)}", stacklevel=1)

    @contextmanager
    def reporting_loss(self) -> Iterator[None]:
        from distributed import KilledWorker
        from distributed.comm.core import CommClosedError

        try:
            yield
        except KilledWorker:
            raise ConnectionError(f"the job killed several workers at {self._address}") from None
        except Exception as error:
            is_loss = isinstance(error, CancelledError | CommClosedError)
            if self._client.status == "running" and not is_loss:
                raise
            raise ConnectionError(
                f"the scheduler at {self._address} gave the job up or is gone"
            ) from None


class _Task:
    """A piece of work on the cluster, with the methods of a future that we use."""

    def __init__(self, cluster: Cluster, future: Any) -> None:
        self._cluster, self._future = cluster, future

    def done(self) -> Any:
        self._cluster.check_workers()
        return self._future.done()

    def result(self) -> Any:
        with self._cluster.reporting_loss():
            return self._future.result()

    def cancel(self) -> None:
        self._future.release()  # Dask drops a task that no client wants.


def as_cluster(executor: Any) -> Any:
    """A `Cluster` in place of Dask's `client.get_executor()`. Any other executor stays as it is."""
    if type(executor).__module__ == "distributed.cfexecutor":
        return Cluster(executor._client, waits=True, **executor._kwargs)
    return executor


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """Connect to a running scheduler. Nothing is started, and nothing listens here."""
    with needs_extra("cluster", "--cluster"):
        import distributed

    # Given no address, Dask would start a cluster of its own.
    if not address.strip():
        raise ValueError("--cluster needs the scheduler's address, as in tcp://127.0.0.1:8786")
    dask: Any = distributed
    try:
        client = dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except OSError:
        raise ConnectionError(f"no Dask scheduler answers at {quoted(address)}") from None
    except (ValueError, TypeError, OverflowError) as error:
        raise ValueError(f"{quoted(address)} is not a scheduler's address: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise _no_worker(address) from None
        yield Cluster(client, waits=False)


def _no_worker(address: str) -> ConnectionError:
    return ConnectionError(f"the scheduler at {address} has no worker: run `dask worker {address}`")


@functools.cache
def code_digest() -> str:
    """A hash of the sources, weights and data of this install. A version number misses edits."""
    hashed = hashlib.sha256()
    for package in PACKAGES:
        root = Path(str(files(package)))
        for name in sorted(path.relative_to(root).as_posix() for path in root.rglob("*")):
            if name.endswith(_TEXT + _BINARY) and not any(p[0] == "." for p in name.split("/")):
                data = (root / name).read_bytes()
                # Git for Windows checks text out with other line ends.
                hashed.update(data.replace(b"\r\n", b"\n") if name.endswith(_TEXT) else data)
    return hashed.hexdigest()


def check_same_code(who: str, theirs: object, ours: str) -> None:
    if theirs != ours:
        raise RuntimeError(
            f"{who} does not run the same solitario-env as this machine:"
            " install the same code on every worker, and start them again"
        )
