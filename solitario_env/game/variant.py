"""The game being played: its rules, what the player sees of it, and in which form."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from solitario_env.game.rules import STANDARD, Rules, checked_rules
from solitario_env.support.checks import one_of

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
