"""The factories of the agents that have weights, and the loader for `.safetensors`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from solitario_env import Game, Rules, action_mask, observe
from solitario_env.engine.weight_files import VALUE_WEIGHTS, read_weights

PPO_WEIGHTS = Path(__file__).parent / "ppo" / "ppo.safetensors"


def ppo(rules: Rules, view: str) -> Callable[[Any, Any], Any]:
    return load_weights(PPO_WEIGHTS, rules, view, "ppo")


def expert(rules: Rules, view: str) -> Callable[[Any, Any], Any]:
    return load_weights(VALUE_WEIGHTS, rules, view, "expert")


def load_weights(path: Path, rules: Rules, view: str, name: str = "") -> Callable[[Any, Any], Any]:
    """The policy that a file of `solitario-train` holds, if it was trained for this game."""
    tensors, header = read_weights(path)
    try:
        settings = header["settings"]
        trained = Rules(settings["ranks"], settings["work_piles"]), settings["view"]
        policy: Callable[[Any, Any], Any]
        if header["kind"] == "ppo":
            from solitario_agents.ppo.agent import PpoAgent

            policy = PpoAgent(tensors)
        else:
            from solitario_agents.expert.agent import Expert

            policy = Expert(tensors)
        # A first move shows any damage now, and keeps compiling out of the time of a game.
        game = Game(0, trained[0])
        policy(observe(game, trained[1])[None], action_mask(game)[None])
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"cannot load {path}: its weights are damaged: {error!r}") from None
    if trained != (rules, view):
        raise ValueError(
            f"{name or path} was trained for {trained[0]} and the {trained[1]} view,"
            f" not for {rules} and the {view} view: solitario-train makes agents for other games"
        )
    return policy
