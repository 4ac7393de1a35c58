"""Which game some players are rated on.

One rule serves live models, files and folders alike. A model plays the game that it last trained
on, except for what the user names. A policy tells that game by its attribute `trained_for`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from solitario_env.game.variant import DEFAULT, Variant
from solitario_env.policies.loading import as_policy
from solitario_env.policies.policy import Policy


class Lineup(NamedTuple):
    policies: list[Policy]
    variant: Variant
    #: A sentence for each that plays another game than its own.
    notes: list[str]


def trained_for(policy: Policy) -> Variant | None:
    variant = getattr(policy, "trained_for", None)
    return variant if isinstance(variant, Variant) else None


def line_up(players: Sequence[Any], names: Sequence[str], named: Mapping[str, Any]) -> Lineup:
    """Load the players for one game. `named` has env arguments, `wrapper` and `trust`."""
    asked = DEFAULT.with_arguments(named)
    policies = [as_policy(player, asked, named.get("trust", False)) for player in players]
    names = [name or "The policy" for name in names]
    for name, policy in zip(names, policies, strict=True):
        for doubt, cures in getattr(policy, "doubts", {}).items():
            if all(named.get(cure) is None for cure in cures):
                raise ValueError(f"{name} cannot be rated: {doubt}")
    trained = {
        name: own for name, own in zip(names, map(trained_for, policies), strict=True) if own
    }
    games = {own.with_arguments(named).game: name for name, own in reversed(trained.items())}
    if len(games) > 1:
        each = "; ".join(f"{name} for {trained[name]}" for name in reversed(games.values()))
        open_ = [key for key in asked.env_kwargs if len({g.env_kwargs[key] for g in games}) > 1]
        raise ValueError(
            f"these agents were trained for different games: {each}. Choose the one to play, by"
            f" giving {' and '.join(open_)}"
        )
    # A model converts either observation to its own, but any other policy may not expect cards.
    by_cards = all((own := trained_for(each)) and own.observation == "cards" for each in policies)
    observation = named.get("observation", "cards" if by_cards else "full")
    variant = replace(next(iter(games), asked), observation=observation)
    if variant != asked:  # An agent's factory is told the game.
        policies = [
            policy if trained_for(policy) else as_policy(player, variant, named.get("trust", False))
            for player, policy in zip(players, policies, strict=True)
        ]
    notes = [
        f"{name} was trained for {own}, but plays {variant}."
        for name, own in trained.items()
        if own.game != variant.game
    ]
    return Lineup(policies, variant, notes)
