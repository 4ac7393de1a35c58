"""From a chain of equivalence classes that ends in a win to the moves that play it."""

from solitario_env.engine.actions import ALL_ACTIONS, REARRANGEMENTS
from solitario_env.engine.rules import play
from solitario_env.engine.state import Position, load, load_work, with_work
from solitario_env.jit.arrays import Array, Record
from solitario_env.jit.bits import index, lsb, members
from solitario_env.jit.decorators import inlined, kernel
from solitario_env.search.equivalence import list_class, write_way
from solitario_env.search.safe_moves import safe_action
from solitario_env.solver.beam import Search, settled


@inlined
def _write(line: Array, at: int, action: int) -> None:
    if at < len(line):
        line[index(at)] = action


@inlined
def _way_on(search: Search, deal: Record, position: Position, goal: Position) -> tuple[int, int]:
    """The nearest member of the position's class with an action that leads to the goal."""
    listed = search.expanding.members
    for member in range(list_class(search.expanding, deal, position)):
        arranged = with_work(position, load_work(listed[member].work))
        for action in members(listed[member].legal & ~REARRANGEMENTS):
            after = settled(search, deal, play(deal, arranged, action))
            if (after.waste, after.drawn) == (goal.waste, goal.drawn) and after.work == goal.work:
                return member, action
    return -1, 0


@kernel
def trace_line(search: Search, deals: Array, chain: Array, line: Array) -> int:
    """Write the actions through the nodes of `chain`; return their number, or -1 if too many.

    Between two moves that cannot be played back, the line takes a shortest way. So it repeats no
    position, and the repeat rule bars none of its moves.
    """
    deal, listed = deals[0], search.expanding.members
    position, length = load(deal.start), 0
    for link in range(len(chain)):
        if link:
            member, action = _way_on(
                search, deal, position, load(search.nodes[chain[link]].position)
            )
            if member < 0:
                return -1
            position = play(deal, with_work(position, load_work(listed[member].work)), action)
            length = write_way(search.expanding, member, action, line, length)
        safe = safe_action(deal, position, ALL_ACTIONS)
        while safe:
            _write(line, length, lsb(safe))
            position, length = play(deal, position, lsb(safe)), length + 1
            safe = safe_action(deal, position, ALL_ACTIONS)
    return length if length <= len(line) else -1
