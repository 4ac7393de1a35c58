"""The game's two errors, and the argument checks that every layer shares."""

import operator
from collections.abc import Collection
from typing import Any


class IllegalMoveError(ValueError):
    """A move or an undo that the rules do not allow. The game is unchanged."""


class NotationError(ValueError):
    """Text that is not a card, a move, a deck, a deal or a saved game."""


def quoted(value: object) -> str:
    """Show a user's value on one short line of a message."""
    text = repr(value)
    return " ".join(text.splitlines()) if len(text) <= 60 else f"{text[:57].splitlines()[0]}..."


def whole_number(name: str, value: Any, low: int, high: int | None = None) -> int:
    """Return `value` as an int, or raise a ValueError that names it and its range."""
    try:
        number = None if isinstance(value, bool) else operator.index(value)
    except TypeError:
        number = None
    if number is None or number < low or (high is not None and number > high):
        span = f"of {low} or more" if high is None else f"from {low} to {high}"
        raise ValueError(f"{name} must be a whole number {span}, not {quoted(value)}")
    return number


def one_of(name: str, value: Any, choices: Collection[Any]) -> None:
    """Raise a ValueError that names the argument unless `value` is among the choices."""
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{name} must be one of {listed}, not {quoted(value)}")
