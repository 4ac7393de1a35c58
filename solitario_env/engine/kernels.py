"""The compiled side of the envs: one episode, and the kernels that step a batch of them.

`Batch` owns their arrays and checks their inputs.
"""

from typing import NamedTuple

from solitario_env.engine.encode import (
    ARRANGEMENT,
    EVERYTHING,
    TALON,
    WASTE_TRACKER,
    encode,
    rebuild,
    track,
)
from solitario_env.engine.encode_cards import encode_cards, move_card, place_cards
from solitario_env.engine.fields import TABLE
from solitario_env.engine.pool import Pool
from solitario_env.engine.position import (
    CARDS,
    DEAL,
    POSITION,
    arrangement_key,
    card_at,
    deal_numbered,
    load,
    load_work,
    shuffle_talon,
    store,
    store_work,
    top,
    waste_top,
    with_work,
)
from solitario_env.engine.rules import (
    DESTINATION,
    DRAW,
    FROM_WASTE,
    REARRANGEMENTS,
    SOURCE,
    TO_FOUNDATION,
    legal_actions,
    moved,
    pile_at,
    play,
    rearranged,
    store_mask,
    unless_stuck,
    without_repeats,
)
from solitario_env.jit import Array, Record, atomic_kernel, called, inlined, kernel, record_type
from solitario_env.jit.bits import (
    as_int,
    fetch_and_add,
    has,
    index,
    members,
    msb_or_zero,
    only_if,
    popcount,
    remainder,
    shift_down,
    splitmix,
)

SETTINGS = record_type(
    ranks="i8",
    piles="i8",
    view_kind="i8",
    step_limit="i8",
    card_reward="f8",
    win_reward="f8",
    allow_repeats="?",
    by_cards="?",  # which observation it gives
    align=True,
)

EPISODE = record_type(
    position=POSITION,
    legal="i8",  # the actions that the bare rules allow
    allowed="i8",  # the action mask as a set; empty once the game is won or stuck
    steps="i8",  # ignored actions included
    moves="i8",
    seen="i8",  # how many arrangements the repeat rule remembers
    serial="i8",  # how many episodes have begun here
    stream="i8",  # the SplitMix64 state that picks the next deal
    tracker=WASTE_TRACKER,
    deal=DEAL,
    words=("i4", CARDS),  # kept in place of the tracker, for the observation by cards
)

# What `reset_rows` does with a row, beside the entries that a pool may hold.
KEEP = -(2**63)
FROM_STREAM = KEEP + 1
# What `step_rows` does with a game that ends.
WAIT, NEXT_STEP, SAME_STEP = range(3)
# Rows go through each stage in blocks. A stage that read what the last has only just written, a
# byte here and there, would wait for the processor to finish those writes. A block's
# rows are the members of a set.
_BLOCK = 62
# The `counters` of `step_rows`: rows taken, rows done, and whether `seen` or `logs` must grow.
TAKEN, DONE, FULL = range(3)
# Another thread's last block ends sooner than this one could be woken, so it waits by polling.
_SPINS = 3000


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


@inlined
def score(episode: Record) -> int:
    return popcount(episode.position.home)


@inlined
def reward(episode: Record, settings: Record, cards: int) -> float:
    """The reward of a step that has just taken `cards` cards to their foundations."""
    is_won = episode.position.home == episode.deal.deck
    earned: float = cards * settings.card_reward + is_won * settings.win_reward
    return earned


class Memory(NamedTuple):
    """All that a batch of n episodes keeps from one step to the next."""

    episodes: Array  # (n,) of EPISODE
    settings: Array  # (1,) of SETTINGS
    seen: Array  # (n, room) int64: the keys that the repeat rule remembers
    logs: Array  # (n, room) uint8: the actions played


class Shown(NamedTuple):
    """The observations and the infos of n episodes."""

    observations: Array  # (n, 398) float32; or (n, 40) of the same, which hold bytes
    masks: Array  # (n, 22) int8
    deals: Array  # (n,) int64
    scores: Array  # (n,) int64
    won: Array  # (n,) bool
    illegal: Array  # (n,) bool


class Outputs(NamedTuple):
    """What one step or reset of n episodes gives."""

    shown: Shown
    rewards: Array  # (n,) float64
    terminated: Array  # (n,) bool
    truncated: Array  # (n,) bool


@inlined
def _step(memory: Memory, row: int, action: int) -> tuple[float, bool]:
    """Play the action if the mask allows it. Return the reward, and whether it was ignored."""
    episode, settings = memory.episodes[row], memory.settings[0]
    episode.steps += 1
    if not has(episode.allowed, action):
        return 0.0, True
    memory.logs[row, index(episode.moves)] = action
    advance(episode, settings, action, memory.seen[row])
    return reward(episode, settings, has(TO_FOUNDATION, action)), False


@called
def _begin(memory: Memory, row: int, entry: int, pool: Pool) -> None:
    """Begin a pool's entry, and play its trail. `seen` and `logs` must have room for that."""
    episode, settings = memory.episodes[row], memory.settings[0]
    begin(episode, settings, entry, pool.packed)
    while entry < 0 and pool.trails[~entry, episode.moves]:
        action = memory.logs[row, episode.moves] = as_int(pool.trails[~entry, episode.moves])
        advance(episode, settings, action, memory.seen[row])


@inlined
def begin_next(memory: Memory, row: int, pool: Pool) -> None:
    """Begin the next deal of a row's stream."""
    episode = memory.episodes[row]
    _begin(memory, row, next_entry(episode, pool.entries), pool)
    if pool.shuffles:
        deal = episode.deal
        episode.stream = shuffle_talon(deal, deal.start.drawn, deal.spots, episode.stream)
        deal.number = -1


@inlined
def renew_mask(memory: Memory, row: int, scratch: Array) -> None:
    update_mask(memory.episodes[row], memory.settings[0].allow_repeats, memory.seen[row], scratch)


@inlined
def _is_full(memory: Memory, row: int) -> bool:
    episode = memory.episodes[row]
    full: bool = (episode.seen >= memory.seen.shape[1]) | (episode.moves >= memory.logs.shape[1])
    return full


@inlined
def _report(memory: Memory, row: int, changed: int, shown: Shown) -> None:
    """Write what is true of a row's position, however it came there."""
    episode, settings = memory.episodes[row], memory.settings[0]
    observe(
        episode,
        settings.view_kind,
        settings.by_cards,
        changed,
        shown.observations[row],
        shown.masks[row],
    )
    report_infos(episode, row, shown)


@inlined
def report_infos(episode: Record, row: int, shown: Shown) -> None:
    shown.deals[row], shown.scores[row] = episode.deal.number, score(episode)
    shown.won[row] = episode.position.home == episode.deal.deck


@atomic_kernel
def step_one(
    episodes: Array,
    settings: Array,
    seen: Array,
    logs: Array,
    scratch: Array,
    action: int,
    observation: Array,
    mask: Array,
) -> tuple[float, bool, bool, int, bool]:
    """Step the first row: the reward, terminated, illegal, the score, and whether it was played.

    It is not played if `seen` or `logs` must grow first.

    The `Memory` comes in parts, since Numba takes longer to unpack a tuple than to play the step.
    """
    memory, episode = Memory(episodes, settings, seen, logs), episodes[0]
    if _is_full(memory, 0):
        return 0.0, False, False, 0, False
    earned, illegal = _step(memory, 0, action)
    renew_mask(memory, 0, scratch)
    observe(episode, settings[0].view_kind, settings[0].by_cards, EVERYTHING, observation, mask)
    return earned, episode.allowed == 0, illegal, score(episode), True


@inlined
def _play_block(
    memory: Memory, pool: Pool, actions: Array, autoreset: int, out: Outputs, start: int, stop: int
) -> tuple[int, int]:
    """Return the sets of rows that drew and that rearranged."""
    draws = rearrangements = 0
    for i in range(stop - start):
        row = index(start + i)
        episode, action, earned, illegal = memory.episodes[row], actions[row], 0.0, False
        if episode.allowed and episode.steps < memory.settings[0].step_limit:
            earned, illegal = _step(memory, row, action)
            draws |= (action == DRAW) << i
            rearrangements |= has(REARRANGEMENTS, action) << i
        elif autoreset == NEXT_STEP:
            begin_next(memory, row, pool)
        out.rewards[row], out.shown.illegal[row] = earned, illegal
    return draws, rearrangements


@kernel
def step_rows(
    memory: Memory,
    scratch: Array,
    pool: Pool,
    actions: Array,
    autoreset: int,
    out: Outputs,
    final: Shown,
    is_reused: bool,
    counters: Array,
) -> None:
    """Step every row. Threads that call this with the same `counters`, all 0, share the blocks.

    With `SAME_STEP`, `final` gets the last position of each row that ends. If `out` `is_reused`,
    it holds the last step's observations.
    """
    size = len(memory.episodes)
    start = fetch_and_add(counters, TAKEN, _BLOCK)
    while start < size:
        stop = min(start + _BLOCK, size)
        draws, rearrangements = _play_block(memory, pool, actions, autoreset, out, start, stop)
        for i in range(start, stop):
            renew_mask(memory, index(i), scratch)
        if not is_reused:
            draws = rearrangements = 0
        # Each kind of move has its own loop, in which the branches go the same way each time.
        kinds = draws, rearrangements, (1 << stop - start) - 1 & ~(draws | rearrangements)
        for kind, changed in enumerate((TALON, ARRANGEMENT, EVERYTHING)):
            for i in members(kinds[kind]):
                row = index(start + i)
                if report_end(memory, row, out) and autoreset == SAME_STEP:
                    _restart(memory, scratch, pool, row, out.shown, final)
                else:
                    _report(memory, row, changed, out.shown)
                if _is_full(memory, row):
                    counters[FULL] = 1
        fetch_and_add(counters, DONE, stop - start)
        start = fetch_and_add(counters, TAKEN, _BLOCK)
    for _ in range(_SPINS):
        if fetch_and_add(counters, DONE, 0) == size:
            break


@inlined
def report_end(memory: Memory, row: int, out: Outputs) -> bool:
    episode = memory.episodes[row]
    out.terminated[row] = episode.allowed == 0
    out.truncated[row] = episode.steps >= memory.settings[0].step_limit
    ended: bool = out.terminated[row] | out.truncated[row]
    return ended


@called
def _restart(
    memory: Memory, scratch: Array, pool: Pool, row: int, shown: Shown, final: Shown
) -> None:
    _report(memory, row, EVERYTHING, final)
    final.illegal[row], shown.illegal[row] = shown.illegal[row], False
    begin_next(memory, row, pool)
    renew_mask(memory, row, scratch)
    _report(memory, row, EVERYTHING, shown)


@atomic_kernel
def reset_rows(memory: Memory, scratch: Array, pool: Pool, starts: Pool, shown: Shown) -> None:
    """Begin each row anew, as its entry of `starts` says, and report them."""
    for row in range(len(memory.episodes)):
        entry = starts.entries[row]
        shown.illegal[row] = False
        if entry == FROM_STREAM:
            begin_next(memory, row, pool)
        elif entry != KEEP:
            _begin(memory, row, entry, starts)
        renew_mask(memory, row, scratch)
        _report(memory, row, EVERYTHING, shown)


@atomic_kernel
def replay(memory: Memory, scratch: Array, row: int, actions: Array) -> bool:
    """Play moves of the bare rules in one row, and return whether they all were legal."""
    episode = memory.episodes[row]
    for i in range(len(actions)):
        if not has(episode.legal, actions[i]):
            return False
        episode.allowed = episode.legal
        _step(memory, row, actions[i])
        renew_mask(memory, row, scratch)
    return True


@inlined
def snapshot_row(memory: Memory, row: int, deal: Record, trail: Array) -> None:
    """Turn a copy of a row's `DEAL` into its game so far. The trail must have room."""
    episode, position = memory.episodes[row], load(memory.episodes[row].position)
    work, trail[episode.seen] = position.work, 0
    for i in range(episode.seen - 1, -1, -1):  # Take the trail's moves back.
        action = trail[i] = memory.logs[row, episode.moves - episode.seen + i]
        work = moved(work, top(pile_at(work, DESTINATION[action])), SOURCE[action])
    store(deal.start, with_work(position, work))
    if episode.moves:
        deal.barred = 0
    if episode.moves > episode.seen:
        deal.number = -1


@atomic_kernel
def snapshot(memory: Memory, pool: Pool) -> bool:
    """Fill a pool with each row's game so far. False if its trails, all zeros, are too short."""
    for row in range(len(memory.episodes)):
        if memory.episodes[row].seen >= pool.trails.shape[1]:
            return False
        pool.packed[row] = memory.episodes[row].deal
        snapshot_row(memory, row, pool.packed[row], pool.trails[row])
    return True
