"""One game of a policy, move by move."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from solitario_env.envs.observing import action_mask, observe
from solitario_env.evaluation.agents import Agent, check_doubts, game_of
from solitario_env.evaluation.lockstep import Wrapper
from solitario_env.evaluation.playing import Batch, Setup, ask, play, seed_of
from solitario_env.game.game import Game
from solitario_env.game.moves import ACTIONS, Move
from solitario_env.game.starts import Start
from solitario_env.game.variant import DEFAULT, Variant
from solitario_env.policies.policy import Policy
from solitario_env.support.checks import quoted


def record(
    policy: Any,
    start: Game | Start,
    wrapper: Wrapper | None = None,
    *,
    trust: bool = False,
    **env_kwargs: Any,
) -> Game:
    """Have a policy play one game, and keep its moves.

    Args:
        policy: a policy, an SB3 model, or any name that `load_policy` takes.
        start: a deal's number or any other start. From a `Game`, a copy of it is played on.
        wrapper: a function from env to env, or from SB3's `VecEnv` to `VecEnv`. Give it for a
            policy that trained behind such a wrapper.
        trust: whether a model's file may run the code that it holds. A network of your own needs
            that.
        env_kwargs: the arguments of `Solitario-v0`, such as `ranks`. A model plays the rules and
            the view that it last trained on, unless these name others.

    Returns:
        The finished `Game`.
    """
    for name, size in asdict(start.rules).items() if isinstance(start, Game) else ():
        if env_kwargs.setdefault(name, size) != size:
            raise ValueError(f"the game has {name} {size}, not {quoted(env_kwargs[name])}")
    player, variant, notes = load_alone(Agent.of(policy, trust), env_kwargs | {"wrapper": wrapper})
    for note in notes:
        warnings.warn(note, stacklevel=2)
    game, setup = Game(start, variant.rules), Setup(wrapper, env_kwargs | variant.env_kwargs)
    for move in play(player, setup, _batch_of(game if game.history else game.start)).moves(0):
        game.play(move)
    return game


def load_alone(agent: Agent, named: Mapping[str, Any]) -> tuple[Policy, Variant, list[str]]:
    """An agent's policy, the game that it plays with these arguments, and any notes on that."""
    agent.load(DEFAULT.with_arguments(named))
    check_doubts(agent, named)
    variant, notes = game_of([agent], named)
    return agent.load(variant), variant, notes


def suggest(policy: Policy, game: Game, view: str) -> Move:
    """The move that a policy would make now, as if its game began here."""
    observation, mask = observe(game, view), action_mask(game)
    return ACTIONS[int(ask(policy, observation[None], mask[None], _batch_of(game.start), 1)[0])]


def _batch_of(start: Game | Start) -> Batch:
    number = start if isinstance(start, int) else None
    return Batch([start], [number], [seed_of(number)])
