"""The owner of an exact search's memory and effort."""

from collections.abc import Callable
from fractions import Fraction
from math import factorial
from typing import Any

import numpy as np

from solitario_env.engine.position import DEAL, stock_sizes, waste_sizes
from solitario_env.game.rules import STEP_LIMIT
from solitario_env.jit.arrays import Array, Record
from solitario_env.search.equivalence import new_listing
from solitario_env.search.exact import expectimax
from solitario_env.search.exact.best_lines import trace_best_line
from solitario_env.search.exact.classes import new_classes
from solitario_env.search.exact.expectimax import ANY_ACTION, STOPPED
from solitario_env.search.exact.memo import ENTRY, copy_entries
from solitario_env.search.exact.nodes import LARGEST_STOCK, NODE, ROOT

_FIRST_ENTRIES, _MOST_ENTRIES = 1 << 12, 1 << 24  # 0.54 GB, and 0.13 more while it grows
_CLASS_ROOMS = 1 << 12, 1 << 16, 1 << 20  # the last takes 0.28 GB, with its lists
_SMALL_STOCK = 6  # A larger one skips the first room.
_CHUNK = 200_000  # positions between two chances for Python to hear Ctrl-C


class ExactSolver:
    """Values a deal's start and any position that can follow it, out of one supply of effort."""

    _search: expectimax.Search
    _spent: int  # since the memo was empty

    def __init__(self, deal: Record, effort: int) -> None:
        self.left = effort if stock_sizes(deal) <= LARGEST_STOCK else 0
        talon, drawn = deal["talon"], deal["start"]["drawn"]
        waste = talon[:drawn][deal["start"]["waste"] >> np.arange(drawn) & 1 == 1]
        stock = np.sort(talon[drawn : deal["spots"]])[:LARGEST_STOCK]
        roots, labels = np.zeros(1, ROOT), np.arange(1, len(stock) + 1)
        roots["deal"], roots["cards"][0, labels], roots["labels"][0, stock] = deal, stock, labels
        roots["deal"]["talon"][0, : len(waste)] = waste
        self._roots, self._rooms = roots, list(_CLASS_ROOMS[len(stock) > _SMALL_STOCK :])
        self._begin()

    def value(self, deal: Record, action: int = ANY_ACTION) -> Fraction | None:
        """The chance of winning from a deal's start; None if the effort or the memory ran out."""
        count = self._run(expectimax.count_wins, np.array([deal], DEAL), action)
        return None if count is None else Fraction(count, factorial(stock_sizes(deal)))

    def best_line(self, deal: Record) -> list[int] | None:
        """Best actions from a deal's start, up to and including a draw, or else to the win.

        They repeat no position and keep to the deal's `barred`. The result is None if the
        game is lost or the effort ran out.
        """
        deals, line = np.array([deal], DEAL), np.empty(STEP_LIMIT, np.uint8)
        if count := self._run(expectimax.count_wins, deals, ANY_ACTION):
            length = self._run(trace_best_line, deals, count, new_listing(), line)
            return line[:length].tolist() if length else None
        return None

    def action_values(self, deal: Record, actions: list[int]) -> list[Fraction] | None:
        """The value of each of some legal actions."""
        self.value(deal)  # The best moves leave bounds that make the others quick.
        found = [value for action in actions if (value := self.value(deal, action)) is not None]
        return found if len(found) == len(actions) else None

    def _run(self, kernel: Callable[..., int], *arguments: Any) -> int | None:
        while self.left > 0:
            self._make_room()
            state, allowed = self._search.state, min(self.left, _CHUNK, len(self._search.memo))
            state["left"] = allowed
            # A search that was stopped begins again, and the memo soon brings it to where it was.
            result = kernel(self._search, *arguments)
            spent = allowed - int(state["left"][0])
            self.left, self._spent = self.left - spent, self._spent + spent
            if self._search.classes.state["is_full"][0]:
                self._begin()
            elif result != STOPPED:
                return result
        return None

    def _begin(self) -> None:
        """Forget everything, and take more room for classes; or give up if there is no more."""
        if not self._rooms:
            self.left = 0
            return
        room, self._spent = self._rooms.pop(0), 0
        self._search = expectimax.Search(
            np.zeros(1, expectimax.STATE),
            self._roots,
            np.zeros(_FIRST_ENTRIES, ENTRY),
            new_classes(room),
            stack=np.empty(room // 4, NODE),
            reached=np.empty(room // 4, NODE),
            seen=np.zeros(room // 2, expectimax.SEEN),
        )

    def _make_room(self) -> None:
        old = self._search.memo
        if len(old) < _MOST_ENTRIES and self._spent >= len(old):
            memo = np.zeros(4 * len(old), ENTRY)
            for start in range(0, len(old), _CHUNK):
                copy_entries(old[start : start + _CHUNK], memo)
            self._search = self._search._replace(memo=memo)


def solver_of_turn(afterstates: Array, effort: int) -> ExactSolver:
    """One solver for all the afterstates of a turn. The longest waste holds every other's."""
    return ExactSolver(afterstates[waste_sizes(afterstates).argmax()], effort)
