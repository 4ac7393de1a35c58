"""One episode: its position, what its mask allows, and its stream of deals."""

import numpy as np

from solitario_env.engine.actions import DRAW, FROM_WASTE, REARRANGEMENTS, store_mask
from solitario_env.engine.card_sets import CARDS
from solitario_env.engine.dealing import deal_numbered
from solitario_env.engine.observation.by_cards import encode_cards, move_card, place_cards
from solitario_env.engine.observation.encode import encode
from solitario_env.engine.observation.fields import TABLE
from solitario_env.engine.observation.waste_tracker import WASTE_TRACKER, rebuild, track
from solitario_env.engine.position import (
    DEAL,
    POSITION,
    arrangement_key,
    card_at,
    load,
    load_work,
    store,
    store_work,
    waste_top,
)
from solitario_env.engine.repeat_rule import unless_stuck, without_repeats
from solitario_env.engine.rules import legal_actions, play, rearranged
from solitario_env.jit.arrays import Array, Record
from solitario_env.jit.bits import has, index, msb_or_zero, only_if, remainder, shift_down, splitmix
from solitario_env.jit.decorators import called, inlined

SETTINGS = np.dtype(
    [
        ("ranks", "i8"),
        ("piles", "i8"),
        ("view_kind", "i8"),
        ("step_limit", "i8"),
        ("card_reward", "f8"),
        ("win_reward", "f8"),
        ("allow_repeats", "?"),
        ("by_cards", "?"),  # which observation it gives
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
        ("serial", "i8"),  # how many episodes have begun here
        ("stream", "i8"),  # the SplitMix64 state that picks the next deal
        ("tracker", WASTE_TRACKER),
        ("deal", DEAL),
        ("words", "i4", CARDS),  # kept in place of the tracker, for the observation by cards
    ]
)


@inlined
def update_mask(episode: Record, allow_repeats: bool, seen: Array, scratch: Array) -> None:
    """After `begin` or `advance`: work out what is legal and what is allowed."""
    position = load(episode.position)
    episode.legal = allowed = legal_actions(episode.deal, position)
    if not allow_repeats:
        allowed = without_repeats(position.work, allowed, seen, episode.seen)
    allowed = unless_stuck(episode.deal, position, episode.legal, allowed, scratch)
    episode.allowed = allowed & ~only_if(episode.moves == 0, episode.deal.barred)


@called
def begin(episode: Record, settings: Record, entry: int, packed: Array) -> None:
    """Begin a pool's entry: a deal's number, or ~i for `packed[i]`."""
    if entry >= 0:
        deal_numbered(episode.deal, entry, settings.ranks, settings.piles)
    else:
        episode.deal = packed[~entry]
    store(episode.position, load(episode.deal.start))
    episode.serial += 1
    episode.steps = episode.moves = episode.seen = 0
    prepare_observing(episode, settings.view_kind, settings.by_cards)


@inlined
def prepare_observing(episode: Record, view: int, by_cards: bool) -> None:
    if by_cards:
        place_cards(episode.words, episode.deal, load(episode.position), view)
    else:
        rebuild(episode.tracker, episode.deal, episode.position.waste, view == TABLE)


@inlined
def observe(
    episode: Record, view: int, by_cards: bool, changed: int, out: Array, mask: Array
) -> None:
    """Either observation comes as a row of 32-bit items, so that one compiled form serves both."""
    if by_cards:
        encode_cards(episode.words, episode.deal, load(episode.position), view, out)
        store_mask(mask, episode.allowed)
    else:
        encode(episode, view, changed, out, mask)


@inlined
def advance(episode: Record, settings: Record, action: int, seen: Array) -> None:
    """Play an action that the bare rules allow."""
    if settings.by_cards:
        move_card(episode.words, episode.deal, load(episode.position), action)
    if has(REARRANGEMENTS, action):
        rearrange(episode, settings, action, seen)
    else:
        move_on(episode, settings, action)


@inlined
def rearrange(episode: Record, settings: Record, action: int, seen: Array) -> None:
    work = load_work(episode.position.work)
    if not settings.allow_repeats:
        seen[index(episode.seen)] = arrangement_key(work)
        episode.seen += 1
    episode.moves += 1
    store_work(episode.position.work, rearranged(work, action))


@inlined
def move_on(episode: Record, settings: Record, action: int) -> None:
    """Play an irreversible action."""
    deal, before = episode.deal, load(episode.position)
    episode.moves, episode.seen = episode.moves + 1, 0
    position = play(deal, before, action)
    store(episode.position, position)
    if settings.by_cards:
        return
    if settings.view_kind == TABLE:
        rebuild(episode.tracker, deal, position.waste, True)
    else:
        taken = only_if(has(FROM_WASTE, action), waste_top(deal, before.waste))
        track(episode.tracker, taken, card_at(deal, msb_or_zero(position.waste)), action == DRAW)


@inlined
def next_entry(episode: Record, entries: Array) -> int:
    """The stream's next deal: one of a pool's entries, or if there are none, any number."""
    episode.stream, bits = splitmix(episode.stream)
    if len(entries):
        entry: int = entries[index(remainder(bits, len(entries)))]
        return entry
    return shift_down(bits, 1)
