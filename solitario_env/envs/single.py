"""`Solitario-v0`."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from solitario_env.engine.fields import as_given
from solitario_env.envs.shared import (
    METADATA,
    FixedArguments,
    SharedEnv,
    checked_options,
    checked_seed,
    checked_starts,
    implied_seeds,
)
from solitario_env.game.game import Game
from solitario_env.support.checks import whole_number

Observation = NDArray[Any]


class SolitarioEnv(SharedEnv, gymnasium.Env[Observation, Any]):
    """One game of Solitario at a time. Make it with `gymnasium.make("Solitario-v0")`.

    Args:
        ranks: how many ranks the deck has, from 2 to 10. The lowest ones are kept.
        work_piles: how many work piles there are, from 1 to 4.
        view: what the observation shows: "recall", "table" or "open".
        observation: "full" gives 398 floats, and "cards" four bytes for each card.
        reward: "cards" pays for each card put on a foundation, "win" only for the win.
        allow_repeats: play the bare rules, without the repeat rule.
        on_illegal: "ignore" a masked action, or "raise" `IllegalMoveError`.
        deals: what to draw every episode from, in place of all numbered deals: starts, a deals
            file, a range such as "0..99", or a set's name.
        render_mode: "ansi", "rgb_array" or "human".
        card_style: "spanish" or "french".
    """

    metadata = METADATA

    _deal: int | None = None
    _playing = False

    @property
    def game(self) -> Game:
        """A copy of the game so far."""
        self._require_reset("reading the game")
        return self._batch.game(0)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start a new episode.

        Args:
            seed: the number of the deal to play. Without one, the env deals the next game of its
                stream.
            options: `{"deal": start}` plays any start or `Game`, and `{"states": snapshot}`
                restores a snapshot.

        Returns:
            The first observation, and the info with its `action_mask`.
        """
        seed = checked_seed(seed)
        chosen = checked_options(options, "deal", "states")
        start = checked_starts(chosen, self._batch)
        if "states" in chosen and chosen["states"].over[0]:
            raise ValueError('options["states"]: this game is already over')
        super().reset(seed=seed)
        if seed is not None:
            self._given_seed = seed
        seeds = implied_seeds(self, 1) if seed is None else [seed]
        out = self._batch.reset(seeds, start)
        self._deal = int(out.deals[0])
        self._playing = True
        if self.render_mode == "human":
            self.render()
        return as_given(out.observations[0]), {
            "action_mask": out.masks[0],
            "deal": self._deal,
            "score": int(out.scores[0]),
            "is_success": False,
            "illegal": False,
        }

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Play one move, if the mask allows it.

        Args:
            action: a number from 0 to 21, which stands for the move `ACTIONS[action]`.

        Returns:
            The observation, the reward, whether the game is won or stuck, whether it was cut off,
            and the info with the next `action_mask`.
        """
        if not self._playing:
            self._require_reset("step()")
            raise ResetNeeded("the game is over: call reset() before the next step()")
        if type(action) is np.int64:
            action = int(action)
        if type(action) is not int or not 0 <= action < self._batch.action_count:
            action = whole_number("action", action, 0, self._batch.action_count - 1)
        if self._raises and not self.action_masks()[action]:
            self._batch.refuse(0, action)
        observation, mask, reward, terminated, illegal, score = self._batch.step_one(action)
        self._playing = not terminated
        if not illegal:
            self._count_allowed(1)
        elif not self._has_warned:
            self._count_masked(action, illegal)
        if self.render_mode == "human":
            self.render()
        info = {
            "action_mask": mask,
            "deal": self._deal,
            "score": score,
            "is_success": terminated and score == self._batch.rules.deck_size,
            "illegal": illegal,
        }
        return as_given(observation), reward, terminated, False, info

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """Set an attribute of the env from behind any wrappers.

        The env's arguments cannot change, so setting one of those in this way raises an error. A
        plain assignment to a wrapper, such as `env.deals = ...`, never reaches the env at all.
        """
        return super().set_wrapper_attr(name, value, force=force or hasattr(FixedArguments, name))

    def action_masks(self) -> NDArray[np.bool_]:
        """Return which actions `step` would play, as booleans of shape (22,)."""
        self._require_reset("action_masks()")
        mask: NDArray[np.bool_] = self._batch.masks()[0]
        return mask

    def render(self) -> Any:
        """The table as text or as pixels, or in a window, as `render_mode` says."""
        if self.render_mode is None:
            gymnasium.logger.warn("render() draws nothing: the env was made with no render_mode")
            return None
        self._require_reset("render()")
        return self._renderer.frames([self._batch.own_game(0)], self.metadata["render_fps"])[0]

    def close(self) -> None:
        """Close the window, if there is one."""
        self._renderer.close()
