"""The compiled side of `States`, which owns these arrays and checks the inputs."""

from solitario_env.engine.encode import EVERYTHING
from solitario_env.engine.kernels import observe, prepare_observing
from solitario_env.engine.pool import Pool
from solitario_env.engine.position import (
    CARDS,
    DEAL,
    PILES,
    Position,
    arrangement_key,
    card_at,
    deal_numbered,
    load,
    load_work,
    store,
    store_work,
    with_work,
)
from solitario_env.engine.rules import (
    ACTION_COUNT,
    DRAW,
    REARRANGEMENTS,
    legal_actions,
    play,
    rearranged,
    store_mask,
    unless_stuck,
    without_repeats,
)
from solitario_env.jit import Array, Record, called, inlined, kernel, record_type
from solitario_env.jit.bits import GOLDEN_GAMMA, has, index, members, mix, wrapping_add

#: One game. With its trail (see `engine.pool`), `deal.start` leads to the present position.
STATE = record_type(deal=DEAL, work=("i8", PILES), allowed="i8")
NO_FAULT = -1


@inlined
def position_of(state: Record) -> Position:
    """Where a `STATE` stands now."""
    return with_work(load(state.deal.start), load_work(state.work))


@called
def _settle(state: Record, trail: Array, allow_repeats: bool, seen: Array, scratch: Array) -> int:
    """Follow the trail to fill in `work` and `allowed`, and return the trail's length."""
    work, length = load_work(state.deal.start.work), 0
    while trail[index(length)]:
        seen[index(length)] = arrangement_key(work)
        work, length = rearranged(work, trail[index(length)]), length + 1
    store_work(state.work, work)
    position = position_of(state)
    legal = allowed = legal_actions(state.deal, position)
    if not allow_repeats:
        allowed = without_repeats(work, legal, seen, length)
    state.allowed = unless_stuck(state.deal, position, legal, allowed, scratch) & ~state.deal.barred
    return length


@inlined
def _copy_trail(source: Array, destination: Array) -> int:
    length = 0
    while source[index(length)]:
        destination[index(length)] = source[index(length)]
        length += 1
    return length


@kernel
def begin(
    pool: Pool,
    ranks: int,
    piles: int,
    allow_repeats: bool,
    states: Array,
    trails: Array,
    seen: Array,
    scratch: Array,
) -> None:
    """Fill `states`, and the zeros of `trails`, from the entries of a pool."""
    for row in range(len(states)):
        entry = pool.entries[row]
        if entry >= 0:
            deal_numbered(states[row].deal, entry, ranks, piles)
        else:
            states[row].deal = pool.packed[~entry]
            _copy_trail(pool.trails[~entry], trails[row])
        _settle(states[row], trails[row], allow_repeats, seen, scratch)


@kernel
def step(
    states: Array,
    trails: Array,
    actions: Array,
    allow_repeats: bool,
    children: Array,
    child_trails: Array,
    seen: Array,
    scratch: Array,
) -> tuple[int, int]:
    """Return the first row whose action is refused, or `NO_FAULT`; and the longest trail.

    `child_trails` comes as zeros, with room for one more action than the longest trail so far.
    """
    longest = 0
    for row in range(len(states)):
        state, child, trail, action = states[row], children[row], child_trails[row], actions[row]
        if not 0 <= action < ACTION_COUNT or (state.allowed and not has(state.allowed, action)):
            return row, 0
        child.deal = state.deal
        if not state.allowed:
            _copy_trail(trails[row], trail)
        elif has(REARRANGEMENTS, action) and not allow_repeats:
            trail[_copy_trail(trails[row], trail)], child.deal.barred = action, 0
        else:
            store(child.deal.start, play(state.deal, position_of(state), action))
            child.deal.number, child.deal.barred = -1, 0
        longest = max(longest, _settle(child, trail, allow_repeats, seen, scratch))
    return NO_FAULT, longest


@kernel
def put_each_card_next(states: Array, copies: Array, parents: Array) -> None:
    """Copy each state that may draw once for each card of its stock, with that card on top.

    The copies go by card number, so that their order tells nothing of the stock's.
    """
    size = 0
    for row in range(len(states)):
        deal = states[row].deal
        if not has(states[row].allowed, DRAW):
            continue
        stock, top = 0, deal.start.drawn
        for spot in range(top, deal.spots):
            stock |= 1 << card_at(deal, spot)
        for number in members(stock):
            copies[size], parents[size] = states[row], row
            talon = copies[size].deal.talon
            for spot in range(top, deal.spots):
                if talon[spot] == number:
                    talon[spot], talon[top] = talon[top], number
            size += 1


@kernel
def write_masks(states: Array, masks: Array) -> None:
    for row in range(len(states)):
        store_mask(masks[row], states[row].allowed)


@inlined
def _chained(key: int, part: int) -> int:
    return mix(wrapping_add(key, GOLDEN_GAMMA)) ^ part


@kernel
def write_keys(states: Array, keys: Array) -> None:
    """Hash the rules, the foundations, the piles in their order, and the cards of the waste."""
    for row in range(len(states)):
        deal, position = states[row].deal, position_of(states[row])
        key = _chained(deal.piles << CARDS | deal.deck, position.home)
        for pile in position.work:
            key = _chained(key, pile)
        for spot in members(position.waste):
            key = _chained(key, card_at(deal, spot))
        keys[row] = mix(key)


@kernel
def write_observations(
    states: Array, view: int, by_cards: bool, episodes: Array, mask: Array, observations: Array
) -> None:
    """The env's own encoder does it, on one spare episode."""
    episode = episodes[0]
    for row in range(len(states)):
        position = position_of(states[row])
        episode.deal = states[row].deal
        store(episode.position, position)
        episode.legal = legal_actions(episode.deal, position)
        prepare_observing(episode, view, by_cards)
        observe(episode, view, by_cards, EVERYTHING, observations[row], mask)
