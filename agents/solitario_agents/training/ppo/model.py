"""`make_ppo`: MaskablePPO with the network of `ppo`, and a reward and settings that suit it."""

from dataclasses import fields
from inspect import signature
from typing import Any

import gymnasium
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvStepReturn, VecEnvWrapper

from solitario_agents.training.ppo.buffer import DecoupledGaeBuffer
from solitario_agents.training.ppo.policy import SparsePolicy
from solitario_agents.training.ppo.schedule import FallingRate
from solitario_agents.training.settings import PpoSettings, training_deals
from solitario_env import make_sb3_env
from solitario_env.engine.observation.fields import OBSERVATION_SIZE
from solitario_env.policies.sb3_models import variant_of_envs

ENVS = 512
ROLLOUT = 8192  # steps of all envs together between two updates
_SHORTEST_ROLLOUT = ROLLOUT // ENVS
OWN_SETTINGS = [field.name for field in fields(PpoSettings) if field.name not in ("steps", "deals")]


class WinBonus(VecEnvWrapper):
    """Adds a prize for each win to the reward, and counts the games and the wins."""

    games = wins = 0
    # Cards give the early signal, but alone they would favour a safe score over a chance to win.
    cards_weight, win_weight = 1.5, 2.5

    def reset(self) -> Any:
        return self.venv.reset()

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        won = [infos[row]["is_success"] for row in np.flatnonzero(dones)]
        self.games, self.wins = self.games + len(won), self.wins + sum(won)
        rewards *= self.cards_weight
        rewards[dones] += self.win_weight * np.array(won)
        return observations, rewards, dones, infos


def make_ppo(env: gymnasium.Env[Any, Any] | VecEnv | None = None, **settings: Any) -> MaskablePPO:
    """An untrained `MaskablePPO` with the network, reward and settings of `solitario-train ppo`.

    Args:
        env: a `Solitario-v0` or a `make_sb3_env`, whose observations must be unchanged. The
            default is 512 envs of the compiled vector env.
        settings: `seed`, `width`, `learning_rate`, `batch_size`, `entropy` and `gae_lambda`, as
            for the command; `ranks`, `work_piles` and `view` if there is no `env`; and any other
            argument of `MaskablePPO`, such as `device` or `verbose`. The learning rate falls to 0
            over each call of `learn`, unless it is itself a schedule. An env that has been given a
            seed keeps it, and that is then the default `seed`. With `seed=None`, nothing is seeded.
    """
    known = {*OWN_SETTINGS, *signature(MaskablePPO).parameters} - {"policy", "env"}
    if unknown := sorted(settings.keys() - known):
        raise ValueError(
            f"make_ppo has no setting {unknown[0]!r}: it takes {', '.join(OWN_SETTINGS)},"
            " and the arguments of MaskablePPO"
        )
    ours = {name: settings.pop(name) for name in OWN_SETTINGS if name in settings}
    if callable(ours.get("learning_rate")):
        settings["learning_rate"] = ours.pop("learning_rate")
    is_seed_given, is_unseeded = "seed" in ours, ours.get("seed", 0) is None
    if is_unseeded:
        del ours["seed"]
    chosen = PpoSettings(**ours)
    if env is not None and ours.keys() & chosen.variant.env_kwargs.keys():
        raise ValueError("ranks, work_piles and view are the env's own: give them when making it")
    envs = WinBonus(
        make_sb3_env(ENVS, **chosen.variant.env_kwargs) if env is None else _as_vec_env(env)
    )
    arguments = _arguments(chosen, envs.num_envs)
    settings["policy_kwargs"] = arguments["policy_kwargs"] | (settings.get("policy_kwargs") or {})
    if "rollout_buffer_class" not in settings:
        game = variant_of_envs(envs)
        noted = {"trained_for": game.env_kwargs if game else {}}
        settings["rollout_buffer_kwargs"] = noted | (settings.get("rollout_buffer_kwargs") or {})
    own_seeds = envs.unwrapped._seeds  # those that the env's next reset will use
    seed = chosen.seed if is_seed_given or own_seeds[0] is None else own_seeds[0] % 2**32
    model = MaskablePPO(
        SparsePolicy, envs, seed=None if is_unseeded else seed, **arguments | settings
    )
    envs.unwrapped._seeds = own_seeds  # SB3 has just replaced them.
    if own_seeds[0] is None and not is_unseeded and (is_seed_given or env is None):
        # SB3 seeds env i with seed + i, so neighbouring seeds would share nearly all their deals.
        envs.seed(int(training_deals(np.random.default_rng(seed), 1)[0]))
    return model


def _as_vec_env(env: Any) -> VecEnv:
    if isinstance(env, gymnasium.Env):
        single = env
        env = DummyVecEnv([lambda: Monitor(single)])
    if not isinstance(env, VecEnv):
        raise ValueError(
            f"env must come from gymnasium.make or make_sb3_env, not be a {type(env).__name__}"
        )
    if env.observation_space.shape != (OBSERVATION_SIZE,):
        raise ValueError(
            f"make_ppo needs the plain observations of Solitario-v0, not {env.observation_space}"
        )
    return env


def _arguments(settings: PpoSettings, envs: int) -> dict[str, Any]:
    adam = {"betas": (0.9, 0.99), "eps": 1e-5, "weight_decay": 0.2, "fused": True}
    return {
        "learning_rate": FallingRate(settings.learning_rate),
        "n_steps": max(ROLLOUT // envs, _SHORTEST_ROLLOUT),
        "batch_size": settings.batch_size,
        "n_epochs": 1,
        "gamma": 0.999,
        "gae_lambda": settings.gae_lambda,
        "rollout_buffer_class": DecoupledGaeBuffer,
        "vf_coef": 2.0,
        "ent_coef": settings.entropy,
        "policy_kwargs": {
            "net_arch": [settings.width],
            "optimizer_class": torch.optim.AdamW,
            "optimizer_kwargs": adam,
        },
        "device": "cpu",
    }
