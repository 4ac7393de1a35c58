"""One episode: its position, the repeat rule, and its stream of deals.

Only work-to-work moves can be played back, so no position from before another kind of move can
return. The repeat rule therefore remembers just the arrangements `seen` since the last such move.
"""

import numpy as np

from solitario_env.engine.bits import count, index, lowest, remainder, shift_down
from solitario_env.engine.compiling import called, inlined
from solitario_env.engine.dealing import deal_numbered, splitmix
from solitario_env.engine.layout import (
    DEAL,
    POSITION,
    REARRANGEMENTS,
    Array,
    Position,
    Record,
)
from solitario_env.engine.rules import arrangement_key, legal_actions, load, play, rearranged, store
from solitario_env.engine.stuck import ways_out

SETTINGS = np.dtype(
    [
        ("ranks", "i8"),
        ("piles", "i8"),
        ("view_kind", "i8"),
        ("step_limit", "i8"),
        ("card_reward", "f8"),
        ("win_reward", "f8"),
        ("allow_repeats", "?"),
    ],
    align=True,
)

EPISODE = np.dtype(
    [
        ("position", POSITION),
        ("legal", "i8"),  # the actions that the bare rules allow
        ("allowed", "i8"),  # the action mask as a set; empty once the game is won or stuck
        ("steps", "i8"),  # ignored actions included
        ("moves", "i8"),
        ("seen", "i8"),  # how many arrangements the repeat rule remembers
        ("stream", "i8"),  # the SplitMix64 state that picks the next deal
        ("deal", DEAL),
    ]
)


@inlined
def _is_seen(key: int, seen: Array, size: int) -> bool:
    found = False
    for i in range(size):
        found |= seen[i] == key
    return found


@called
def _settle(
    episode: Record, position: Position, allow_repeats: bool, seen: Array, scratch: Array
) -> None:
    """Arrive at a position: remember it, and work out what is allowed there."""
    store(episode.position, position)
    legal = allowed = legal_actions(episode.deal, position)
    if not allow_repeats and legal & REARRANGEMENTS:
        key = arrangement_key(position.work)
        if not _is_seen(key, seen, episode.seen):
            seen[index(episode.seen)] = key
            episode.seen += 1
        candidates = legal & REARRANGEMENTS
        while candidates:
            action = lowest(candidates)
            candidates &= candidates - 1
            key = arrangement_key(rearranged(position.work, action))
            allowed ^= _is_seen(key, seen, episode.seen) << action
    if legal and not legal & ~REARRANGEMENTS:
        exits = ways_out(episode.deal, position, scratch)
        if not exits or not allowed:
            allowed = exits
    episode.legal, episode.allowed = legal, allowed


@inlined
def begin(episode: Record, allow_repeats: bool, seen: Array, scratch: Array) -> None:
    """Begin the episode's deal."""
    episode.steps = episode.moves = episode.seen = 0
    _settle(episode, load(episode.deal.start), allow_repeats, seen, scratch)


@inlined
def advance(episode: Record, action: int, allow_repeats: bool, seen: Array, scratch: Array) -> None:
    """Play an action that the bare rules allow."""
    episode.seen *= REARRANGEMENTS >> action & 1
    episode.moves += 1
    position = play(episode.deal, load(episode.position), action)
    _settle(episode, position, allow_repeats, seen, scratch)


@inlined
def draw_deal(episode: Record, settings: Record, pool: Array, packed: Array) -> None:
    """Take the stream's next deal. A pool's entry is a deal's number, or ~i for `packed[i]`."""
    episode.stream, bits = splitmix(episode.stream)
    entry = pool[index(remainder(bits, len(pool)))] if len(pool) else shift_down(bits, 1)
    take_deal(episode, settings, entry, packed)


@inlined
def take_deal(episode: Record, settings: Record, entry: int, packed: Array) -> None:
    if entry >= 0:
        deal_numbered(episode.deal, entry, settings.ranks, settings.piles)
    else:
        episode.deal = packed[~entry]


@inlined
def score(episode: Record) -> int:
    return count(episode.position.home)


@inlined
def is_won(episode: Record) -> bool:
    won: bool = episode.position.home == episode.deal.deck
    return won
