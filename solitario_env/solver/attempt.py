"""The searches of one position, with the memory and the effort that they share."""

import numpy as np

from solitario_env.engine.card_sets import CARDS
from solitario_env.engine.position import DEAL, load
from solitario_env.game.rules import STEP_LIMIT
from solitario_env.jit.arrays import Array, Record
from solitario_env.jit.decorators import kernel
from solitario_env.jit.heap import QUEUED
from solitario_env.search.equivalence import Listings, list_class, new_listings
from solitario_env.search.lines import trace_line, write_safe_moves
from solitario_env.search.value_network import shipped_network
from solitario_env.solver import beam, relaxation

_CHUNK = 20_000  # positions between two chances for Python to hear Ctrl-C
_ROOM = 4  # nodes in a layer for each that goes on
_MOST_NODES, _MOST_ANSWERS = 1 << 23, 1 << 26  # 0.6 and 0.5 GB
_NOISE_MEAN, _NOISE_SPREAD = -0.35, 0.25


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
            *self._listings,
            self._relaxation,
            self._evaluator,
            noise.astype(np.float32),
        )

    def _line(self, search: beam.Search) -> list[int] | None:
        chain, parents = [int(search.state["winner"][0])], search.nodes["parent"]
        while parents[chain[-1]] >= 0:
            chain.append(int(parents[chain[-1]]))
        line, goals = np.empty(STEP_LIMIT, np.uint8), search.nodes["position"][chain[::-1][1:]]
        length = _trace(self._listings, self._deals, goals, line)
        return line[:length].tolist() if 0 <= length <= len(line) else None


@kernel
def _trace(listings: Listings, deals: Array, goals: Array, line: Array) -> int:
    deal = deals[0]
    position, length = write_safe_moves(deal, load(deal.start), line, 0)
    size = list_class(listings.expanding, deal, position)
    return trace_line(listings, size, deal, position, goals, line, length)
