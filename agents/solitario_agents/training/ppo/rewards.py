"""The reward of `make_ppo`, as wrappers of its env."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvStepReturn, VecEnvWrapper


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


class FinalReward(WinBonus):
    """The same return, all paid at the end, so that an afterstate alone tells what is to come."""

    def reset(self) -> Any:
        self._earned = np.zeros(self.num_envs, np.float32)
        return super().reset()

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = super().step_wait()
        earned = self._earned + rewards
        self._earned = earned * ~dones
        return observations, earned * dones, dones, infos


def with_win_bonus(envs: VecEnv, turns: bool) -> WinBonus:
    return FinalReward(envs) if turns else WinBonus(envs)
