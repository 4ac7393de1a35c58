"""An agent once it is loaded, and the game that some loaded agents play together."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from solitario_env.evaluation.agents import Agent, name_of
from solitario_env.game.rules import DEFAULT, Variant
from solitario_env.policies.loading import (
    as_policy,
    attribute_of,
    is_python_file,
    is_registered,
    model_digest,
    model_file,
    run_file,
)
from solitario_env.policies.policy import Policy, Training, missing_argument, training_of
from solitario_env.policies.python_files import PythonFile
from solitario_env.policies.saved_runs import check_saved
from solitario_env.policies.text_policy import text_policy_in
from solitario_env.runs.folders import RunFolder
from solitario_env.support import pickling
from solitario_env.support.worker import answer_pipe

#: In a worker, the Python files that it has run, by the token of their agent.
_files_of_worker: dict[UUID, tuple[PythonFile, str]] = {}


@dataclass(frozen=True)
class LoadedAgent:
    """What loading an agent found."""

    agent: Agent
    #: The game that it was loaded for.
    variant: Variant
    #: None if another process has loaded it or is to load it, and for finished games.
    policy: Policy | None
    training: Training
    #: The Python file that the policy comes from, if it does.
    file: PythonFile | None = None
    #: What a reader must know of how it was loaded.
    note: str = ""
    is_text: bool = False

    @property
    def trained_for(self) -> Variant | None:
        return self.training.variant

    def can_play(self, variant: Variant) -> bool:
        """Whether the policy can play this game without being loaded again.

        One with no `trained_for` fits only the game that it was loaded for.
        """
        if self.policy is None:
            return False
        return self.trained_for is not None or variant == self.variant

    def for_game(self, variant: Variant) -> "LoadedAgent":
        """This agent with a policy that can play that game. Its Python file is not run again."""
        if self.can_play(variant):
            return self
        if self.file:
            return _from_file(self.agent, variant, self.file, self.note)
        return load(self.agent, variant)

    def in_use(self) -> AbstractContextManager[None]:
        """The context in which its policy is called."""
        return self.file.in_use() if self.file else nullcontext()

    def without_policy(self) -> "LoadedAgent":
        """What is left for a process that loads the policy itself, or that does not need it."""
        required = dict(self.training.required_arguments)
        if self.training.wrapper:
            required = {why: names for why, names in required.items() if names != ("wrapper",)}
        training = Training(self.trained_for, None, required)
        return replace(self, policy=None, file=None, training=training)

    def check_arguments(self, named: Mapping[str, Any]) -> None:
        """Raise if the policy needs an argument that the user did not give, such as a wrapper."""
        if self.agent.is_finished:
            self.agent.source.check_game_is_known(named)
        if reason := missing_argument(self.training, named):
            raise ValueError(f"{self.agent.name} cannot be rated: {reason}")

    def check_unchanged(self) -> None:
        """Check a run's sample games again. Another agent may have changed it since it loaded."""
        if self.policy is not None and self.agent.is_a_file:
            check_saved(self.policy, model_file(self.agent.source))

    def identity(self) -> object:
        """Something that is equal for two agents only if they are the same model."""
        source = self.agent.source
        if self.agent.is_finished:
            return (source.path.resolve(), source.label) if source.path else id(source)
        if self.agent.is_a_file:
            return model_digest(source)
        if name_of(source):
            return name_of(source)
        try:
            if hasattr(source, "policy_class"):  # The rest of an SB3 model has times and addresses.
                contents = b"".join(
                    x.cpu().numpy().tobytes() for x in source.policy.state_dict().values()
                )
            else:
                contents = pickling.dumps(source)
        except Exception:
            return id(source)
        return hashlib.sha256(contents).digest()


def load(agent: Agent, variant: Variant) -> LoadedAgent:
    if agent.is_finished:
        return LoadedAgent(agent, variant, None, Training(agent.source.variant, None, {}))
    if not is_python_file(agent.source):
        policy = as_policy(agent.source, variant, agent.trust)
        return _with_policy(agent, variant, policy)
    file, note = _files_of_worker.get(agent.token) or _run_file(agent)
    if answer_pipe():
        _files_of_worker[agent.token] = file, note
    return _from_file(agent, variant, file, note)


def load_alone(agent: Agent, named: Mapping[str, Any]) -> tuple[LoadedAgent, Variant, list[str]]:
    """The agent loaded, the game that it plays with these arguments, and any notes on that."""
    loaded = load(agent, DEFAULT.with_arguments(named))
    loaded.check_arguments(named)
    variant = game_of([loaded], named)
    notes = notes_on_other_games([loaded], [variant]) + notes_on([loaded])
    return loaded.for_game(variant), variant, notes


def _run_file(agent: Agent) -> tuple[PythonFile, str]:
    """Run an agent's Python file. The text is a note for the report, or is empty."""
    try:
        return run_file(agent.source, agent.in_own_folder), ""
    except ValueError as error:
        if agent.in_own_folder and not isinstance(error.__cause__, SyntaxError):
            # Its paths may be meant from the working folder, as those of all other names are.
            with suppress(ValueError):
                note = (
                    f"{agent.name} ran in the working folder, since it failed in its own: {error}."
                )
                return run_file(agent.source, in_own_folder=False), note
        raise


def _from_file(agent: Agent, variant: Variant, file: PythonFile, note: str) -> LoadedAgent:
    with file.in_use():
        policy = as_policy(attribute_of(file, agent.source), variant, agent.trust)
    return replace(_with_policy(agent, variant, policy), file=file, note=note)


def _with_policy(agent: Agent, variant: Variant, policy: Policy) -> LoadedAgent:
    is_text = text_policy_in(policy) is not None
    return LoadedAgent(agent, variant, policy, training_of(policy), is_text=is_text)


def game_of(agents: Sequence[LoadedAgent], named: Mapping[str, Any]) -> Variant:
    """The one game that all these agents play.

    A model plays the game that it last trained on, except for the env arguments in `named`. A
    registered agent that was trained for no game plays whichever the others do. A user's function
    does not state its game, so we assume the default game for it.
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


def notes_on(agents: Sequence[LoadedAgent]) -> list[str]:
    """A sentence for each thing to know of these agents, such as a run that is unfinished."""
    notes = []
    for each in agents:
        agent = each.agent
        if agent.is_finished:
            notes += agent.source.notes
        if each.note:
            notes.append(each.note)
        if agent.folder and (shortfall := RunFolder.at(agent.folder).shortfall()):
            notes.append(f"{name_of(agent.source)} {shortfall}.")
    return notes


def notes_on_other_games(agents: Sequence[LoadedAgent], played: Sequence[Variant]) -> list[str]:
    """One sentence for each method that plays any other game than it was trained for."""
    trainings = dict.fromkeys(
        (each.agent.method or each.agent.name, each.trained_for.game)
        for each in agents
        if each.trained_for
    )
    games = dict.fromkeys(variant.game for variant in played)
    notes = []
    for method, own in trainings:
        if others := [str(game) for game in games if game != own]:
            notes.append(f"{method} was trained for {own}, but plays {', and '.join(others)}.")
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
