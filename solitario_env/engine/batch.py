"""Any number of episodes side by side: the one owner of the arrays that the kernels work on."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from solitario_env.engine import kernels
from solitario_env.engine.bits import signed
from solitario_env.engine.crew import Crew
from solitario_env.engine.episode import EPISODE, SETTINGS
from solitario_env.engine.fields import OBSERVATION_SIZE, VIEWS
from solitario_env.engine.layout import ACTION_COUNT, DEAL, Array, Record
from solitario_env.engine.packing import pack, unpack
from solitario_env.engine.stuck import new_scratch
from solitario_env.game.game import Game
from solitario_env.game.moves import ACTIONS
from solitario_env.game.rules import Rules
from solitario_env.game.starts import Start, checked_start

# Keeps a seed's stream apart from the numbers that shuffle the deal of the same number.
_STREAM_SALT = 0x5011_7A21_0DEA_1500
_NO_LIMIT = 2**63 - 1
_ACTION_BITS = 1 << np.arange(ACTION_COUNT)


class Pool(NamedTuple):
    """Checked starts. An entry is a deal's number, or ~i for `packed[i]`."""

    entries: Array
    packed: Array


def pool_of(starts: Iterable[Start], rules: Rules) -> Pool:
    """Check and pack starts, refusing any that is already over."""
    entries = []
    packed: list[Record] = []
    for unchecked in starts:
        start = checked_start(unchecked, rules)
        if isinstance(start, int):
            entries.append(start)
            continue
        game = Game(start, rules)
        if game.is_won or game.is_stuck:
            raise ValueError(f"this start is already {'won' if game.is_won else 'stuck'}")
        entries.append(~len(packed))
        packed.append(pack(game.table, rules))
    return Pool(np.array(entries, np.int64), np.array(packed, DEAL))


NO_POOL = Pool(np.zeros(0, np.int64), np.zeros(0, DEAL))


class Outputs:
    """Fresh arrays for one step or reset, with a row for each episode."""

    def __init__(self, size: int) -> None:
        self.observations: Array = np.empty((size, OBSERVATION_SIZE), np.float32)
        self.masks: Array = np.empty((size, ACTION_COUNT), np.int8)
        self.rewards: Array = np.zeros(size)
        self.numbers: Array = np.empty((2, size), np.int64)
        self.flags: Array = np.zeros((4, size), np.bool_)
        self.deals, self.scores = self.numbers[0], self.numbers[1]
        self.terminated, self.truncated = self.flags[0], self.flags[1]
        self.won, self.illegal = self.flags[2], self.flags[3]


class Batch:
    """Episodes that share their settings. Callers pass only actions of the action space."""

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
    ) -> None:
        self.size, self.rules, self._pool = size, rules, pool
        self.episodes: Array = np.zeros(size, EPISODE)
        self._settings: Array = np.zeros(1, SETTINGS)
        self._settings[0] = (
            rules.ranks,
            rules.work_piles,
            VIEWS.index(view),
            min(step_limit or _NO_LIMIT, _NO_LIMIT),
            (reward == "cards") / rules.deck_size,
            reward == "win",
            allow_repeats,
        )
        self._seen: Array = np.zeros((size, 24), np.int64)
        self._logs: Array = np.zeros((size, 200), np.uint8)
        self._games: dict[int, tuple[bytes, Game]] = {}
        self._may_be_full = False
        self.crew = Crew(size, threads)
        self._scratches = [new_scratch() for _ in range(self.crew.size)]
        self.episodes["stream"] = np.random.default_rng().integers(2**63, size=size)

    def reset(
        self,
        seeds: Sequence[int | None] | None = None,
        starts: Pool | None = None,
        which: Array | None = None,
    ) -> Outputs:
        """Begin the rows in the mask `which` (default: all). Seeds and starts come one a row."""
        entries = np.full(self.size, kernels.FROM_STREAM)
        streams = self.episodes["stream"]
        for row, seed in enumerate(seeds or ()):
            if seed is not None and (which is None or which[row]):
                streams[row] = signed(seed ^ _STREAM_SALT)
                if not len(self._pool.entries):
                    entries[row] = seed % 2**63
        if starts is not None:
            entries[:] = starts.entries
        if which is not None:
            entries[~which] = kernels.KEEP
        outputs = Outputs(self.size)
        self._reset_rows(np.arange(self.size), entries, (starts or NO_POOL).packed, outputs)
        return outputs

    def restart(self, rows: Array, outputs: Outputs) -> None:
        """Give `rows` their next deals, and show those in place of what `outputs` showed."""
        self._reset_rows(rows, np.full(len(rows), kernels.FROM_STREAM), NO_POOL.packed, outputs)
        outputs.won[rows] = outputs.illegal[rows] = False

    def step(self, actions: Array, autoreset: bool = False) -> Outputs:
        """Step every row. One that is over takes its next deal if `autoreset`, or else waits."""
        self._make_room()
        out = Outputs(self.size)

        def step_part(part: int, first: int, end: int) -> bool:
            return kernels.step_rows(
                *(self.episodes, self._settings, self._seen, self._logs, self._scratches[part]),
                *(*self._pool, actions, autoreset),
                *(out.observations, out.masks, out.numbers, out.flags, out.rewards, first, end),
            )

        self._may_be_full = self.crew.share(step_part)
        return out

    def step_one(self, action: int) -> tuple[Array, Array, float, bool, bool, int]:
        """Step a batch of one: observation, mask, reward, terminated, illegal and score."""
        self._make_room()
        observation = np.empty(OBSERVATION_SIZE, np.float32)
        mask = np.empty(ACTION_COUNT, np.int8)
        reward, terminated, illegal, score, self._may_be_full = kernels.step_one(
            *(self.episodes, self._settings, self._seen, self._logs, self._scratches[0]),
            *(action, observation, mask),
        )
        return observation, mask, reward, terminated, illegal, score

    def masks(self) -> Array:
        """What each row allows, as booleans."""
        return self.episodes["allowed"][:, None] & _ACTION_BITS != 0

    def over(self) -> Array:
        """Which rows are won, stuck or at the step limit."""
        limit = self._settings["step_limit"]
        return (self.episodes["allowed"] == 0) | (self.episodes["steps"] >= limit)

    def game(self, row: int) -> Game:
        """A copy of the game that a row has played so far."""
        deal, log = self.episodes[row]["deal"], self._logs[row, : self.episodes[row]["moves"]]
        story = deal.tobytes() + log.tobytes()
        # A film asks after every step, so only the moves since the last time are played.
        known_story, game = self._games.pop(row, (b"", None))
        if game is None or not story.startswith(known_story):
            game = Game(int(deal["number"]) if deal["number"] >= 0 else unpack(deal), self.rules)
        for action in log[len(game.history) :]:
            game.play(ACTIONS[action])
        self._games[row] = story, game
        return game.copy()

    def _reset_rows(self, rows: Array, entries: Array, chosen: Array, out: Outputs) -> None:
        kernels.reset_rows(
            *(self.episodes, self._settings, self._seen, self._scratches[0], *self._pool),
            *(rows, entries, chosen, out.observations, out.masks, out.numbers),
        )

    def _make_room(self) -> None:
        """Before a step, double whichever of the repeat rule's memory and the log is full."""
        if self._may_be_full:
            if self.episodes["seen"].max() >= self._seen.shape[1]:
                self._seen = np.hstack([self._seen, np.zeros_like(self._seen)])
            if self.episodes["moves"].max() >= self._logs.shape[1]:
                self._logs = np.hstack([self._logs, np.zeros_like(self._logs)])
        self._may_be_full = True  # until the kernel says otherwise, which Ctrl-C may keep from us
