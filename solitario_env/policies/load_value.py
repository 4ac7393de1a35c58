"""`load_value`: a value network of ours as a function of observations."""

import os
from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from solitario_env.runs.folders import WEIGHTS
from solitario_env.search.value_network import read_network, shipped_network
from solitario_env.support.checks import quoted
from solitario_env.support.files import FilePath, existing_path

#: From a batch of observations to each one's chance of winning, for a player who draws now.
Value = Callable[[Any], ArrayLike]


def load_value(name: FilePath) -> Value:
    """Load one of our value networks, as a function for `make_searcher`.

    Args:
        name: "master" or "expert", which share one network, or a run of `solitario-train value`.

    Returns:
        A function from a batch of observations of the recall or the open view to each one's chance
        of winning for a player who draws now. A padding row of `Solitario-Turn-v0` gets 0.
    """
    if not isinstance(name, str | os.PathLike):
        raise ValueError(f"name must be text or a path, not {quoted(name)}")
    if name in ("expert", "master"):
        return shipped_network()
    path = existing_path(name)
    if path and path.is_dir():
        path = existing_path(path / WEIGHTS)
    if path is None:
        raise ValueError(
            f"there is no value network {os.fspath(name)!r}: give expert, master, or one run of"
            " solitario-train value"
        )
    return read_network(path, f'load_value("{os.fspath(name)}")')
