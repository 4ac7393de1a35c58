"""Two ways to steer XLA, neither of which changes a result."""

from typing import Any

import jax.numpy as jnp
from jax import Array
from jax.custom_batching import custom_vmap


def computed_once(numbers: Any) -> Array:
    """The same whole numbers, of at most 24 bits, as int32.

    XLA copies any chain of cheap operations into each of its users, and on a CPU it does so even
    through `optimization_barrier`. It does not copy a division, so this divides by 1.
    """
    exact = jnp.asarray(numbers, jnp.float32)
    return (exact / jnp.minimum(abs(exact) + 1, 1)).astype(jnp.int32)


@custom_vmap
def batch_maximum(number: Array) -> Array:
    """Under `vmap`, one maximum for all the games. A loop to that bound is then a plain loop."""
    return number


@batch_maximum.def_vmap
def _over_the_batch(_size: int, _is_batched: Any, numbers: Array) -> tuple[Any, bool]:
    return batch_maximum(numbers.max(initial=0)), False
