"""Masked PPO wholly on the device, in PureJaxRL's manner: the env, the network and the updates.

python agents/examples/jax_ppo.py --help
"""

import math
import time
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import tyro
from jax import Array, lax
from rich.progress import Progress

from solitario_env import Run, evaluate, make_jax_env

VALIDATION = 20_000_000_000  # the first of the deals that are meant for tuning
Layers = list[tuple[Array, Array]]


@dataclass(frozen=True)
class Settings:
    seconds: float = 120
    """How long to train, after compiling. The learning rate falls to zero over that time."""
    envs: int = 512
    """Try 8192 on a GPU, with a width of 512."""
    rollout: int = 32
    """Steps of each env between two updates."""
    minibatches: int = 16
    learning_rate: float = 2e-3
    gamma: float = 0.995
    gae_lambda: float = 0.9
    clip: float = 0.2
    entropy: float = 0.02
    value_weight: float = 2.0
    win_bonus: float = 1.0
    """Added to the env's reward, which adds up to 1 over a won game."""
    width: int = 128
    seed: int = 0
    out: str | None = None
    """Keep the training as a run in this folder, in `seed-N`."""
    games: int = 2000
    """Validation deals played at the end."""


class Step(NamedTuple):
    observation: Array
    mask: Array
    action: Array
    log_prob: Array
    value: Array


def new_layers(key: Array, sizes: list[int]) -> Layers:
    gains = [*[2**0.5] * (len(sizes) - 2), 0.01]
    return [
        (jax.nn.initializers.orthogonal(gain)(each, (inputs, outputs)), jnp.zeros(outputs))
        for each, gain, inputs, outputs in zip(
            jax.random.split(key, len(gains)), gains, sizes, sizes[1:], strict=False
        )
    ]


@jax.jit
def forward(layers: Layers, observations: Array, masks: Array) -> tuple[Array, Array]:
    """The log-probability of each action, and the value, which is the last output."""
    x = observations
    for weight, bias in layers[:-1]:
        x = jax.nn.relu(x @ weight + bias)
    x = x @ layers[-1][0] + layers[-1][1]
    return jax.nn.log_softmax(jnp.where(masks, x[:, :-1], -1e9)), x[:, -1]


def of_actions(log_probs: Array, actions: Array) -> Array:
    return jnp.take_along_axis(log_probs, actions[:, None], axis=1)[:, 0]


def best_action(layers: Layers, observations: Any, masks: Any) -> Any:
    return np.asarray(forward(layers, observations, masks)[0]).argmax(axis=1)


def train(settings: Settings, run: Run | None = None) -> Layers:
    env = make_jax_env(autoreset=True)
    adam = optax.chain(optax.clip_by_global_norm(0.5), optax.scale_by_adam(b2=0.99, eps=1e-5))

    def loss(layers: Layers, steps: Step, advantages: Array) -> Any:
        log_probs, values = forward(layers, steps.observation, steps.mask)
        ratios = jnp.exp(of_actions(log_probs, steps.action) - steps.log_prob)
        scaled = jax.nn.standardize(advantages)
        clipped = ratios.clip(1 - settings.clip, 1 + settings.clip)
        return (
            -jnp.minimum(ratios * scaled, clipped * scaled)
            + settings.value_weight * (values - steps.value - advantages) ** 2
            + settings.entropy * (jnp.exp(log_probs) * log_probs).sum(axis=1)
        ).mean()

    def update(layers: Layers, moments: Any, states: Any, key: Array, rate: float) -> Any:
        def act(states: Any, key: Array) -> Any:
            seen = states.observation, states.legal_action_mask
            log_probs, values = forward(layers, *seen)
            actions = jax.random.categorical(key, log_probs)
            states = jax.vmap(env.step)(states, actions)
            step = Step(*seen, actions, of_actions(log_probs, actions), values)
            # The step limit is so seldom reached that it may count as the game's end.
            done = states.terminated | states.truncated
            return states, (step, states.rewards[:, 0], states.won, done)

        def estimate(later: Any, now: Any) -> Any:
            """Generalised advantage estimation, one step back."""
            (advantage, later_value), (value, reward, done) = later, now
            discount = settings.gamma * ~done
            error = reward + discount * later_value - value
            advantage = error + discount * settings.gae_lambda * advantage
            return (advantage, value), advantage

        def descend(learner: Any, rows: Array) -> Any:
            batch = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:])[rows], (steps, advantages))
            changes, moments = adam.update(jax.grad(loss)(learner[0], *batch), learner[1])
            return (jax.tree.map(lambda x, dx: x - rate * dx, learner[0], changes), moments), None

        key, for_order, *for_steps = jax.random.split(key, settings.rollout + 2)
        states, (steps, rewards, won, done) = lax.scan(act, states, jnp.stack(for_steps))
        last = (
            jnp.zeros(settings.envs),
            forward(layers, states.observation, states.legal_action_mask)[1],
        )
        outcomes = steps.value, rewards + settings.win_bonus * won, done
        advantages = lax.scan(estimate, last, outcomes, reverse=True)[1]
        order = jax.random.permutation(for_order, done.size).reshape(settings.minibatches, -1)
        learner = lax.scan(descend, (layers, moments), order)[0]
        return (*learner, states, key), won.sum() / done.sum().clip(1)

    key, for_layers, for_deals = jax.random.split(jax.random.key(settings.seed), 3)
    sizes = [*env.observation_shape, settings.width, settings.width, env.num_actions + 1]
    layers = new_layers(for_layers, sizes)
    states = jax.jit(jax.vmap(env.init))(jax.random.split(for_deals, settings.envs))
    carried = layers, adam.init(layers), states, key
    compiled = jax.jit(update, donate_argnums=2).lower(*carried, 0.0).compile()

    began = time.monotonic()
    steps = 0
    share = 0.0
    with Progress() as progress:
        bar = progress.add_task("Training", total=1)
        while share < 1:
            carried, wins = compiled(*carried, settings.learning_rate * (1 - share))
            steps += settings.envs * settings.rollout
            progress.update(bar, completed=share, description=f"Winning {wins:.1%}")
            before = share
            share = (time.monotonic() - began) / settings.seconds
            if run and int(10 * share) > int(10 * before):  # at each tenth, with the clock stopped
                stopped = time.monotonic()
                run.log(math.ceil(share * settings.seconds), partial(best_action, carried[0]))
                run.save(partial(best_action, carried[0]))
                began += time.monotonic() - stopped
    print(f"{steps:,} steps on {jax.devices()[0].device_kind}")
    return carried[0]


if __name__ == "__main__":
    chosen = tyro.cli(Settings, description=__doc__)
    recorded = asdict(replace(chosen, out=None, seconds=math.ceil(chosen.seconds)))
    with (
        Run(
            chosen.out,
            steps=recorded["seconds"],
            unit="seconds",
            seed=chosen.seed,
            settings=recorded,
        )
        if chosen.out
        else nullcontext()
    ) as run:
        policy = partial(best_action, train(chosen, run))
    print(evaluate(policy, chosen.games, VALIDATION))
