"""A text policy's transcript: a file with a line of JSON for each call that was answered."""

import hashlib
import json
import threading
from pathlib import Path
from typing import NamedTuple

from solitario_env.game.answers import steps_in, text_of_step
from solitario_env.support.files import FilePath, check_writable, naming

_LINE_START = b'{"prompt": '


class Question(NamedTuple):
    """A prompt, and where in a rating it came up."""

    prompt: str
    #: The seed of its game, if the policy has been `reset`, and the steps that the game has had.
    seed: int | None
    step: int


class Transcript:
    """Writes each answer as it comes. If it `resumes`, it also gives answers back."""

    def __init__(self, path: FilePath, resumes: bool) -> None:
        self.path = Path(path).expanduser().resolve()
        self._resumes = resumes
        self._is_open = False
        self._lock = threading.Lock()
        #: By the hash of the prompt, the seed and the step.
        self._answers: dict[tuple[bytes, int | None, int | None], str] = {}
        #: By the hash of the prompt alone, those that the file had at the start.
        self._earlier_answers: dict[bytes, str] = {}
        self._check_path()

    def open(self) -> None:
        """Make the file, or read it. That waits for the first call, and comes before it."""
        with self._lock:
            if not self._is_open:
                self._check_path()
                self.path.touch()
                self._read()
                self._is_open = True

    def answer_to(self, question: Question) -> str | None:
        """The answer that this game had here, or else one that an earlier try had to its prompt."""
        digest = _digest(question.prompt)
        own = self._answers.get((digest, question.seed, question.step))
        return self._earlier_answers.get(digest) if own is None else own

    def add(self, question: Question, answer: str) -> None:
        moves = list(map(text_of_step, steps_in(answer)))
        prompt, seed, step = question
        line = {"prompt": prompt, "answer": answer, "moves": moves, "seed": seed, "step": step}
        with self._lock, naming(self.path), self.path.open("ab") as file:
            file.write(f"{json.dumps(line)}\n".encode())
        if self._resumes:
            self._answers[_digest(prompt), seed, step] = answer

    def _check_path(self) -> None:
        check_writable(self.path)
        if self.path.exists() and not self._resumes:
            raise FileExistsError(
                f"the transcript {self.path} exists: pass resume=True to use its answers, or choose"
                " another name"
            )

    def _read(self) -> None:
        """Take the file's answers, and leave it ending with a whole line."""
        with self.path.open("r+b") as file:
            line = b"\n"
            for number, line in enumerate(file, 1):
                if not line.strip() or self._take(line):
                    continue
                was_cut_short = not line.endswith(b"\n") and _LINE_START.startswith(
                    line[: len(_LINE_START)]
                )
                if not was_cut_short:
                    raise ValueError(
                        f"{self.path}, line {number}: that is no line of a transcript, which is"
                        " JSON in UTF-8 with a prompt and an answer"
                    )
                file.truncate(file.tell() - len(line))
                return
            if not line.endswith(b"\n"):
                file.write(b"\n")

    def _take(self, line: bytes) -> bool:
        """Whether the line has an answer."""
        try:
            fields = json.loads(line.decode("utf-8-sig"))
            digest = _digest(fields["prompt"])
            answer = fields["answer"] or ""
            self._answers[digest, fields.get("seed"), fields.get("step")] = answer
        except (ValueError, KeyError, TypeError, AttributeError):
            return False
        self._earlier_answers.setdefault(digest, answer)
        return isinstance(answer, str)


def _digest(prompt: str) -> bytes:
    return hashlib.sha256(prompt.encode()).digest()
