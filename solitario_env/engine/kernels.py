"""The compiled entry points of the envs. `Batch` owns their arrays and checks their inputs."""

from solitario_env.engine.bits import index
from solitario_env.engine.compiling import called, inlined, kernel
from solitario_env.engine.episode import advance, begin, draw_deal, is_won, score, take_deal
from solitario_env.engine.layout import ACTION_COUNT, Array, Record
from solitario_env.engine.observation import write_observation
from solitario_env.engine.rules import load

# What `reset_rows` does with a row, beside the entries that a pool may hold.
KEEP = -(2**63)
FROM_STREAM = KEEP + 1


@called
def _show(episode: Record, view: int, observation: Array, mask: Array) -> None:
    write_observation(episode.deal, load(episode.position), episode.legal, view, observation)
    allowed = episode.allowed
    for action in range(ACTION_COUNT):
        mask[action] = allowed >> action & 1


@inlined
def _step(
    episode: Record, settings: Record, action: int, seen: Array, log: Array, scratch: Array
) -> tuple[float, bool]:
    """Play the action if the mask allows it. Return the reward, and whether it was ignored."""
    episode.steps += 1
    if not episode.allowed >> action & 1:
        return 0.0, True
    before = score(episode)
    log[index(episode.moves)] = action
    advance(episode, action, settings.allow_repeats, seen, scratch)
    reward = (score(episode) - before) * settings.card_reward
    return reward + is_won(episode) * settings.win_reward, False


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
    reward, illegal = _step(episode, settings[0], action, seen[0], logs[0], scratch)
    _show(episode, settings[0].view_kind, observation, mask)
    full = _is_full(episode, seen[0], logs[0])
    return reward, episode.allowed == 0, illegal, score(episode), full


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
    for i in range(first, end):
        row = index(i)
        episode = episodes[row]
        reward, illegal = 0.0, False
        if episode.allowed and episode.steps < options.step_limit:
            reward, illegal = _step(episode, options, actions[row], seen[row], logs[row], scratch)
        elif autoreset:
            draw_deal(episode, options, pool, packed)
            begin(episode, options.allow_repeats, seen[row], scratch)
        _show(episode, options.view_kind, observations[row], masks[row])
        rewards[row] = reward
        numbers[0, row], numbers[1, row] = episode.deal.number, score(episode)
        flags[0, row], flags[1, row] = episode.allowed == 0, episode.steps >= options.step_limit
        flags[2, row], flags[3, row] = is_won(episode), illegal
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
            draw_deal(episode, options, pool, packed)
        elif entry != KEEP:
            take_deal(episode, options, entry, chosen)
        if entry != KEEP:
            begin(episode, options.allow_repeats, seen[row], scratch)
        _show(episode, options.view_kind, observations[row], masks[row])
        numbers[0, row], numbers[1, row] = episode.deal.number, score(episode)
