"""The message for a missing extra."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import into one that gives the install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{purpose} needs {error.name}, from the {extra} extra."
            f' In the project\'s folder, run: pip install ".[{extra}]"',
            name=error.name,
        ) from None
