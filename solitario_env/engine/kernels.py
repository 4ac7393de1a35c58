"""The compiled entry points of the envs. `Batch` owns their arrays and checks their inputs."""

from solitario_env.engine.bits import count, index
from solitario_env.engine.compiling import inlined, kernel
from solitario_env.engine.episode import advance, begin, next_entry, settle
from solitario_env.engine.layout import TO_FOUNDATION, Array, Record
from solitario_env.engine.observation import show

# What `reset_rows` does with a row, beside the entries that a pool may hold.
KEEP = -(2**63)
FROM_STREAM = KEEP + 1
# Rows go through each stage in blocks. A stage that read what the last has only just written, a
# byte here and there, would wait for the processor to finish those writes.
_BLOCK = 32


@inlined
def _step(
    episode: Record, settings: Record, action: int, seen: Array, log: Array
) -> tuple[float, bool]:
    """Play the action if the mask allows it. Return the reward, and whether it was ignored."""
    episode.steps += 1
    if not episode.allowed >> action & 1:
        return 0.0, True
    log[index(episode.moves)] = action
    advance(episode, settings, action, seen)
    reward = (TO_FOUNDATION >> action & 1) * settings.card_reward
    return reward + (episode.position.home == episode.deal.deck) * settings.win_reward, False


@inlined
def _is_full(episode: Record, seen: Array, log: Array) -> bool:
    full: bool = (episode.seen >= len(seen)) | (episode.moves >= len(log))
    return full


@kernel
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
    """Step the first row: the reward, terminated, illegal, the score, and whether to grow."""
    episode = episodes[0]
    reward, illegal = _step(episode, settings[0], action, seen[0], logs[0])
    settle(episode, settings[0].allow_repeats, seen[0], scratch)
    show(episode, settings[0].view_kind, observation, mask)
    full = _is_full(episode, seen[0], logs[0])
    return reward, episode.allowed == 0, illegal, count(episode.position.home), full


@kernel
def step_rows(
    episodes: Array,
    settings: Array,
    seen: Array,
    logs: Array,
    scratch: Array,
    pool: Array,
    packed: Array,
    actions: Array,
    autoreset: bool,
    observations: Array,
    masks: Array,
    numbers: Array,
    flags: Array,
    rewards: Array,
    first: int,
    end: int,
) -> bool:
    """Step rows `first` to `end`, and return whether `seen` or `logs` must grow.

    A row that is over takes its next deal if `autoreset`, and otherwise stays as it is.
    """
    options = settings[0]
    full = False
    for start in range(first, end, _BLOCK):
        stop = min(start + _BLOCK, end)
        for i in range(start, stop):
            row = index(i)
            episode = episodes[row]
            reward, illegal = 0.0, False
            if episode.allowed and episode.steps < options.step_limit:
                reward, illegal = _step(episode, options, actions[row], seen[row], logs[row])
            elif autoreset:
                begin(episode, options, next_entry(episode, pool), packed)
            rewards[row], flags[3, row] = reward, illegal
        for i in range(start, stop):
            settle(episodes[index(i)], options.allow_repeats, seen[index(i)], scratch)
        for i in range(start, stop):
            row = index(i)
            episode = episodes[row]
            show(episode, options.view_kind, observations[row], masks[row])
            numbers[0, row], numbers[1, row] = episode.deal.number, count(episode.position.home)
            flags[0, row], flags[1, row] = episode.allowed == 0, episode.steps >= options.step_limit
            flags[2, row] = episode.position.home == episode.deal.deck
            full |= _is_full(episode, seen[row], logs[row])
    return full


@kernel
def reset_rows(
    episodes: Array,
    settings: Array,
    seen: Array,
    scratch: Array,
    pool: Array,
    packed: Array,
    rows: Array,
    entries: Array,
    chosen: Array,
    observations: Array,
    masks: Array,
    numbers: Array,
) -> None:
    """Begin `rows` anew, each as its entry says, and show them. ~i stands for `chosen[i]`."""
    options = settings[0]
    for i in range(len(rows)):
        row, entry = rows[i], entries[i]
        episode = episodes[row]
        if entry == FROM_STREAM:
            begin(episode, options, next_entry(episode, pool), packed)
        elif entry != KEEP:
            begin(episode, options, entry, chosen)
        settle(episode, options.allow_repeats, seen[row], scratch)
        show(episode, options.view_kind, observations[row], masks[row])
        numbers[0, row], numbers[1, row] = episode.deal.number, count(episode.position.home)
