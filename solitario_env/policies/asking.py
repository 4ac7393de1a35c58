"""`Asker`: getting a language model's answers, several at once, so that none is paid for twice."""

import asyncio
import functools
import inspect
import threading
import time
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from solitario_env.policies.policy import GameError
from solitario_env.policies.transcripts import Question, Transcript
from solitario_env.support.stopping import first_signal_put_off

#: From a prompt to its answer. It may be `async`.
Ask = Callable[[str], str | Awaitable[str | None] | None]

_PAUSES = (1.0, 4.0)  # seconds before the second and the third try of a call
_POLL_SECONDS = 0.005
_STOPPING = "Stopping once the calls under way have ended. Stop again to give them up."


@dataclass(frozen=True)
class Asker:
    """Calls `ask`, and keeps its answers in the transcript, if there is one."""

    ask: Ask
    concurrency: int
    transcript: Transcript | None

    def answers(self, questions: Mapping[int, Question]) -> dict[int, str]:
        """The answer to each question, by the row of its game.

        After a failure or Ctrl-C no call begins, and those under way are finished and kept.
        """
        answers: dict[int, str] = {}
        if self.transcript:
            self.transcript.open()
            for row, question in questions.items():
                if (answer := self.transcript.answer_to(question)) is not None:
                    answers[row] = answer
        failures: list[BaseException] = []

        def is_stopping() -> bool:
            return bool(failures or signals)

        def answer_row(row: int) -> None:
            try:
                if not is_stopping():
                    answers[row] = self._answer(row, questions[row], is_stopping)
            except BaseException as error:
                failures.append(error)

        with first_signal_put_off(_STOPPING) as signals:
            self._for_each(answer_row, [row for row in questions if row not in answers])
        if failures:
            raise failures[0]
        return answers

    def _for_each(self, job: Callable[[int], None], rows: list[int]) -> None:
        if self.concurrency == 1:  # A function may rely on the caller's thread, as sqlite3 does.
            for row in rows:
                job(row)
            return
        threads = ThreadPoolExecutor(self.concurrency)
        try:
            for future in [threads.submit(job, row) for row in rows]:
                while not future.done():  # On Windows, Ctrl-C would end no other wait.
                    time.sleep(_POLL_SECONDS)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def _answer(self, row: int, question: Question, is_stopping: Callable[[], bool]) -> str:
        try:
            answer = self._with_retries(question.prompt, is_stopping)
        except Exception as error:
            what = f"got no answer, since ask raised {type(error).__name__}: {error}"
            if self.transcript:
                what += (
                    f". The answers so far are in {self.transcript.path}: run it again with"
                    " make_text_policy(..., resume=True)"
                )
            raise GameError(row, what) from error
        if not isinstance(answer, str | None):
            raise GameError(row, f"failed: an answer must be text, not {type(answer).__name__}")
        text = answer or ""  # A chat API gives None where its model has refused.
        if self.transcript:
            self.transcript.add(question, text)
        return text

    def _with_retries(self, prompt: str, is_stopping: Callable[[], bool]) -> Any:
        for pause in _PAUSES:
            try:
                return self._call(prompt)
            except Exception:
                deadline = time.monotonic() + pause
                while time.monotonic() < deadline and not is_stopping():
                    time.sleep(_POLL_SECONDS)
                if is_stopping():
                    raise
        return self._call(prompt)

    def _call(self, prompt: str) -> Any:
        answer = self.ask(prompt)
        if not inspect.isawaitable(answer):
            return answer

        async def awaited() -> Any:
            return await answer

        return asyncio.run_coroutine_threadsafe(awaited(), _event_loop()).result()


_making_the_loop = threading.Lock()


def _event_loop() -> asyncio.AbstractEventLoop:
    """One loop serves all calls, since a client keeps its connections in the loop that made them.

    It has a thread of its own, because a notebook's main thread runs a loop already.
    """
    with _making_the_loop:
        return _started_loop()


@functools.cache
def _started_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
