"""The vector env as a stable-baselines3 `VecEnv`."""

import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name
from types import MappingProxyType
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from solitario_env.engine.fields import as_given
from solitario_env.engine.states import States
from solitario_env.envs.deals import Deals
from solitario_env.envs.shared import METADATA, FixedArguments, checked_options, checked_seed
from solitario_env.envs.single import SolitarioEnv
from solitario_env.envs.vector import SolitarioVectorEnv, columns_of
from solitario_env.game.rules import STEP_LIMIT
from solitario_env.jit import Array
from solitario_env.support.checks import one_of

_IDS = ("Solitario-v0", "Solitario-Endgame-v0", "Solitario-Turn-v0")
_METHODS = ("action_masks", "render", "reset")
_NOT_OF_ONE_ENV = ("max_episode_steps", "threads", "copy")
_FIXED = (*_NOT_OF_ONE_ENV, "num_envs", "autoreset_mode", "observation_space", "action_space")


class SolitarioVecEnv(FixedArguments, VecEnv):
    """Resets in the same step, and reports masks and episode statistics as SB3 expects."""

    #: What `set_attr` was given, by name and env. Pickles of release 0.1 lack it.
    _attributes: Mapping[str, dict[int, Any]] = MappingProxyType({})

    def __init__(self, num_envs: int, env_id: str, **kwargs: Any) -> None:
        one_of("env_id", env_id, _IDS)
        if "autoreset_mode" in kwargs:
            raise ValueError("autoreset_mode cannot be chosen: SB3 always resets in the same step")
        if not kwargs.get("copy", True):
            raise ValueError("copy cannot be false: SB3 keeps the arrays that it is given")
        make: Any = resolve_name(str(gymnasium.spec(env_id).vector_entry_point))
        self._envs: SolitarioVectorEnv = make(num_envs, autoreset_mode="same_step", **kwargs)
        envs = self._envs
        envs.spec = _spec(env_id, kwargs)
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata = dict(METADATA)
        self._actions: Array | None = None
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, np.int64)
        self._began = time.time()

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        return super().seed(checked_seed(seed))

    def reset(self) -> Array:
        starts = list(map(_start_in, self._options))
        observations, infos = self._envs.reset(seed=self._seeds, options={"deals": starts})
        self.reset_infos = _by_env(infos)
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        (shown, rewards, terminated, truncated), final = self._envs._step(self._actions)
        self._returns += rewards
        self._lengths += 1
        dones = terminated | truncated
        infos = _by_env(columns_of(shown))
        rows = dones.nonzero()[0]
        if len(rows):
            seconds = round(time.time() - self._began, 6)
            ended = zip(
                rows.tolist(),
                _by_env(columns_of(final), rows),
                as_given(final.observations.take(rows, 0)),
                terminated[rows].tolist(),
                self._returns[rows].round(6).tolist(),
                self._lengths[rows].tolist(),
                strict=True,
            )
            for row, info, observation, is_terminated, total, length in ended:
                info["terminal_observation"] = observation
                info["TimeLimit.truncated"] = not is_terminated
                info["episode"] = {"r": total, "l": length, "t": seconds}
                self.reset_infos[row] = infos[row]
                infos[row] = info
            self._returns[rows] = self._lengths[rows] = 0
        for info in infos:
            info.setdefault("TimeLimit.truncated", False)
        return as_given(shown.observations), rewards.astype(np.float32), dones, infos

    def action_masks(self) -> Array:
        """Which actions each env would play, with a row for each."""
        return self._envs.action_masks()

    def set_deals(self, deals: Deals | None) -> None:
        """From the next episode on, all the envs draw from these deals."""
        self._envs.set_deals(deals)

    def has_attr(self, attr_name: str) -> bool:
        known = (*_METHODS, "game", "states", "set_deals")
        return attr_name in known or super().has_attr(attr_name)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        rows = self._rows(indices)
        if attr_name in _METHODS:
            return [partial(self._call, attr_name, row) for row in rows]
        if attr_name == "metadata":
            return [self.metadata for _ in rows]
        if rows and self._attributes.get(attr_name, {}).keys() >= set(rows):
            return [self._attributes[attr_name][row] for row in rows]
        values = self._envs.get_attr(attr_name)
        return [values[row] for row in rows]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Keep an attribute of the user's own. The env's are fixed when it is made."""
        if attr_name in _FIXED or hasattr(SolitarioEnv, attr_name):
            way = 'call env_method("set_deals", deals)' if attr_name == "deals" else None
            raise AttributeError(f"cannot set {attr_name!r}: {way or 'give it to make_sb3_env'}")
        values = self._attributes.get(attr_name, {}) | dict.fromkeys(self._rows(indices), value)
        self._attributes = {**self._attributes, attr_name: values}

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name == "set_deals" and len(set(self._rows(indices))) < self.num_envs:
            raise ValueError("the envs share one pool of deals, so set_deals takes no indices")
        if method_name == "action_masks" and indices is None and not (args or kwargs):
            return list(self.action_masks())
        if method_name in ("action_masks", "render", "set_deals"):  # One call serves all the envs.
            answers = self._envs.call(method_name, *args, **kwargs)
            return list(answers) if indices is None else [answers[i] for i in self._rows(indices)]
        return [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        # SB3 asks about Monitor to learn whether the infos carry episode statistics. They do.
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Array | None]:
        if self.render_mode != "rgb_array":
            warnings.warn(
                f'images need render_mode="rgb_array", not {self.render_mode!r}', stacklevel=2
            )
            return [None] * self.num_envs
        return list(self._envs.render())

    def close(self) -> None:
        self._envs.close()

    def _rows(self, indices: VecEnvIndices) -> list[int]:
        return [range(self.num_envs)[i] for i in self._get_indices(indices)]

    def _call(self, method: str, row: int, **kwargs: Any) -> Any:
        if method == "reset":
            return self._reset_one(row, **kwargs)
        return self.env_method(method, indices=row, **kwargs)[0]

    def _reset_one(
        self, row: int, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        if not any(self.reset_infos):
            self.reset()  # The vector env cannot begin with only some of its envs.
        starts = [_start_in(options) if each == row else None for each in range(self.num_envs)]
        only = {"reset_mask": np.arange(self.num_envs) == row, "deals": starts}
        observations, infos = self._envs.reset(seed=[seed] * self.num_envs, options=only)
        self._returns[row] = self._lengths[row] = 0
        return observations[row].copy(), _by_env(infos, [row])[0]


def _by_env(columns: dict[str, Any], rows: Any = slice(None)) -> list[dict[str, Any]]:
    """SB3 wants an info for each env, where the vector env has an array for each key."""
    numbers = (columns[key][rows].tolist() for key in ("deal", "score", "is_success", "illegal"))
    masks = columns["action_mask"][rows].copy()
    return [
        {"action_mask": mask, "deal": deal, "score": score, "is_success": won, "illegal": illegal}
        for mask, deal, score, won, illegal in zip(masks, *numbers, strict=True)
    ]


def _start_in(options: Any) -> Any:
    """The start that one env's options ask for, if any."""
    chosen = checked_options(options, "deal", "states")
    if "states" not in chosen:
        return chosen.get("deal")
    if len(chosen) > 1 or not isinstance(chosen["states"], States) or len(chosen["states"]) != 1:
        raise ValueError(
            'options["states"] must be the States of one game, with no "deal" beside it'
        )
    return chosen["states"].game(0)


def _spec(env_id: str, kwargs: dict[str, Any]) -> EnvSpec:
    """What each env's `spec` would be, had it come from `gymnasium.make`."""
    own = {name: value for name, value in kwargs.items() if name not in _NOT_OF_ONE_ENV}
    if isinstance(own.get("deals"), Iterator):  # It is used up, and could not be pickled.
        del own["deals"]
    limit = kwargs.get("max_episode_steps", STEP_LIMIT)
    limit = None if limit == -1 else limit
    return replace(gymnasium.spec(env_id), kwargs=own, max_episode_steps=limit)
