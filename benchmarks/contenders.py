"""What `speed.py` measures. Each contender first plays at random, untimed, and notes its actions.

What is timed is the replay of those actions, so only those in JAX pay for choosing them. A step
counts only if a move was played in it; dealing and resetting take time but do not count.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium
import numpy as np

import solitario_env
from solitario_env.engine.position import stock_sizes
from solitario_env.engine.states import deals_of
from solitario_env.support.checks import needs_extra

_WARM_UP = 150  # steps before the timed ones, so that the games are at all stages
_SCAN = 16  # steps of a JAX env in one call, as in a rollout of PPO


class Replay(NamedTuple):
    moves: int
    run: Callable[[], None]
    rewind: Callable[[], object] = lambda: None


def _steps(size: int) -> int:
    return int(np.clip(200_000 // size, 8, 2000))


def random_allowed(masks: Any, rng: np.random.Generator) -> Any:
    return np.argmax((rng.random(np.shape(masks), np.float32) + 0.1) * masks, axis=-1)


def _vector(envs: Any, choose: Callable[[Any], Any]) -> Replay:
    actions, moves = [], 0
    infos, waiting = envs.reset(seed=0)[1], np.zeros(envs.num_envs, bool)
    for step in range(_WARM_UP + _steps(envs.num_envs)):
        moves += int((~waiting).sum()) if step >= _WARM_UP else 0
        actions.append(choose(infos))
        _, _, terminated, truncated, infos = envs.step(actions[-1])
        waiting = (terminated | truncated) & ("final_obs" not in infos)
    return _replay(moves, actions, envs.step, lambda: envs.reset(seed=0))


def _replay(moves: int, actions: list[Any], step: Any, reset: Callable[[], object]) -> Replay:
    def play(batches: list[Any]) -> None:
        for batch in batches:
            _held = step(batch)  # until the next has come, as in an agent's loop

    return Replay(
        moves, lambda: play(actions[_WARM_UP:]), lambda: (reset(), play(actions[:_WARM_UP]))
    )


def solitario_vector(size: int, **arguments: Any) -> Replay:
    rng = np.random.default_rng(0)
    envs = gymnasium.make_vec("Solitario-v0", size, **arguments)
    return _vector(envs, lambda infos: random_allowed(infos["action_mask"], rng))


def solitario_turns(size: int) -> tuple[Replay, Replay]:
    """One replay of the env of turns, counted in steps and in draws. Forced turns draw too."""
    envs, rng = gymnasium.make_vec("Solitario-Turn-v0", size), np.random.default_rng(0)
    whole, stocks = len(solitario_env.Game(0).table.stock), []

    def choose(infos: Any) -> Any:
        stocks.append(stock_sizes(deals_of(envs.states)))
        return random_allowed(infos["action_mask"], rng)

    steps = _vector(envs, choose)
    stocks.append(stock_sizes(deals_of(envs.states)))
    fall = -np.diff(stocks[_WARM_UP:], axis=0)
    return steps, steps._replace(moves=int(np.where(fall < 0, fall + whole, fall).sum()))


def solitario_sb3(size: int, stacks: bool = False) -> Replay:
    """With `stacks`, the list of masks is also stacked into an array again, as MaskablePPO does."""
    with needs_extra("peers", "the speed benchmark"):
        from sb3_contrib.common.maskable.utils import get_action_masks

    envs, rng, actions = solitario_env.make_sb3_env(size), np.random.default_rng(0), []

    def reset() -> None:
        envs.seed(0)
        envs.reset()

    def step(batch: Any) -> Any:
        return envs.step(batch), (
            get_action_masks(envs) if stacks else envs.env_method("action_masks")
        )

    reset()
    for _ in range(_WARM_UP + _steps(size)):
        actions.append(random_allowed(get_action_masks(envs), rng))
        envs.step(actions[-1])
    return _replay(size * _steps(size), actions, step, reset)


def cartpole_vector(size: int) -> Replay:
    rng = np.random.default_rng(0)
    envs = gymnasium.make_vec("CartPole-v1", size, "vector_entry_point")
    return _vector(envs, lambda _: rng.integers(2, size=size))


def solitario_single() -> Replay:
    env, rng, actions = gymnasium.make("Solitario-v0"), np.random.default_rng(0), []
    info = env.reset(seed=0)[1]
    for _ in range(20_000):
        actions.append(int(random_allowed(info["action_mask"], rng)))
        _, _, terminated, truncated, info = env.step(actions[-1])
        if terminated or truncated:
            info = env.reset()[1]

    def run() -> None:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return Replay(len(actions), run, lambda: env.reset(seed=0))


def openspiel_solitaire() -> Replay:
    with needs_extra("peers", "the speed benchmark"):
        import pyspiel
        from open_spiel.python.observation import make_observation

    game, rng = pyspiel.load_game("solitaire"), np.random.default_rng(0)
    observer, games, moves = make_observation(game), [], 0
    while moves < 5000:
        state, script = game.new_initial_state(), []
        while not state.is_terminal():
            is_move = not state.is_chance_node()
            script.append((int(rng.choice(state.legal_actions())), is_move))
            state.apply_action(script[-1][0])
            moves += is_move
        games.append(script)

    def run() -> None:
        for script in games:
            state = game.new_initial_state()
            for action, is_move in script:
                if is_move:
                    observer.set_from(state, 0)
                    state.legal_actions_mask()
                state.apply_action(action)

    return Replay(moves, run)


def _on_device(size: int, init: Any, step: Any) -> Replay:
    """Here choosing is timed too, since it all runs in one loop, which fills a rollout buffer."""
    import jax

    def advance(step_number: Any, carry: Any) -> Any:
        states, observations, key = carry
        key, for_actions, for_steps = jax.random.split(key, 3)
        # The action of a random rank among the allowed takes one random number a game.
        ranks = states.legal_action_mask @ np.triu(
            np.ones((states.legal_action_mask.shape[1],) * 2, "f4")
        )
        actions = (ranks <= jax.random.uniform(for_actions, (size, 1)) * ranks[:, -1:]).sum(axis=1)
        states = jax.vmap(step)(states, actions, jax.random.split(for_steps, size))
        return states, observations.at[step_number].set(states.observation), key

    run = jax.jit(lambda carry: jax.lax.fori_loop(0, _SCAN, advance, carry), donate_argnums=0)
    states = jax.jit(jax.vmap(init))(jax.random.split(jax.random.key(1), size))
    carry = states, jax.numpy.stack([states.observation] * _SCAN), jax.random.key(0)
    calls = max(_steps(size) // _SCAN // 2, 1)

    def play(times: int = calls) -> None:
        nonlocal carry
        for _ in range(times):
            carry = run(carry)
        jax.block_until_ready(carry)

    play(-(-_WARM_UP // _SCAN))
    return Replay(size * _SCAN * calls, play)


def solitario_jax(size: int) -> Replay:
    env = solitario_env.make_jax_env(autoreset=True)
    return _on_device(size, env.init, env.step)


def pgx_2048(size: int) -> Replay:
    with needs_extra("peers", "the speed benchmark"):
        import pgx
        from pgx.experimental import auto_reset

    env = pgx.make("2048")
    return _on_device(size, env.init, auto_reset(env.step, env.init))


def filling(size: int) -> Replay:
    """The limit: only writing the observations."""
    observations = gymnasium.make_vec("Solitario-v0", size).reset()[0]

    def run() -> None:
        for _ in range(_steps(size)):
            observations.fill(0.5)

    return Replay(size * _steps(size), run)
