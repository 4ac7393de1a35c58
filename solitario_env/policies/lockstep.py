"""The envs in which a policy plays its games side by side, and the `Setup` that starts them.

The games go in lockstep, one a row. A game that has ended keeps its row.
"""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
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
from solitario_env.game.moves import ACTIONS, moves_of
from solitario_env.game.rules import DEFAULT, STEP_LIMIT
from solitario_env.game.starts import Start
from solitario_env.jit import Array, record_type
from solitario_env.policies.planners import TurnPolicy
from solitario_env.policies.policy import Policy
from solitario_env.support.checks import one_of, quoted

#: A function from env to env, or from one of SB3's `VecEnv` to another.
Wrapper = Callable[[Any], Any]
#: What became of one game.
RESULT = record_type(deal="i8", won="?", score="i2", steps="i4", cut_off="?", known_winnable="?")

_ENV_ARGUMENTS = (
    *("ranks", "work_piles", "view", "observation", "reward", "allow_repeats", "on_illegal"),
    *("max_episode_steps", "render_mode", "card_style"),
)

# On the bare rules a policy may shuffle cards for ever, so even "no limit" has one.
_LONGEST_GAME = 10_000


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
        """The moves that one game has had."""
        return moves_of(step[row] for step in self.actions if step[row] >= 0)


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
        self._observations = []
        self._moves_before = []
        self._chosen = list[Array]()
        for row, (env, seed) in enumerate(zip(self.envs, seeds, strict=True)):
            start = start_of(starts.game(row)) if isinstance(starts, States) else starts[row]
            self._observations.append(env.reset(seed=seed, options={"deal": start})[0])
            self._moves_before.append(len(start.history) if isinstance(start, Game) else 0)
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
        """The moves of one game, from its history, since a wrapper may change the actions."""
        return self.envs[row].unwrapped.game.history[self._moves_before[row] :]

    def step(self, actions: Array) -> None:
        self._chosen.append(np.where(self.masks.any(axis=1), actions.astype(np.int64), -1))
        for row in np.flatnonzero(self.masks.any(axis=1)).tolist():
            env = self.envs[row]
            result = self.results[row]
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


Lockstep = VectorLockstep | WrappedLockstep


def start_of(game: Game) -> Game | Start:
    return game if game.history else game.start


def _mask(env: Any) -> Any:
    return env.get_wrapper_attr("action_masks")()


def _began_at(env: Any, start: Start) -> bool:
    game = env.unwrapped.game
    return bool(Game(game.start, game.rules).table == Game(start, game.rules).table)


class Setup:
    """The env that a policy plays in: its arguments, and any wrapper."""

    def __init__(self, wrapper: Wrapper | None, env_kwargs: Mapping[str, Any]) -> None:
        for name in env_kwargs:
            one_of("each argument for the env", name, _ENV_ARGUMENTS)
        one_of("on_illegal", env_kwargs.get("on_illegal", "raise"), ("ignore", "raise"))
        if wrapper is not None and not callable(wrapper):
            raise ValueError(f"wrapper must be a function of an env, not {quoted(wrapper)}")
        self.env_kwargs = dict(env_kwargs)
        self.variant = DEFAULT.with_arguments(env_kwargs)
        has_no_limit = env_kwargs.get("max_episode_steps", STEP_LIMIT) in (None, -1)
        if env_kwargs.get("allow_repeats") and has_no_limit:
            self.env_kwargs["max_episode_steps"] = _LONGEST_GAME
        self.wrapper = wrapper

    @property
    def game_arguments(self) -> dict[str, Any]:
        """The env's arguments that make games comparable, each with its value. No limit is -1."""
        limit = self.env_kwargs.get("max_episode_steps", STEP_LIMIT)
        return {
            **asdict(self.variant.rules),
            "view": self.variant.view,
            "allow_repeats": bool(self.env_kwargs.get("allow_repeats")),
            "max_episode_steps": -1 if limit is None else int(limit),
        }

    def begin(
        self, policy: Policy, starts: Starts, seeds: Sequence[int]
    ) -> tuple[Policy, Lockstep]:
        """Start the games, and give them with the policy that is to play them.

        A policy that chooses whole turns plays in `Solitario-Turn-v0` if it has a wrapper or a
        memory. A wrapper of SB3's `VecEnv` goes around the policy, and not around the env.
        """
        make = partial(gymnasium.make, "Solitario-v0", **self.env_kwargs)
        wrapper = self.wrapper
        by_turns = False
        if isinstance(policy, TurnPolicy) and (wrapper or policy.has_memory):
            turn_kwargs: Any = self.env_kwargs | {
                "observation": "cards",
                "afterstates": policy.room,
            }
            make = partial(gymnasium.make, "Solitario-Turn-v0", **turn_kwargs)
            policy = policy.chooser
            by_turns = True
        if wrapper and _wants_vec_env(wrapper, make()):
            from solitario_env.policies.sb3_wrappers import behind_wrapper

            policy = behind_wrapper(policy, wrapper, make().observation_space)
            wrapper = None
        if wrapper or by_turns:
            return policy, WrappedLockstep(starts, make, wrapper, seeds)
        return policy, VectorLockstep(starts, self.env_kwargs)

    def or_behind(self, wrapper: Wrapper | None) -> "Setup":
        """The same env, behind this wrapper unless it has one already."""
        return Setup(self.wrapper or wrapper, self.env_kwargs)

    def changes_observations(self) -> bool:
        """Whether a policy sees anything else than it would with no wrapper, in a first draw."""
        if self.wrapper is None:
            return False
        plain = Setup(None, self.env_kwargs)
        pairs = zip(self._first_observations(), plain._first_observations(), strict=True)
        return not all(np.array_equal(ours, theirs) for ours, theirs in pairs)

    def _first_observations(self) -> list[Any]:
        seen = []

        def draw(observations: Any, masks: Array) -> Any:
            seen.append(copy.deepcopy(observations))
            return masks.argmax(axis=1)

        policy, games = self.begin(draw, [0], [0])
        for _ in range(2):
            games.step(policy(games.observations, games.masks))
        return seen

    def warm_up(self) -> None:
        """Load the env's compiled code, so that no player is charged the time."""
        VectorLockstep([0], {**self.env_kwargs, "render_mode": None}).step(np.zeros(1, int))


def _wants_vec_env(wrapper: Wrapper, env: Any) -> bool:
    """SB3's `VecEnv` wrappers begin by asking their env for `num_envs`."""
    try:
        wrapper(env)
    except AttributeError as error:
        if error.name != "num_envs":
            raise
        return True
    return False
