"""The compiled side of `Solitario-Turn-v0`. `TurnBatch` owns its arrays.

A step plays no single moves. It puts the game in the chosen afterstate, which the last search has
left in the row's offer, and draws. The row's log gets `TURN` and that afterstate's index among all
of its turn. From those the moves can be traced, if anyone asks for them.
"""

from typing import NamedTuple

from solitario_env.engine.encode_cards import encode_cards, place_cards
from solitario_env.engine.fields import RECALL
from solitario_env.engine.kernels import (
    DONE,
    FULL,
    NEXT_STEP,
    SAME_STEP,
    TAKEN,
    Memory,
    Outputs,
    Shown,
    begin_next,
    renew_mask,
    report_end,
    report_infos,
    reward,
    score,
    snapshot_row,
)
from solitario_env.engine.pool import Pool
from solitario_env.engine.position import POSITION, load, stock_size, store, store_work
from solitario_env.engine.rules import DRAW, play
from solitario_env.jit import Array, Record, called, inlined, kernel, record_type
from solitario_env.jit.bits import fetch_and_add, index, popcount
from solitario_env.search.turns import DEFAULT_LIMIT, NO_ROOM, TurnSearch, afterstate, search_turn

#: In a log, this is no action.
TURN = 255
#: What a row does next: play its action, go on after that, begin a new game, show its turn, or
#: nothing more.
ACT, GO_ON, BEGIN, SHOW, FINISHED = range(5)
OFFERED = record_type(position=POSITION, choice="i8")
#: `count` is that of its offer. `paid` is the score that has been rewarded.
ROW = record_type(stage="i8", count="i8", paid="i8")
_BLOCK = 8  # rows that a thread takes at a time


class Workspace(NamedTuple):
    """What one thread needs."""

    turn: TurnSearch
    scratch: Array  # for `renew_mask`
    games: Array  # (1,) of STATE: the row that is being searched
    trail: Array
    groups: Array  # (2, CARDS + 1) int64: for each size of the waste, afterstates found and passed


@inlined
def _rounds_kept(found: Array, room: int) -> tuple[int, int]:
    """How many whole rounds of one afterstate from each group fit, and the room that is left."""
    rounds = 0
    while True:
        groups = 0
        for size in found:
            groups += size > rounds
        if not 0 < groups <= room:
            return rounds, room
        rounds, room = rounds + 1, room - groups


@inlined
def _fill_offer(turn: TurnSearch, game: Record, trail: Array, groups: Array, offer: Array) -> int:
    """Search the turn of a `STATE`. Return how many afterstates its offer has, or `NO_ROOM`.

    They may not all fit. They are then grouped by the size of their waste, and each round takes the
    nearest one that is left in each group.
    """
    count = search_turn(turn, game, trail, DEFAULT_LIMIT, 0)
    kept = 0
    found = groups[0]
    passed = groups[1]
    groups[:, :] = 0
    for choice in range(count):
        found[popcount(afterstate(turn, choice).waste)] += 1
    rounds, spare = _rounds_kept(found, len(offer)) if count > len(offer) else (count, 0)
    for choice in range(count):
        group = popcount(afterstate(turn, choice).waste)
        passed[group] += 1
        if passed[group] <= rounds + (spare > 0):
            spare -= passed[group] > rounds
            store(offer[index(kept)].position, afterstate(turn, choice))
            offer[index(kept)].choice = choice
            kept += 1
    return kept or NO_ROOM


@inlined
def _search(memory: Memory, row: int, space: Workspace, offer: Array) -> int:
    """Fill the offer of a game that is not over. Return its size, or `NO_ROOM`."""
    episode = memory.episodes[row]
    game = space.games[0]
    game.deal, game.allowed = episode.deal, episode.allowed
    store_work(game.work, load(episode.position).work)
    snapshot_row(memory, row, game.deal, space.trail)
    return _fill_offer(space.turn, game, space.trail, space.groups, offer)


@inlined
def _play_turn(memory: Memory, row: int, scratch: Array, offered: Record) -> None:
    episode = memory.episodes[row]
    position = load(offered.position)
    if stock_size(episode.deal, position):
        position = play(episode.deal, position, DRAW)
    store(episode.position, position)
    memory.logs[row, episode.moves] = TURN
    memory.logs[row, episode.moves + 1] = offered.choice
    episode.moves += 2
    episode.seen = 0
    renew_mask(memory, row, scratch)


@inlined
def _go_to_a_choice(memory: Memory, row: int, space: Workspace, offer: Array, may_end: bool) -> int:
    """Play the turns that have one afterstate. Return the size of the offer, or `NO_ROOM`.

    Unless it `may_end`, a game with no choice at all stops before its last draw.
    """
    episode = memory.episodes[row]
    while episode.allowed:
        count = _search(memory, row, space, offer)
        if count != 1 or not (may_end or stock_size(episode.deal, load(episode.position)) > 1):
            return count
        _play_turn(memory, row, space.scratch, offer[0])
    store(offer[0].position, load(episode.position))  # The last observation shows the end.
    return 0


@called
def _observe(deal: Record, words: Array, offer: Array, count: int, observation: Array) -> None:
    """The observation has zeros, or an earlier step's rows, none of which begins with a 0."""
    for slot in range(len(offer)):
        if slot < count:
            place_cards(words, deal, load(offer[slot].position), RECALL)
            encode_cards(words, deal, load(offer[slot].position), RECALL, observation[slot])
        elif observation[slot, 0]:
            observation[slot, :] = 0
        else:
            return


@called
def _report(episode: Record, row: int, offer: Array, count: int, shown: Shown) -> None:
    _observe(episode.deal, episode.words, offer, max(count, 1), shown.observations[row])
    for slot in range(len(offer)):
        shown.masks[row, slot] = slot < count
    report_infos(episode, row, shown)


@kernel
def step_turns(
    memory: Memory,
    space: Workspace,
    pool: Pool,
    rows: Array,
    offers: Array,
    actions: Array,
    autoreset: int,
    out: Outputs,
    final: Shown,
    counters: Array,
) -> None:
    """Take each row on from its stage. The other arguments are as for `step_rows`.

    A row whose ending needs more room than `space` has stays at its stage, and sets `FULL`.
    """
    settings = memory.settings[0]
    start = fetch_and_add(counters, TAKEN, _BLOCK)
    while start < len(rows):
        stop = min(start + _BLOCK, len(rows))
        for row in range(start, stop):
            own = rows[row]
            episode = memory.episodes[row]
            offer = offers[row]
            if own.stage == ACT:
                is_live = episode.allowed != 0 and episode.steps < settings.step_limit
                out.rewards[row], out.terminated[row], out.truncated[row] = 0, False, False
                out.shown.illegal[row] = is_live and actions[row] >= own.count
                episode.steps += is_live
                own.stage = GO_ON if is_live else BEGIN if autoreset == NEXT_STEP else SHOW
                if is_live and not out.shown.illegal[row]:
                    _play_turn(memory, row, space.scratch, offer[index(actions[row])])
            while own.stage != FINISHED:
                if own.stage == BEGIN:
                    begin_next(memory, row, pool)
                    renew_mask(memory, row, space.scratch)
                    own.stage = SHOW
                    own.paid = score(episode)
                has_played = own.stage == GO_ON and not out.shown.illegal[row]
                own.count = _go_to_a_choice(memory, row, space, offer, has_played)
                if own.count == NO_ROOM:
                    counters[FULL] = 1
                    break
                if has_played:
                    out.rewards[row] = reward(episode, settings, score(episode) - own.paid)
                    own.paid = score(episode)
                if own.stage == GO_ON and report_end(memory, row, out) and autoreset == SAME_STEP:
                    _report(episode, row, offer, own.count, final)
                    final.illegal[row] = out.shown.illegal[row]
                    out.shown.illegal[row] = False
                    own.stage = BEGIN
                else:
                    _report(episode, row, offer, own.count, out.shown)
                    own.stage = FINISHED
        fetch_and_add(counters, DONE, stop - start)
        start = fetch_and_add(counters, TAKEN, _BLOCK)


@kernel
def write_offers(
    turn: TurnSearch,
    games: Array,
    trails: Array,
    groups: Array,
    words: Array,
    offers: Array,
    observations: Array,
) -> None:
    """What the env would show of some `STATE`s, where they have a choice. All comes as zeros."""
    for row in range(len(games)):
        if stock_size(games[row].deal, load(games[row].deal.start)):
            count = _fill_offer(turn, games[row], trails[row], groups, offers[row])
            _observe(games[row].deal, words, offers[row], count, observations[row])
