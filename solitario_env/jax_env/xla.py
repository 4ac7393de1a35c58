"""Ways to steer JAX and XLA, none of which changes a result."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.custom_batching import custom_vmap

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def on_a_cpu(there: Callable[[], Array], elsewhere: Callable[[], Array]) -> Array:
    """Both are traced, and only the one for the device is compiled."""
    result: Array = lax.platform_dependent(cpu=there, default=elsewhere)
    return result


def computed_once(numbers: Any) -> Array:
    """The same whole numbers, of at most 24 bits, as int32.

    XLA copies any chain of cheap operations into each of its users, and on a CPU it does so even
    through `optimization_barrier`. It does not copy a division, so there this divides by 1. A
    GPU's division need not be exact.
    """

    def divided() -> Array:
        exact = jnp.asarray(numbers, jnp.float32)
        return (exact / jnp.minimum(abs(exact) + 1, 1)).astype(jnp.int32)

    barrier: Any = lax.optimization_barrier
    return on_a_cpu(divided, lambda: barrier(jnp.asarray(numbers, jnp.int32)))


def derived_from(source: Array, tree: Result) -> Result:
    """The same values, each in a buffer of its own, and typed as if it depended on `source`.

    Under `shard_map`, a loop's carry must vary between devices from the start, as constants do not.
    """
    is_zero = source == 0
    derived: Result = jax.tree.map(lambda leaf: jnp.where(is_zero, leaf, leaf), tree)
    return derived


def with_usual_promotion(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """The bit operations here mix types and ranks on purpose, whatever the caller's settings."""

    @functools.wraps(function)
    def promoting(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with jax.numpy_dtype_promotion("standard"), jax.numpy_rank_promotion("allow"):
            return function(*args, **kwargs)

    return promoting


@custom_vmap
def batch_maximum(number: Array) -> Array:
    """Under `vmap`, one maximum for all the games. A loop to that bound is then a plain loop."""
    return number


@batch_maximum.def_vmap
def _over_the_batch(_size: int, _is_batched: Any, numbers: Array) -> tuple[Any, bool]:
    return batch_maximum(numbers.max(initial=0)), False
