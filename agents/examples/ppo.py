"""Masked PPO in plain torch, in CleanRL's manner, on the vector env.

python agents/examples/ppo.py --help
"""

import io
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
from torch.distributions import Categorical

from solitario_env import ACTIONS, Run, evaluate, sparse_features

VALIDATION = 20_000_000_000  # the first of the deals that are meant for tuning


@dataclass(frozen=True)
class Settings:
    steps: int = 2_000_000
    """Steps of all the envs together."""
    envs: int = 512
    rollout: int = 16
    """Steps of each env between two updates."""
    batch_size: int = 1024
    learning_rate: float = 2e-3
    """At the start. It falls to zero."""
    gamma: float = 0.999
    gae_lambda: float = 0.8
    clip: float = 0.2
    entropy: float = 0.01
    value_weight: float = 2.0
    win_bonus: float = 4.0
    """Added to the env's reward, which adds up to 1 over a won game."""
    width: int = 64
    seed: int = 0
    out: str | None = None
    """Keep the training as a run in this folder, in `seed-N`."""
    resume: bool = False
    """Go on with that run from its last save."""
    games: int = 2000
    """Validation deals played at the end."""


class ActorCritic(nn.Module):
    """Rates each legal move from its own features and a summary of the position."""

    def __init__(self, width: int, observations: Any) -> None:
        super().__init__()
        sizes = sparse_features(observations)
        self.positions = nn.EmbeddingBag(sizes.position_table_size, width, mode="sum")
        self.moves = nn.EmbeddingBag(sizes.move_table_size, width, mode="sum")
        for table in (self.positions, self.moves):
            nn.init.normal_(table.weight, std=0.02)
        self.summary = nn.Sequential(
            nn.LayerNorm(width), nn.ReLU(), nn.Linear(width, 2 * width), nn.ReLU()
        )
        self.context = nn.Linear(2 * width, width)
        self.actor = nn.Sequential(
            nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1)
        )
        self.critic = nn.Linear(2 * width, 1)

    def forward(self, observations: Any, masks: Any) -> tuple[Categorical, Tensor]:
        features = sparse_features(observations)
        tensor = torch.from_numpy
        rows, actions = tensor(features.move_rows), tensor(features.move_actions)
        summary = self.summary(
            self.positions(tensor(features.position_indices), tensor(features.position_offsets))
        )
        moves = self.moves(tensor(features.move_indices), tensor(features.move_offsets))
        ratings = self.actor(moves + self.context(summary).index_select(0, rows))[:, 0]
        logits = torch.zeros(len(summary), len(ACTIONS)).index_put((rows, actions), ratings)
        logits = logits.masked_fill(~tensor(masks), -1e9)
        return Categorical(logits=logits, validate_args=False), self.critic(summary)[:, 0]

    @torch.no_grad()
    def act(self, observations: Any, masks: Any) -> Any:
        """The policy that `evaluate` plays: the likeliest allowed action."""
        return self(observations, masks)[0].logits.argmax(1).numpy()


def advantages_of(rewards: Tensor, dones: Tensor, values: Tensor, settings: Settings) -> Tensor:
    """Generalised advantage estimation. `values` has one step more than the others."""
    advantages = torch.zeros_like(rewards)
    later = torch.zeros(settings.envs)
    for t in reversed(range(settings.rollout)):
        discount = settings.gamma * ~dones[t]
        error = rewards[t] + discount * values[t + 1] - values[t]
        advantages[t] = later = error + discount * settings.gae_lambda * later
    return advantages


def train(settings: Settings, run: Run | None = None) -> ActorCritic:
    updates_done = run.done // (settings.rollout * settings.envs) if run else 0
    torch.manual_seed(settings.seed + updates_done)
    torch.set_flush_denormal(True)  # Adam's averages for rare features fade into slow numbers.
    rng = np.random.default_rng([settings.seed, updates_done])  # A resume gets new deals.
    shape = (settings.rollout, settings.envs)
    envs: Any = gymnasium.make_vec("Solitario-v0", settings.envs, autoreset_mode="same_step")
    # Env i is seeded with seed + i. A large random seed keeps the deals of two runs apart.
    latest, _ = envs.reset(seed=int(rng.integers(2**61, 2**62)))
    model = ActorCritic(settings.width, latest)
    optimizer = torch.optim.AdamW(
        model.parameters(), settings.learning_rate, (0.9, 0.99), 1e-5, 0.05, fused=True
    )
    updates = math.ceil(settings.steps / (settings.rollout * settings.envs))
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, updates)
    parts: Any = model, optimizer, schedule
    if run and updates_done:
        for part, state in zip(parts, torch.load(run.folder / "state.pt"), strict=True):
            part.load_state_dict(state)

    observations = np.zeros((*shape, latest.shape[1]), np.float32)
    masks = np.zeros((*shape, len(ACTIONS)), bool)
    actions, dones = torch.zeros(shape, dtype=torch.long), torch.zeros(shape, dtype=torch.bool)
    log_probs, rewards = torch.zeros(shape), torch.zeros(shape)
    values = torch.zeros(settings.rollout + 1, settings.envs)
    outcomes: list[bool] = []

    with Progress() as progress:
        bar = progress.add_task("Training", total=updates, completed=updates_done)
        for update in range(updates_done + 1, updates + 1):
            with torch.no_grad():
                for t in range(settings.rollout):
                    observations[t] = latest
                    masks[t] = envs.action_masks()
                    policy, values[t] = model(observations[t], masks[t])
                    actions[t] = policy.sample()
                    log_probs[t] = policy.log_prob(actions[t])
                    latest, reward, terminated, truncated, infos = envs.step(actions[t].numpy())
                    # The step limit is so seldom reached that it may count as the game's end.
                    if (done := terminated | truncated).any():
                        won = infos["final_info"]["is_success"] & done
                        reward = reward + settings.win_bonus * won
                        outcomes = [*outcomes[-2000:], *won[done]]
                    rewards[t], dones[t] = torch.from_numpy(reward), torch.from_numpy(done)
                values[-1] = model(latest, envs.action_masks())[1]
            advantages = advantages_of(rewards, dones, values, settings)
            returns = advantages + values[:-1]

            order = rng.permutation(settings.rollout * settings.envs)
            for start in range(0, len(order), settings.batch_size):
                batch = np.unravel_index(order[start : start + settings.batch_size], shape)
                policy, value = model(observations[batch], masks[batch])
                ratio = (policy.log_prob(actions[batch]) - log_probs[batch]).exp()
                advantage = nn.functional.layer_norm(advantages[batch], ratio.shape)
                clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
                loss = (
                    -torch.min(ratio * advantage, clipped * advantage).mean()
                    + settings.value_weight * (value - returns[batch]).square().mean()
                    - settings.entropy * policy.entropy().mean()
                )
                optimizer.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(model.parameters(), 0.5)
                optimizer.step()
            schedule.step()
            progress.update(bar, advance=1, description=f"Winning {np.mean(outcomes or 0):.1%}")
            if run and update * 10 // updates > (update - 1) * 10 // updates:  # at each tenth
                run.log(update * settings.rollout * settings.envs, model.act, loss=loss.item())
                torch.save([part.state_dict() for part in parts], states := io.BytesIO())
                run.save(model.act, files={"state.pt": states.getvalue()})
    return model


if __name__ == "__main__":
    chosen = tyro.cli(Settings, description=__doc__)
    recorded = asdict(replace(chosen, out=None))
    del recorded["resume"]
    with (
        Run(
            chosen.out,
            steps=chosen.steps,
            seed=chosen.seed,
            settings=recorded,
            resume=chosen.resume,
        )
        if chosen.out
        else nullcontext()
    ) as run:
        policy = train(chosen, run).act
    print(evaluate(policy, chosen.games, VALIDATION))
