"""Masked double DQN, with a dueling network and n-step returns, on the vector env.

python agents/examples/dqn.py --help
"""

import copy
import math
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from typing import Any

import gymnasium
import numpy as np
import torch
import tyro
from rich.progress import Progress
from torch import Tensor, nn

from solitario_env import ACTIONS, Run, evaluate, sparse_features

VALIDATION = 20_000_000_000  # the first of the deals that are meant for tuning


@dataclass(frozen=True)
class Settings:
    steps: int = 2_000_000
    """Steps of all the envs together. Each round of them is followed by one update."""
    envs: int = 512
    memory: int = 128
    """How many steps of each env the replay buffer holds."""
    batch_size: int = 512
    learning_rate: float = 1e-3
    """At the start. It falls to zero."""
    gamma: float = 0.995
    n_step: int = 4
    """Rewards summed before the target network takes over."""
    tau: float = 0.05
    """How far the target network moves to the trained one at each update."""
    epsilon: float = 0.02
    """The share of random actions. It falls to this from 1 over the first twentieth of the run."""
    win_bonus: float = 2.0
    """Added to the env's reward, which adds up to 1 over a won game."""
    width: int = 64
    seed: int = 0
    out: str | None = None
    """Keep the training as a run in this folder, in `seed-N`."""
    games: int = 2000
    """Validation deals played at the end."""


class DuelingNetwork(nn.Module):
    """The value of the position, plus an advantage for each move from that move's features."""

    def __init__(self, width: int, observations: Any) -> None:
        super().__init__()
        sizes = sparse_features(observations)
        self.positions = nn.EmbeddingBag(sizes.position_table_size, width, mode="sum")
        self.moves = nn.EmbeddingBag(sizes.move_table_size, width, mode="sum")
        for table in (self.positions, self.moves):
            nn.init.normal_(table.weight, std=0.02)
        self.summary = nn.Sequential(
            nn.LayerNorm(width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )
        self.value = nn.Linear(width, 1)
        self.context = nn.Linear(width, width)
        self.advantage = nn.Sequential(nn.ReLU(), nn.Linear(width, 1))

    def forward(self, observations: Any, masks: Any) -> Tensor:
        """Q-values of shape (n, 22). Those of masked actions are too low ever to be chosen."""
        features = sparse_features(observations)
        tensor = torch.from_numpy
        rows, actions = tensor(features.move_rows), tensor(features.move_actions)
        summary = self.summary(
            self.positions(tensor(features.position_indices), tensor(features.position_offsets))
        )
        moves = self.moves(tensor(features.move_indices), tensor(features.move_offsets))
        ratings = self.advantage(moves + self.context(summary).index_select(0, rows))[:, 0]
        advantages = torch.zeros(len(summary), len(ACTIONS)).index_put((rows, actions), ratings)
        advantages = advantages.masked_fill(~tensor(masks), -1e9)
        q_values: Tensor = self.value(summary) + advantages - advantages.amax(1, keepdim=True)
        return q_values

    @torch.no_grad()
    def act(self, observations: Any, masks: Any) -> Any:
        """The policy that `evaluate` plays: the allowed action with the highest Q-value."""
        return self(observations, masks).argmax(1).numpy()


class ReplayBuffer:
    """A ring of the latest steps, by time and env."""

    def __init__(self, settings: Settings, observation_size: int) -> None:
        shape = settings.memory, settings.envs
        self.settings = settings
        self.steps = 0
        self.observations = np.zeros((*shape, observation_size), np.float32)
        self.masks = np.zeros((*shape, len(ACTIONS)), bool)
        self.actions = np.zeros(shape, np.int64)
        self.rewards = np.zeros(shape, np.float32)
        self.dones = np.zeros(shape, bool)

    def add(self, *step: Any) -> None:
        columns: Any = self.observations, self.masks, self.actions, self.rewards, self.dones
        for column, values in zip(columns, step, strict=True):
            column[self.steps % self.settings.memory] = values
        self.steps += 1

    def loss(self, model: DuelingNetwork, target: DuelingNetwork, rng: Any) -> Any:
        """The squared error of the Q-values of a random batch."""
        memory, n, size = self.settings.memory, self.settings.n_step, self.settings.batch_size
        times = rng.integers(max(self.steps - memory, 0), self.steps - n, size)
        envs = rng.integers(self.settings.envs, size=size)
        returns = torch.zeros(size)
        discounts = torch.ones(size)
        for ahead in range(n):
            step = (times + ahead) % memory, envs
            returns += discounts * torch.from_numpy(self.rewards[step])
            discounts *= self.settings.gamma * torch.from_numpy(~self.dones[step])
        first = (times % memory, envs)
        last = ((times + n) % memory, envs)
        rows = np.arange(size)
        with torch.no_grad():
            # The mask matters here too: a masked action's Q-value must never become a target.
            following = self.observations[last], self.masks[last]
            returns += discounts * target(*following)[rows, model.act(*following)]
        q_values = model(self.observations[first], self.masks[first])[rows, self.actions[first]]
        return nn.functional.mse_loss(q_values, returns)


def train(settings: Settings, run: Run | None = None) -> DuelingNetwork:
    torch.manual_seed(settings.seed)
    torch.set_flush_denormal(True)  # Adam's averages for rare features fade into slow numbers.
    rng = np.random.default_rng(settings.seed)
    envs: Any = gymnasium.make_vec("Solitario-v0", settings.envs, autoreset_mode="same_step")
    # Env i is seeded with seed + i. A large random seed keeps the deals of two runs apart.
    observations, _ = envs.reset(seed=int(rng.integers(2**61, 2**62)))
    model = DuelingNetwork(settings.width, observations)
    target = copy.deepcopy(model)
    buffer = ReplayBuffer(settings, observations.shape[1])
    optimizer = torch.optim.Adam(model.parameters(), settings.learning_rate, fused=True)
    rounds = math.ceil(settings.steps / settings.envs)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, rounds)
    outcomes: list[bool] = []

    with Progress() as progress:
        bar = progress.add_task("Training", total=rounds)
        for done_rounds in range(rounds):
            masks = envs.action_masks()
            epsilon = max(1 - 20 * done_rounds / rounds, settings.epsilon)
            any_allowed = np.where(masks, rng.random(masks.shape), -1).argmax(1)
            exploring = rng.random(settings.envs) < epsilon
            actions = np.where(exploring, any_allowed, model.act(observations, masks))
            following, rewards, terminated, truncated, infos = envs.step(actions)
            # The step limit is so seldom reached that it may count as the game's end.
            if (dones := terminated | truncated).any():
                won = infos["final_info"]["is_success"] & dones
                rewards = rewards + settings.win_bonus * won
                outcomes = [*outcomes[-2000:], *won[dones]]
            buffer.add(observations, masks, actions, rewards, dones)
            observations = following

            if buffer.steps > settings.n_step:
                optimizer.zero_grad()
                buffer.loss(model, target, rng).backward()
                optimizer.step()
                schedule.step()
                for slow, fast in zip(target.parameters(), model.parameters(), strict=True):
                    slow.data.lerp_(fast.data, settings.tau)
            progress.update(bar, advance=1, description=f"Winning {np.mean(outcomes or 0):.1%}")
            if run and (done_rounds + 1) * 10 // rounds > done_rounds * 10 // rounds:  # each tenth
                run.log((done_rounds + 1) * settings.envs, model.act, epsilon=epsilon)
                run.save(model.act)
    return model


if __name__ == "__main__":
    chosen = tyro.cli(Settings, description=__doc__)
    recorded = asdict(replace(chosen, out=None))
    with (
        Run(chosen.out, steps=chosen.steps, seed=chosen.seed, settings=recorded)
        if chosen.out
        else nullcontext()
    ) as run:
        policy = train(chosen, run).act
    print(evaluate(policy, chosen.games, VALIDATION))
