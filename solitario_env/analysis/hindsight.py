"""Where a game was lost, for a player who had known the order of the stock."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from solitario_env.envs.observing import action_mask
from solitario_env.game.game import Game, Positions, after, ways_on
from solitario_env.game.moves import ACTIONS, Line, Move, is_rearrangement, moves_of
from solitario_env.game.table import pile_at
from solitario_env.solver.solve import Solution, Verdict, solve


def hindsight(game: Game, effort: int) -> tuple[int | None, int | None, Line]:
    """The last position proven winnable, the first proven lost, and a line that wins the first."""
    stages = Positions(game)
    # A work-to-work move is reversible, so it changes no verdict. One position stands for
    # each stretch between other moves, and they are listed from the end of the game.
    ends = [at for at, move in enumerate(game.history) if not is_rearrangement(move)]
    ends = [len(game.history), *reversed(ends)]

    solved: dict[int, Solution] = {}

    def verdict(stretch: int) -> Verdict:
        if stretch not in solved:
            solved[stretch] = solve(stages[ends[stretch]], effort)
        return solved[stretch].verdict

    def proven(wanted: Verdict) -> list[int]:
        return [stretch for stretch, solution in solved.items() if solution.verdict == wanted]

    # Bisect for the end of the lost stretches, then for the start of the won ones. Unknown
    # stretches may mislead either search, so the answer comes from all that they proved.
    stretches = range(len(ends))
    if verdict(0) != Verdict.WINNABLE:
        low = bisect_left(stretches, True, key=lambda at: verdict(at) != Verdict.UNWINNABLE)
        high = min(proven(Verdict.WINNABLE), default=len(ends))
        bisect_left(stretches, True, low, high, key=lambda at: verdict(at) == Verdict.WINNABLE)
    won = min(proven(Verdict.WINNABLE), default=-1)
    lost = max(proven(Verdict.UNWINNABLE), default=-1)
    first_lost = None if lost < 0 else [*ends, -1][lost + 1] + 1
    if won < 0:
        return None, first_lost, ()
    last_winnable, line = allowed_line(stages[ends[won]], solved[won].moves, effort)
    return last_winnable, first_lost, line


# Winning lines that the env's repeat rule allows after a game's history.
#
# The solver plays the bare rules, so its line may begin by undoing the player's last work-to-work
# moves. The env forbids that, but there is often another way to a move that wins.


def allowed_line(game: Game, line: Line, effort: int) -> tuple[int, Line]:
    """Given a line that wins `game`: a number of its moves, and a line that the env allows then.

    That is all its moves, unless its last work-to-work moves barred every way that was found.
    """
    stages = Positions(game)
    played = len(game.history)
    first = played
    while first and is_rearrangement(game.history[first - 1]):
        first -= 1
    # A person may repeat a position. Then it was no game of the env's, and the line stays.
    if _is_allowed(game, line) or not _is_allowed(stages[first], game.history[first:]):
        return played, line
    tried: set[object] = set()
    for moves in range(played, first - 1, -1):
        stage = stages[moves]
        for way in ways_on(stage, lambda each: moves_of(np.flatnonzero(action_mask(each)))):
            if (outcome := effect(after(stage, way[:-1]), way[-1])) not in tried:
                tried.add(outcome)
                solution = solve(after(stage, way), effort)
                if solution.verdict == Verdict.WINNABLE:
                    return moves, way + solution.moves
    # Before the first of those moves nothing is barred.
    solution = solve(stages[first], effort)
    return (first, solution.moves) if solution.moves else (played, line)


def _is_allowed(game: Game, line: Sequence[Move]) -> bool:
    game = game.copy()
    for move in line:
        if not is_rearrangement(move):
            return True  # After this the rule begins anew, and a solver's line repeats nothing.
        if not action_mask(game)[ACTIONS.index(move)]:
            return False
        game.play(move)
    return True


def effect(game: Game, move: Move) -> object:
    """The card that a move takes, and the card that it puts it on."""
    table = game.table
    card = pile_at(table, move.source).top
    return card, pile_at(table, move.destination, card).top
