"""What a policy and a value function are, and how a policy fails."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from solitario_env.game.rules import Variant

#: `policy(observations, action_masks) -> actions`, on batches. It may have `reset(seeds)`.
Policy = Callable[[Any, Any], Any]
#: From a batch of observations to each one's chance of winning, for a player who draws now.
Value = Callable[[Any], ArrayLike]
#: A policy's attribute `required_arguments`: each reason why it cannot be rated as it is, with
#: the arguments that the user must then give.
RequiredArguments = dict[str, tuple[str, ...]]


class PolicyError(RuntimeError):
    """A policy raised, gave an answer of the wrong shape, or played a masked action."""


class GameError(PolicyError):
    """A policy failed in one game of its batch, and knows in which."""

    def __init__(self, row: int, what: str) -> None:
        super().__init__(row, what)
        self.row = row
        self.what = what

    def __str__(self) -> str:
        return f"the policy {self.what}"


class Training(NamedTuple):
    """What a policy's attributes tell of its training."""

    #: Its `trained_for`: the game, if that is known.
    variant: Variant | None
    #: Its `trained_behind`: the wrapper that its run has kept.
    wrapper: Callable[[Any], Any] | None
    required_arguments: RequiredArguments


def training_of(policy: Any) -> Training:
    variant = getattr(policy, "trained_for", None)
    return Training(
        variant if isinstance(variant, Variant) else None,  # A user may mean something else by it.
        getattr(policy, "trained_behind", None),
        getattr(policy, "required_arguments", {}),
    )


def missing_argument(training: Training, named: Mapping[str, Any]) -> str | None:
    """In words, why a policy cannot be rated with these arguments. None if it can."""
    given = {name for name, value in named.items() if value is not None}
    if training.wrapper:
        given.add("wrapper")
    for reason, arguments in training.required_arguments.items():
        if not given.issuperset(arguments):
            return reason
    return None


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
