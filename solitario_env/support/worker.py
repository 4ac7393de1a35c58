"""A process that runs jobs for us, and whose crash or hang costs only the piece under way.

The pools of loky and of the standard library lose all their work when one process dies, and that of
pebble waits for ever if a process exits with status 0.
"""

import os
import pickle
import subprocess
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle

from solitario_env.support.compile_notice import on_compile

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_SERVE = f"from {__name__} import serve; serve()"
# Its input ends when we do, even if we are killed. A thread of the worker could not do this job,
# since a busy worker may never let go of the interpreter.
_GUARD = "import os, sys; sys.stdin.read(); os.kill({pid}, 9)"


class WorkerDiedError(RuntimeError):
    """A worker's process ended, so many `seconds` into a piece."""

    seconds = 0.0


class Worker:
    """Its process starts when it is first needed, and again after it has died."""

    def __init__(self) -> None:
        self._processes: list[Any] = []  # the worker's, and its guard's
        self._job: bytes | None = None
        self._lock = threading.Lock()
        self._is_closed = False

    def run(self, job: bytes, piece: Any) -> Any:
        """The result of a pickled function of `piece`. It is sent only if it is a new one."""
        process = self._running()
        began = time.monotonic()
        request = cloudpickle.dumps((None if job == self._job else job, piece))
        try:
            process.stdin.write(request)
            process.stdin.flush()
            error, result = pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            process.kill()
            process.wait()
            error = WorkerDiedError("a worker process died: it crashed, or it was killed")
            error.seconds = time.monotonic() - began
        self._job = None if error else job
        if error:
            raise error
        return result

    def close(self) -> None:
        """Kill the process. Another thread may be waiting in `run`."""
        with self._lock:
            self._is_closed = True
            self._kill()

    def _running(self) -> Any:
        with self._lock:
            if self._is_closed:
                raise WorkerDiedError("the work was stopped")
            if not self._processes or self._processes[0].poll() is not None:
                self._kill()
                process = _python(_SERVE)
                self._processes = [process, _python(_GUARD.format(pid=process.pid))]
                self._job = None
            return self._processes[0]

    def _kill(self) -> None:
        for process in reversed(self._processes):
            with suppress(OSError), process:  # That closes its pipes, and waits for it.
                process.kill()


def _python(code: str) -> "subprocess.Popen[bytes]":
    """It finds the modules that we do. Ctrl-C reaches only us, and then we close it."""
    return subprocess.Popen(
        [sys.executable, "-P", "-c", code],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=_ONE_THREAD | os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def serve() -> None:
    """The worker's side. What a job prints goes to standard error, and it has no input."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    folder = Path.cwd()
    with on_compile(lambda: None):
        while requests.peek():
            packed, piece = pickle.load(requests)
            try:
                if packed:
                    os.chdir(folder)  # The job before may have left it.
                    job = pickle.loads(packed)
                answer: Any = None, job(piece)
            except Exception as error:
                error.add_note(f"In a worker:\n{traceback.format_exc()}")
                answer = error, None
            answers.write(cloudpickle.dumps(answer))
            answers.flush()
