"""Putting a policy's observations through SB3's `VecEnv` wrappers, as they went in training.

The games are played elsewhere, so the wrappers go around a stand-in that only hands on
observations. Their statistics stay as they are.
"""

import copy
import pickle
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper, VecFrameStack, VecNormalize

from solitario_env.engine.actions import ACTION_COUNT
from solitario_env.envs.arguments import observation_space
from solitario_env.policies.policy import reset

VecWrapper = Callable[[VecEnv], VecEnv]

_HOW_TO_NORMALISE = (
    "the model was trained under VecNormalize, but these observations are not normalised. Save its"
    " statistics beside it as vecnormalize.pkl, or give all its VecEnv wrappers, as in"
    " wrapper=lambda env: VecNormalize.load(path, env)"
)


class _StandIn(VecEnv):
    """Gives whatever `observations` is set to, with no reward and no end."""

    observations: Any

    def __init__(self, size: int, space: spaces.Space[Any]) -> None:
        super().__init__(size, space, spaces.Discrete(ACTION_COUNT))

    def reset(self) -> Any:
        return copy.deepcopy(self.observations)

    def step_wait(self) -> Any:
        size = self.num_envs
        return self.reset(), np.zeros(size, "f4"), np.zeros(size, bool), [{} for _ in range(size)]

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        if attr_name != "render_mode":
            raise AttributeError(
                f"a wrapper that is rated may use only observations, not {attr_name}"
            )
        return [None] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs

    def env_method(self, method_name: str, *args: Any, **kwargs: Any) -> list[Any]:
        return self.get_attr(method_name)

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        self.get_attr(attr_name)

    def step_async(self, actions: Any) -> None:
        """The actions are played in the real games."""

    def close(self) -> None:
        """There is nothing to release."""


class Preprocessing(threading.local):
    """Wrappers, innermost first, and the space of the observations that they take.

    Observations outside that space have been through the user's own `wrapper` already, and pass.
    """

    def __init__(self, wrappers: Sequence[VecWrapper], space: Any, normalises: bool) -> None:
        self._wrappers, self._space, self._normalises = wrappers, space, normalises
        self._envs: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Preprocessing, (self._wrappers, self._space, self._normalises)

    @staticmethod
    def missing(space: Any) -> "Preprocessing":
        """For a model whose statistics were not found. It refuses raw observations."""
        return Preprocessing([], space, normalises=True)

    def reset(self) -> None:
        self._envs = None

    def __call__(self, observations: Any, size: int) -> Any:
        if self._envs is not None and self._envs.num_envs == size:
            self._envs.unwrapped.observations = observations
            return self._envs.step(np.zeros(size, np.int64))[0]
        if not (self._wrappers and batch_space(self._space, size).contains(observations)):
            parts = observations.values() if isinstance(observations, dict) else [observations]
            if self._normalises and all((np.asarray(part) >= 0).all() for part in parts):
                raise ValueError(_HOW_TO_NORMALISE)
            return observations
        stand_in: VecEnv = _StandIn(size, self._space)
        self._envs = reduce(lambda envs, wrap: wrap(envs), self._wrappers, stand_in)
        self._envs.unwrapped.observations = observations
        for wrapper in _wrappers_of(self._envs):
            if isinstance(wrapper, VecNormalize):
                wrapper.training = False
        return self._envs.reset()


class VecWrappedPolicy:
    """A policy behind the user's function from `VecEnv` to `VecEnv`."""

    def __init__(self, policy: Callable[[Any, Any], Any], wrapper: VecWrapper, kind: str) -> None:
        if not isinstance(wrapped := wrapper(_StandIn(1, observation_space(kind))), VecEnv):
            raise ValueError(f"wrapper must return an env, not {wrapped!r}")
        self._policy = policy
        self._preprocessing = Preprocessing([wrapper], observation_space(kind), normalises=False)

    def reset(self, seeds: Sequence[int]) -> None:
        self._preprocessing.reset()
        reset(self._policy, seeds)

    def __call__(self, observations: Any, action_masks: Any) -> Any:
        return self._policy(self._preprocessing(observations, len(action_masks)), action_masks)


def preprocessing_of(envs: Any) -> Preprocessing | None:
    """What the `VecNormalize` and `VecFrameStack` of a model's env do to observations."""
    wrappers: list[VecWrapper] = []
    space, normalises = None, False
    for wrapper in _wrappers_of(envs):
        if isinstance(wrapper, VecNormalize) and wrapper.norm_obs:
            wrappers.insert(0, partial(_normalised, pickle.dumps(wrapper)))
            normalises = True
        elif isinstance(wrapper, VecFrameStack):
            wrappers.insert(0, partial(VecFrameStack, n_stack=wrapper.stacked_obs.n_stack))
        else:
            continue
        space = wrapper.venv.observation_space
    return Preprocessing(wrappers, space, normalises) if wrappers else None


def load_statistics(path: Path) -> Preprocessing:
    saved = path.read_bytes()
    try:
        statistics = pickle.loads(saved)
    except Exception as error:
        raise ValueError(f"cannot load the statistics in {path}: {error!r}") from error
    if not isinstance(statistics, VecNormalize):
        raise ValueError(f"{path} is named as a model's statistics, but holds no VecNormalize")
    return Preprocessing([partial(_normalised, saved)], statistics.observation_space, True)


def _normalised(saved: bytes, envs: VecEnv) -> VecEnv:
    wrapper: VecNormalize = pickle.loads(saved)
    wrapper.set_venv(envs)
    return wrapper


def _wrappers_of(envs: Any) -> Iterator[VecEnvWrapper]:
    while isinstance(envs, VecEnvWrapper):
        yield envs
        envs = envs.venv
