"""The ladder on the puzzles, beside some rules of one line, which should solve few of them."""

from typing import Any

import numpy as np
import typer

from solitario_env import OBSERVATION_FIELDS, compare, make_searcher


def by_field(name: str, sign: int) -> Any:
    """A player that draws from the afterstate with the most, or the least, in one field."""
    field = OBSERVATION_FIELDS[name].slice
    return make_searcher(lambda observations: sign * observations[:, field].sum(axis=1))


RULES = {
    "draw at once": lambda _, masks: masks.argmax(axis=1),
    "play the safe cards, and draw": make_searcher(lambda seen: np.zeros(len(seen))),
    "leave the shortest waste": by_field("waste_size", -1),
    "leave the most empty piles": by_field("pile_empty", 1),
    "put the most cards home": by_field("foundations", 1),
    "play the last allowed action": lambda _, masks: 21 - masks[:, ::-1].argmax(axis=1),
}


def main(games: int | None = None) -> None:
    ladder = {name: name for name in ("master", "expert", "ppo", "greedy", "random")}
    print(compare(ladder | RULES, games, deals="puzzles"))


if __name__ == "__main__":
    typer.run(main)
