"""The one reader of `deals`, wherever that argument is taken."""

import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from solitario_env.engine.pool import NO_POOL, Pool, pool_of, pool_of_deals
from solitario_env.envs.endgame_sets import benchmark_games
from solitario_env.game.deal_sources import read_source
from solitario_env.game.game import Game
from solitario_env.game.rules import STANDARD, Rules
from solitario_env.game.starts import Start, checked_list
from solitario_env.search.states import States, pool_of_states, states_of
from solitario_env.support.checks import quoted
from solitario_env.support.files import FilePath

Starts = Sequence[Game | Start] | States
#: What a user may give: starts, a set's name, a range such as "0..99", or a file's path.
Deals = Iterable[Game | Start] | States | FilePath
ENDGAMES = "endgames"


def read_starts(deals: Any, rules: Rules, warn: Callable[[str], None] = warnings.warn) -> Starts:
    """The starts that `deals` stands for. `checked_pool` checks each of them."""
    if isinstance(deals, States | range):
        return deals
    if not isinstance(deals, str | os.PathLike):
        return checked_list("deals", deals)
    if deals == ENDGAMES:
        return states_of(pool_of_deals(benchmark_games()), STANDARD, allow_repeats=False)
    if (starts := read_source(deals, rules, warn)) is None:
        raise ValueError(
            f"there is no file or set of deals {quoted(os.fspath(deals))}: give a deals file,"
            f" a range such as 0..99, benchmark, validation, {ENDGAMES}, or in Python a list"
        )
    return starts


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


def _warn_and_keep(env: Any, value: Any) -> None:
    warnings.warn("assigning `deals` changes no episode: call set_deals(deals)", stacklevel=2)
    vars(env)["deals"] = value


def _kept(env: Any) -> Any:
    if "deals" not in vars(env):
        raise AttributeError("an env has no attribute 'deals': set_deals(deals) changes them")
    return vars(env)["deals"]


#: For an env's attribute `deals`. Release 0.1 let users assign it, so that only warns.
DEALS_ATTRIBUTE = property(_kept, _warn_and_keep)
