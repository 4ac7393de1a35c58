"""`solve`: ever wider searches, until one wins, one proves a loss, or the effort is spent."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from itertools import chain, repeat

from solitario_env.engine.packing import pack
from solitario_env.game.game import Game
from solitario_env.game.moves import ACTIONS, Move
from solitario_env.game.rules import STANDARD, Rules
from solitario_env.game.starts import Start
from solitario_env.solver.attempt import Attempt
from solitario_env.support.checks import whole_number
from solitario_env.support.efforts import SOLVE_EFFORT

#: Each pass's width, and its node budget for the relaxation. The last is repeated. Narrow passes
#: find most wins. What is left is mostly lost, which only a wide enough pass can prove.
_PASSES = [
    *((16, 0), (32, 0), (64, 0), (128, 0), (256, 30), (512, 100), (1024, 100), (2048, 200)),
    *((4096, 300), (16_384, 1000), (100_000, 2000), (500_000, 2000)),
]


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
        return Solution(
            Verdict.WINNABLE, tuple(ACTIONS[action] for action in attempt.line), positions
        )
    return Solution(Verdict.UNWINNABLE if attempt.is_lost else Verdict.UNKNOWN, (), positions)
