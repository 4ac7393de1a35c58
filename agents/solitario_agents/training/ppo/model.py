"""`make_ppo`: MaskablePPO with the network of `ppo`, and a reward and settings that suit it."""

from dataclasses import fields
from inspect import signature
from typing import Any

import gymnasium
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnv

from solitario_agents.training.ppo.buffer import DecoupledGaeBuffer
from solitario_agents.training.ppo.muon import Muon
from solitario_agents.training.ppo.policy import FadingEntropy, SparsePolicy
from solitario_agents.training.ppo.rewards import WinBonus, with_win_bonus
from solitario_agents.training.ppo.schedule import FallingRate
from solitario_agents.training.ppo.turn_policy import AfterstatePolicy
from solitario_agents.training.settings import (
    FIRST_TRAINING_SEED,
    TURN_DEFAULTS,
    PpoSettings,
    Settings,
    training_seeds,
)
from solitario_env import make_sb3_env
from solitario_env.engine.observation.fields import CARDS_SHAPE, OBSERVATION_SIZE
from solitario_env.game.variant import DEFAULT
from solitario_env.policies.sb3_models import variant_of_envs
from solitario_env.support.checks import checked_flag
from solitario_env.support.version import __version__

__all__ = [
    "OWN_SETTINGS",
    "ROLLOUT",
    "WinBonus",
    "make_ppo",
    "new_envs",
]  # Pickled envs of release 0.2 look for `WinBonus` here.

ENVS = 512
ROLLOUT = 8192  # steps of all envs together between two updates
_SHORTEST_ROLLOUT = ROLLOUT // ENVS
OWN_SETTINGS = [field.name for field in fields(PpoSettings) if field.name not in ("steps", "deals")]
_OF_BUFFER = ("two_lambdas", "skip_forced", "grow_batches")
_SWITCHES = ("win_bonus", *_OF_BUFFER, "fade_entropy")
_ADAM = {"betas": (0.9, 0.99), "eps": 1e-5, "weight_decay": 0.2, "fused": True}
_NOT_GIVEN = object()


def new_envs(turns: bool, game: dict[str, Any]) -> VecEnv:
    return make_sb3_env(ENVS, env_id="Solitario-Turn-v0" if turns else "Solitario-v0", **game)


def make_ppo(env: gymnasium.Env[Any, Any] | VecEnv | None = None, **settings: Any) -> MaskablePPO:
    """An untrained `MaskablePPO` with the network, reward and settings of `solitario-train ppo`.

    Args:
        env: one from `gymnasium.make` or `make_sb3_env`. The default is 512 envs of the compiled
            vector env, for which the settings may have `ranks`, `work_piles`, `view`,
            `observation`, and `turns=True` for `Solitario-Turn-v0`.
        settings: `seed`, `width`, `learning_rate`, `batch_size`, `entropy` and `gae_lambda`, as
            for the command, and any other argument of `MaskablePPO`. The learning rate falls to 0
            over each call of `learn`, unless it is itself a schedule. An env that has been given a
            seed keeps it, and that is then the default `seed`. With `seed=None`, nothing is seeded.

            `policy`, or a `features_extractor_class` in `policy_kwargs`, brings your own network,
            which may read stacked frames too. False for `win_bonus`, `two_lambdas`, `skip_forced`,
            `grow_batches` or `fade_entropy` switches off that departure from plain MaskablePPO.
    """
    own_names = [*OWN_SETTINGS, "observation", *_SWITCHES]
    if unknown := sorted(settings.keys() - {*own_names, *signature(MaskablePPO).parameters}):
        raise ValueError(
            f"make_ppo has no setting {unknown[0]!r}: it takes {', '.join(own_names)},"
            " and the arguments of MaskablePPO"
        )
    game = {name: settings.pop(name) for name in DEFAULT.env_kwargs if name in settings}
    if env is not None and game:
        raise ValueError(f"{' and '.join(game)}: those are the env's own, so give them to it")
    switches = {name: checked_flag(name, settings.pop(name, True)) for name in _SWITCHES}
    ours = {name: settings.pop(name) for name in OWN_SETTINGS if name in settings}
    if callable(ours.get("learning_rate")):
        settings["learning_rate"] = ours.pop("learning_rate")
    seed = ours.pop("seed", _NOT_GIVEN)
    envs = new_envs(ours.get("turns", False), game) if env is None else _as_vec_env(env)
    turns = envs.observation_space.shape == (getattr(envs.action_space, "n", 0), *CARDS_SHAPE)
    if ours.get("turns", turns) != turns:
        raise ValueError("turns: that follows from the env, so leave it out")
    if "width" in ours and not _is_our_network(settings):
        raise ValueError("width is that of make_ppo's own network: size yours in policy_kwargs")
    chosen = PpoSettings(**(TURN_DEFAULTS if turns else {}) | ours | dict[str, Any](turns=turns))
    arguments = _arguments(chosen, envs, switches, settings)
    envs = with_win_bonus(envs, turns) if switches["win_bonus"] else envs
    return _seeded_model(envs, seed, arguments)


def _as_vec_env(env: Any) -> VecEnv:
    if isinstance(env, gymnasium.Env):
        single = env
        env = DummyVecEnv([lambda: Monitor(single)])
    if not isinstance(env, VecEnv):
        raise ValueError(
            f"env must come from gymnasium.make or make_sb3_env, not be a {type(env).__name__}"
        )
    return env


def _arguments(
    chosen: PpoSettings, envs: VecEnv, switches: dict[str, bool], given: dict[str, Any]
) -> dict[str, Any]:
    """Those of MaskablePPO, where the user's own come before ours."""
    variant, is_ours = variant_of_envs(envs), _is_our_network(given)
    policy, theirs = given.pop("policy", None), given.pop("policy_kwargs", None) or {}
    of_policy: dict[str, Any] = {"optimizer_class": torch.optim.AdamW}
    ours = {"net_arch": [chosen.width], "fade_entropy": switches["fade_entropy"]}
    if not is_ours:
        policy = _own_policy(policy or "MlpPolicy", switches["fade_entropy"])
    elif chosen.turns:
        policy, of_policy = policy or AfterstatePolicy, of_policy | ours
    elif envs.observation_space.shape in ((OBSERVATION_SIZE,), CARDS_SHAPE):
        policy, of_policy = policy or SparsePolicy, ours | {"optimizer_class": Muon}
        of_policy["impute_waste"] = variant is not None and variant.view == "table"
    else:
        raise ValueError(
            "the network of make_ppo needs the plain observations of Solitario-v0, not those of"
            f' shape {envs.observation_space.shape}: give your own, as with policy="MlpPolicy"'
        )
    optimizer = (of_policy | theirs)["optimizer_class"]
    of_policy["optimizer_kwargs"] = _optimizer_kwargs(optimizer)
    arguments = {
        "policy": policy,
        "policy_kwargs": of_policy | theirs,
        "learning_rate": FallingRate(chosen.learning_rate),
        "n_steps": max(ROLLOUT // envs.num_envs, _SHORTEST_ROLLOUT),
        "batch_size": chosen.batch_size,
        "n_epochs": 1,
        "gamma": 1.0 if chosen.turns else 0.999,
        "gae_lambda": chosen.gae_lambda,
        "vf_coef": 2.0,
        "ent_coef": chosen.entropy,
        "device": "cpu",
    }
    if "rollout_buffer_class" not in given:
        if isinstance(envs.observation_space, gymnasium.spaces.Dict):
            raise ValueError(
                "make_ppo takes no dict observations: MaskablePPO has the masks anyway"
            )
        of_buffer: dict[str, Any] = {name: switches[name] for name in _OF_BUFFER}
        of_buffer["two_lambdas"] &= not chosen.turns
        of_buffer["trained_for"] = variant.env_kwargs if variant else {}
        given["rollout_buffer_kwargs"] = of_buffer | (given.get("rollout_buffer_kwargs") or {})
        arguments["rollout_buffer_class"] = DecoupledGaeBuffer
    return arguments | given


def _is_our_network(given: dict[str, Any]) -> bool:
    if (policy := given.get("policy")) is None:
        return "features_extractor_class" not in (given.get("policy_kwargs") or {})
    return isinstance(policy, type) and issubclass(policy, SparsePolicy)


def _optimizer_kwargs(optimizer: Any) -> dict[str, Any]:
    """Adam's settings, unless the optimiser is of another kind."""
    taken = signature(optimizer).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in taken.values())
    return dict(_ADAM) if takes_any or taken.keys() >= _ADAM.keys() else {}


def _own_policy(policy: Any, fades_entropy: bool) -> Any:
    found = MaskablePPO.policy_aliases.get(policy, policy)
    if not (isinstance(found, type) and issubclass(found, MaskableActorCriticPolicy)):
        raise ValueError(
            f'policy must be "MlpPolicy" or a subclass of MaskableActorCriticPolicy, not {policy!r}'
        )
    return type(found.__name__, (FadingEntropy, found), {}) if fades_entropy else found


def _seeded_model(envs: VecEnv, seed: Any, arguments: dict[str, Any]) -> MaskablePPO:
    """The seed goes to the env too, unless the user has given that one of its own."""
    waiting = envs.unwrapped._seeds  # those that its next reset will use
    own = waiting[0]
    if own is None and envs.has_attr("_given_seed"):
        (own,) = envs.get_attr("_given_seed", 0)
    if own is not None and own >= FIRST_TRAINING_SEED:  # An earlier model gave it that.
        own = None
    seeds_env = own is None and seed is not None
    if seed is _NOT_GIVEN:
        seed = (own or 0) % 2**32
    model = MaskablePPO(env=envs, seed=seed if seed is None else Settings(seed).seed, **arguments)
    vars(model)["solitario_version"] = __version__  # SB3 saves all of a model's attributes.
    envs.unwrapped._seeds = waiting  # SB3 has just replaced them.
    if seeds_env:
        # SB3 seeds env i with seed + i, so neighbouring seeds would share nearly all their deals.
        envs.seed(int(training_seeds(np.random.default_rng(seed), 1)[0]))
    return model
