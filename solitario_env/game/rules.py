"""Which game is played: its size, what the player sees of it, and the limits on play and search."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from solitario_env.support.checks import one_of, quoted, whole_number


@dataclass(frozen=True, slots=True)
class Rules:
    """The size of a game.

    Args:
        ranks: how many ranks the deck has, from 2 to 10. The lowest ones are kept.
        work_piles: how many work piles there are, from 1 to 4.
    """

    ranks: int = 10
    work_piles: int = 4

    def __post_init__(self) -> None:
        object.__setattr__(self, "ranks", whole_number("ranks", self.ranks, 2, 10))
        object.__setattr__(self, "work_piles", whole_number("work_piles", self.work_piles, 1, 4))

    @property
    def deck_size(self) -> int:
        """The number of cards in play, which is also the score of a won game."""
        return 4 * self.ranks


STANDARD = Rules()
#: Where the env cuts an episode off, and so the longest line that the solver gives.
STEP_LIMIT = 1000


def checked_rules(rules: object) -> Rules:
    """Return `rules`, or raise a ValueError if it is something else."""
    if not isinstance(rules, Rules):
        raise ValueError(f"rules must be a Rules, such as Rules(ranks=5), not {quoted(rules)}")
    return rules


VIEWS = ("recall", "table", "open")
OBSERVATIONS = ("full", "cards")


@dataclass(frozen=True, slots=True)
class Variant:
    """What an env offers, what an agent was trained for, and what a result is about."""

    rules: Rules = STANDARD
    view: str = "recall"
    #: The form in which that view comes. It changes nothing that the player knows.
    observation: str = "full"

    def __post_init__(self) -> None:
        checked_rules(self.rules)
        one_of("view", self.view, VIEWS)
        one_of("observation", self.observation, OBSERVATIONS)

    @property
    def env_kwargs(self) -> dict[str, Any]:
        """The arguments that make an env of this game."""
        return {**asdict(self.rules), "view": self.view, "observation": self.observation}

    @property
    def game(self) -> "Variant":
        """The same with the default observation, for comparing games."""
        return Variant(self.rules, self.view)

    def with_arguments(self, arguments: Mapping[str, Any]) -> "Variant":
        """This game, but for what some env arguments name. Other keys play no part."""
        chosen = {name: arguments.get(name, own) for name, own in self.env_kwargs.items()}
        return Variant(Rules(chosen.pop("ranks"), chosen.pop("work_piles")), **chosen)

    def __str__(self) -> str:
        return f"{self.rules} and the {self.view} view"


DEFAULT = Variant()


# The default efforts are here so that a command's help loads no Numba.
SOLVE_EFFORT = 30_000_000
#: A review solves about ten positions near the turn of a game, where they are hardest.
REVIEW_EFFORT = 500_000
EXACT_EFFORT = 30_000_000
