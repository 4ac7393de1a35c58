"""The factories of the agents that have weights, and the loader for `.safetensors`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from solitario_agents.expert.agent import Expert
from solitario_agents.master import Master
from solitario_agents.migrations import FilledInWaste
from solitario_agents.ppo.agent import PpoAgent, TurnAgent
from solitario_env import Rules
from solitario_env.envs.vector import SolitarioVectorEnv
from solitario_env.game.variant import DEFAULT, Variant
from solitario_env.nnue.features.indices import digest
from solitario_env.nnue.features.move_families import MOVE_FEATURES
from solitario_env.nnue.features.position_families import POSITION_FEATURES
from solitario_env.nnue.network import MASTER_WEIGHTS, VALUE_WEIGHTS
from solitario_env.nnue.weight_files import Tensors, check_features, read_weights
from solitario_env.policies.policy import Policy
from solitario_env.policies.turn_policy import TurnPolicy
from solitario_env.support.checks import quoted

Agent = Callable[..., Policy]  # of the tensors, the game trained for, and any options

PPO_WEIGHTS = Path(__file__).parent / "ppo" / "ppo.safetensors"


class Player(NamedTuple):
    """What plays one kind of weight file."""

    agent: Agent
    features: str  # a hash of the feature sets that it reads


def _ppo_player(tensors: Tensors, trained: Variant, imputes: bool = False, room: int = 0) -> Policy:
    if room:
        return TurnPolicy(TurnAgent(tensors), room, trained)
    return PpoAgent(tensors, trained, imputes)


PLAYERS = {
    "ppo": Player(_ppo_player, digest(POSITION_FEATURES, MOVE_FEATURES)),
    "value": Player(Expert, digest(POSITION_FEATURES)),
}


def ppo(rules: Rules, view: str) -> Policy:
    return load_weights(PPO_WEIGHTS, rules, view)


def expert(rules: Rules, view: str) -> Policy:
    return load_weights(VALUE_WEIGHTS, rules, view, "expert")


def master(rules: Rules, view: str) -> Policy:
    policy = load_weights(MASTER_WEIGHTS, rules, view, "master", Master)
    _choose_a_move(policy, Variant(Rules(2)))  # This compiles the exact search too.
    return policy


def load_weights(
    path: Path, _rules: Rules, view: str, name: str = "", agent: Agent | None = None
) -> Policy:
    """The policy that a file of `solitario-train` holds. The features suit all rules."""
    tensors, header = read_weights(path)
    player = _player(path, header)
    try:
        trained = DEFAULT.with_arguments(header["settings"])
        policy = (agent or player.agent)(tensors, trained, **header.get("options", {}))
        if trained.view == "table" and "features" not in header:
            policy = FilledInWaste(policy, trained)
        # A first move shows any damage now, and keeps compiling out of the time of a game.
        _choose_a_move(policy, trained)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"cannot load {path}: its weights are damaged: {error!r}") from None
    if view == "table" and isinstance(policy, Expert | TurnPolicy):
        raise ValueError(
            f"{name or path} was trained for {trained}, and cannot play the table view: its search"
            " needs the order of the waste"
        )
    return policy


def _choose_a_move(policy: Policy, variant: Variant) -> None:
    envs = SolitarioVectorEnv(**variant.env_kwargs)
    policy(envs.reset(seed=0)[0], envs.action_masks())


def _player(path: Path, header: Mapping[str, Any]) -> Player:
    if "kind" not in header and "run" in header:
        raise ValueError(f"{path} is a checkpoint, for --resume: give its folder to play the agent")
    if (kind := str(header.get("kind"))) not in PLAYERS:
        raise ValueError(
            f"{path} holds an agent of the unknown kind {quoted(kind)}:"
            f" this release plays {' and '.join(PLAYERS)}"
        )
    check_features(path, header, PLAYERS[kind].features)
    return PLAYERS[kind]
