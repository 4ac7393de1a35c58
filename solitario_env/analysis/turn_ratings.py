"""What the search thinks of the positions of one turn, rated so that they can be compared."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from solitario_env.engine.pool import pack
from solitario_env.engine.position import DEAL, joined
from solitario_env.engine.states import states_at
from solitario_env.game.game import Game
from solitario_env.game.moves import Line, is_rearrangement, moves_of
from solitario_env.game.rules import STEP_LIMIT
from solitario_env.jit import Array
from solitario_env.policies.policy import Value
from solitario_env.policies.searcher import Searcher
from solitario_env.search.afterstates import afterstates_of, distinct_classes, lines_to
from solitario_env.search.race import Race, best_of_each, choices_of
from solitario_env.search.value_network import shipped_network

#: A race that every afterstate enters, with one round.
ALL_ENTER = Race(0, entrants=1000, margin=np.inf, decided=0, trials=1, trace=1, exact=5)
#: A long one, to tell how much one afterstate is worth more than another.
JUDGING = ALL_ENTER._replace(depth=12, round_size=256)
_CANDIDATES = 6  # afterstates of each position


class Best(NamedTuple):
    """The best afterstate of each of some positions."""

    afterstates: Array
    indices: Array  # of each among the afterstates of its position
    chances: Array


def deals_of_turn(games: Sequence[Game]) -> Array:
    """Positions of one turn, the earliest first, packed on one talon so that they compare."""
    deals = np.array([pack(game.table, game.rules) for game in games], DEAL)
    deals["talon"], deals["spots"] = deals[0]["talon"], deals[0]["spots"]
    deals["start"]["drawn"] = deals[0]["start"]["drawn"]
    return deals


def rate_against_each_other(
    afterstates: Array, race: Race, value: Value | None = None, exact: int = 0
) -> Array:
    """The chances of some afterstates of one turn. The default value is the shipped network."""
    # A player who draws may leave a safe card in the waste, which makes another afterstate.
    firsts, classes = distinct_classes(afterstates, afterstates["start"]["waste"])
    searcher = Searcher(value or shipped_network(), race, exact)
    return searcher.chances_of(afterstates[firsts], np.zeros_like(firsts))[classes]


def best_from(deals: Array, drawn_from: Array, race: Race) -> Best:
    """The best afterstate of each of a turn's positions, and then each that is `drawn_from`.

    The best few of each run in one race, so an afterstate that two positions reach has one chance.
    """
    children, parents = afterstates_of(deals)
    children = joined([children, drawn_from])
    parents = np.r_[parents, len(deals) + np.arange(len(drawn_from))]
    rows = best_of_each(shipped_network().of_deals(children), parents, _CANDIDATES)
    chances = rate_against_each_other(children[rows], race)
    best = best_of_each(chances, parents[rows])
    return Best(children[rows[best]], choices_of(rows[best], parents), chances[best])


def line_to(deal: Array, index: int) -> Line:
    """The moves to one of the afterstates of `deal`, a batch of one, and the draw."""
    (line,), (length,) = lines_to(states_at(deal), np.array([index]), STEP_LIMIT)
    return moves_of(line[:length])


def up_to_an_irreversible_move(line: Line, after: int = 0) -> Line:
    """The first that comes after so many moves."""
    return line[: [*map(is_rearrangement, line)].index(False, after) + 1]
