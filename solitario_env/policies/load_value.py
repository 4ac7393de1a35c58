"""`load_value`: a value network of ours as a function of observations."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from solitario_env.engine.observation.decode import decode
from solitario_env.engine.observation.fields import TABLE
from solitario_env.game.variant import DEFAULT, Variant
from solitario_env.jit.arrays import Array
from solitario_env.nnue.network import (
    MASTER_WEIGHTS,
    VALUE_WEIGHTS,
    read_value_network,
)
from solitario_env.runs.folders import WEIGHTS
from solitario_env.search.choosing import NetworkRate
from solitario_env.support.checks import quoted
from solitario_env.support.files import FilePath, existing_path

_SHIPPED = {"expert": VALUE_WEIGHTS, "master": MASTER_WEIGHTS}

#: From a batch of observations to each one's chance of winning, for a player who draws now.
Value = Callable[[Any], ArrayLike]


def load_value(name: FilePath) -> Value:
    """The value network of "expert", of "master", or of a run of `solitario-train value`.

    The result is a function for `make_searcher`. It gives, for a batch of observations of the
    recall or the open view, each one's chance of winning for a player who draws now.
    """
    if not isinstance(name, str | os.PathLike):
        raise ValueError(f"name must be text or a path, not {quoted(name)}")
    path = _SHIPPED.get(name) if isinstance(name, str) else None
    path = path or existing_path(name)
    if path and path.is_dir():
        path = existing_path(path / WEIGHTS)
    if path is None:
        raise ValueError(
            f"there is no value network {os.fspath(name)!r}: give expert, master, or one run of"
            " solitario-train value"
        )
    tensors, header = read_value_network(path)
    return NetworkValue(
        NetworkRate(dict(tensors)),
        DEFAULT.with_arguments(header["settings"]),
        f'load_value("{os.fspath(name)}")',
    )


@dataclass(frozen=True)
class NetworkValue:
    rate: NetworkRate
    trained_for: Variant
    __name__: str  # for a diagnosis to name its reference by

    def __call__(self, observations: ArrayLike) -> Array:
        deals, views = decode(observations)
        if (views == TABLE).any():
            raise ValueError("the network cannot value the table view: it needs the waste's order")
        return self.rate(deals)
