"""A process that runs jobs for us, and whose crash or hang costs only the piece under way.

The pools of loky and of the standard library lose all their work when one process dies, and that of
pebble waits for ever if a process exits with status 0.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

import cloudpickle

from solitario_env.support import pickling
from solitario_env.support.compile_notice import on_compile

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_SERVE = f"from {__name__} import serve; serve()"
# Its input ends when we do, even if we are killed. A thread of the worker could not do this job,
# since a busy worker may never let go of the interpreter.
_GUARD = "import os, sys; sys.stdin.read(); getattr(os, 'killpg', os.kill)({pid}, 9)"

_answers: IO[bytes] | None = None  # In a worker, it is the pipe to the process that started it.


class WorkerDiedError(RuntimeError):
    """A worker's process ended in the middle of a piece."""

    #: Whether its own time limit ended it.
    has_timed_out = False


def answer_pipe() -> IO[bytes] | None:
    """None unless this process is a worker. Any text in that pipe means that it has timed out."""
    return _answers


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
        request = cloudpickle.dumps((None if job == self._job else job, piece))
        self._job = None
        first_byte = b""
        try:
            process.stdin.write(request)
            process.stdin.flush()
            first_byte = process.stdout.peek(1)[:1]
            if first_byte != pickle.PROTO:
                raise EOFError
            error, result = pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            self.end_process()
            error = WorkerDiedError("a worker process died: it crashed, or it was killed")
            error.has_timed_out = first_byte.isalpha()
        if error:
            raise error
        self._job = job
        return result

    def end_process(self) -> None:
        with self._lock:
            self._kill()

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
        """Kill the guard, the worker, and any processes that a job has started in its group."""
        while self._processes:
            process = self._processes.pop()
            with suppress(OSError), process:  # That closes its pipes, and waits for it.
                if sys.platform == "win32":
                    process.kill()
                else:
                    os.killpg(process.pid, signal.SIGKILL)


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
    global _answers
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    _answers = answers
    nothing = os.open(os.devnull, os.O_RDWR)
    if sys.platform != "win32":
        # A forked child would keep the pipe open, and so hide the death of this process.
        os.register_at_fork(after_in_child=partial(os.dup2, nothing, answers.fileno()))
    os.dup2(nothing, 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    folder = Path.cwd()
    with on_compile(lambda: None):
        while requests.peek():
            packed, piece = pickle.load(requests)
            try:
                if packed:
                    os.chdir(folder)  # The job before may have left it.
                    job = pickling.loads(packed)
                answer: Any = None, job(piece)
            except Exception as error:
                error.add_note(f"In a worker:\n{traceback.format_exc()}")
                answer = error, None
            answers.write(cloudpickle.dumps(answer))
            answers.flush()
