"""Reading what `solitario solve` is asked to solve."""

import re
from collections.abc import Sequence

from solitario_env.game.deal_sources import NAMED_SETS, deals_from, read_source
from solitario_env.game.deck import deal_number
from solitario_env.game.game import Game
from solitario_env.game.notation import is_card
from solitario_env.game.rules import Rules
from solitario_env.game.starts import Start, checked_start, is_numeric
from solitario_env.support.checks import quoted
from solitario_env.support.console import err

_NAMED_GAMES = 1000


def read_target(text: str, games: int | None, rules: Rules) -> Sequence[Game | Start]:
    """The deals, or the one saved game, that the command's argument names."""
    if text.startswith("--"):
        raise ValueError(f"No such option: {text}")
    if text in NAMED_SETS:
        return deals_from(NAMED_SETS[text].start, games or _NAMED_GAMES)
    if games is not None:
        if ".." in text or not is_numeric(text):
            raise ValueError("--games goes with a first deal's number, benchmark or validation")
        return deals_from(deal_number(checked_start(text, rules)), games)
    if (deals := read_source(text, rules, err.print)) is not None:
        return deals
    if is_numeric(text) or any(map(is_card, re.split(r"[,;\t\n]", text) + text.split())):
        return [checked_start(text, rules)]
    raise FileNotFoundError(
        f"there is no file {quoted(text)}: give a deal, a range such as 0..99, benchmark,"
        " validation, a deals file or a saved game"
    )
