"""Ways to make an env that must work, or fail clearly, without the extras."""

from typing import TYPE_CHECKING, Any

from solitario_env.support.checks import needs_extra

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv


def make_sb3_env(
    num_envs: int, seed: int | None = None, *, env_id: str = "Solitario-v0", **kwargs: Any
) -> "VecEnv":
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
