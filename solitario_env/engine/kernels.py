"""The compiled entry points of the envs. `Batch` owns their arrays and checks their inputs."""

from typing import NamedTuple

from solitario_env.engine.actions import DESTINATION, DRAW, REARRANGEMENTS, SOURCE, TO_FOUNDATION
from solitario_env.engine.dealing import shuffle_talon
from solitario_env.engine.episode import advance, begin, next_entry, observe, update_mask
from solitario_env.engine.observation.encode import ARRANGEMENT, EVERYTHING, TALON
from solitario_env.engine.pool import Pool
from solitario_env.engine.position import load, store, top, with_work
from solitario_env.engine.rules import moved, pile_at
from solitario_env.jit.arrays import Array, Record
from solitario_env.jit.bits import as_int, fetch_and_add, has, index, members, popcount
from solitario_env.jit.decorators import atomic_kernel, called, inlined, kernel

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
    reward = has(TO_FOUNDATION, action) * settings.card_reward
    return reward + (episode.position.home == episode.deal.deck) * settings.win_reward, False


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
    shown.deals[row], shown.scores[row] = episode.deal.number, popcount(episode.position.home)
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
    reward, illegal = _step(memory, 0, action)
    renew_mask(memory, 0, scratch)
    observe(episode, settings[0].view_kind, settings[0].by_cards, EVERYTHING, observation, mask)
    score = popcount(episode.position.home)
    return reward, episode.allowed == 0, illegal, score, True


@inlined
def _play_block(
    memory: Memory, pool: Pool, actions: Array, autoreset: int, out: Outputs, start: int, stop: int
) -> tuple[int, int]:
    """Return the sets of rows that drew and that rearranged."""
    draws = rearrangements = 0
    for i in range(stop - start):
        row = index(start + i)
        episode, action, reward, illegal = memory.episodes[row], actions[row], 0.0, False
        if episode.allowed and episode.steps < memory.settings[0].step_limit:
            reward, illegal = _step(memory, row, action)
            draws |= (action == DRAW) << i
            rearrangements |= has(REARRANGEMENTS, action) << i
        elif autoreset == NEXT_STEP:
            begin_next(memory, row, pool)
        out.rewards[row], out.shown.illegal[row] = reward, illegal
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
