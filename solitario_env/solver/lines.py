"""From a chain of families that ends in a win to the moves that play it."""

from solitario_env.engine.bits import index, lowest
from solitario_env.engine.compiling import inlined, kernel
from solitario_env.engine.layout import REARRANGEMENTS, Array, Position, Record
from solitario_env.engine.rules import load, load_work, play, safe_action, with_work
from solitario_env.solver.beam import Search, settled
from solitario_env.solver.families import list_family


@inlined
def _write(line: Array, at: int, action: int) -> None:
    if at < len(line):
        line[index(at)] = action


@inlined
def _way_on(search: Search, deal: Record, position: Position, goal: Position) -> tuple[int, int]:
    """The nearest member of the position's family with an action that leads to the goal."""
    members = search.expanding.members
    for member in range(list_family(search.expanding, deal, position)):
        arranged = with_work(position, load_work(members[member].work))
        actions = members[member].legal & ~REARRANGEMENTS
        while actions:
            action = lowest(actions)
            actions &= actions - 1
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
    deal, members = deals[0], search.expanding.members
    position, length = load(deal.start), 0
    for link in range(len(chain)):
        if link:
            member, action = _way_on(
                search, deal, position, load(search.nodes[chain[link]].position)
            )
            if member < 0:
                return -1
            position = play(deal, with_work(position, load_work(members[member].work)), action)
            step = member + 0
            while step:
                step, length = members[step].parent, length + 1
            _write(line, length, action)
            at, length = length, length + 1
            while member:
                at -= 1
                _write(line, at, members[member].action)
                member = members[member].parent
        safe = safe_action(deal, position, -1)
        while safe:
            _write(line, length, lowest(safe))
            position, length = play(deal, position, lowest(safe)), length + 1
            safe = safe_action(deal, position, -1)
    return length if length <= len(line) else -1
