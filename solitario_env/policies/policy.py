"""What a policy and a value function are, and how a policy fails."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import ArrayLike

#: `policy(observations, action_masks) -> actions`, on batches. It may have `reset(seeds)`.
Policy = Callable[[Any, Any], Any]
#: From a batch of observations to each one's chance of winning, for a player who draws now.
Value = Callable[[Any], ArrayLike]
#: A policy's attribute `required_arguments`: each reason why it cannot be rated as it is, with
#: the arguments that the user must then give.
RequiredArguments = dict[str, tuple[str, ...]]


class PolicyError(RuntimeError):
    """A policy raised, gave an answer of the wrong shape, or played a masked action."""


def needs_trust(path: object, evidence: str = "") -> ValueError:
    return ValueError(
        f"loading {path} would run code that it holds or names{evidence}. If you trust the file,"
        " pass trust=True, or --trust to a command"
    )


def reset(policy: Any, seeds: Sequence[int]) -> None:
    if hasattr(policy, "reset"):
        policy.reset(seeds)


@dataclass
class Converting:
    """A policy that gets its observations through a function, which may have a `reset` too."""

    policy: Policy
    convert: Callable[[Any], Any]
    trained_for: Any = None
    required_arguments: RequiredArguments = field(default_factory=dict)

    def reset(self, seeds: Sequence[int]) -> None:
        reset(self.convert, seeds)
        reset(self.policy, seeds)

    def __call__(self, observations: Any, action_masks: Any) -> Any:
        return self.policy(self.convert(observations), action_masks)
