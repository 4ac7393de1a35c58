"""`make_ppo`: MaskablePPO with the network of `ppo`, and a reward and settings that suit it."""

from __future__ import annotations

from collections.abc import Callable
from inspect import signature
from typing import Any, Literal

import gymnasium
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnv

from solitario_agents.training.ppo.model import WARM_UP, DecoupledGaeBuffer, FallingRate, RecipePPO
from solitario_agents.training.ppo.muon import Muon
from solitario_agents.training.ppo.policy import AfterstatePolicy, SparsePolicy
from solitario_agents.training.ppo.start import TURN_ID, Pretrained, read_start
from solitario_agents.training.settings import (
    FIRST_TRAINING_SEED,
    PpoSettings,
    ppo_defaults,
    training_seeds,
)
from solitario_env import make_sb3_env
from solitario_env.engine.fields import CARDS_SHAPE, OBSERVATION_SIZE
from solitario_env.envs.shared import provenances
from solitario_env.policies.sb3_evidence import arguments_of, new_record
from solitario_env.support.checks import checked_flag, given, whole_number
from solitario_env.support.stopping import uninterrupted
from solitario_env.support.version import __version__

ENVS = 512
ROLLOUT = 8192  # steps of all envs together between two updates
_SHORTEST_ROLLOUT = ROLLOUT // ENVS
_OF_BUFFER = ("two_lambdas", "skip_forced", "grow_batches")
_SWITCHES = ("win_bonus", *_OF_BUFFER, "fade_entropy")
_ADAMW = {"betas": (0.9, 0.99), "eps": 1e-5, "weight_decay": 0.2, "fused": True}


@uninterrupted()  # torch imports much of itself only when the first optimiser is made.
def make_ppo(
    env: gymnasium.Env[Any, Any] | VecEnv | None = None,
    *,
    start: Any = None,
    trust: bool = False,
    turns: bool | None = None,
    ranks: int | None = None,
    work_piles: int | None = None,
    view: str | None = None,
    observation: str | None = None,
    reward: str | None = None,
    seed: int | Literal["auto"] | None = "auto",
    width: int | None = None,
    learning_rate: float | Callable[[float], float] | None = None,
    batch_size: int | None = None,
    entropy: float | None = None,
    gae_lambda: float | None = None,
    win_bonus: bool = True,
    two_lambdas: bool = True,
    skip_forced: bool = True,
    grow_batches: bool = True,
    fade_entropy: bool = True,
    **settings: Any,
) -> MaskablePPO:
    """Make a `MaskablePPO` with a network, a reward and settings that suit the game.

    It is the model that `solitario-train ppo` trains. Besides the settings below, it departs from
    stable-baselines3's defaults in these: `gamma` is 0.999, or 1 for turns; `n_epochs` is 1;
    `vf_coef` is 2; `n_steps` is such that a rollout has 8,192 steps in all; `device` is "cpu"; and
    the optimiser is Muon or AdamW.

    Args:
        env: one from `gymnasium.make` or `make_sb3_env`. The default is the fast vector env, with
            512 games side by side.
        start: the trained network to begin from, in place of random weights: "ppo", a run's folder,
            a `.zip` or a live model. The default env is then the one that it trained on.
        trust: whether the file of `start` may run the code that it holds.
        turns: whether the default env is `Solitario-Turn-v0`. The default is False.
        ranks: the number of ranks in the default env's deck. The default is 10.
        work_piles: the number of work piles in the default env. The default is 4.
        view: what the default env shows: "recall", "table" or "open". The default is "recall".
        observation: the default env's observation, "full" or "cards". The default is "full".
        reward: what the default env pays for, as in `Solitario-v0`. The default is "cards".
        seed: the seed of the weights and of the env. An env that you have seeded keeps its seed.
            "auto" takes that seed, or else 0. None seeds nothing.
        width: the width of our own network. The default is 32, or 64 for turns.
        learning_rate: a number, which falls to 0 over each call of `learn`, or a schedule. The
            default is 0.004, or 0.003 for turns, or 0.00003 with a start.
        batch_size: the steps of a minibatch. The default is 1,024, or 512 for turns.
        entropy: the weight of the entropy bonus. The default is 0.08, or 0.003 for turns, and at
            most 0.01 with a start.
        gae_lambda: the actor's lambda. The default is 0.5.
        win_bonus: whether to train on 1.5 times the env's reward, plus 2.5 for a win. That scales
            any reward of your own too. With False, the model trains on the reward as it is.
        two_lambdas: whether the critic has a higher lambda than the actor.
        skip_forced: whether the updates leave out most steps that had only one allowed action.
        grow_batches: whether the minibatches begin small, and grow.
        fade_entropy: whether the entropy bonus fades with the learning rate.
        settings: any other argument of `MaskablePPO`. `policy`, or a `features_extractor_class` in
            `policy_kwargs`, brings your own network.

    Returns:
        An untrained model, or one with the weights of `start`. Call its `learn`.
    """
    if unknown := sorted(settings.keys() - signature(MaskablePPO).parameters.keys()):
        raise ValueError(
            f"make_ppo has no setting {unknown[0]!r}: it takes the arguments that"
            " help(make_ppo) lists, and those of MaskablePPO"
        )
    begun = None if start is None else read_start(start, trust)
    game = given(ranks=ranks, work_piles=work_piles, view=view)
    game |= given(observation=observation, reward=reward)
    tuned = given(turns=turns, width=width, learning_rate=learning_rate, batch_size=batch_size)
    tuned |= given(entropy=entropy, gae_lambda=gae_lambda)
    if env is not None and game:
        raise ValueError(f"{' and '.join(game)}: those are the env's own, so give them to it")
    envs = _default_envs(game, turns, begun) if env is None else _as_vec_env(env)
    turns = arguments_of(envs).get("env_id") == TURN_ID or _lists_afterstates(envs)
    if tuned.setdefault("turns", turns) != turns:
        raise ValueError("turns: that follows from the env or the start, so leave it out")
    if begun and turns != bool(begun.room):
        raise ValueError(
            "a start that plays single moves cannot play turns, nor the other way round"
        )
    if begun:
        settings = begun.with_network(settings, tuned.pop("width", None), envs)
    if "width" in tuned and not _is_our_network(settings):
        raise ValueError("width is that of make_ppo's own network: size yours in policy_kwargs")
    if callable(tuned.get("learning_rate")):
        settings["learning_rate"] = tuned.pop("learning_rate")
    chosen = PpoSettings(**ppo_defaults(turns, bool(begun)) | tuned)
    flags = win_bonus, two_lambdas, skip_forced, grow_batches, fade_entropy
    switches = dict(zip(_SWITCHES, map(checked_flag, _SWITCHES, flags), strict=True))

    model = _seeded_model(envs, seed, _arguments(chosen, envs, switches, settings))
    model.win_bonus, model.fade_entropy = switches["win_bonus"], switches["fade_entropy"]
    model.trained_on = new_record(vars(model))
    model.check_deals()
    if begun:
        begun.copy_to(model.policy)
        model.experience = WARM_UP
    return model


def _default_envs(game: dict[str, Any], turns: bool | None, begun: Pretrained | None) -> VecEnv:
    game = begun.env_arguments(game) if begun else game | ({"env_id": TURN_ID} if turns else {})
    # The table view's first gains come only after each env has played several games.
    return make_sb3_env(ENVS // 2 if game.get("view") == "table" else ENVS, **game)


def _lists_afterstates(envs: VecEnv) -> bool:
    return envs.observation_space.shape == (getattr(envs.action_space, "n", 0), *CARDS_SHAPE)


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
    chosen: PpoSettings, envs: VecEnv, switches: dict[str, bool], settings: dict[str, Any]
) -> dict[str, Any]:
    """Those of MaskablePPO, where the user's own come before ours."""
    is_ours = _is_our_network(settings)
    theirs = settings.pop("policy_kwargs", None) or {}
    policy = settings.pop("policy", None)
    of_policy: dict[str, Any] = {"optimizer_class": torch.optim.AdamW}
    if not is_ours:
        policy = _own_policy(policy or "MlpPolicy")
    elif _lists_afterstates(envs):
        policy = policy or AfterstatePolicy
        of_policy["net_arch"] = [chosen.width]
    elif envs.observation_space.shape in ((OBSERVATION_SIZE,), CARDS_SHAPE):
        policy = policy or SparsePolicy
        of_policy = {"optimizer_class": Muon, "net_arch": [chosen.width]}
        of_policy["impute_waste"] = arguments_of(envs).get("view") == "table"
    else:
        raise ValueError(
            "the network of make_ppo needs the plain observations of Solitario-v0, not those of"
            f' shape {envs.observation_space.shape}: give your own, as with policy="MlpPolicy"'
        )
    optimizer = (of_policy | theirs)["optimizer_class"]
    if optimizer is Muon and not (is_ours or "matrices" in theirs.get("optimizer_kwargs", ())):
        raise ValueError(
            "Muon does not know the hidden layers of your own network: list their indices among its"
            ' parameters, as in optimizer_kwargs={"matrices": [2]}, or choose another optimiser'
        )
    if optimizer in (torch.optim.AdamW, Muon):  # In any other, the weight decay would be far more.
        of_policy["optimizer_kwargs"] = dict(_ADAMW)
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
    if "rollout_buffer_class" not in settings:
        if isinstance(envs.observation_space, gymnasium.spaces.Dict):
            raise ValueError(
                "make_ppo takes no dict observations: MaskablePPO has the masks anyway"
            )
        of_buffer: dict[str, Any] = {name: switches[name] for name in _OF_BUFFER}
        of_buffer["two_lambdas"] &= not chosen.turns
        of_buffer |= settings.get("rollout_buffer_kwargs") or {}
        settings["rollout_buffer_kwargs"] = of_buffer
        arguments["rollout_buffer_class"] = DecoupledGaeBuffer
    return arguments | settings


def _is_our_network(settings: dict[str, Any]) -> bool:
    if (policy := settings.get("policy")) is None:
        return "features_extractor_class" not in (settings.get("policy_kwargs") or {})
    return isinstance(policy, type) and issubclass(policy, SparsePolicy)


def _own_policy(policy: Any) -> Any:
    found = MaskablePPO.policy_aliases.get(policy, policy)
    if not (isinstance(found, type) and issubclass(found, MaskableActorCriticPolicy)):
        raise ValueError(
            f'policy must be "MlpPolicy" or a subclass of MaskableActorCriticPolicy, not {policy!r}'
        )
    return found


def _seeded_model(envs: VecEnv, seed: Any, arguments: dict[str, Any]) -> RecipePPO:
    """The seed goes to the env too, unless the user has given that one of its own."""
    waiting = envs.unwrapped._seeds  # those that its next reset will use
    own = waiting[0]
    if own is None:
        own = provenances(envs)[0].seed
    if own is not None and own >= FIRST_TRAINING_SEED:  # An earlier model gave it that.
        own = None
    seeds_env = own is None and seed is not None
    if seed == "auto":
        seed = (own or 0) % 2**32
    elif seed is not None:
        seed = whole_number("seed", seed, 0, 2**32 - 1)
    model = RecipePPO(env=envs, seed=seed, **arguments)
    vars(model)["solitario_version"] = __version__  # SB3 saves all of a model's attributes.
    envs.unwrapped._seeds = waiting  # SB3 has just replaced them.
    if seeds_env:
        # SB3 seeds env i with seed + i, so neighbouring seeds would share nearly all their deals.
        envs.seed(int(training_seeds(np.random.default_rng(seed), 1)[0]))
    return model
