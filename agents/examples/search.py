"""Tree search over `States` and `values`, for a whole batch of games at once.

Nothing is hidden between two draws. So a beam search finds the best positions to draw from, and
expectimax over the cards that could come chooses among them. The agent then plays its way there.

python agents/examples/search.py --help
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import tyro
from rich.progress import Progress

from solitario_env import ACTIONS, Move, States, evaluate, values

VALIDATION = 20_000_000_000  # the first of the deals that are meant for tuning
DRAW = ACTIONS.index(Move.parse("draw"))
NO_ACTION = -1


@dataclass(frozen=True)
class Settings:
    beam: int = 24
    """Nodes of each game that are expanded at each depth."""
    depth: int = 16
    """The most moves before a draw."""
    candidates: int = 6
    """Nodes of each game from which every possible draw is tried."""
    effort: int = 32
    """The effort of `values` after each of those draws."""
    games: int = 500
    """Validation deals to play."""


class Nodes(NamedTuple):
    """Nodes of the trees of many games, side by side."""

    states: States
    games: Any  # (n,): the tree that each belongs to
    paths: Any  # (n, depth): the actions that lead to it, and then NO_ACTION
    values: Any  # (n,)

    def take(self, rows: Any) -> "Nodes":
        return Nodes(*(field[rows] for field in self))

    def best(self, count: int) -> "Nodes":
        """The `count` most valuable nodes of each game, by game. Among equals the first wins."""
        order = np.lexsort((-self.values, self.games))
        games = self.games[order]
        return self.take(order[np.arange(len(games)) - games.searchsorted(games) < count])


def joined(parts: Sequence[Nodes]) -> Nodes:
    states, *arrays = zip(*parts, strict=True)
    return Nodes(States.concatenate(states), *map(np.concatenate, arrays))


class Searcher:
    """A policy. It counts as one simulation each position that it makes and values."""

    def __init__(self, settings: Settings, progress: Progress) -> None:
        self.settings = settings
        self.simulations = 0
        self.seconds = 0.0
        self.progress = progress
        self.bar = progress.add_task("Playing", total=settings.games)
        self.plans: list[list[int]] = []

    def reset(self, seeds: Sequence[int]) -> None:
        """`evaluate` calls this before each batch of games."""
        self.progress.advance(self.bar, len(self.plans))
        self.plans = [[] for _ in seeds]

    def __call__(self, observations: Any, masks: Any) -> Any:
        live = masks.any(axis=1).nonzero()[0]
        rows = [row for row in live if not (self.plans[row] and masks[row, self.plans[row][0]])]
        if rows:
            # The search never looks at the order of the stock, so any sample of it will do.
            roots = States.sample(observations[rows], 0, masks[rows])
            began = time.perf_counter()
            for row, plan in zip(rows, self.plan(roots), strict=True):
                self.plans[row] = plan
            self.seconds += time.perf_counter() - began
        actions = np.zeros(len(masks), int)
        actions[live] = [self.plans[row].pop(0) for row in live]
        return actions

    def plan(self, roots: States) -> list[list[int]]:
        """For each root, the actions up to and including its next draw."""
        nodes = self.beam_search(roots).best(self.settings.candidates)
        children, parents = nodes.states.draws()
        totals = np.bincount(parents, self.value(children, self.settings.effort), len(nodes.games))
        counts = np.bincount(parents, minlength=len(nodes.games))
        np.divide(totals, counts, out=nodes.values, where=counts > 0)
        best = nodes.best(1)
        return [
            [*path[path != NO_ACTION], DRAW] if may_draw else [*path[path != NO_ACTION]]
            for path, may_draw in zip(best.paths, best.states.masks[:, DRAW].tolist(), strict=True)
        ]

    def beam_search(self, roots: States) -> Nodes:
        """The best nodes at each depth, valued for a player who draws there."""
        paths = np.full((len(roots), self.settings.depth), NO_ACTION)
        beam = Nodes(roots, np.arange(len(roots)), paths, self.value(roots, effort=1))
        beam.values[~roots.masks[:, DRAW]] = -np.inf  # With no draw left, a plan needs a move.
        found = [beam]
        seen = roots.keys + beam.games  # Two games may reach the same position.
        for depth in range(self.settings.depth):
            masks = beam.states.masks
            masks[:, DRAW] = False
            parents, actions = masks.nonzero()
            states = beam.states[parents].step(actions)
            games = beam.games[parents]
            keys, firsts = np.unique(states.keys + games, return_index=True)
            new = firsts[(depth == 0) | ~np.isin(keys, seen, assume_unique=True)]
            seen = np.union1d(seen, keys)
            states = states[new]
            paths = beam.paths[parents[new]]
            paths[:, depth] = actions[new]
            beam = Nodes(states, games[new], paths, self.value(states, effort=1))
            found.append(beam := beam.best(self.settings.beam))
        return joined(found)

    def value(self, states: States, effort: int) -> Any:
        """Once nothing is hidden, `values` is 0 or 1. Then the score shows the way forward."""
        self.simulations += len(states)
        return values(states.observe(), effort) + 1e-5 * states.scores


if __name__ == "__main__":
    chosen = tyro.cli(Settings, description=__doc__)
    values(States([0]).observe())  # Compile it before the clock starts.
    with Progress(transient=True) as display:
        searcher = Searcher(chosen, display)
        result = evaluate(searcher, chosen.games, VALIDATION)
    print(f"{searcher.simulations / searcher.seconds:,.0f} simulations a second")
    print(result)
