"""An agent once it is loaded, and the game that some loaded agents play together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cloudpickle

from solitario_env.evaluation.agents import Agent, name_of
from solitario_env.game.rules import DEFAULT, Variant
from solitario_env.policies.loading import as_policy, is_python_file, is_registered
from solitario_env.policies.policy import Policy, RequiredArguments
from solitario_env.runs.folders import RunFolder


@dataclass(frozen=True)
class LoadedAgent:
    """What loading an agent found."""

    agent: Agent
    #: The game that it was loaded for.
    variant: Variant
    #: None if the policy is in another process, or if this process has yet to load it.
    policy: Policy | None
    trained_for: Variant | None
    required_arguments: RequiredArguments

    def can_play(self, variant: Variant) -> bool:
        """A policy that was trained for no game must be made anew for each, as by its factory."""
        if self.policy is None:
            return False
        return self.trained_for is not None or variant == self.variant

    def for_a_worker(self) -> "LoadedAgent":
        """What is sent to a worker.

        A worker loads registered agents and Python files itself. Any other policy is sent, since
        the worker may lack its file.
        """
        source = self.agent.source
        if self.policy is None or is_registered(source) or is_python_file(source):
            return replace(self, policy=None)
        if self.agent.is_users_code and not _can_be_pickled(self.policy):
            return replace(self, policy=None)
        return replace(self, agent=replace(self.agent, source=self.policy), policy=None)

    def check_arguments(self, named: Mapping[str, Any]) -> None:
        """Refuse a model whose training we cannot tell, unless the user's arguments tell it."""
        for reason, arguments in self.required_arguments.items():
            if any(named.get(argument) is None for argument in arguments):
                raise ValueError(f"{self.agent.name} cannot be rated: {reason}")


def load(agent: Agent, variant: Variant) -> LoadedAgent:
    policy = as_policy(agent.source, variant, agent.trust)
    trained_for = getattr(policy, "trained_for", None)
    if not isinstance(trained_for, Variant):  # A user's policy may mean something else by it.
        trained_for = None
    required = getattr(policy, "required_arguments", {})
    return LoadedAgent(agent, variant, policy, trained_for, required)


def load_alone(agent: Agent, named: Mapping[str, Any]) -> tuple[Policy, Variant, list[str]]:
    """An agent's policy, the game that it plays with these arguments, and any notes on that."""
    loaded = load(agent, DEFAULT.with_arguments(named))
    loaded.check_arguments(named)
    variant = game_of([loaded], named)
    if not loaded.can_play(variant):
        loaded = load(agent, variant)
    assert loaded.policy is not None
    return loaded.policy, variant, notes_on([loaded], variant)


def game_of(agents: Sequence[LoadedAgent], named: Mapping[str, Any]) -> Variant:
    """The one game that all these agents play.

    A model plays the game that it last trained on, except for the env arguments in `named`. A
    registered agent that was trained for no game plays whichever the others do. Nothing tells the
    game of a user's function, so it counts as one for the default game.
    """
    first_agent_of: dict[Variant, LoadedAgent] = {}
    for each in agents:
        if each.trained_for or not is_registered(each.agent.source):
            game = (each.trained_for or DEFAULT).with_arguments(named).game
            first_agent_of.setdefault(game, each)
    if len(first_agent_of) > 1:
        raise _different_games(first_agent_of)
    game = next(iter(first_agent_of), DEFAULT.with_arguments(named))
    # A model converts either observation to its own, but any other policy may not expect cards.
    all_read_cards = all((each.trained_for or DEFAULT).observation == "cards" for each in agents)
    observation = named.get("observation", "cards" if all_read_cards else "full")
    return replace(game, observation=observation)


def notes_on(agents: Sequence[LoadedAgent], variant: Variant) -> list[str]:
    """A sentence for each agent that was trained for another game, or whose run is unfinished."""
    notes = []
    for each in agents:
        agent = each.agent
        if each.trained_for and each.trained_for.game != variant.game:
            notes.append(f"{agent.name} was trained for {each.trained_for}, but plays {variant}.")
        if agent.folder and (shortfall := RunFolder.at(agent.folder).shortfall()):
            notes.append(f"{name_of(agent.source)} {shortfall}.")
    return notes


def _different_games(agent_of: Mapping[Variant, LoadedAgent]) -> ValueError:
    trainings = "; ".join(
        f"{each.agent.name} for {each.trained_for or 'no stated game'}"
        for each in agent_of.values()
    )
    differing = [
        argument
        for argument in DEFAULT.env_kwargs
        if len({game.env_kwargs[argument] for game in agent_of}) > 1
    ]
    return ValueError(
        f"these agents were trained for different games: {trainings}. Choose the one to play, by"
        f" giving {' and '.join(differing)}"
    )


def _can_be_pickled(policy: Policy) -> bool:
    try:
        cloudpickle.dumps(policy)
    except Exception:
        return False
    return True
