"""Debugging RL against a known best return: Q-learning on one endgame, and PPO on thousands.

python agents/examples/endgames.py --help
"""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tyro
from matplotlib.figure import Figure
from rich.progress import track

from solitario_agents import make_ppo
from solitario_env import (
    ACTIONS,
    Game,
    Move,
    Rules,
    States,
    Table,
    evaluate,
    exact_action_values,
    make_sb3_env,
)

DRAW = ACTIONS.index(Move.parse("draw"))
ROLLOUT = 8192  # the steps of one update of `make_ppo`
# With one work pile no move is reversible, so no discount is needed to end an episode.
ENDGAME = Game(
    Table("3C AS 4D 2D 4S", "3S 4H 4C 3D 2C", ["2S"], ["AC", "AD", "AH 2H 3H", ""]),
    Rules(ranks=4, work_piles=1),
)


@dataclass(frozen=True)
class Settings:
    rounds: int = 400
    """Of Q-learning. Each plays a batch of episodes."""
    batch: int = 1024
    epsilon: float = 0.8
    """The share of random actions. Q-learning is off-policy, so it can be large."""
    plot: Path = Path("regret.png")
    ppo_steps: int = 700_000
    seed: int = 0
    games: int = 20_400
    """Games of the endgame benchmark that PPO plays at the end. Tune on the env, not on these."""


class QTable:
    """Tabular Q-learning. Positions that look the same to the player share a key."""

    def __init__(self) -> None:
        # Every action begins as a sure win, so that each gets tried.
        self.values: dict[int, Any] = defaultdict(lambda: np.ones(len(ACTIONS)))
        self.visits: dict[tuple[int, int], int] = defaultdict(int)

    def of(self, states: States) -> Any:
        """Each row's Q-values, with -1 for masked actions."""
        return np.where(states.masks, [self.values[key] for key in states.keys.tolist()], -1)

    def learn(self, states: States, epsilon: float, rng: np.random.Generator) -> None:
        """Play each row to its end, and learn from every step."""
        while len(states):
            any_allowed = np.where(states.masks, rng.random(states.masks.shape), -1).argmax(1)
            exploring = rng.random(len(states)) < epsilon
            actions = np.where(exploring, any_allowed, self.of(states).argmax(1))
            following = states.step(actions)
            targets = np.where(following.over, following.won, self.of(following).max(1))
            for key, action, target in zip(states.keys.tolist(), actions, targets, strict=True):
                self.visits[key, action] += 1
                # Only a draw has luck to average out. Later targets are better, and count for more.
                rate = 3 / (2 + self.visits[key, action]) if action == DRAW else 1
                self.values[key][action] += rate * (target - self.values[key][action])
            states = following[~following.over]

    def win_rate(self, states: States) -> float:
        """The exact chance that the greedy policy wins from one state, over every possible draw."""
        weights = np.ones(1)
        total = 0.0
        while len(states):
            actions = self.of(states).argmax(1)
            draws = actions == DRAW
            children, parents = states[draws].draws()
            shares = weights[draws][parents] / np.bincount(parents)[parents]
            states = States.concatenate([children, states[~draws].step(actions[~draws])])
            weights = np.r_[shares, weights[~draws]]
            total += weights[states.won].sum()
            states, weights = states[~states.over], weights[~states.over]
        return total


def q_learning(settings: Settings) -> None:
    exact = exact_action_values(ENDGAME) or {}
    start = States(ENDGAME)
    table = QTable()
    rng = np.random.default_rng(settings.seed)
    regrets = []
    for _ in track(range(settings.rounds), "Q-learning"):
        table.learn(start[[0] * settings.batch].shuffled(rng), settings.epsilon, rng)
        regrets.append(max(float(max(exact.values())) - table.win_rate(start), 0))
    for move, value in exact.items():
        learned = table.of(start)[0, ACTIONS.index(move)]
        print(f"{move}: learned {learned:.3f}, exact {value} = {float(value):.3f}")
    print(f"Regret {regrets[-1]:.4f}, with {len(table.values):,} positions in the table")

    figure = Figure(figsize=(6, 3), layout="constrained")
    axes = figure.subplots()
    axes.semilogx(settings.batch * np.arange(1, len(regrets) + 1), regrets)
    axes.set(xlabel="Episodes", ylabel="True regret of the greedy policy")
    figure.savefig(settings.plot)


def ppo(settings: Settings) -> None:
    envs = make_sb3_env(512, env_id="Solitario-Endgame-v0")
    print(f"The best play wins {envs.get_attr('optimum')[0]:.1%} of the env's episodes.")
    model = make_ppo(envs, seed=settings.seed, learning_rate=lambda _: 1.5e-3)
    for _ in track(range(0, settings.ppo_steps, ROLLOUT), "PPO       "):
        model.learn(ROLLOUT, reset_num_timesteps=False)
    print(evaluate(model, settings.games, deals="endgames"))


if __name__ == "__main__":
    chosen = tyro.cli(Settings, description=__doc__)
    q_learning(chosen)
    ppo(chosen)
