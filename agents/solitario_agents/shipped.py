"""The factories of the agents that have weights, and the loader for `.safetensors`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, cast

from solitario_agents.migrations import with_waste_filled_in
from solitario_agents.ppo.agent import PpoAgent, TurnAgent
from solitario_env import Rules, load_value, make_searcher
from solitario_env.envs.vector import SolitarioVectorEnv
from solitario_env.game.rules import DEFAULT, Variant
from solitario_env.nnue.families import digest
from solitario_env.nnue.move_features import MOVE_FEATURES
from solitario_env.nnue.position_features import POSITION_FEATURES
from solitario_env.nnue.weight_files import Tensors, check_features, read_weights
from solitario_env.policies.planners import Planner, TurnPolicy
from solitario_env.policies.policy import Converting, Policy
from solitario_env.search.value_network import ValueNetwork
from solitario_env.support.checks import quoted

PolicyFactory = Callable[..., Policy]  # of the tensors, the game trained for, and any options

PPO_WEIGHTS = Path(__file__).parent / "ppo" / "ppo.safetensors"
#: The arguments of `make_searcher`. A `value` run plays as `expert` does.
EXPERT = {"depth": 1, "exact": 6}
MASTER = {"depth": 3, "exact": 8}


class Player(NamedTuple):
    """What plays one kind of weight file."""

    make_policy: PolicyFactory
    features: str  # a hash of the feature sets that it reads


def _ppo_player(tensors: Tensors, trained: Variant, imputes: bool = False, room: int = 0) -> Policy:
    if room:
        return TurnPolicy(TurnAgent(tensors), room, trained)
    return PpoAgent(tensors, trained, imputes)


def _value_player(tensors: Tensors, trained: Variant) -> Policy:
    return make_searcher(ValueNetwork(tensors, trained), **EXPERT)


PLAYERS = {
    "ppo": Player(_ppo_player, digest(POSITION_FEATURES, MOVE_FEATURES)),
    "value": Player(_value_player, digest(POSITION_FEATURES)),
}


def ppo(rules: Rules, view: str) -> Policy:
    return load_weights(PPO_WEIGHTS, rules, view)


def expert(rules: Rules, view: str) -> Policy:
    return _made_ready(make_searcher(load_value("expert"), **EXPERT), "expert", view)


def master(rules: Rules, view: str) -> Policy:
    return _made_ready(make_searcher(load_value("master"), **MASTER), "master", view)


def load_weights(path: Path, _rules: Rules, view: str) -> Policy:
    """The policy that a file of `solitario-train` holds. The features suit all rules."""
    tensors, header = read_weights(path)
    player = _player(path, header)
    try:
        trained = DEFAULT.with_arguments(header["settings"])
        policy = player.make_policy(tensors, trained, **header.get("options", {}))
        if trained.view == "table" and "features" not in header:
            policy = Converting(policy, with_waste_filled_in, trained)
        _choose_a_move(policy, trained)  # This shows any damage now.
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"cannot load {path}: its weights are damaged: {error!r}") from None
    return _made_ready(policy, str(path), view) if isinstance(policy, Planner) else policy


def _made_ready(policy: Any, name: str, view: str) -> Policy:
    """Check a player of whole turns against the view, and compile it before any game is timed."""
    if view == "table":
        raise ValueError(
            f"{name} was trained for {policy.trained_for}, and cannot play the table view: its"
            " search needs the order of the waste"
        )
    for variant in (DEFAULT, Variant(Rules(2, 1))):  # In the second, the exact search plays.
        _choose_a_move(policy, variant)
    return cast("Policy", policy)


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
