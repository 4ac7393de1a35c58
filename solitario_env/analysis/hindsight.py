"""Where a game was lost, for a player who had known the order of the stock."""

from bisect import bisect_left

from solitario_env.analysis.detours import allowed_line
from solitario_env.game.game import Game, Positions
from solitario_env.game.moves import Move, is_rearrangement
from solitario_env.solver.solve import Solution, Verdict, solve


def hindsight(game: Game, effort: int) -> tuple[int | None, int | None, tuple[Move, ...]]:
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
    won, lost = (
        min(proven(Verdict.WINNABLE), default=-1),
        max(proven(Verdict.UNWINNABLE), default=-1),
    )
    first_lost = None if lost < 0 else [*ends, -1][lost + 1] + 1
    if won < 0:
        return None, first_lost, ()
    last_winnable, line = allowed_line(stages[ends[won]], solved[won].moves, effort)
    return last_winnable, first_lost, line
