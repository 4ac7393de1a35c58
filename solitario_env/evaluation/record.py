"""One game of a policy, move by move."""

import warnings
from dataclasses import asdict
from typing import Any

from solitario_env.envs.observing import action_mask, observe
from solitario_env.evaluation.lockstep import Wrapper
from solitario_env.evaluation.methods import name_of, unfinished
from solitario_env.evaluation.playing import Setup, ask, play_to_the_end, seeds_of
from solitario_env.game.game import Game
from solitario_env.game.moves import ACTIONS, Move
from solitario_env.game.starts import Start
from solitario_env.policies.lineup import line_up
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
    """The `Game` that a policy, or the agent of that name, plays from `start`.

    From a `Game`, it is a copy played on from there. The other arguments are those of `evaluate`.
    """
    for name, size in asdict(start.rules).items() if isinstance(start, Game) else ():
        if env_kwargs.setdefault(name, size) != size:
            raise ValueError(f"the game has {name} {size}, not {quoted(env_kwargs[name])}")
    named = env_kwargs | {"wrapper": wrapper, "trust": trust}
    (player,), variant, notes = line_up([policy], [name_of(policy)], named)
    for note in (*notes, *unfinished([policy])):
        warnings.warn(note, stacklevel=2)
    setup = Setup(wrapper, env_kwargs | variant.env_kwargs)
    game = Game(start, variant.rules)
    starts = [game if game.history else game.start]
    wrapped, games = setup.begin(player, starts, seeds_of(starts))
    play_to_the_end(wrapped, games, starts)
    for (action,) in games.actions:
        game.play(ACTIONS[action])
    return game


def suggest(policy: Policy, game: Game, view: str) -> Move:
    """The move that a policy would make now, as if its game began here."""
    observation, mask = observe(game, view), action_mask(game)
    return ACTIONS[int(ask(policy, observation[None], mask[None], [game.start], 1)[0])]
