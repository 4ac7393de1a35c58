"""One episode: its position, the repeat rule, and its stream of deals.

Only work-to-work moves can be played back, so no position from before another kind of move can
return. The repeat rule therefore remembers just the arrangements `seen` since the last such move.
"""

import numpy as np

from solitario_env.engine.bits import highest, index, lowest, remainder, shift_down
from solitario_env.engine.compiling import called, inlined
from solitario_env.engine.dealing import deal_numbered, splitmix
from solitario_env.engine.fields import TABLE
from solitario_env.engine.int_lanes import lanes_of, lanes_set
from solitario_env.engine.layout import (
    DEAL,
    DRAW,
    FROM_WASTE,
    PILES,
    POSITION,
    REARRANGEMENTS,
    ROUTES,
    Array,
    Record,
)
from solitario_env.engine.rules import (
    arrangement_key,
    legal_actions,
    load,
    play,
    rearranged,
    store,
    waste_top,
)
from solitario_env.engine.sight import RECOLLECTION, follow, recollect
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
        ("recollection", RECOLLECTION),
        ("deal", DEAL),
    ]
)


def _idle_actions(several: int, any_card: int) -> int:
    """The moves of a lone card to an empty pile, given the sets of piles with several and any."""
    return sum(
        1 << action
        for action, (source, destination) in enumerate(ROUTES)
        if REARRANGEMENTS >> action & 1 and not (several >> source | any_card >> destination) & 1
    )


#: These alone lead back to the present position, which therefore need not be in `seen`.
_IDLE = np.array([_idle_actions(*divmod(piles, 16)) for piles in range(256)], np.int32)


@inlined
def _is_seen(key: int, seen: Array, size: int) -> bool:
    found = False
    for i in range(size):
        found |= seen[i] == key
    return found


@inlined
def settle(episode: Record, allow_repeats: bool, seen: Array, scratch: Array) -> None:
    """After `begin` or `advance`: work out what is allowed."""
    position = load(episode.position)
    legal = allowed = legal_actions(episode.deal, position)
    if not allow_repeats:
        piles = lanes_of(position.work)
        allowed &= ~_IDLE[index(lanes_set(piles & piles - 1) << PILES | lanes_set(piles))]
    if episode.seen:
        candidates = allowed & REARRANGEMENTS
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


@called
def begin(episode: Record, settings: Record, entry: int, packed: Array) -> None:
    """Begin a pool's entry: a deal's number, or ~i for `packed[i]`."""
    if entry >= 0:
        deal_numbered(episode.deal, entry, settings.ranks, settings.piles)
    else:
        episode.deal = packed[~entry]
    store(episode.position, load(episode.deal.start))
    episode.steps = episode.moves = episode.seen = 0
    waste = episode.position.waste
    recollect(episode.recollection, episode.deal, waste, settings.view_kind == TABLE)


@inlined
def advance(episode: Record, settings: Record, action: int, seen: Array) -> None:
    """Play an action that the bare rules allow."""
    deal, before = episode.deal, load(episode.position)
    if REARRANGEMENTS >> action & 1 and not settings.allow_repeats:
        seen[index(episode.seen)] = arrangement_key(before.work)
        episode.seen += 1
    else:
        episode.seen = 0
    episode.moves += 1
    position = play(deal, before, action)
    store(episode.position, position)
    if settings.view_kind == TABLE:
        recollect(episode.recollection, deal, position.waste, settings.view_kind == TABLE)
    else:
        gone = waste_top(deal, before.waste) * (FROM_WASTE >> action & 1)
        on_top = deal.talon[index(highest(position.waste | 1))] + 0
        follow(episode.recollection, gone, on_top, action == DRAW)


@inlined
def next_entry(episode: Record, pool: Array) -> int:
    """The stream's next deal: an entry of the pool, or if that is empty, any number."""
    episode.stream, bits = splitmix(episode.stream)
    entry: int = pool[index(remainder(bits, len(pool)))] if len(pool) else shift_down(bits, 1)
    return entry
