"""The default efforts, apart so that a command's help loads no Numba."""

SOLVE_EFFORT = 30_000_000
#: A review solves about ten positions near the turn of a game, where they are hardest.
REVIEW_EFFORT = 500_000
EXACT_EFFORT = 30_000_000
