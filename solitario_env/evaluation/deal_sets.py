"""Which games an evaluation plays: numbered deals, given starts, or the endgame benchmark."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from solitario_env.engine.states import States
from solitario_env.envs.deals import ENDGAMES, Deals, Starts, checked_pool, read_starts
from solitario_env.envs.endgame_sets import BENCHMARK, load_endgames
from solitario_env.game.deck import LAST_DEAL, NAMED_SETS, Deck
from solitario_env.game.rules import STANDARD, Rules
from solitario_env.game.variant import DEFAULT, Variant
from solitario_env.support.checks import whole_number

#: Always the same, so that a policy sees the same batches however the work is spread.
BATCH = 100


@dataclass(frozen=True)
class DealSet:
    #: Each game's deal; ~row for a start with no number; and for endgames, the game's place.
    numbers: Sequence[int]
    given: Starts | None = None
    #: For endgames alone: how many of the games the best play wins.
    best_wins: int | None = None

    @property
    def is_endgames(self) -> bool:
        return self.best_wins is not None

    @property
    def noun(self) -> str:
        return "endgame" if self.is_endgames else "deal"

    def __getitem__(self, rows: slice) -> "DealSet":
        """Some of the games, to play. `best_wins` stays that of the whole set."""
        given = None if self.given is None else self.given[rows]
        return replace(self, numbers=self.numbers[rows], given=given)

    @property
    def size(self) -> int:
        numbers = self.numbers  # `len` fails on a range of 2**63.
        return numbers.stop - numbers.start if isinstance(numbers, range) else len(numbers)

    def notes(self) -> list[str]:
        """A policy's seed follows from the deal, so a repeat is no further trial."""
        numbers = self.numbers
        if isinstance(numbers, range) or not (repeats := len(numbers) - len(set(numbers))):
            return []
        return [
            f"{repeats:,} of the {self.size:,} games repeat a deal. A policy gets the same seed for"
            " it each time, so they may be the same games, and the intervals too narrow."
        ]

    def batches(self) -> Iterator["DealSet"]:
        return (self[start : start + BATCH] for start in range(0, self.size, BATCH))

    def is_same(self, other: "DealSet") -> bool:
        """Whether game i of one is game i of the other, under the same rules."""
        if self.is_endgames or other.is_endgames:
            return (self.size, self.best_wins) == (other.size, other.best_wins)
        ours, theirs = self.starts(), other.starts()
        if isinstance(ours, States) and isinstance(theirs, States):
            return np.array_equal(ours.observe("open"), theirs.observe("open"))
        if isinstance(ours, States) or isinstance(theirs, States) or self.size != other.size:
            return False
        return ours == theirs or (type(ours) is not type(theirs) and list(ours) == list(theirs))

    def starts(self) -> Starts:
        return self.numbers if self.given is None else self.given

    def column(self) -> tuple[str, Iterator[object]]:
        """The header and the cells that name the games in a result file.

        Only a column of deals has the header `deal`, which makes that file a deals file.
        """
        if self.given is None or self.is_endgames:
            return self.noun, iter(self.numbers)
        if isinstance(self.given, list) and all(isinstance(x, int | Deck) for x in self.given):
            return "deal", iter(self.given)
        return "start", iter(range(self.size))

    def check_game(self, variant: Variant) -> None:
        if self.is_endgames and (variant.rules != STANDARD or variant.view == "open"):
            raise ValueError(f"the endgames' optimum is for {STANDARD}, with the stock hidden")

    def title(self, variant: Variant) -> str:
        return str(self) + ("" if variant.game == DEFAULT else f", with {variant}")

    def __str__(self) -> str:
        if self.is_endgames:
            return f"{self.size:,} games of the endgame benchmark"
        if self.given is not None:
            return f"{self.size:,} given deals"
        for name, deals in NAMED_SETS.items():
            if self.numbers[0] == deals.start:
                if self.size <= len(deals):
                    return f"{self.size:,} {name} deals"
                return f"{self.size:,} deals: the {len(deals):,} of the {name} set, and those after"
        return f"{self.size:,} deals from {self.numbers[0]}"


def useful_workers(workers: int, *sets: DealSet) -> int:
    """No more than there are batches."""
    return min(whole_number("workers", workers, 1), sum(-(-each.size // BATCH) for each in sets))


def deal_set(
    deals: Deals | None,
    games: int | None,
    first_deal: int | None,
    rules: Rules = STANDARD,
) -> DealSet:
    """The first `games` of `deals`, or else those from `first_deal` on, or of the benchmark."""
    if deals is not None and first_deal is not None:
        raise ValueError("give the deals or a first deal, not both")
    name = "benchmark" if deals is None else deals if isinstance(deals, str) else None
    if name == ENDGAMES:
        return _endgames(games)
    if name in NAMED_SETS:
        first = NAMED_SETS[name].start if first_deal is None else first_deal
        first = whole_number("first_deal", first, 0, LAST_DEAL)
        size = len(NAMED_SETS[name]) if games is None else games
        return DealSet(range(first, first + whole_number("games", size, 1, LAST_DEAL + 1 - first)))
    whole = _given(read_starts(deals, rules), rules)
    return whole if games is None else whole[: whole_number("games", games, 1, whole.size)]


def _given(starts: Starts, rules: Rules) -> DealSet:
    if isinstance(starts, range) and starts.step == 1 and starts:
        checked_pool("deals", [starts[0], starts[-1]], rules, allow_repeats=True)
        return DealSet(starts)
    pool = checked_pool("deals", starts, rules, allow_repeats=True)
    numbers = pool.entries.copy()
    numbers[numbers < 0] = pool.packed["number"][~numbers[numbers < 0]]
    numbers[numbers < 0] = ~(numbers < 0).nonzero()[0]
    return DealSet(numbers.tolist(), starts)


def _endgames(games: int | None) -> DealSet:
    """Whole positions only, since the optimum is known only over all the orders of a stock."""
    endgames = load_endgames(BENCHMARK)
    ends = endgames.orders.cumsum()
    wanted = ends[-1] if games is None else whole_number("games", games, 1, int(ends[-1]))
    last = ends.searchsorted(wanted)
    starts = read_starts(ENDGAMES, STANDARD)[: ends[last]]
    return DealSet(range(ends[last]), starts, int(endgames.wins[: last + 1].sum()))
