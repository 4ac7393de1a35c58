"""The solver's default effort, apart so that a command's help loads no Numba."""

DEFAULT_EFFORT = 20_000_000
