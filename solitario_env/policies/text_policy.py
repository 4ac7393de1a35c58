"""`make_text_policy`: a policy from a function that answers in words, such as a language model."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from solitario_env.envs.observing import sample_game
from solitario_env.envs.prompt import describe
from solitario_env.game.answers import Step, move_of, steps_in
from solitario_env.game.moves import ACTIONS
from solitario_env.jit import Array
from solitario_env.policies.policy import Policy
from solitario_env.policies.samples import is_sampling
from solitario_env.support.checks import quoted


def make_text_policy(ask: Callable[[str], str]) -> Policy:
    """Make a policy for `Solitario-v0` that plays what a function answers in words.

    An answer may hold several moves. They are played in order, up to a draw or to a move that is
    not allowed, and then the function is asked again. If an answer does not begin with an allowed
    move, the policy plays the first allowed action, which is the draw while the stock has cards.
    The result of a rating has the share of such answers as its `fallback_rate`.

    Args:
        ask: a function from the text of `describe` to an answer. None counts as an empty answer.

    Returns:
        A policy, which handles all rules and views.
    """
    if not callable(ask):
        raise ValueError(f"ask must be a function from a prompt to an answer, not {quoted(ask)}")
    return TextPolicy(ask)


class TextPolicy(threading.local):
    """The policy that `make_text_policy` gives. Each thread has its own plans and counts."""

    def __init__(self, ask: Callable[[str], str]) -> None:
        self._ask = ask
        self.reset([])

    def __reduce__(self) -> tuple[Any, ...]:
        return TextPolicy, (self._ask,)

    def reset(self, seeds: Sequence[int]) -> None:
        self._plans: dict[int, list[Step]] = {}
        #: The `answers` and the `fallbacks` since then, which a rating adds up.
        self.counts: Counter[str] = Counter()

    def __call__(self, observations: Array, action_masks: Array) -> Array:
        if is_sampling.get():
            raise RuntimeError("a text policy plays no sample games, since answers cost money")
        actions = np.zeros(len(action_masks), np.int64)
        plans = {}
        for row in np.flatnonzero(np.any(action_masks, axis=1)).tolist():
            seen = observations[row]
            mask = action_masks[row]
            plan = self._plans.get(row, [])
            if (action := _first_action(plan, seen, mask)) is None:
                plan = steps_in(_checked_answer(self._ask(describe(seen, mask))))
                action = _first_action(plan, seen, mask)
                self.counts.update(answers=1, fallbacks=int(action is None))
            actions[row] = np.argmax(mask) if action is None else action
            if action:  # A draw, which is action 0, ends the plan.
                plans[row] = plan[1:]
        self._plans = plans
        return actions


def _checked_answer(answer: object) -> str:
    """A chat API gives None where its model has refused, or has run out of tokens."""
    if not isinstance(answer, str | None):
        raise ValueError(f"an answer must be text, not {type(answer).__name__}")
    return answer or ""


def _first_action(plan: list[Step], observation: Array, mask: Array) -> int | None:
    """That of the plan's first step, if it is allowed."""
    move = move_of(plan[0], sample_game(observation, 0).table) if plan else None
    return ACTIONS.index(move) if move and mask[ACTIONS.index(move)] else None


def counts_of(policy: Any) -> Counter[str]:
    """Those of a text policy, which may be the `policy` of a `Converting`. Others have none."""
    inner = getattr(policy, "policy", policy)
    return inner.counts if isinstance(inner, TextPolicy) else Counter()
