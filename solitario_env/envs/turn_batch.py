"""Episodes that go a turn at a time. All their single moves are played in the engine's `Batch`."""

from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from solitario_env.engine import kernels
from solitario_env.engine.batch import Batch
from solitario_env.engine.kernels import Outputs, Shown
from solitario_env.engine.observation.fields import CARDS_SHAPE, RECALL
from solitario_env.engine.pool import Pool
from solitario_env.engine.position import stock_sizes
from solitario_env.engine.states import States, observed, rows_of, states_at, states_of
from solitario_env.game.errors import IllegalMoveError
from solitario_env.jit.arrays import Array
from solitario_env.search.afterstates import DEFAULT_LIMIT, lines_to, list_afterstates

_LONGEST_LINE = 400  # A longer ending goes on in the next round.


class Offer(NamedTuple):
    """The afterstates that some games may choose from, padded with zeros."""

    observations: Array  # (n, room, 40, 4)
    masks: Array  # (n, room)
    places: Array  # (n, room): of each among all its game's afterstates


def offer(states: States, room: int) -> Offer:
    """Where there are more than `room`, each size of the waste keeps its nearest ones in turn."""
    children, parents = list_afterstates(*rows_of(states), DEFAULT_LIMIT)
    kept = np.arange(len(parents))
    places = slots = _places(parents)
    if places.max(initial=0) >= room:
        wastes = np.bitwise_count(children["start"]["waste"]).astype(np.int64)
        by_waste, turns = np.lexsort((wastes, parents)), np.empty_like(parents)
        turns[by_waste] = _places((64 * parents + wastes)[by_waste])
        kept = np.sort(np.lexsort((turns, parents))[places < room])
        children, parents, slots = children.take(kept), parents[kept], _places(parents[kept])
    shape = len(states), room
    found = Offer(
        np.zeros(shape + CARDS_SHAPE, np.uint8), np.zeros(shape, bool), np.zeros(shape, int)
    )
    found.observations[parents, slots] = observed(states_at(children), RECALL, by_cards=True)
    found.masks[parents, slots], found.places[parents, slots] = ~states.over[parents], places[kept]
    return found


def _places(groups: Array) -> Array:
    """Each item's place among its equals, in a sorted array."""
    return np.asarray(np.arange(len(groups)) - groups.searchsorted(groups))


class TurnBatch(Batch):
    """An action picks an afterstate. Turns with only one are played without a step."""

    def __init__(self, like: Batch, room: int) -> None:
        super().__init__(**like._arguments)
        self._prepare(room, np.zeros(self.size, np.int64))

    def __getstate__(self) -> dict[str, Any]:
        with self.lock:
            return super().__getstate__() | {"room": self.action_count, "paid": self._paid.copy()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._prepare(state["room"], state["paid"])
        if self._episodes["deal"]["deck"].all():
            self._offer = offer(self._states(np.arange(self.size)), self.action_count)

    def reset(
        self,
        seeds: Sequence[int | None] | None = None,
        starts: Pool | None = None,
        which: Array | None = None,
    ) -> Shown:
        with self.lock:
            self._begin(seeds, starts, np.ones(self.size, bool) if which is None else which)
            return self._shown(np.zeros(self.size, bool))

    def step(self, actions: Array, autoreset: int = kernels.WAIT) -> tuple[Outputs, Shown]:
        with self.lock:
            is_live, rewards = ~self.over(), np.zeros(self.size)
            illegal = is_live & ~self._offer.masks[np.arange(self.size), actions]
            rows = np.flatnonzero(is_live & ~illegal)
            self._episodes["steps"] += is_live
            self._play(rows, self._states(rows), self._offer.places[rows, actions[rows]])
            self._go_to_a_choice(rows)
            scores, settings = self._scores()[rows], self._memory.settings[0]
            rewards[rows] = (scores - self._paid[rows]) * settings["card_reward"]
            rewards[rows] += (scores == self.rules.deck_size) * settings["win_reward"]
            self._paid[rows] = scores
            terminated = is_live & (self._episodes["allowed"] == 0)
            truncated = is_live & (self._episodes["steps"] >= self._step_limit)
            if autoreset == kernels.NEXT_STEP:
                self._begin(None, None, ~is_live)
            shown = final = self._shown(illegal)
            if autoreset == kernels.SAME_STEP and (ended := terminated | truncated).any():
                self._begin(None, None, ended)
                shown = self._shown(illegal & ~ended)
                for column in final[1:]:
                    column[~ended] = 0
            return Outputs(shown, rewards, terminated, truncated), final

    def step_one(self, action: int) -> tuple[Array, Array, float, bool, bool, int]:
        (shown, rewards, terminated, _), _ = self.step(np.array([action]))
        flags = bool(terminated[0]), bool(shown.illegal[0])
        return (
            shown.observations[0],
            shown.masks[0],
            float(rewards[0]),
            *flags,
            int(shown.scores[0]),
        )

    def masks(self) -> Array:
        return self._offer.masks.copy()

    def refuse(self, row: int, action: int, where: str = "") -> NoReturn:
        count = self._offer.masks[row].sum()
        raise IllegalMoveError(f"action {action}{where} is masked: there are {count} afterstates")

    def _prepare(self, room: int, paid: Array) -> None:
        self.action_count = room
        self._paid = paid  # The scores that have been rewarded. A reset's own moves earn later.
        self._offer = offer(States([0] * self.size, self.rules), room)

    def _begin(self, seeds: Sequence[int | None] | None, starts: Pool | None, which: Array) -> None:
        if which.any():
            self._paid[which] = super().reset(seeds, starts, which).scores[which]
            self._go_to_a_choice(np.flatnonzero(which), may_end=False)

    def _go_to_a_choice(self, rows: Array, may_end: bool = True) -> None:
        """Unless it `may_end`, a game with no choice at all stops before its last draw."""
        while len(rows):
            found = offer(states := self._states(rows), self.action_count)
            is_forced = found.masks[:, 0] & ~found.masks[:, 1]
            if not may_end:
                is_forced &= stock_sizes(rows_of(states)[0]["deal"]) > 1
            for kept, new in zip(self._offer, found, strict=True):
                kept[rows[~is_forced]] = new[~is_forced]
            rows = rows[is_forced]
            self._play(rows, states[is_forced], np.zeros(len(rows), np.int64))

    def _play(self, rows: Array, states: States, places: Array) -> None:
        lines, lengths = lines_to(states, places, _LONGEST_LINE, ending_stock=0)
        longest = lengths.max(initial=0)
        self._widen(self._episodes["seen"].max() + longest, self._episodes["moves"].max() + longest)
        kernels.play_lines(self._memory, self._scratches[0], rows, lines, lengths)

    def _states(self, rows: Array) -> States:
        pool = self.snapshot()
        return states_of(pool._replace(entries=pool.entries[rows]), self.rules, allow_repeats=False)

    def _scores(self) -> Array:
        return np.asarray(np.bitwise_count(self._episodes["position"]["home"]), np.int64)

    def _shown(self, illegal: Array) -> Shown:
        scores, rows = self._scores(), self._offer.observations.view(np.float32)[..., 0].copy()
        masks, deals = self._offer.masks.astype(np.int8), self._episodes["deal"]["number"].copy()
        return Shown(rows, masks, deals, scores, scores == self.rules.deck_size, illegal.copy())
