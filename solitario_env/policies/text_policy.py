"""`make_text_policy`: a policy from a function that answers in words, such as a language model."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from solitario_env.envs.observing import sample_game
from solitario_env.envs.prompt import describe
from solitario_env.game.answers import Step, move_of, steps_in
from solitario_env.game.moves import ACTIONS
from solitario_env.jit import Array
from solitario_env.policies.asking import Ask, Asker
from solitario_env.policies.policy import Policy
from solitario_env.policies.samples import is_sampling
from solitario_env.policies.transcripts import Question, Transcript
from solitario_env.support.checks import checked_flag, quoted, whole_number
from solitario_env.support.files import FilePath

_MOST_CALLS = 1024
_SHOWN = 160  # characters from the end of an answer, where its moves belong


def make_text_policy(
    ask: Ask, concurrency: int = 1, *, transcript: FilePath | None = None, resume: bool = False
) -> Policy:
    """Make a policy for `Solitario-v0` that plays what a function answers in words.

    An answer is read only at its last mark outside any reasoning. A mark is a line that begins with
    `Moves:` or `Answer:`, an `<answer>` tag, or a ``\\boxed{}``. An answer that holds only moves
    needs no mark. The moves are played in order, up to a draw or to a move that is not allowed, and
    then the function is asked again.

    If an answer is unread, or does not begin with an allowed move, the policy plays the first
    allowed action. That is the draw while the stock has cards. The result of a rating has the share
    of such answers as its `fallback_rate`.

    Args:
        ask: a function from the text of `describe` to an answer. It may be `async`. None counts as
            an empty answer. A call that raises is tried twice more, after a pause. It is always
            called in your own process, whatever workers a rating has.
        concurrency: how many calls may be under way at once. With more than one, they come from
            several threads. A rating plays 100 games side by side, so more than that gains nothing.
        transcript: a JSONL file that gets a line for each answer as it comes, with the `prompt`,
            the `answer` and the `moves` that were read.
        resume: take answers from that file before asking again. Without this, a file that exists is
            refused. Resume a transcript only with the model that wrote it.

    Returns:
        A policy, which handles all rules and views.
    """
    if not callable(ask):
        raise ValueError(f"ask must be a function from a prompt to an answer, not {quoted(ask)}")
    concurrency = whole_number("concurrency", concurrency, 1, _MOST_CALLS)
    if checked_flag("resume", resume) and transcript is None:
        raise ValueError("to resume, give the transcript too")
    return TextPolicy(
        ask, concurrency, None if transcript is None else Transcript(transcript, resume)
    )


class TextPolicy(threading.local):
    """The policy that `make_text_policy` gives. Each thread has its own plans and counts."""

    def __init__(
        self, ask: Ask, concurrency: int = 1, transcript: Transcript | None = None
    ) -> None:
        self._asker = Asker(ask, concurrency, transcript)
        self.reset([])

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy has no transcript, since a file has one writer."""
        return TextPolicy, (self._asker.ask, self._asker.concurrency)

    def reset(self, seeds: Sequence[int]) -> None:
        self._seeds = dict(enumerate(map(int, seeds)))
        self._steps = 0
        self._plans: dict[int, list[Step]] = {}
        #: The `answers` and the `fallbacks` since then, which a rating adds up.
        self.counts: Counter[str] = Counter()
        #: In words, one of the answers that were fallbacks. An unread one comes before any other.
        self.example = ""

    def __call__(self, observations: Array, action_masks: Array) -> Array:
        if is_sampling.get():
            raise RuntimeError("a text policy plays no sample games, since answers cost money")
        live = np.flatnonzero(np.any(action_masks, axis=1)).tolist()
        plans = {row: self._plans.get(row, []) for row in live}
        chosen = {x: _first_action(plans[x], observations[x], action_masks[x]) for x in live}
        questions = {
            row: Question(
                describe(observations[row], action_masks[row]), self._seeds.get(row), self._steps
            )
            for row in live
            if chosen[row] is None
        }
        for row, answer in sorted(self._asker.answers(questions).items()):
            plans[row] = steps_in(answer)
            chosen[row] = _first_action(plans[row], observations[row], action_masks[row])
            self._count(answer, is_read=bool(plans[row]), is_played=chosen[row] is not None)
        actions = np.zeros(len(action_masks), np.int64)
        for row, action in chosen.items():
            actions[row] = np.argmax(action_masks[row]) if action is None else action
        # A draw, which is action 0, ends a plan. So does a fallback.
        self._plans = {row: plans[row][1:] for row, action in chosen.items() if action}
        self._steps += 1
        return actions

    def _count(self, answer: str, is_read: bool, is_played: bool) -> None:
        self.counts.update(answers=1, fallbacks=int(not is_played))
        if not is_played:
            shown = repr(answer) if len(answer) <= _SHOWN else f"...{answer[-_SHOWN:]!r}"
            example = f"{_NOT_ALLOWED if is_read else _UNREAD} {shown}"
            self.example = better_example(self.example, example)


_UNREAD = "One answer that could not be read is"
_NOT_ALLOWED = "One answer whose move was not allowed is"


def better_example(first: str, second: str) -> str:
    """The first of two examples, unless only the second is of an unread answer."""
    is_better = second.startswith(_UNREAD) and not first.startswith(_UNREAD)
    return second if is_better or not first else first


def _first_action(plan: list[Step], observation: Array, mask: Array) -> int | None:
    """That of the plan's first step, if it is allowed."""
    move = move_of(plan[0], sample_game(observation, 0).table) if plan else None
    return ACTIONS.index(move) if move and mask[ACTIONS.index(move)] else None


def text_policy_in(policy: Any) -> TextPolicy | None:
    """The policy if it is a text policy, which may be the `policy` of a `Converting`."""
    inner = getattr(policy, "policy", policy)
    return inner if isinstance(inner, TextPolicy) else None
