"""Having a policy play games to their end, and saying on which deal it failed."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from solitario_env.envs.deals import Starts
from solitario_env.jit import Array
from solitario_env.policies.lockstep import Lockstep, Setup
from solitario_env.policies.policy import GameError, Policy, PolicyError, reset
from solitario_env.support.stopping import Stopped


class DealBatch(NamedTuple):
    """Some games of a `DealSet`, which are played side by side. The fields are as there."""

    starts: Starts
    #: None is for a start with no number that is played alone, as by `record`.
    numbers: Sequence[int | None]
    #: What the policy's `reset` gets.
    seeds: Sequence[int]
    noun: str = "deal"
    best: Array | None = None

    def game(self, row: int) -> "DealBatch":
        """One of its games, as a batch of its own."""
        return self.part(slice(row, row + 1))

    def part(self, rows: slice) -> "DealBatch":
        best = None if self.best is None else self.best[rows]
        return DealBatch(self.starts[rows], self.numbers[rows], self.seeds[rows], self.noun, best)

    def __str__(self) -> str:
        first, last = self._name_of(self.numbers[0]), self._name_of(self.numbers[-1])
        size = len(self.numbers)
        return first if size == 1 else f"{first} (in a batch of {size}, up to {last})"

    def _name_of(self, number: int | None) -> str:
        if number is None:
            return "the start given"
        return f"{self.noun} {number}" if number >= 0 else f"deals[{~number}]"


class BatchError(PolicyError):
    """The policy failed in a way that does not tell which game of the batch was the cause."""


def seed_of(number: int | None, repeats: int = 0) -> int:
    """A game's seed is a hash of its deal's number, and so the same in any batch."""
    label = "" if number is None else str(number)
    if repeats:
        label += f"/{repeats}"
    return int.from_bytes(hashlib.blake2b(label.encode(), digest_size=4).digest())


def play(
    policy: Policy,
    setup: Setup,
    batch: DealBatch,
    stop_early: Callable[[Lockstep], None] | None = None,
) -> Lockstep:
    """Play each game of the batch to its end. `stop_early` may end games after each step."""
    policy, games = setup.begin(policy, batch.starts, batch.seeds)
    step = 0
    while games.masks.any():
        step += 1
        observations = games.observations
        with _naming_the_deal(batch, step, games.masks):
            if step == 1:
                reset(policy, batch.seeds)
            actions = np.asarray(policy(observations, games.masks.copy()))
        _check_actions(actions, games.masks, batch, step)
        games.step(actions)
        if stop_early:
            stop_early(games)
    return games


def first_actions(policy: Policy, observations: Any, masks: Array, batch: DealBatch) -> Array:
    """The policy's checked actions at the first step of some games."""
    with _naming_the_deal(batch, 1, masks):
        reset(policy, batch.seeds)
        actions = np.asarray(policy(observations, masks.copy()))
    _check_actions(actions, masks, batch, 1)
    return actions


@contextmanager
def _naming_the_deal(batch: DealBatch, step: int, masks: Array) -> Iterator[None]:
    """Turn whatever the policy raises into a `PolicyError` that names the deal or the batch."""
    try:
        yield
    except Stopped:
        raise
    except GameError as error:
        raise PolicyError(_failure(batch.game(error.row), step, error.what)) from error.__cause__
    except SystemExit as error:
        raise BatchError(_failure(batch, step, f"called sys.exit({error.code!r})")) from error
    except Exception as error:
        what = f"raised {type(error).__name__}: {error}"
        if not masks.any(axis=1).all():
            what += " (games that have ended get all-false masks)"
        raise BatchError(_failure(batch, step, what)) from error


def _check_actions(actions: Array, masks: Array, batch: DealBatch, step: int) -> None:
    size, action_count = masks.shape
    if actions.shape != (size,) or actions.dtype.kind not in "iu":
        what = f"returned {actions.dtype} of shape {actions.shape}, not integers of shape ({size},)"
        raise PolicyError(_failure(batch, step, what))
    is_known = (actions >= 0) & (actions < action_count)
    is_allowed = is_known & masks[np.arange(size), np.where(is_known, actions, 0)]
    is_wrong = masks.any(axis=1) & ~is_allowed
    if is_wrong.any():
        row = int(is_wrong.argmax())
        kind = "masked" if is_known[row] else "unknown"
        allowed = masks[row].nonzero()[0].tolist()
        what = f"played the {kind} action {actions[row]}; the mask allowed {allowed}"
        raise PolicyError(_failure(batch.game(row), step, what))


def _failure(batch: DealBatch, step: int, what: str) -> str:
    return f"on {batch}, at step {step}, the policy {what}"
