"""What the network reads from a batch of observations."""

from typing import NamedTuple

import numpy as np

from solitario_agents.ppo.bags import Bags
from solitario_agents.ppo.move_facts import move_facts
from solitario_agents.ppo.move_rows import MOST_MOVE_FACTS
from solitario_env.engine.bits import lowest
from solitario_env.engine.compiling import kernel
from solitario_env.engine.layout import ACTION_COUNT, Array
from solitario_env.engine.reading import read_observations
from solitario_env.engine.rules import legal_actions, load
from solitario_env.engine.value.backdrop import BACKDROP, backdrop_facts
from solitario_env.engine.value.rows import MOST_FACTS
from solitario_env.engine.value.table_facts import table_facts


class Inputs(NamedTuple):
    """The legal moves of all positions are numbered in one run."""

    positions: Bags  # for each position, its facts: the same that `expert` reads
    moves: Bags  # for each move, its facts
    choices: Bags  # for each position, its moves
    owners: Bags  # for each move, its position alone
    actions: Array  # for each move, its action


def inputs(observations: Array) -> Inputs:
    deals, _ = read_observations(observations)
    batch, most = len(deals), len(deals) * ACTION_COUNT
    positions = _empty_bags(batch, MOST_FACTS)
    moves = _empty_bags(most, MOST_MOVE_FACTS)
    firsts, actions = np.empty(batch + 1, np.int64), np.empty(most, np.int64)
    _list_facts(deals, np.zeros(1, BACKDROP), *positions, *moves, firsts, actions)
    total = firsts[-1]
    owners = np.arange(batch, dtype=np.int32).repeat(np.diff(firsts))
    return Inputs(
        positions,
        Bags(moves.rows, moves.starts[: total + 1]),
        Bags(np.arange(total, dtype=np.int32), firsts),
        Bags(owners, np.arange(total + 1)),
        actions[:total],
    )


def _empty_bags(bags: int, largest: int) -> Bags:
    return Bags(np.empty(bags * largest, np.int32), np.empty(bags + 1, np.int64))


@kernel
def _list_facts(
    deals: Array,
    backdrops: Array,
    of_positions: Array,
    position_starts: Array,
    of_moves: Array,
    move_starts: Array,
    firsts: Array,
    actions: Array,
) -> None:
    position_starts[0] = move_starts[0] = firsts[0] = move = 0
    for i in range(len(deals)):
        deal, backdrop, facts = deals[i], backdrops[0], of_positions[position_starts[i] :]
        position = load(deal.start)
        size = backdrop_facts(deal, position, backdrop, facts)
        size = table_facts(deal, position, backdrop, facts, size)
        position_starts[i + 1] = position_starts[i] + size
        legal = legal_actions(deal, position)
        while legal:
            actions[move] = action = lowest(legal)
            legal &= legal - 1
            size = move_facts(deal, position, action, backdrop, of_moves, move_starts[move])
            move += 1
            move_starts[move] = size
        firsts[i + 1] = move
