"""The `start` of `make_ppo`: a trained network to go on from."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.vec_env import VecEnv

from solitario_agents.shipped import PLAYERS, PPO_WEIGHTS
from solitario_agents.training.ppo.policy import AfterstatePolicy, SparsePolicy
from solitario_env.game.rules import DEFAULT
from solitario_env.nnue.weight_files import check_features, read_weights
from solitario_env.policies.loading import model_file
from solitario_env.policies.sb3_evidence import Evidence, arguments_of, evidence_in
from solitario_env.policies.sb3_files import Fields, read_model
from solitario_env.policies.sb3_models import room_of
from solitario_env.support.checks import checked_flag, quoted

TURN_ID = "Solitario-Turn-v0"
#: What the names of our layers begin with in a policy. A weight file leaves it out.
LAYERS = "mlp_extractor.layers."
_KINDS = 'start must be "ppo", a run of solitario-train ppo, or a MaskablePPO model or its .zip'


class Pretrained(NamedTuple):
    """A trained network, and what it trained on."""

    policy: type
    policy_kwargs: dict[str, Any]
    weights: dict[str, Any]
    evidence: Evidence
    #: How many afterstates it chooses among, or 0 if it plays single moves.
    room: int

    def env_arguments(self, named: dict[str, Any]) -> dict[str, Any]:
        """Those of `make_sb3_env` for its own env, except for what the user has named."""
        variant, is_plain, env = self.evidence
        if not (is_plain and (variant or named.keys() >= {"ranks", "work_piles"})):
            raise ValueError("we cannot tell or repeat the env that start trained in: pass env=")
        of_turns = {"env_id": TURN_ID, "afterstates": self.room, "observation": "cards"}
        return (
            env | (variant.env_kwargs if variant else {}) | (of_turns if self.room else {}) | named
        )

    def with_network(self, settings: dict[str, Any], width: int | None, envs: VecEnv) -> Any:
        """The settings of `make_ppo`, with those that make this network. The optimiser is new."""
        if "policy" in settings or (width and [width] != self.policy_kwargs.get("net_arch")):
            raise ValueError("the network is that of start, so leave out policy and width")
        own = {k: v for k, v in self.policy_kwargs.items() if not k.startswith("optimizer_")}
        if arguments_of(envs).get("view") != (self.evidence.variant or DEFAULT).view:
            own.pop("impute_waste", None)
        elif issubclass(self.policy, SparsePolicy):
            own.setdefault("impute_waste", False)
        own |= settings.get("policy_kwargs") or {}
        return settings | {"policy": self.policy, "policy_kwargs": own}

    def copy_to(self, policy: MaskableActorCriticPolicy) -> None:
        try:
            policy.load_state_dict(self.weights)
        except RuntimeError as error:
            raise ValueError(f"the network of start does not fit this env: {error}") from None


def read_start(start: Any, trust: bool) -> Pretrained:
    """Read "ppo", a path or a live model. A run's checkpoint comes before its weights."""
    if isinstance(start, str | os.PathLike):
        path = PPO_WEIGHTS if start == "ppo" else model_file(start)
        if Path(start).expanduser().is_dir() and path.with_suffix(".zip").is_file():
            path = path.with_suffix(".zip")
        if path.suffix.lower() != ".zip":
            return _from_weights(path)
        return start_of(*read_model(path, checked_flag("trust", trust)))
    if isinstance(start, Pretrained):
        return start
    if not hasattr(start, "policy_class"):
        raise ValueError(f"{_KINDS}, not {quoted(start)}")
    return start_of(vars(start), start.get_parameters())


def start_of(fields: Fields, parameters: dict[str, Any]) -> Pretrained:
    """That of an SB3 model, live or saved."""
    if not issubclass(policy := fields["policy_class"], MaskableActorCriticPolicy):
        raise ValueError(f"{_KINDS}, not a model with a {policy.__name__}")
    about = evidence_in(fields), room_of(fields)
    return Pretrained(policy, fields["policy_kwargs"], parameters["policy"], *about)


def _from_weights(path: Path) -> Pretrained:
    tensors, header = read_weights(path)
    options = header.get("options", {})
    if header.get("kind") != "ppo" or not ("room" in options or "value_net.weight" in tensors):
        raise ValueError(f"{path} has no critic of PPO to train on with: {_KINDS}")
    check_features(path, header, PLAYERS["ppo"].features)
    weights = {
        name if name.startswith("value_net") else LAYERS + name: torch.tensor(each)
        for name, each in tensors.items()
    }
    return Pretrained(
        AfterstatePolicy if "room" in options else SparsePolicy,
        {"net_arch": [len(tensors["positions.bias"])], "impute_waste": "imputes" in options},
        weights,
        Evidence(DEFAULT.with_arguments(header["settings"]), True, {}),
        options.get("room", 0),
    )


def settings_of_start(name: str, trust: bool) -> dict[str, Any]:
    """The settings that a run with `--start` takes from that network: its game and its width."""
    start = read_start(name, trust)
    if not issubclass(start.policy, SparsePolicy):
        raise ValueError(f"{name} has a network of its own: train on with make_ppo(start=...)")
    env = start.env_arguments({})
    game = {key: env[key] for key in ("ranks", "work_piles", "view")}
    (width,) = start.policy_kwargs["net_arch"]
    return game | {"width": width, "turns": bool(start.room)}
