"""The size of the game."""

from dataclasses import dataclass

from solitario_env.support.checks import quoted, whole_number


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
