"""An env's `spec`, which can be written as JSON whatever form its deals came in."""

import copy
import os
from dataclasses import replace
from typing import Any

from gymnasium.envs.registration import EnvSpec

from solitario_env.engine.states import States
from solitario_env.game.game import Game
from solitario_env.game.rules import Rules
from solitario_env.game.saving import as_json
from solitario_env.game.starts import checked_start
from solitario_env.game.table import Table
from solitario_env.game.variant import DEFAULT


class SpecWithDeals(EnvSpec):
    """Its JSON has the deals in a form that `read_starts` takes, whatever form they came in."""

    def to_json(self) -> str:
        deals = _plain_deals(self.kwargs["deals"], DEFAULT.with_arguments(self.kwargs).rules)
        return EnvSpec.to_json(replace(self, kwargs=self.kwargs | {"deals": deals}))


def _plain_deals(deals: Any, rules: Rules) -> Any:
    if deals is None or isinstance(deals, str | os.PathLike):
        return deals and os.fspath(deals)
    if isinstance(deals, range) and deals.step == 1:
        return f"{deals[0]}..{deals[-1]}"
    listed = map(deals.game, range(len(deals))) if isinstance(deals, States) else deals
    return [_plain_start(each, rules) for each in listed]


def _plain_start(start: Any, rules: Rules) -> Any:
    if isinstance(start, Game | Table):
        game = Game(start, rules)
        return as_json(rules, game.start, game.history)
    start = start if isinstance(start, dict) else checked_start(start, rules)
    return start if isinstance(start, int | dict) else str(start)


def _set_spec(env: Any, spec: EnvSpec | None) -> None:
    if spec and "deals" in spec.kwargs:
        spec = copy.copy(spec)
        spec.__class__ = SpecWithDeals
    env._spec = spec


def _get_spec(env: Any) -> Any:
    """Older pickles have a plain attribute. `vars` comes last, since it slows all later lookups."""
    return env._spec if hasattr(env, "_spec") else vars(env).get("spec")


SPEC_ATTRIBUTE: Any = property(_get_spec, _set_spec)
