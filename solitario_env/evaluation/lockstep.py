"""Games in lockstep, one a row, as a policy sees them. A game that has ended keeps its row."""

from collections.abc import Callable, Mapping, Sequence
from itertools import zip_longest
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array

from solitario_env.engine.states import States
from solitario_env.envs.deals import Starts
from solitario_env.envs.turn import TurnEnv
from solitario_env.envs.vector import SolitarioVectorEnv
from solitario_env.game.game import Game
from solitario_env.game.moves import ACTIONS
from solitario_env.game.starts import Start
from solitario_env.jit.arrays import Array

#: A function from env to env, or from one of SB3's `VecEnv` to another.
Wrapper = Callable[[Any], Any]
#: What became of one game.
RESULT = np.dtype(
    [
        ("deal", "i8"),
        ("won", "?"),
        ("score", "i2"),
        ("steps", "i4"),
        ("cut_off", "?"),
        ("known_winnable", "?"),
    ]
)


class VectorLockstep:
    """All the games in one vector env."""

    def __init__(self, starts: Starts, env_kwargs: Mapping[str, Any]) -> None:
        self._envs = SolitarioVectorEnv(len(starts), **{**env_kwargs, "on_illegal": "ignore"})
        option = "states" if isinstance(starts, States) else "deals"
        self.observations, infos = self._envs.reset(options={option: starts})
        self._allowed = infos["action_mask"]
        self.masks: Array = self._allowed.astype(bool)
        self.results: Array = np.zeros(len(starts), RESULT)
        #: For each step, the action of each game, or -1 if the game had ended.
        self.actions: list[Array] = []

    def step(self, actions: Array) -> None:
        live = self.masks.any(axis=1)
        self.actions.append(np.where(live, actions.astype(np.int64), -1))
        # A row whose game has ended goes on with another, which is never shown.
        played = np.where(live, self.actions[-1], self._allowed.argmax(axis=1))
        observations, _, terminated, truncated, infos = self._envs.step(played)
        self._allowed = infos["action_mask"]
        observations[~live] = self.observations[~live]
        self.observations = observations
        self.masks = infos["action_mask"].astype(bool) & (live & ~truncated)[:, None]
        self.results["steps"] += live
        self.results["won"] |= live & infos["is_success"]
        self.results["cut_off"] |= live & truncated & ~terminated
        self.results["score"][live] = infos["score"][live]

    def moves(self, row: int) -> Any:
        return [ACTIONS[step[row]] for step in self.actions if step[row] >= 0]


class WrappedLockstep:
    """One env a game, behind the user's wrapper."""

    def __init__(
        self,
        starts: Starts,
        make_env: Callable[[], Any],
        wrapper: Wrapper | None,
        seeds: Sequence[int],
    ) -> None:
        self.envs: list[Any] = [make_env() for _ in seeds]
        if wrapper is not None:
            self.envs = [wrapper(env) for env in self.envs]
            if not isinstance(self.envs[0], gymnasium.Env):
                raise ValueError(f"wrapper must return an env, not {self.envs[0]!r}")
        self.results: Array = np.zeros(len(starts), RESULT)
        self._observations, self._known, self._chosen = [], [], list[Array]()
        for row, (env, seed) in enumerate(zip(self.envs, seeds, strict=True)):
            start = _start_of(starts.game(row)) if isinstance(starts, States) else starts[row]
            self._observations.append(env.reset(seed=seed, options={"deal": start})[0])
            self._known.append(len(start.history) if isinstance(start, Game) else 0)
            if wrapper and not isinstance(start, Game) and not _began_at(env, start):
                raise ValueError("the wrapper's reset() must pass options on: they pick the deal")
        self.masks: Array = np.array([_mask(env) for env in self.envs], bool)

    @property
    def observations(self) -> Any:
        space = self.envs[0].observation_space
        batch: Any = create_empty_array(space, len(self.envs))
        return concatenate(space, self._observations, batch)

    @property
    def actions(self) -> list[Array]:
        """As those of `VectorLockstep`. For the env of turns they are its single moves."""
        if not isinstance(self.envs[0].unwrapped, TurnEnv):
            return self._chosen
        lines = (map(ACTIONS.index, self.moves(row)) for row in range(len(self.envs)))
        return list(map(np.array, zip_longest(*lines, fillvalue=-1)))

    def moves(self, row: int) -> Any:
        """Those that one game has had. A wrapper may have changed the policy's."""
        return self.envs[row].unwrapped.game.history[self._known[row] :]

    def step(self, actions: Array) -> None:
        self._chosen.append(np.where(self.masks.any(axis=1), actions.astype(np.int64), -1))
        for row in np.flatnonzero(self.masks.any(axis=1)).tolist():
            env, result = self.envs[row], self.results[row]
            self._observations[row], _, terminated, truncated, _ = env.step(int(actions[row]))
            result["steps"] += 1
            self.masks[row] = False if terminated or truncated else _mask(env)
            if terminated or truncated:
                game = env.unwrapped.game
                result["won"], result["score"] = game.is_won, game.score
                result["cut_off"] = not (game.is_won or game.is_stuck)
                if isinstance(env.unwrapped, TurnEnv):  # Results count single moves.
                    result["steps"] = len(self.moves(row))
                env.close()


def _start_of(game: Game) -> Game | Start:
    return game if game.history else game.start


def _mask(env: Any) -> Any:
    return env.get_wrapper_attr("action_masks")()


def _began_at(env: Any, start: Start) -> bool:
    game = env.unwrapped.game
    return bool(Game(game.start, game.rules).table == Game(start, game.rules).table)
