"""The compiled vector env, which equals Gymnasium's `SyncVectorEnv` step for step."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from solitario_env.engine.fields import as_given
from solitario_env.engine.kernels import NEXT_STEP, SAME_STEP, WAIT, Outputs, Shown
from solitario_env.envs.shared import (
    METADATA,
    SharedEnv,
    checked_options,
    checked_seed,
    checked_starts,
    implied_seeds,
)
from solitario_env.game.game import Game
from solitario_env.game.rules import STEP_LIMIT
from solitario_env.jit import Array
from solitario_env.support.checks import checked_flag, quoted, whole_number

_MOST_THREADS = 1024
_AUTORESETS = {"NextStep": NEXT_STEP, "SameStep": SAME_STEP, "Disabled": WAIT}


class SolitarioVectorEnv(SharedEnv, VectorEnv[Array, Array, Array]):
    """Many games in one compiled loop. Make it with `gymnasium.make_vec("Solitario-v0", n)`.

    It takes the single env's arguments, and these:

    Args:
        autoreset_mode: an `AutoresetMode`, or "next_step", "same_step" or "disabled".
        threads: how many threads share each step. The results do not depend on it.
        copy: if false, a step updates the arrays that the step before returned. The observations
            are then read-only.
    """

    #: The attributes that all the envs have in common.
    _shared: tuple[str, ...] = ("render_mode", "metadata", "spec", "provenance")
    copy = True  # Pickles of release 0.1 lack it.

    def __init__(
        self,
        num_envs: int = 1,
        *,
        max_episode_steps: int | None = STEP_LIMIT,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int = 1,
        copy: bool = True,
        **kwargs: Any,
    ) -> None:
        self.closed = True  # Gymnasium 1.2 closes even an env whose arguments were refused.
        self.num_envs = size = whole_number("num_envs", num_envs, 1)
        limit = None
        if max_episode_steps not in (None, -1):
            limit = whole_number("max_episode_steps", max_episode_steps, 1)
        self.copy = checked_flag("copy", copy)
        threads = whole_number("threads", threads, 1, _MOST_THREADS)
        self._batching = {
            "size": size,
            "step_limit": limit,
            "threads": threads,
            "copies": self.copy,
        }
        super().__init__(**kwargs)
        self.autoreset_mode = _checked_mode(autoreset_mode)
        self.metadata = {**METADATA, "autoreset_mode": self.autoreset_mode}
        self.single_observation_space = self.observation_space
        self.single_action_space = self.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.closed = False

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Array, dict[str, Any]]:
        """Reset every env, or only those in `options["reset_mask"]`.

        `options["deals"]` lists a start for each env. An env whose entry is None deals as usual.
        `options["deal"]` gives all the envs one start, and `options["states"]` restores a snapshot.
        """
        seeds = self._checked_seeds(seed)
        chosen = checked_options(options, "deal", "deals", "states", "reset_mask")
        starts = checked_starts(chosen, self._batch)
        which = self._checked_reset_mask(chosen["reset_mask"]) if "reset_mask" in chosen else None
        if seeds and seeds[0] is not None:
            super().reset(seed=seeds[0])
            self._given_seed = seeds[0]
        elif not any(each is not None for each in seeds or ()):
            seeds = implied_seeds(self, self.num_envs)
        shown = self._batch.reset(seeds, starts, which)
        if self.render_mode == "human":
            self.render()
        if which is not None:
            for column in shown[1:]:
                column[~which] = 0
        return as_given(shown.observations), _infos(shown, True if which is None else which)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Play one action in each env."""
        with self._batch.lock:
            (shown, rewards, terminated, truncated), final = self._step(actions)
            observations = as_given(shown.observations)
            infos = _infos(shown, True)
            if self.autoreset_mode is AutoresetMode.SAME_STEP:
                _add_final(infos, final, terminated | truncated)
        if not self.copy:  # The next step relies on the values that its moves leave as they are.
            observations = observations.view()
            observations.flags.writeable = False
        return observations, rewards, terminated, truncated, infos

    def action_masks(self) -> NDArray[np.bool_]:
        """Which actions each env would play, of shape (num_envs, 22)."""
        self._require_reset("action_masks()")
        masks: NDArray[np.bool_] = self._batch.masks()
        return masks

    def render(self) -> tuple[Any, ...]:
        """One frame for each env."""
        if self.render_mode is None:
            return (None,) * self.num_envs
        return self._renderer.frames(self._games(), self.metadata["render_fps"])

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call a method or read an attribute of each env, and return a result for each."""
        if name in ("action_masks", "render"):
            return tuple(getattr(self, name)(*args, **kwargs))
        if name == "set_deals":
            self.set_deals(*args, **kwargs)
            return (None,) * self.num_envs
        if name == "states":
            states = self.states
            return tuple(states[row] for row in range(self.num_envs))
        if name == "game":
            return tuple(game.copy() for game in self._games())
        if name in ("observation_space", "action_space"):
            return (getattr(self, f"single_{name}"),) * self.num_envs
        if name in self._shared:
            return (getattr(self, name),) * self.num_envs
        raise AttributeError(f"the envs of a compiled vector env have no attribute {name!r}")

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """The same as `call(name)`."""
        return self.call(name)

    def close_extras(self, **kwargs: Any) -> None:
        self._renderer.close()
        self._batch.close()

    def _step(self, actions: Any) -> tuple[Outputs, Shown]:
        """As the batch gives it, from which `make_sb3_env` makes infos of its own kind."""
        self._require_reset("step()")
        autoreset = _AUTORESETS[self.autoreset_mode.value]
        stepped = self._batch.step(checked := self._checked_actions(actions), autoreset)
        if not self._has_warned and np.count_nonzero(illegal := stepped[0].shown.illegal):
            self._count_masked(checked, illegal)
        else:
            self._count_allowed(self.num_envs)
        if self.render_mode == "human":
            self.render()
        return stepped

    def _games(self) -> tuple[Game, ...]:
        self._require_reset("reading or rendering the games")
        return tuple(map(self._batch.own_game, range(self.num_envs)))

    def _checked_actions(self, given: Any) -> Array:
        actions = np.asarray(given)
        if actions.shape != (self.num_envs,) or actions.dtype.kind not in "iu":
            raise ValueError(
                f"actions must be integers of shape ({self.num_envs},),"
                f" not {actions.dtype} of shape {actions.shape}"
            )
        checked = actions.astype(np.int64)
        count = self._batch.action_count
        if not 0 <= checked[checked.view(np.uint64).argmax()] < count:
            for row, action in enumerate(actions.tolist()):
                whole_number(f"the action of env {row}", action, 0, count - 1)
        if self.autoreset_mode is AutoresetMode.DISABLED and (over := self._batch.over()).any():
            raise ResetNeeded(
                f"the game of env {over.argmax()} is over: reset it with options['reset_mask']"
            )
        if self._raises:
            masked = ~self._batch.masks()[np.arange(self.num_envs), checked] & ~self._batch.over()
            if masked.any():
                row = int(masked.argmax())
                self._batch.refuse(row, int(checked[row]), f" of env {row}")
        return checked

    def _checked_seeds(self, seed: Any) -> Sequence[int | None] | None:
        if isinstance(seed, str) or not np.iterable(seed):
            first = checked_seed(seed)
            return None if first is None else range(first, first + self.num_envs)
        seeds = [checked_seed(each) for each in seed]
        if len(seeds) != self.num_envs:
            raise ValueError(f"seed lists {len(seeds)} seeds for {self.num_envs} envs")
        return seeds

    def _checked_reset_mask(self, given: Any) -> Array:
        mask = np.asarray(given)
        if mask.dtype != np.bool_ or mask.shape != (self.num_envs,):
            raise ValueError(
                f'options["reset_mask"] must be {self.num_envs} booleans, not {quoted(given)}'
            )
        if not mask.all():
            self._require_reset('resetting only some envs with options["reset_mask"]')
        return mask


def _checked_mode(mode: object) -> AutoresetMode:
    for known in AutoresetMode:
        if (
            mode is known
            or str(mode).lower().replace("_", "").replace("-", "") == known.value.lower()
        ):
            return known
    raise ValueError(
        "autoreset_mode must be an AutoresetMode, 'next_step', 'same_step' or 'disabled',"
        f" not {quoted(mode)}"
    )


def columns_of(shown: Shown) -> dict[str, Any]:
    """The values of the infos by their keys, each with a row for every env."""
    return {
        "action_mask": shown.masks,
        "deal": shown.deals,
        "score": shown.scores,
        "is_success": shown.won,
        "illegal": shown.illegal,
    }


def _infos(shown: Shown, present: Array | bool) -> dict[str, Any]:
    """`present` says which envs have infos."""
    flags = np.empty((5, len(shown.masks)), np.bool_)
    flags[:] = present
    return columns_of(shown) | {
        "_action_mask": flags[0],
        "_deal": flags[1],
        "_score": flags[2],
        "_is_success": flags[3],
        "_illegal": flags[4],
    }


def _add_final(infos: dict[str, Any], final: Shown, ended: Array) -> None:
    if len(rows := ended.nonzero()[0]):
        infos["final_obs"] = final_obs = np.empty(len(ended), object)
        final_obs[rows] = np.fromiter(as_given(final.observations.take(rows, 0)), object, len(rows))
        infos["_final_obs"] = ended
        infos["_final_info"] = ended.copy()
        infos["final_info"] = _infos(final, ended)
