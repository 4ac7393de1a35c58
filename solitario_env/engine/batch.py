"""Any number of episodes side by side: the one owner of the arrays that the kernels work on."""

import functools
import threading
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from solitario_env.engine import kernels, pickling
from solitario_env.engine.actions import ACTION_COUNT, as_masks
from solitario_env.engine.episode import EPISODE, SETTINGS
from solitario_env.engine.kernels import Memory, Outputs, Shown
from solitario_env.engine.observation.fields import row_size
from solitario_env.engine.packing import unpack
from solitario_env.engine.pool import NO_POOL, Pool, pool_of_deals
from solitario_env.engine.position import DEAL
from solitario_env.engine.stuck import new_scratch
from solitario_env.game.game import Game, refuse
from solitario_env.game.moves import ACTIONS
from solitario_env.game.rules import Rules
from solitario_env.game.variant import VIEWS, Variant
from solitario_env.jit.arrays import Array
from solitario_env.jit.bits import signed
from solitario_env.support.thread_pool import ThreadPool

__all__ = ["Batch", "Pool"]  # Envs pickled by release 0.1 look for `Pool` here.

# Keeps a seed's stream apart from the numbers that shuffle the deal of the same number.
_STREAM_SALT = 0x5011_7A21_0DEA_1500
_NO_LIMIT = 2**63 - 1


def _new_outputs(observations: Array, actions: int = ACTION_COUNT) -> Outputs:
    size = len(observations)
    shown = Shown(
        observations,
        np.empty((size, actions), np.int8),
        np.empty(size, np.int64),
        np.empty(size, np.int64),
        np.empty(size, np.bool_),
        np.empty(size, np.bool_),
    )
    return Outputs(shown, np.empty(size), np.empty(size, np.bool_), np.empty(size, np.bool_))


def _blank(observations: Array, actions: int) -> Shown:
    size = len(observations)
    masks, numbers = np.zeros((size, actions), np.int8), np.zeros((2, size), np.int64)
    flags = np.zeros((2, size), np.bool_)
    return Shown(observations, masks, numbers[0], numbers[1], flags[0], flags[1])


def _widened(array: Array, needed: int) -> Array:
    """The array with its width doubled as often as it takes to exceed `needed`."""
    while array.shape[1] <= needed:
        array = np.hstack([array, np.zeros_like(array)])
    return array


class Batch:
    """Episodes that share their settings. Callers pass only actions of the action space.

    Threads that share a batch take turns: a call either holds `lock` or keeps the GIL. Unless
    it `copies`, each step updates the outputs of the step before. Observations come as the
    kernels write them, for `as_given`.
    """

    action_count = ACTION_COUNT

    def __init__(
        self,
        size: int,
        rules: Rules,
        view: str = "recall",
        allow_repeats: bool = False,
        reward: str = "cards",
        pool: Pool = NO_POOL,
        step_limit: int | None = None,
        threads: int = 1,
        copies: bool = True,
        observation: str = "full",
    ) -> None:
        #: What a pickle keeps, to make the batch again.
        self._arguments: dict[str, Any] = {
            "size": size,
            "rules": rules,
            "view": view,
            "allow_repeats": allow_repeats,
            "reward": reward,
            "pool": pool,
            "step_limit": step_limit,
            "threads": threads,
            "copies": copies,
            "observation": observation,
        }
        self.variant = Variant(rules, view, observation)
        self._row_size = row_size(observation == "cards")
        self.size, self.rules, self.allow_repeats, self._pool = size, rules, allow_repeats, pool
        self.lock = threading.RLock()
        self._episodes: Array = np.zeros(size, EPISODE)
        self._episodes["stream"] = np.random.default_rng().integers(2**63, size=size)
        self._step_limit = min(step_limit or _NO_LIMIT, _NO_LIMIT)
        rewards = (reward == "cards") / rules.deck_size, reward == "win"
        game = rules.ranks, rules.work_piles, VIEWS.index(view), self._step_limit
        self._memory = Memory(
            self._episodes,
            np.array([(*game, *rewards, allow_repeats, observation == "cards")], SETTINGS),
            seen=np.zeros((size, 24), np.int64),
            logs=np.zeros((size, 200), np.uint8),
        )
        self._make_room_for(pool)
        self._may_be_full, self._copies = False, copies
        self._reused: Outputs | None = None
        self._games: dict[int, tuple[int, int, Game]] = {}
        self._threads = ThreadPool(min(size, threads))
        self._scratches = [new_scratch() for _ in range(self._threads.size)]

    def __getstate__(self) -> dict[str, Any]:
        with self.lock:
            deals, streams, steps = (self._episodes[name] for name in ("deal", "stream", "steps"))
            moves = list(map(self._moves, range(self.size)))
            saved = pickling.SavedBatch(self._arguments, deals, streams, steps, moves)
            return pickling.sealed(saved._asdict())

    def __setstate__(self, state: dict[str, Any]) -> None:
        saved = pickling.saved_batch(state)
        Batch.__init__(self, **saved.arguments)
        if saved.deals["deck"].all():
            Batch.reset(self, starts=pool_of_deals(saved.deals))
            if not all(map(self.replay, range(self.size), saved.moves)):
                raise pickling.damaged("env", "one of its moves is illegal")
        self._episodes["stream"], self._episodes["steps"] = saved.streams, saved.steps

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
                    if not len(self._pool.entries):
                        entries[row] = seed % 2**63
            if starts is not None:
                self._make_room_for(starts)
                entries = np.where(starts.entries == kernels.FROM_STREAM, entries, starts.entries)
            if which is not None:
                entries[~which] = kernels.KEEP
            shown, self._reused = _new_outputs(Batch._new_rows(self)).shown, None
            chosen = (starts or NO_POOL)._replace(entries=entries)
            kernels.reset_rows(self._memory, self._scratches[0], self._pool, chosen, shown)
            return shown

    def set_pool(self, pool: Pool) -> None:
        """Draw later episodes from another pool."""
        with self.lock:
            self._make_room_for(pool)
            self._pool = self._arguments["pool"] = pool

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
            memory, job = self._memory, (self._pool, actions, autoreset, out, final, is_reused)
            # Until the kernel has returned, which Ctrl-C may prevent, neither is certain.
            self._may_be_full, self._reused = True, None
            self._threads.share(
                lambda thread: kernels.step_rows(memory, self._scratches[thread], *job, counters),
                is_done=lambda: counters[kernels.DONE] == self.size,
            )
            self._may_be_full = bool(counters[kernels.FULL])
            self._reused = None if self._copies else out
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
                deal, played = episode["deal"], 0
                game = Game(
                    int(deal["number"]) if deal["number"] >= 0 else unpack(deal), self.rules
                )
            self._play_log(game, episode["deal"], log[played:])
            self._games[row] = int(episode["serial"]), len(log), game
            return game

    def close(self) -> None:
        self._threads.close()

    def _outputs(self, autoreset: int) -> tuple[Outputs, Shown]:
        out = self._reused or _new_outputs(self._new_rows(), self.action_count)
        is_apart = autoreset == kernels.SAME_STEP
        return out, _blank(self._last_positions, self.action_count) if is_apart else out.shown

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
