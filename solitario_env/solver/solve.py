"""`solve`: ever wider searches, until one wins, one proves a loss, or the effort is spent."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from itertools import chain, repeat

import numpy as np

from solitario_env.engine.pool import pack
from solitario_env.engine.position import CARDS, DEAL, load
from solitario_env.game.game import Game
from solitario_env.game.moves import Move, moves_of
from solitario_env.game.rules import SOLVE_EFFORT, STANDARD, STEP_LIMIT, Rules
from solitario_env.game.starts import Start
from solitario_env.jit import Array, Record, kernel
from solitario_env.jit.heap import QUEUED
from solitario_env.search.equivalence import (
    Listings,
    list_class,
    new_listings,
    trace_line,
    write_safe_moves,
)
from solitario_env.search.value_network import shipped_network
from solitario_env.solver import beam, relaxation
from solitario_env.support.checks import whole_number

#: Each pass's width, and its node budget for the relaxation. The last is repeated. Narrow passes
#: find most wins. What is left is mostly lost, which only a wide enough pass can prove.
_PASSES = [
    *((16, 0), (32, 0), (64, 0), (128, 0), (256, 30), (512, 100), (1024, 100), (2048, 200)),
    *((4096, 300), (16_384, 1000), (100_000, 2000), (500_000, 2000)),
]

_CHUNK = 20_000  # positions between two chances for Python to hear Ctrl-C
_ROOM = 4  # nodes in a layer for each that goes on
_MOST_NODES, _MOST_ANSWERS = 1 << 23, 1 << 26  # 0.6 and 0.5 GB
_NOISE_MEAN, _NOISE_SPREAD = -0.35, 0.25


class Verdict(StrEnum):
    """What the solver found. Each member equals its text."""

    WINNABLE = "winnable"
    UNWINNABLE = "unwinnable"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Solution:
    """A verdict, and for a winnable position the `moves` that win from it.

    `positions` counts those that were searched, which is a measure of difficulty.
    """

    verdict: Verdict
    moves: tuple[Move, ...] = ()
    positions: int = field(default=0, compare=False)

    def __repr__(self) -> str:
        return f"<{self.verdict}{f' in {len(self.moves)} moves' if self.moves else ''}>"


def solve(
    game: Game | Start, effort: int = SOLVE_EFFORT, *, rules: Rules | None = None
) -> Solution:
    """Decide whether a game can still be won by a player who knows the order of the stock.

    Args:
        game: a `Game`, which is not changed, or a start such as a deal's number.
        effort: about how many positions to search at most. The same input gives the same result.
        rules: the size of the game, for a start. The default is the standard one.

    Returns:
        A solution. Its `verdict` is "winnable", "unwinnable", or "unknown" if the effort was not
        enough. For a winnable game, its `moves` win. Its `positions` is how many were searched.
    """
    effort = whole_number("effort", effort, 1)
    if not isinstance(game, Game):
        game = Game(game, STANDARD if rules is None else rules)
    elif rules not in (None, game.rules):
        raise ValueError(f"rules is {rules}, but the game has {game.rules}")

    attempt = Attempt(pack(game.table, game.rules), effort)
    passes = chain(_PASSES, repeat(_PASSES[-1]))
    while not attempt.is_over:
        attempt.run_pass(*next(passes))
    positions = effort - attempt.left
    if attempt.line is not None:
        return Solution(Verdict.WINNABLE, moves_of(attempt.line), positions)
    return Solution(Verdict.UNWINNABLE if attempt.is_lost else Verdict.UNKNOWN, (), positions)


class Attempt:
    """Ends with `line` set, with `is_lost` set, or with no effort `left`."""

    def __init__(self, deal: Record, effort: int) -> None:
        self.line: list[int] | None = None
        self.is_lost = False
        self.left = effort
        self._deals = np.array([deal], DEAL)
        self._listings = new_listings()
        self._evaluator = shipped_network().evaluator()
        self._relaxation = relaxation.new_relaxation()
        self._passes = 0

    @property
    def is_over(self) -> bool:
        return self.line is not None or self.is_lost or self.left <= 0

    def run_pass(self, width: int, node_budget: int) -> None:
        """One beam search. `node_budget` is what each node may spend on the relaxation."""
        if self.is_over:
            return
        search = self._new_search(width, node_budget)
        state = search.state[0]
        while not state["is_over"] and self.left > 0:
            self._make_room()
            search = search._replace(relaxation=self._relaxation)
            self.left -= beam.advance(search, self._deals, min(_CHUNK, self.left))
        if state["winner"] >= 0:
            self.line = self._line(search)
        elif state["is_over"] and not state["left_out"]:
            self.is_lost = not any(listing.state["overflowed"][0] for listing in self._listings[1:])

    def _make_room(self) -> None:
        size = len(self._relaxation.answers)
        if size < _MOST_ANSWERS and 2 * self._relaxation.visited[0] > size:
            self._relaxation = relaxation.enlarged(self._relaxation, min(8 * size, _MOST_ANSWERS))

    def _new_search(self, width: int, node_budget: int) -> beam.Search:
        room = _ROOM * width + 64
        state = np.zeros(1, beam.PASS)
        state["width"], state["room"], state["node_budget"] = width, room, node_budget
        state["winner"] = -1
        # The network fears a long waste too little for a player who knows the stock. Each pass
        # corrects that a little differently, so that it does not repeat the last one's mistake.
        self._passes += 1
        noise = np.random.RandomState(self._passes).normal(_NOISE_MEAN, _NOISE_SPREAD, CARDS)
        return beam.Search(
            state,
            np.empty(min(room * CARDS, _MOST_NODES), beam.NODE),
            np.empty(room, QUEUED),
            np.full(4 << room.bit_length(), -1, np.int32),
            np.empty(beam.GRADES, np.int64),
            self._listings,
            self._relaxation,
            self._evaluator,
            noise.astype(np.float32),
        )

    def _line(self, search: beam.Search) -> list[int] | None:
        chain = [int(search.state["winner"][0])]
        parents = search.nodes["parent"]
        while parents[chain[-1]] >= 0:
            chain.append(int(parents[chain[-1]]))
        line = np.empty(STEP_LIMIT, np.uint8)
        goals = search.nodes["position"][chain[::-1][1:]]
        length = _trace(self._listings, self._deals, goals, line)
        return line[:length].tolist() if 0 <= length <= len(line) else None


@kernel
def _trace(listings: Listings, deals: Array, goals: Array, line: Array) -> int:
    deal = deals[0]
    position, length = write_safe_moves(deal, load(deal.start), line, 0)
    size = list_class(listings.expanding, deal, position)
    return trace_line(listings, size, deal, position, goals, line, length)
