"""A Dask cluster as an executor."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

from solitario_env.extras import needs_extra
from solitario_env.game.errors import quoted

_CONNECT_SECONDS = 3
_WORKER_SECONDS = 15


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
            raise ConnectionError(
                f"the scheduler at {address} has no worker: run `dask worker {address}`"
            ) from None
        try:
            yield client.get_executor(pure=False)
        except (dask.KilledWorker, dask.CancelledError) as error:
            raise ConnectionError(f"the cluster at {address} gave the job up: {error!r}") from None
