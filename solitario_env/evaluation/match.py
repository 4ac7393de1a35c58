"""Some methods' runs, loaded for one game. Every rating goes through this."""

from collections.abc import Mapping, Sequence
from typing import Any

import cloudpickle

from solitario_env.envs.deals import Deals
from solitario_env.evaluation.deal_sets import DealSet, deal_set
from solitario_env.evaluation.lockstep import Wrapper
from solitario_env.evaluation.methods import Method, unfinished
from solitario_env.evaluation.playing import Setup, play_deals
from solitario_env.policies.lineup import line_up
from solitario_env.policies.loading import as_policy, registered_agents
from solitario_env.policies.policy import Policy, PolicyError


class Match:
    """The methods' runs, loaded for the game that they are to play."""

    def __init__(
        self, methods: Sequence[Method], wrapper: Wrapper | None, env_kwargs: Mapping[str, Any]
    ) -> None:
        runs = [run for method in methods for run in method.runs]
        names = [name for method in methods for name in method.run_names]
        policies, variant, notes = line_up(runs, names, {**env_kwargs, "wrapper": wrapper})
        env_kwargs = {name: value for name, value in env_kwargs.items() if name != "trust"}
        self.setup = Setup(wrapper, {**env_kwargs, **variant.env_kwargs})
        self.notes = notes + unfinished(runs)
        self.players = Players(runs, names, self.setup, policies)

    def deal_set(self, deals: Deals | None, games: int | None, first_deal: int | None) -> DealSet:
        chosen = deal_set(deals, games, first_deal, self.setup.variant.rules)
        chosen.check_game(self.setup.variant)
        return chosen


class Players:
    """The part of a match that travels to the workers."""

    def __init__(
        self,
        runs: Sequence[Any],
        names: Sequence[str],
        setup: Setup,
        policies: Sequence[Policy] = (),
    ) -> None:
        self._runs, self.names, self.setup = runs, names, setup
        self.policies = policies or [as_policy(run, setup.variant) for run in runs]
        setup.warm_up()

    def __reduce__(self) -> tuple[Any, ...]:
        return Players, (
            list(map(_for_workers, self._runs, self.policies)),
            self.names,
            self.setup,
        )

    def play(self, place: int, deals: DealSet) -> Any:
        """An error names the player in that place."""
        try:
            return play_deals(self.policies[place], deals, self.setup)
        except PolicyError as error:
            if name := self.names[place]:
                error.args = (f"{name}: {error}",)
            raise


def _for_workers(player: Any, policy: Policy) -> Any:
    """A worker may lack our files, so a policy travels whole, unless it is registered or cannot."""
    if not isinstance(player, str):
        return policy
    if player in registered_agents():
        return player
    try:
        cloudpickle.dumps(policy)
    except Exception:
        return player
    return policy
