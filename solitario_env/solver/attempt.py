"""The searches of one position, with the memory and the effort that they share."""

import functools

import numpy as np

from solitario_env.engine.heap import QUEUED
from solitario_env.engine.layout import CARDS, DEAL, Array, Record
from solitario_env.engine.value.judge import new_judge
from solitario_env.engine.value.network import flattened
from solitario_env.engine.weight_files import VALUE_WEIGHTS, read_weights
from solitario_env.game.rules import STEP_LIMIT
from solitario_env.solver import beam, relaxation
from solitario_env.solver.families import new_family, new_heads
from solitario_env.solver.lines import trace_line

_SPELL = 20_000  # positions between two chances for Python to hear Ctrl-C
_ROOM = 4  # nodes in a layer for each that goes on
_MOST_NODES, _MOST_ANSWERS = 1 << 23, 1 << 26  # 0.6 and 0.5 GB
_WHIM_MEAN, _WHIM_SPREAD = -0.35, 0.25


@functools.cache
def _guide() -> Array:
    return flattened(read_weights(VALUE_WEIGHTS)[0])


class Attempt:
    """Ends with `line` set, with `is_lost` set, or with no effort `left`."""

    def __init__(self, deal: Record, effort: int) -> None:
        self.line: list[int] | None = None
        self.is_lost = False
        self.left = effort
        self._deals = np.array([deal], DEAL)
        self._families, self._heads = (new_family(), new_family()), new_heads()
        self._judge = new_judge(_guide())
        self._relaxation = relaxation.new_relaxation()
        self._passes = 0

    @property
    def is_over(self) -> bool:
        return self.line is not None or self.is_lost or self.left <= 0

    def run_pass(self, width: int, patience: int) -> None:
        """One beam search. `patience` is what each node may spend on the easier game."""
        if self.is_over:
            return
        search = self._new_search(width, patience)
        state = search.state[0]
        while not state["is_over"] and self.left > 0:
            self._make_room()
            search = search._replace(relaxation=self._relaxation)
            self.left -= beam.advance(search, self._deals, min(_SPELL, self.left))
        if state["winner"] >= 0:
            self.line = self._line(search)
        elif state["is_over"] and not state["left_out"]:
            self.is_lost = not any(family.state["overflowed"][0] for family in self._families)

    def _make_room(self) -> None:
        size = len(self._relaxation.answers)
        if size < _MOST_ANSWERS and 2 * self._relaxation.visited[0] > size:
            self._relaxation = relaxation.enlarged(self._relaxation, min(8 * size, _MOST_ANSWERS))

    def _new_search(self, width: int, patience: int) -> beam.Search:
        room = _ROOM * width + 64
        state = np.zeros(1, beam.PASS)
        state["width"], state["room"], state["patience"], state["winner"] = (
            width,
            room,
            patience,
            -1,
        )
        # The guide fears a long waste too little for a player who knows the stock. Each pass
        # corrects that a little differently, so that it does not repeat the last one's mistake.
        self._passes += 1
        whims = np.random.RandomState(self._passes).normal(_WHIM_MEAN, _WHIM_SPREAD, CARDS)
        return beam.Search(
            state,
            np.empty(min(room * CARDS, _MOST_NODES), beam.NODE),
            np.empty(room, QUEUED),
            np.full(4 << room.bit_length(), -1, np.int32),
            np.empty(beam.GRADES, np.int64),
            self._heads,
            *self._families,
            self._relaxation,
            self._judge,
            whims.astype(np.float32),
        )

    def _line(self, search: beam.Search) -> list[int] | None:
        chain, parents = [int(search.state["winner"][0])], search.nodes["parent"]
        while parents[chain[-1]] >= 0:
            chain.append(int(parents[chain[-1]]))
        line = np.empty(STEP_LIMIT, np.uint8)
        length = trace_line(search, self._deals, np.array(chain[::-1]), line)
        return line[:length].tolist() if length >= 0 else None
