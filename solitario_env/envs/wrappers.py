"""The envs in the forms that other libraries take. Importing this needs none of those libraries."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from solitario_env.support.checks import needs_extra

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv


def _with_mask(space: spaces.Space[Any], actions: Any) -> spaces.Dict:
    return spaces.Dict({"obs": space, "mask": spaces.MultiBinary(int(actions.n))})


def _joined(observation: Any, mask: Any) -> dict[str, Any]:
    return {"obs": observation, "mask": np.array(mask, np.int8)}


class MaskInObservation(
    gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs
):
    """A wrapper for libraries that read the action mask from the observation.

    It makes each observation `{"obs": observation, "mask": action_mask}`.

    Args:
        env: a single env, or a vector env in any autoreset mode.
    """

    def __new__(cls, env: Any = None) -> Any:
        return _MaskInVectorObservation(env) if isinstance(env, VectorEnv) else super().__new__(cls)

    def __init__(self, env: Any) -> None:
        if not isinstance(env, gymnasium.Env):
            raise ValueError(
                f"env must come from gymnasium.make or make_vec, not be a {type(env).__name__}"
            )
        gymnasium.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self.observation_space = _with_mask(env.observation_space, env.action_space)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """Reset the env.

        Args:
            seed: as for the env.
            options: as for the env.

        Returns:
            The observation with its mask, and the info.
        """
        observation, info = self.env.reset(seed=seed, options=options)
        return _joined(observation, info["action_mask"]), info

    def step(self, action: Any) -> Any:
        """Step the env.

        Args:
            action: as for the env.

        Returns:
            What the env returns, with the mask in the observation.
        """
        observation, *outcome, info = self.env.step(action)
        return _joined(observation, info["action_mask"]), *outcome, info


class _MaskInVectorObservation(VectorWrapper):
    """What `MaskInObservation` gives for a vector env."""

    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        super().__init__(env)
        self.single_observation_space = _with_mask(
            env.single_observation_space, env.single_action_space
        )
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)
        self.autoreset_mode = env.metadata["autoreset_mode"]  # TorchRL reads this attribute.

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observations, infos = self.env.reset(seed=seed, options=options)
        envs: Any = self.unwrapped  # The infos lack the masks of envs that were not reset.
        return _joined(observations, envs.call("action_masks")), infos

    def step(self, actions: Any) -> Any:
        observations, *outcome, infos = self.env.step(actions)
        for row in np.flatnonzero(infos.get("_final_obs", ())):
            mask = infos["final_info"]["action_mask"][row]
            infos["final_obs"][row] = _joined(infos["final_obs"][row], mask)
        return _joined(observations, infos["action_mask"]), *outcome, infos


def make_sb3_env(
    num_envs: int, seed: int | None = None, *, env_id: str = "Solitario-v0", **kwargs: Any
) -> VecEnv:
    """Make the fast vector env in the form that stable-baselines3 takes.

    Args:
        num_envs: how many games are played side by side.
        seed: the seed of the first env. Each further env gets the next number. By default the deals
            are random.
        env_id: "Solitario-v0", "Solitario-Turn-v0" or "Solitario-Endgame-v0".
        kwargs: that env's arguments, such as `ranks`.

    Returns:
        A `VecEnv` with action masks and episode statistics.
    """
    with needs_extra("train", "make_sb3_env"):
        from solitario_env.envs.sb3 import SolitarioVecEnv

    env = SolitarioVecEnv(num_envs, env_id, **kwargs)
    if seed is not None:
        env.seed(seed)
    return env
