"""Sample games, which show that an agent is still the same after a move to disk or to a worker.

The agent plays a few fixed games before the move, and again after it.
"""

import threading
from contextvars import ContextVar

from solitario_env.game.moves import notation_of
from solitario_env.policies.lockstep import Setup
from solitario_env.policies.playing import DealBatch, play, seed_of
from solitario_env.policies.policy import Policy, PolicyError

#: The moves of each game, as text.
SampleGames = list[str]

#: A policy that pays for its answers raises an error while this is true, and so has no samples.
is_sampling = ContextVar("is_sampling", default=False)

_DEALS = range(40_000_000_000, 40_000_000_008)  # They are in no benchmark.


def sample_games(policy: Policy, setup: Setup) -> SampleGames | None:
    """The policy's sample games. It has none if it does not repeat itself, or cannot play them."""
    try:
        games = _played(policy, setup)
        return games if _played(policy, setup) == games else None
    except PolicyError:
        return None


def change_in(policy: Policy, setup: Setup, before: SampleGames) -> str | None:
    """In words, how the policy has changed since it played these games. None if it has not.

    A few games may differ, since another processor can tip a near tie.
    """
    try:
        games = _played(policy, setup)
        differing = sum(now != then for now, then in zip(games, before, strict=True))
        if differing <= len(before) / 2:
            return None
        # A policy that seeds a global generator does not repeat itself beside other threads.
        is_in_a_thread = threading.current_thread() is not threading.main_thread()
        if is_in_a_thread and _played(policy, setup) != games:
            return None
    except PolicyError as error:
        return f"it fails in its sample games: {error}"
    return f"it plays {differing} of its {len(before)} sample games otherwise"


def _played(policy: Policy, setup: Setup) -> SampleGames:
    batch = DealBatch(_DEALS, _DEALS, [seed_of(deal) for deal in _DEALS])
    token = is_sampling.set(True)
    try:
        games = play(policy, setup, batch)
    finally:
        is_sampling.reset(token)
    return [notation_of(games.moves(row)) for row in range(len(_DEALS))]
