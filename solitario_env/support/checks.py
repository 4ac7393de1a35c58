"""Checks of arguments and of extras. Each raises an error that names the cause."""

import operator
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any

import numpy as np

from solitario_env.support.stopping import uninterrupted


def quoted(value: object) -> str:
    """Show a user's value on one short line of a message."""
    text = repr(value)
    return " ".join(text.splitlines()) if len(text) <= 60 else f"{text[:57].splitlines()[0]}..."


def given(**arguments: Any) -> dict[str, Any]:
    """The arguments that the user gave, among some whose default is None."""
    return {name: value for name, value in arguments.items() if value is not None}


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


def checked_flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {quoted(value)}")
    return bool(value)


def checked_rng(rng: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise ValueError(f"rng must be a NumPy Generator or a seed, not {quoted(rng)}") from None


def fraction(name: str, value: Any) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise ValueError(f"{name} must be from 0 to 1, not {quoted(value)}")


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import into one that gives the install command, and let no Ctrl-C cut it."""
    try:
        with uninterrupted():
            yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{purpose} needs {error.name}, from the {extra} extra."
            f' In the project\'s folder, run: pip install ".[{extra}]"',
            name=error.name,
        ) from None
