"""Ways to make an env that must work, or fail clearly, without the extras."""

from typing import TYPE_CHECKING, Any

from solitario_env.support.checks import needs_extra

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv


def make_sb3_env(
    num_envs: int, seed: int | None = None, *, env_id: str = "Solitario-v0", **kwargs: Any
) -> "VecEnv":
    """The compiled vector env as a stable-baselines3 `VecEnv`, with masks and episode statistics.

    `env_id` may also be "Solitario-Turn-v0" or "Solitario-Endgame-v0". The other keyword
    arguments are that env's.
    """
    with needs_extra("train", "make_sb3_env"):
        from solitario_env.envs.sb3 import SolitarioVecEnv

    env = SolitarioVecEnv(num_envs, env_id, **kwargs)
    if seed is not None:
        env.seed(seed)
    return env
