"""Any number of episodes side by side: the one owner of the arrays that the kernels work on."""

import functools
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from typing import Any, NoReturn

import numpy as np

from solitario_env.engine import kernels
from solitario_env.engine.checksums import damaged, sealed, unsealed
from solitario_env.engine.fields import row_size
from solitario_env.engine.kernels import EPISODE, SETTINGS, Memory, Outputs, Shown
from solitario_env.engine.pool import (
    NO_POOL,
    Pool,
    game_at,
    pool_of_deals,
)
from solitario_env.engine.position import DEAL
from solitario_env.engine.rules import ACTION_COUNT, as_masks, new_scratch
from solitario_env.game.game import Game, refuse
from solitario_env.game.moves import ACTIONS
from solitario_env.game.rules import VIEWS, Rules, Variant
from solitario_env.jit import Array
from solitario_env.jit.bits import signed

__all__ = ["Batch", "Pool"]  # Envs pickled by release 0.1 look for `Pool` here.

# Keeps a seed's stream apart from the numbers that shuffle the deal of the same number.
_STREAM_SALT = 0x5011_7A21_0DEA_1500
_NO_LIMIT = 2**63 - 1


class ThreadPool:
    """Threads that share the rows of one step. The kernels free the GIL.

    They start when they are first needed, and again in a forked process.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self._pool: ThreadPoolExecutor | None = None
        self._process = 0

    def share(self, work: Callable[[int], None], is_done: Callable[[], bool]) -> None:
        """Call `work(thread)` in each thread, of which the caller's is 0.

        It returns once `is_done()`. So a call that comes later must find nothing left to do.
        """
        if self.size == 1:
            work(0)
            return
        if self._pool is None or self._process != os.getpid():
            self._pool, self._process = ThreadPoolExecutor(self.size - 1), os.getpid()
        others = [self._pool.submit(work, thread) for thread in range(1, self.size)]
        try:
            work(0)
        finally:
            begun = [other for other in others if not other.cancel()]
            if not is_done():
                for other in begun:
                    other.result()

    def close(self) -> None:
        if self._pool is not None and self._process == os.getpid():
            self._pool.shutdown()
        self._pool = None


def _new_shown(observations: Array, actions: int) -> Shown:
    """Its infos are blank."""
    size = len(observations)
    masks, numbers = np.zeros((size, actions), np.int8), np.zeros((2, size), np.int64)
    flags = np.zeros((2, size), np.bool_)
    return Shown(observations, masks, numbers[0], numbers[1], flags[0], flags[1])


def _widened(array: Array, needed: int) -> Array:
    """The array with its width doubled as often as it takes to exceed `needed`."""
    while array.shape[1] <= needed:
        array = np.hstack([array, np.zeros_like(array)])
    return array


@dataclass(eq=False, repr=False)
class Batch:
    """Episodes that share their settings. Callers pass only actions of the action space.

    Threads that share a batch take turns: a call either holds `lock` or keeps the GIL. Unless
    it `copies`, each step updates the outputs of the step before. Observations come as the
    kernels write them, for `as_given`.
    """

    action_count = ACTION_COUNT

    size: int
    rules: Rules
    view: str = "recall"
    allow_repeats: bool = False
    reward: str = "cards"
    pool: Pool = NO_POOL
    step_limit: int | None = None
    threads: int = 1
    copies: bool = True
    observation: str = "full"

    def __post_init__(self) -> None:
        size, rules, by_cards = self.size, self.rules, self.observation == "cards"
        self.variant = Variant(rules, self.view, self.observation)
        self._row_size, self.lock = row_size(by_cards), threading.RLock()
        self._episodes: Array = np.zeros(size, EPISODE)
        self._episodes["stream"] = np.random.default_rng().integers(2**63, size=size)
        self._step_limit = min(self.step_limit or _NO_LIMIT, _NO_LIMIT)
        rewards = (self.reward == "cards") / rules.deck_size, self.reward == "win"
        game = rules.ranks, rules.work_piles, VIEWS.index(self.view), self._step_limit
        self._memory = Memory(
            self._episodes,
            np.array([(*game, *rewards, self.allow_repeats, by_cards)], SETTINGS),
            seen=np.zeros((size, 24), np.int64),
            logs=np.zeros((size, 200), np.uint8),
        )
        self._make_room_for(self.pool)
        self.has_begun = self._may_be_full = False
        self._reused: Outputs | None = None
        self._games: dict[int, tuple[int, int, Game]] = {}
        self._threads = ThreadPool(min(size, self.threads))
        self._scratches = [new_scratch() for _ in range(self._threads.size)]

    @property
    def arguments(self) -> dict[str, Any]:
        """Those that make another batch like this one."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __getstate__(self) -> dict[str, Any]:
        """A pickle keeps the arguments, and each episode's start, stream and moves.

        Compiled code trusts its arrays, so no working memory is ever taken from a pickle.
        """
        with self.lock:
            return sealed(
                arguments=self.arguments,
                deals=self._episodes["deal"],
                streams=self._episodes["stream"],
                steps=self._episodes["steps"],
                moves=list(map(self._moves, range(self.size))),
            )

    def __setstate__(self, state: dict[str, Any]) -> None:
        from solitario_env.migrations import batch_of_release_1

        saved = batch_of_release_1(state) if "episodes" in state else unsealed(state, "env")
        Batch.__init__(self, **saved["arguments"])
        if saved["deals"]["deck"].all():  # A row that was never reset has no cards.
            Batch.reset(self, starts=pool_of_deals(saved["deals"]))
            if not all(map(self.replay, range(self.size), saved["moves"])):
                raise damaged("env", "one of its moves is illegal")
        self._episodes["stream"], self._episodes["steps"] = saved["streams"], saved["steps"]

    def reset(
        self,
        seeds: Sequence[int | None] | None = None,
        starts: Pool | None = None,
        which: Array | None = None,
    ) -> Shown:
        """Begin the rows in the mask `which` (default: all). Seeds and starts come one a row."""
        entries = np.full(self.size, kernels.FROM_STREAM)
        with self.lock:
            streams = self._episodes["stream"]
            for row, seed in enumerate(seeds or ()):
                if seed is not None and (which is None or which[row]):
                    streams[row] = signed(seed ^ _STREAM_SALT)
                    if not len(self.pool.entries):
                        entries[row] = seed % 2**63
            if starts is not None:
                self._make_room_for(starts)
                entries = np.where(starts.entries == kernels.FROM_STREAM, entries, starts.entries)
            if which is not None:
                entries[~which] = kernels.KEEP
            shown, self._reused = _new_shown(Batch._new_rows(self), ACTION_COUNT), None
            chosen = (starts or NO_POOL)._replace(entries=entries)
            kernels.reset_rows(self._memory, self._scratches[0], self.pool, chosen, shown)
            self.has_begun = True
            return shown

    def set_pool(self, pool: Pool) -> None:
        """Draw later episodes from another pool."""
        with self.lock:
            self._make_room_for(pool)
            self.pool = pool

    def step(self, actions: Array, autoreset: int = kernels.WAIT) -> tuple[Outputs, Shown]:
        """Step every row. With `SAME_STEP`, the second result shows the rows that ended.

        Its infos are blank for the other rows, and the next step overwrites its observations.
        """
        if len(actions) != self.size:
            raise ValueError(f"there are {len(actions)} actions for {self.size} episodes")
        with self.lock:
            is_reused = self._reused is not None
            out, final = self._outputs(autoreset)
            counters = np.zeros(3, np.int64)
            if self._may_be_full:
                self._make_room()
            memory, job = self._memory, (self.pool, actions, autoreset, out, final, is_reused)
            # Until the kernel has returned, which Ctrl-C may prevent, neither is certain.
            self._may_be_full, self._reused = True, None
            self._threads.share(
                lambda thread: kernels.step_rows(memory, self._scratches[thread], *job, counters),
                is_done=lambda: counters[kernels.DONE] == self.size,
            )
            self._may_be_full = bool(counters[kernels.FULL])
            self._reused = None if self.copies else out
        return out, final

    def step_one(self, action: int) -> tuple[Array, Array, float, bool, bool, int]:
        """Step a batch of one: observation, mask, reward, terminated, illegal and score."""
        observation = np.empty(self._row_size, np.float32)
        mask = np.empty(ACTION_COUNT, np.int8)
        episodes, settings, seen, logs = self._memory
        reward, terminated, illegal, score, is_played = kernels.step_one(
            episodes, settings, seen, logs, self._scratches[0], action, observation, mask
        )
        if not is_played:
            self._make_room()
            return self.step_one(action)
        return observation, mask, reward, terminated, illegal, score

    def replay(self, row: int, actions: bytes) -> bool:
        """Play moves in a row just reset, heedless of the repeat rule. False if one is illegal."""
        with self.lock:
            self._widen(seen=len(actions), logs=len(actions))
            moves = np.frombuffer(actions, np.uint8).astype(np.int64)
            in_range = bool((moves < ACTION_COUNT).all())
            return in_range and kernels.replay(self._memory, self._scratches[0], row, moves)

    def snapshot(self) -> Pool:
        """Each row's game so far, as a start."""
        with self.lock:
            while True:  # Another thread's `step_one` may lengthen a trail meanwhile.
                trails = np.zeros((self.size, self._episodes["seen"].max() + 1), np.uint8)
                pool = pool_of_deals(np.empty(self.size, DEAL), trails)
                if kernels.snapshot(self._memory, pool):
                    return pool

    def masks(self) -> Array:
        """What each row allows, as booleans."""
        return as_masks(self._episodes["allowed"])

    def refuse(self, row: int, action: int, where: str = "") -> NoReturn:
        """Raise an error that says why a row's mask bars an action."""
        refuse(self.game(row), action, where)

    def over(self) -> Array:
        """Which rows are won, stuck or at the step limit."""
        is_cut_off = self._episodes["steps"] >= self._step_limit
        return np.asarray((self._episodes["allowed"] == 0) | is_cut_off)

    def game(self, row: int) -> Game:
        """A copy of the game that a row has played so far."""
        with self.lock:
            return self.own_game(row).copy()

    def own_game(self, row: int) -> Game:
        """The same game uncopied, to draw. Only the moves since the last call are played."""
        with self.lock:
            episode, log = self._episodes[row], self._log(row)
            serial, played, game = self._games.pop(row, (0, 0, None))
            if game is None or serial != episode["serial"]:
                game, played = game_at(episode["deal"], self.rules), 0
            self._play_log(game, episode["deal"], log[played:])
            self._games[row] = int(episode["serial"]), len(log), game
            return game

    def close(self) -> None:
        self._threads.close()

    def _outputs(self, autoreset: int) -> tuple[Outputs, Shown]:
        out = self._reused
        if out is None:
            flags = np.empty((2, self.size), np.bool_)
            shown = _new_shown(self._new_rows(), self.action_count)
            out = Outputs(shown, np.empty(self.size), flags[0], flags[1])
        is_apart = autoreset == kernels.SAME_STEP
        return out, _new_shown(self._last_positions, self.action_count) if is_apart else out.shown

    def _play_log(self, game: Game, deal: Array, log: Array) -> None:
        for action in log:
            game.play(ACTIONS[action])

    def _moves(self, row: int) -> bytes:
        return self._log(row).tobytes()

    def _new_rows(self) -> Array:
        return np.empty((self.size, self._row_size), np.float32)

    def _log(self, row: int) -> Array:
        return self._memory.logs[row, : self._episodes[row]["moves"]]

    @functools.cached_property
    def _last_positions(self) -> Array:
        return self._new_rows()

    def _make_room(self) -> None:
        """Enlarge whichever of the repeat rule's memory and the log is full."""
        with self.lock:
            self._widen(self._episodes["seen"].max(), self._episodes["moves"].max())

    def _make_room_for(self, pool: Pool) -> None:
        self._widen(seen=pool.trails.shape[1], logs=pool.trails.shape[1])

    def _widen(self, seen: int, logs: int) -> None:
        memory = self._memory
        if seen < memory.seen.shape[1] and logs < memory.logs.shape[1]:
            return
        self._memory = memory._replace(
            seen=_widened(memory.seen, seen), logs=_widened(memory.logs, logs)
        )
