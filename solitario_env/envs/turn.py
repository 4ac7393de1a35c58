"""`Solitario-Turn-v0`: the same game, with a step for each turn that offers a choice.

`turn_kernels.py` plays its episodes.
"""

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space

from solitario_env.engine import kernels
from solitario_env.engine.batch import Batch
from solitario_env.engine.fields import as_given
from solitario_env.engine.kernels import Outputs, Shown
from solitario_env.engine.pool import Pool
from solitario_env.engine.position import CARDS
from solitario_env.engine.state_kernels import STATE
from solitario_env.engine.states import States, deals_of, rows_of, states_at
from solitario_env.envs.shared import observation_space
from solitario_env.envs.single import SolitarioEnv
from solitario_env.envs.turn_kernels import (
    ACT,
    OFFERED,
    ROW,
    SHOW,
    TURN,
    Workspace,
    step_turns,
    write_offers,
)
from solitario_env.envs.vector import SolitarioVectorEnv
from solitario_env.game.game import Game
from solitario_env.game.moves import ACTIONS, IllegalMoveError
from solitario_env.jit import Array
from solitario_env.search.afterstates import FIRST_ROOM, GROWTH, lines_to, own_turn
from solitario_env.search.equivalence import new_listings
from solitario_env.search.turns import DEFAULT_LIMIT, new_turn
from solitario_env.support.checks import whole_number

_LONGEST_LINE = 10_000
_LONGEST_LOG = 2 * (CARDS + 1)  # of a game's turns

DEFAULT_ROOM = 32
#: The arguments that have just one value here, each with that value and why.
_FIXED = {
    "view": ("recall", "an afterstate would show what the table hides, and ignores the open stock"),
    "observation": ("cards", "its afterstates always come by cards"),
    "allow_repeats": (False, "a turn takes a shortest way, and so repeats nothing"),
}


def offer(deals: Array, room: int) -> tuple[Array, Array]:
    """The observations of some `DEAL`s, and each shown afterstate's index among all of its turn."""
    offers, rows = (
        np.zeros((len(deals), room), OFFERED),
        np.zeros((len(deals), room, CARDS), np.int32),
    )
    spare = np.empty((2, CARDS + 1), np.int64), np.empty(CARDS, np.int32)
    write_offers(own_turn(int(deals[0]["piles"])), *rows_of(states_at(deals)), *spare, offers, rows)
    return as_given(rows), offers["choice"]


class TurnBatch(Batch):
    """An action picks an afterstate. Turns with only one are played without a step."""

    def __init__(self, like: Batch, room: int) -> None:
        super().__init__(**like.arguments)
        self._prepare(room, 0)

    def __getstate__(self) -> dict[str, Any]:
        with self.lock:
            paid = self._rows["paid"].copy()
            return super().__getstate__() | {"room": self.action_count, "paid": paid}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._prepare(state["room"], state["paid"])
        if self.has_begun:
            self._run(SHOW, np.zeros(self.size, np.int64), kernels.WAIT)

    def reset(
        self,
        seeds: Sequence[int | None] | None = None,
        starts: Pool | None = None,
        which: Array | None = None,
    ) -> Shown:
        with self.lock:
            rows = slice(None) if which is None else which
            self._rows["paid"][rows] = super().reset(seeds, starts, which).scores[rows]
            shown = self._run(SHOW, np.zeros(self.size, np.int64), kernels.WAIT)[0].shown
            shown.illegal[:], self._reused = False, None
            return shown

    def step(self, actions: Array, autoreset: int = kernels.WAIT) -> tuple[Outputs, Shown]:
        with self.lock:
            return self._run(ACT, actions, autoreset)

    def step_one(self, action: int) -> tuple[Array, Array, float, bool, bool, int]:
        (shown, rewards, terminated, _), _ = self.step(np.array([action], np.int64))
        outcome = rewards.item(), terminated.item(), shown.illegal.item(), shown.scores.item()
        return shown.observations[0], shown.masks[0], *outcome

    def masks(self) -> Array:
        return np.arange(self.action_count) < self._rows["count"][:, None]

    def refuse(self, row: int, action: int, where: str = "") -> NoReturn:
        count = self._rows["count"][row]
        raise IllegalMoveError(f"action {action}{where} is masked: there are {count} afterstates")

    def _prepare(self, room: int, paid: Array | int) -> None:
        self.action_count = room
        self._offers = np.empty((self.size, room), OFFERED)
        self._rows = np.zeros(self.size, ROW)
        self._rows["paid"] = paid  # A reset's own moves earn their reward at the first step.
        self._turns = [new_turn(FIRST_ROOM, new_listings()) for _ in self._scratches]

    def _run(self, stage: int, actions: Array, autoreset: int) -> tuple[Outputs, Shown]:
        """Take every row from that stage to the end of its step."""
        out, final = self._outputs(autoreset)
        self._rows["stage"] = stage
        job = self.pool, self._rows, self._offers, actions, autoreset, out, final
        while not self._has_room_for(job):
            self._turns = [new_turn(GROWTH * len(x.nodes), x.listings) for x in self._turns]
        self._reused = None if self.copies else out
        return out, final

    def _has_room_for(self, job: tuple[Pool, Array, Array, Array, int, Outputs, Shown]) -> bool:
        """Run the kernel, and tell whether it finished every row."""

        def work(thread: int) -> None:
            trail = np.empty(memory.seen.shape[1] + 1, np.uint8)
            spare = np.empty(1, STATE), trail, np.empty((2, CARDS + 1), np.int64)
            space = Workspace(self._turns[thread], self._scratches[thread], *spare)
            step_turns(memory, space, *job, counters)

        memory = self._memory
        counters = np.zeros(3, np.int64)
        self._threads.share(work, is_done=lambda: counters[kernels.DONE] == self.size)
        return not counters[kernels.FULL]

    def _new_rows(self) -> Array:
        """Pages of zeros that are never written take no memory."""
        return np.zeros((self.size, self.action_count, CARDS), np.int32)

    def _widen(self, seen: int, logs: int) -> None:
        super()._widen(seen, logs + _LONGEST_LOG)

    def _play_log(self, game: Game, deal: Array, log: Array) -> None:
        """The single moves of a turn are traced only here, by searching it again."""
        states = None
        entries = iter(log.tolist())
        for entry in entries:
            if entry != TURN:
                game.play(ACTIONS[entry])
                continue
            if states is None:  # Before any move, the deal may bar some.
                states = States(game) if game.history else states_at(np.array([deal]))
            (line,), (length,) = lines_to(states, np.array([next(entries)]), _LONGEST_LINE, 0)
            states = states_at(deals_of(states))
            for action in line[:length].tolist():
                game.play(ACTIONS[action])
                states = states.step(action)

    def _moves(self, row: int) -> bytes:
        return bytes(map(ACTIONS.index, self.own_game(row).history)) if len(self._log(row)) else b""


def _checked(kwargs: dict[str, Any]) -> dict[str, Any]:
    for name, (value, why) in _FIXED.items():
        if kwargs.get(name, value) != value:
            raise ValueError(f"Solitario-Turn-v0 takes no {name}={kwargs[name]!r}: {why}")
    return kwargs | {"observation": "cards"}


def _spaces(room: int) -> tuple[spaces.Box, spaces.Discrete[Any]]:
    high = np.stack([observation_space("cards").high] * room)
    return spaces.Box(0, high, high.shape, np.uint8), spaces.Discrete(room)


class _RepeatedBox(spaces.Box):
    """As `batch_space` gives it, but that one's bounds take four times the observations' memory."""

    def __init__(self, single: spaces.Box, size: int) -> None:
        super().__init__(single.low, single.high, dtype=np.uint8)
        for name in ("low", "high", "bounded_below", "bounded_above"):
            setattr(self, name, np.broadcast_to(getattr(self, name), (size, *single.shape)))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.low.shape


class TurnEnv(SolitarioEnv):
    """The game with one step for each turn. Make it with `gymnasium.make("Solitario-Turn-v0")`.

    The observation lists the turn's afterstates, by cards. The action picks the one to draw from.

    It takes the arguments of `Solitario-v0`, except `view`, `observation` and `allow_repeats`.

    Args:
        afterstates: how many afterstates the observation has room for, from 2 to 256.
    """

    def __init__(self, *, afterstates: int = DEFAULT_ROOM, **kwargs: Any) -> None:
        room = whole_number("afterstates", afterstates, 2, DEFAULT_LIMIT)
        super().__init__(**_checked(kwargs))
        self._batch = TurnBatch(self._batch, room)
        self.observation_space, self.action_space = _spaces(room)


class TurnVectorEnv(SolitarioVectorEnv):
    """The compiled vector env of `Solitario-Turn-v0`."""

    def __init__(
        self, num_envs: int = 1, *, afterstates: int = DEFAULT_ROOM, **kwargs: Any
    ) -> None:
        self.closed = True  # Gymnasium 1.2 closes even an env whose arguments were refused.
        room = whole_number("afterstates", afterstates, 2, DEFAULT_LIMIT)
        super().__init__(num_envs, **_checked(kwargs))
        self._batch = TurnBatch(self._batch, room)
        self.single_observation_space, self.single_action_space = _spaces(room)
        self.observation_space = _RepeatedBox(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
