"""Games that an earlier rating has finished, which stand in for an agent.

They come from an `Evaluation`, from a results file or from the ladder's record.
"""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from solitario_env.evaluation.deal_sets import DealSet
from solitario_env.evaluation.scoring import Played
from solitario_env.game.cards import Deck
from solitario_env.game.rules import DEFAULT, Variant
from solitario_env.jit import Array


@dataclass(frozen=True, eq=False)
class FinishedGames:
    """The games of one run under one condition."""

    condition: str
    #: As `Setup.game_arguments`. The files of release 0.4 and earlier ones have none of these.
    game_arguments: Mapping[str, Any]
    #: As `DealSet.source`.
    source: str
    #: The `key_of` each game's label.
    keys: Array
    played: Played

    def rows_for(self, deals: DealSet) -> Array:
        """For each of those games, the index of our own row, or -1 if we have none.

        If a deal is listed several times, its second game there is matched with its second here.
        """
        wanted = keys_of(deals.labels)
        order = np.argsort(self.keys, kind="stable")
        sorted_keys = self.keys[order]
        places = np.searchsorted(sorted_keys, wanted) + _times_met_before(wanted)
        is_there = places < np.searchsorted(sorted_keys, wanted, side="right")
        return np.where(is_there, order[np.where(is_there, places, 0)], -1)

    def difference_from(self, deals: DealSet, game_arguments: Mapping[str, Any]) -> str | None:
        """In words, why these are not games of that kind. None if they are."""
        for name, ours in self.game_arguments.items():
            if ours != game_arguments[name]:
                return f"were played with {name} {ours}, and not {game_arguments[name]}"
        if self.source != deals.source:
            return f"are of {_in_words(self.source)}, and not of {_in_words(deals.source)}"
        rows = self.played.rows
        cards = 4 * deals.variant.rules.ranks
        if deals.scoring.plays_to_the_end and np.any((rows["score"] >= cards) != rows["won"]):
            return f"have wins and scores that do not fit ranks {deals.variant.rules.ranks}"
        return None


@dataclass(frozen=True, eq=False)
class FinishedRun:
    """All the finished games of one run."""

    #: The names that it had in its own rating.
    method: str
    label: str
    games: Sequence[FinishedGames]
    #: Its results file, if it comes from one.
    path: Path | None = None
    #: What its own rating said of it.
    notes: Sequence[str] = ()

    @property
    def variant(self) -> Variant | None:
        """Its rules and view, if they are known and the same in all its games."""
        if not all(each.game_arguments for each in self.games):
            return None
        variants = {DEFAULT.with_arguments(each.game_arguments) for each in self.games}
        return variants.pop() if len(variants) == 1 else None

    def check_game_is_known(self, named: Mapping[str, Any]) -> None:
        """Raise unless the games tell their rules, or the user has named them."""
        tell_their_game = all(each.game_arguments for each in self.games)
        if not tell_their_game and not {"ranks", "work_piles"} <= named.keys():
            raise ValueError(
                f"{self.path} does not tell which game was played, since release 0.4 or an earlier"
                " one wrote it, or its columns were removed. Name that game with ranks, work_piles"
                " and any view, or with the flags of those names"
            )

    def played(self, deals: DealSet, game_arguments: Mapping[str, Any], condition: str) -> Played:
        """Its games of these deals.

        The message of a ValueError has no subject. The caller puts "its games" before it.
        """
        candidates = self._candidates(deals, game_arguments, condition)
        indices = {games: games.rows_for(deals) for games in candidates}
        complete = [games for games in candidates if indices[games].min() >= 0]
        if not complete:
            lacking = min((indices[games] < 0 for games in candidates), key=np.sum)
            first = deals.labels[int(lacking.argmax())]
            raise ValueError(
                f"lack {lacking.sum():,} of the {deals}, such as {deals.scoring.noun} {first}."
                " Give deals that it has played. A results file can itself be given as the deals"
            )
        chosen = [games for games in complete if games.condition == condition] or complete
        found = [_of_deals(games, indices[games], deals) for games in chosen]
        if not all(np.array_equal(each.rows, found[0].rows) for each in found):
            raise _needs_a_condition(chosen)
        return found[0]

    def _candidates(
        self, deals: DealSet, game_arguments: Mapping[str, Any], condition: str
    ) -> list[FinishedGames]:
        """Its sets of games that are of this game. It raises if there is none."""
        known = self.games
        if len(known) > 1 and not known[0].game_arguments:  # Only their names tell them apart.
            known = [games for games in known if games.condition == condition]
            if not known:
                raise _needs_a_condition(self.games)
        differences = {games: games.difference_from(deals, game_arguments) for games in known}
        candidates = [games for games, difference in differences.items() if difference is None]
        if not candidates:
            raise ValueError(differences[known[0]])
        return candidates


def key_of(label: int | Deck) -> int:
    """A game's label as a number. That of a deck is a hash, and is negative."""
    if isinstance(label, int):
        return label
    return -1 - int.from_bytes(hashlib.blake2b(str(label).encode(), digest_size=7).digest())


def keys_of(labels: Sequence[int | Deck]) -> Array:
    return np.fromiter(map(key_of, labels), np.int64, len(labels))


def _times_met_before(keys: Array) -> Array:
    """For each key, how many equal ones come before it."""
    order = np.argsort(keys, kind="stable")
    sorted_keys = keys[order]
    times = np.empty(len(keys), np.int64)
    times[order] = np.arange(len(keys)) - np.searchsorted(sorted_keys, sorted_keys)
    return times


def _of_deals(games: FinishedGames, indices: Array, deals: DealSet) -> Played:
    """The rows at these indices, as the scoring of the deals has them."""
    played = games.played
    rows = np.zeros(deals.size, deals.scoring.row_dtype)
    for name in rows.dtype.names or ():
        if name not in ("deal", "known_winnable"):
            rows[name] = played.rows[name][indices]
    deals.scoring.name_the_deals(rows, deals.numbers, deals.variant.rules)
    remarks = []
    if np.isin(games.keys, games.keys[indices]).sum() > len(indices):
        remarks.append(
            "has further finished games of these deals, which are not used. If they are another"
            " agent's, give that a name of its own."
        )
    totals = played.totals
    if totals["fallbacks"] and len(indices) < len(games.keys):  # Only their sum is known.
        remarks.append(
            f"had {totals['fallbacks']:,} fallbacks in the {totals['answers']:,} answers of all its"
            f" {len(games.keys):,} finished games. Their share in these games is not known."
        )
        totals = Counter()
    return played._replace(rows=rows, totals=totals, remarks=tuple(remarks))


def _in_words(source: str) -> str:
    return f"the {source}" if " " in source else f"{source}s"


def _needs_a_condition(choices: Sequence[FinishedGames]) -> ValueError:
    names = ", ".join(repr(games.condition) for games in choices)
    return ValueError(
        f"were played under the conditions {names}. Give a condition of one such name"
    )
