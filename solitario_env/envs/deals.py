"""The one reader of `deals`, wherever that argument is taken."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import Any

from solitario_env.engine.pool import NO_POOL, Pool, pool_of, pool_of_deals
from solitario_env.engine.states import States, pool_of_states, states_of
from solitario_env.envs.endgame_sets import benchmark_games
from solitario_env.game.deals_file import read_deals
from solitario_env.game.deck import LAST_DEAL, NAMED_SETS, deal_number
from solitario_env.game.game import Game, game_from_json
from solitario_env.game.rules import STANDARD, Rules
from solitario_env.game.saving import is_saved_game
from solitario_env.game.starts import Start, checked_list, checked_start, is_numeric
from solitario_env.support.checks import quoted, whole_number
from solitario_env.support.files import FilePath, existing_path

Starts = Sequence[Game | Start] | States
#: What a user may give: starts, a set's name, a range such as "0..99", or a file's path.
Deals = Iterable[Game | Start] | States | FilePath
ENDGAMES = "endgames"
_RANGE = re.compile(r"(\d[\d_]*) ?(?:\.\.|-) ?(\d[\d_]*)")
_MOST_DEALS = 10**12


def read_starts(deals: Any, rules: Rules) -> Starts:
    """The starts that `deals` stands for. `checked_pool` checks each of them.

    A name or a range comes before a file of that name, unless `deals` is a `Path`.
    """
    if isinstance(deals, States | range):
        return deals
    if not isinstance(deals, str | os.PathLike):
        listed = checked_list("deals", deals)  # An env's spec has games as JSON.
        return [game_from_json(each) if isinstance(each, dict) else each for each in listed]
    if isinstance(deals, str):
        if deals == ENDGAMES:
            return states_of(pool_of_deals(benchmark_games()), STANDARD, allow_repeats=False)
        if deals in NAMED_SETS:
            return NAMED_SETS[deals]
        if span := _RANGE.fullmatch(deals):
            first, last = (deal_number(checked_start(each, rules)) for each in span.groups())
            if last < first:
                raise ValueError(
                    f"the range {deals} is empty: its last deal comes before its first"
                )
            return deals_from(first, last + 1 - first)
    if (path := existing_path(deals)) is None or (isinstance(deals, str) and is_numeric(deals)):
        raise ValueError(
            f"there is no file or set of deals {quoted(os.fspath(deals))}: give a deals file, a"
            " saved game, a range such as 0..99, a set's name, or in Python a list"
        )
    return [Game.load(path)] if is_saved_game(path) else read_deals(path, rules)


def deals_from(first: int, games: int) -> range:
    most = min(LAST_DEAL + 1 - first, _MOST_DEALS)
    return range(first, first + whole_number("the number of deals", games, 1, most))


def pool_of_source(deals: Deals | None, rules: Rules, allow_repeats: bool) -> Pool:
    """The pool that episodes are drawn from. None stands for all numbered deals."""
    if deals is None:
        return NO_POOL
    return checked_pool("deals", read_starts(deals, rules), rules, allow_repeats)


def checked_pool(name: str, starts: Any, rules: Rules, allow_repeats: bool) -> Pool:
    """The pool of at least one start, none of which is over. `name` is for messages."""
    listed = starts if isinstance(starts, States) else checked_list(name, starts)
    try:
        if not isinstance(listed, States):
            pool = pool_of(listed, rules, allow_repeats)
        elif listed.over.any():
            raise ValueError(f"the game of row {listed.over.argmax()} is already over")
        else:
            pool = pool_of_states(listed, rules)
    except ValueError as error:
        raise type(error)(f"{name}: {error}") from None
    if not len(pool.entries):
        raise ValueError(f"{name} is empty: give at least one start")
    return pool
