"""Winning lines that the env's repeat rule allows after a game's history.

The solver plays the bare rules, so its line may begin by undoing the player's last work-to-work
moves. The env forbids that, but there is often another way to a move that wins.
"""

from collections import deque
from collections.abc import Iterator, Sequence

from solitario_env.envs.observing import action_mask
from solitario_env.game.game import Game, Positions, after
from solitario_env.game.moves import ACTIONS, Move, is_rearrangement
from solitario_env.game.table import pile_at
from solitario_env.solver.solve import Verdict, solve

Line = tuple[Move, ...]


def allowed_line(game: Game, line: Line, effort: int) -> tuple[int, Line]:
    """Given a line that wins `game`: a number of its moves, and a line that the env allows then.

    That is all its moves, unless its last work-to-work moves barred every way that was found.
    """
    stages, played = Positions(game), len(game.history)
    first = played
    while first and is_rearrangement(game.history[first - 1]):
        first -= 1
    # A person may repeat a position. Then it was no game of the env's, and the line stays.
    if _is_allowed(game, line) or not _is_allowed(stages[first], game.history[first:]):
        return played, line
    tried: set[object] = set()
    for moves in range(played, first - 1, -1):
        stage = stages[moves]
        for way, outcome in _ways_on(stage):
            if outcome not in tried:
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


def _ways_on(game: Game) -> Iterator[tuple[Line, object]]:
    """Shortest first, the allowed ways to an irreversible move, and what it does."""
    waiting: deque[tuple[Line, Game]] = deque([((), game)])
    seen = {_arrangement(game)}
    while waiting:
        way, stage = waiting.popleft()
        for action in action_mask(stage).nonzero()[0]:
            move = ACTIONS[action]
            if not is_rearrangement(move):
                yield (*way, move), effect(stage, move)
            elif (arrangement := _arrangement(moved := after(stage, [move]))) not in seen:
                seen.add(arrangement)
                waiting.append(((*way, move), moved))


def effect(game: Game, move: Move) -> object:
    """The card that a move takes, and the card that it puts it on."""
    table = game.table
    card = pile_at(table, move.source).top
    return card, pile_at(table, move.destination, card).top


def _arrangement(game: Game) -> object:
    return frozenset(map(tuple, game.table.work))
