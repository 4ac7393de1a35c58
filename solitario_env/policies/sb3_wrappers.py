"""Putting a policy's observations through SB3's `VecEnv` wrappers, as they went in training.

The games are played elsewhere, so the wrappers go around a stand-in that only hands on
observations. Their statistics stay as they are.
"""

import copy
import io
import pickle
import re
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial, reduce
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space
from stable_baselines3.common.vec_env import VecEnv, VecFrameStack, VecNormalize

from solitario_env.engine.rules import ACTION_COUNT
from solitario_env.policies.policy import Converting, Policy, reset
from solitario_env.policies.safe_pickles import SafeUnpickler
from solitario_env.policies.sb3_evidence import vec_wrappers, without_mask

VecWrapper = Callable[[VecEnv], VecEnv]

_HOW_TO_NORMALISE = (
    "the model was trained under VecNormalize, but these observations are not normalised. Save the"
    " statistics together with the model, beside it as vecnormalize.pkl, or give all its VecEnv"
    " wrappers, as in wrapper=lambda env: VecNormalize.load(path, env)"
)
_CONSTANT = 1e-4  # A value with less variance is the same under any statistics.
_CONCLUSIVE = 0.1  # the share of values that must agree to six digits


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
    If there is an `earlier` preprocessing, the observations go through that first.
    """

    def __init__(
        self,
        wrappers: Sequence[VecWrapper],
        space: Any,
        normalises: bool,
        earlier: "Preprocessing | None" = None,
    ) -> None:
        self._wrappers = wrappers
        self._space = space
        self._normalises = normalises
        self._earlier = earlier
        self._envs: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Preprocessing, (self._wrappers, self._space, self._normalises, self._earlier)

    def with_stacking(self, frames: int, model_space: Any) -> "Preprocessing":
        """This normalising, and a `VecFrameStack` on the side of it where it was in training."""
        if self._space.shape == model_space.shape:
            return Preprocessing(self._wrappers, self._space, True, stacking(frames, self._space))
        stack = partial(VecFrameStack, n_stack=frames)
        return Preprocessing([*self._wrappers, stack], self._space, True)

    def reset(self, seeds: Sequence[int]) -> None:
        reset(self._earlier, seeds)
        self._envs = None

    def __call__(self, observations: Any) -> Any:
        if self._earlier:
            observations = self._earlier(observations)
        parts = [*observations.values()] if isinstance(observations, dict) else [observations]
        size = len(parts[0])
        if self._envs is not None and self._envs.num_envs == size:
            self._envs.unwrapped.observations = observations
            return self._envs.step(np.zeros(size, np.int64))[0]
        if not (self._wrappers and batch_space(self._space, size).contains(observations)):
            if self._normalises and all((np.asarray(part) >= 0).all() for part in parts):
                raise ValueError(_HOW_TO_NORMALISE)
            return observations
        stand_in: VecEnv = _StandIn(size, self._space)
        self._envs = reduce(lambda envs, wrap: wrap(envs), self._wrappers, stand_in)
        self._envs.unwrapped.observations = observations
        for wrapper in vec_wrappers(self._envs):
            if isinstance(wrapper, VecNormalize):
                wrapper.training = False
        return self._envs.reset()


def behind_wrapper(policy: Policy, wrapper: VecWrapper, space: Any) -> Policy:
    """A policy behind the user's function from `VecEnv` to `VecEnv`."""
    if not isinstance(wrapped := wrapper(_StandIn(1, space)), VecEnv):
        raise ValueError(f"wrapper must return an env, not {wrapped!r}")
    return Converting(policy, Preprocessing([wrapper], space, normalises=False))


def stacking(frames: int, stacked: spaces.Box) -> Preprocessing:
    """The `VecFrameStack` that gives this space. It repeats each bound once for each frame."""
    low, high = stacked.low[..., ::frames], stacked.high[..., ::frames]
    single = spaces.Box(low, high, dtype=low.dtype.type)
    return Preprocessing([partial(VecFrameStack, n_stack=frames)], single, normalises=False)


def preprocessing_of(envs: Any, normalised: bool) -> Preprocessing | None:
    """What a live model's `VecFrameStack` does, and its `VecNormalize` if it was `normalised`."""
    wrappers: list[VecWrapper] = []
    space, normalises = None, False
    for wrapper in vec_wrappers(envs):
        if isinstance(wrapper, VecNormalize) and wrapper.norm_obs and normalised:
            wrappers.insert(0, partial(_normalised, pickle.Unpickler, pickle.dumps(wrapper)))
            normalises = True
        elif isinstance(wrapper, VecFrameStack):
            wrappers.insert(0, partial(VecFrameStack, n_stack=wrapper.stacked_obs.n_stack))
        else:
            continue
        space = wrapper.venv.observation_space
    return Preprocessing(wrappers, space, normalises) if wrappers else None


def statistics_beside(model: Path, last_observations: Any) -> Preprocessing | None:
    """The `VecNormalize` that was saved with a model, under a name that is in common use.

    The user never named these files, so none of them may run code.
    """
    of_checkpoint = re.sub(r"(_\d+_steps)?$", r"_vecnormalize\1", model.stem, count=1)
    names = of_checkpoint, model.stem, f"{model.stem}/vecnormalize", "vecnormalize", "vec_normalize"
    for name in names:
        with suppress(Exception), (model.parent / f"{name}.pkl").open("rb") as file:
            if _gave(found := SafeUnpickler(file).load(), without_mask(last_observations)):
                file.seek(0)
                wrapper = partial(_normalised, SafeUnpickler, file.read())
                return Preprocessing([wrapper], found.observation_space, normalises=True)
    return None


def _gave(normaliser: VecNormalize, seen: Any) -> bool:
    """Whether these statistics, and no other model's, made the observations that a model last saw.

    Those are the normaliser's own last ones, or from one step earlier if a callback saved the two.
    A step leaves most raw values as they are, so then we undo its update of the statistics.
    """
    raw: Any = without_mask(normaliser.get_original_obs())
    now: Any = (
        normaliser.obs_rms["obs"] if isinstance(normaliser.obs_rms, dict) else normaliser.obs_rms
    )
    before = now.copy()
    # An update with a negative count takes a batch out again.
    before.update_from_moments(raw.mean(axis=0), raw.var(axis=0), -len(raw))
    seen = seen[0, ..., -raw.shape[-1] :]  # the first env's newest frame
    for moments in (now, before):
        expected = (raw[0] - moments.mean) / np.sqrt(np.abs(moments.var) + normaliser.epsilon)
        if np.isclose(expected, seen, rtol=1e-6, atol=0)[now.var > _CONSTANT].mean() > _CONCLUSIVE:
            return True
    return False


def _normalised(unpickler: type, saved: bytes, envs: VecEnv) -> VecEnv:
    wrapper: VecNormalize = unpickler(io.BytesIO(saved)).load()
    wrapper.set_venv(envs)
    return wrapper
