"""The vector env as a stable-baselines3 `VecEnv`."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from solitario_env.envs.arguments import checked_options, checked_seed
from solitario_env.envs.vector import SolitarioVectorEnv
from solitario_env.jit.arrays import Array


class SolitarioVecEnv(VecEnv):
    """Resets in the same step, and reports masks and episode statistics as SB3 expects."""

    def __init__(self, num_envs: int, **kwargs: Any) -> None:
        if "autoreset_mode" in kwargs:
            raise ValueError("autoreset_mode cannot be chosen: SB3 always resets in the same step")
        self._envs = envs = SolitarioVectorEnv(num_envs, autoreset_mode="same_step", **kwargs)
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata["render_fps"] = envs.metadata["render_fps"]
        self._actions: Array = None
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, np.int64)
        self._began = time.time()

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        return super().seed(checked_seed(seed))

    def reset(self) -> Array:
        starts = [each["deal"] for each in self._options if checked_options(each, "deal")]
        options = {"deals": starts} if starts else None
        observations, infos = self._envs.reset(seed=self._seeds, options=options)
        self.reset_infos = _by_env(infos)
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, columns = self._envs.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        infos = _by_env(columns)
        dones = terminated | truncated
        rows = dones.nonzero()[0]
        for row, info in zip(rows, _by_env(columns.get("final_info", columns), rows), strict=True):
            self.reset_infos[row], infos[row] = infos[row], info
            info["terminal_observation"] = columns["final_obs"][row]
            info["TimeLimit.truncated"] = not terminated[row]
            info["episode"] = {
                "r": round(float(self._returns[row]), 6),
                "l": int(self._lengths[row]),
                "t": round(time.time() - self._began, 6),
            }
        self._returns[rows] = self._lengths[rows] = 0
        return observations, rewards.astype(np.float32), dones, infos

    def action_masks(self) -> Array:
        """Which actions each env would play, of shape (num_envs, 22)."""
        return self._envs.action_masks()

    def has_attr(self, attr_name: str) -> bool:
        return attr_name in ("action_masks", "game", "render") or super().has_attr(attr_name)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return self.env_method(attr_name, indices=indices)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"cannot set {attr_name!r}: give it to make_sb3_env instead")

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        answers = self._envs.call(method_name, *args, **kwargs)
        return (
            list(answers) if indices is None else [answers[i] for i in self._get_indices(indices)]
        )

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        # SB3 asks about Monitor to learn whether the infos carry episode statistics. They do.
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Array]:
        return self._envs.render()

    def close(self) -> None:
        self._envs.close()


def _by_env(columns: dict[str, Any], rows: Array = slice(None)) -> list[dict[str, Any]]:
    values = (columns[key][rows].tolist() for key in ("deal", "score", "is_success", "illegal"))
    return [
        {
            "action_mask": mask,
            "deal": deal,
            "score": score,
            "is_success": won,
            "illegal": illegal,
            "TimeLimit.truncated": False,
        }
        for mask, deal, score, won, illegal in zip(
            columns["action_mask"][rows], *values, strict=True
        )
    ]
