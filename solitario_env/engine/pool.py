"""What enters the engine from outside: packed tables, and pools of starts.

Compiled code trusts its arrays, so both are checked first.

In a pool, a game in progress is packed as its position after the last irreversible move, and its
*trail*, the work-to-work actions since. That is all the history that the repeat rule needs.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from solitario_env.engine.position import CARDS, DEAL
from solitario_env.game.cards import Card
from solitario_env.game.game import Game, last_move
from solitario_env.game.moves import ACTIONS, is_rearrangement
from solitario_env.game.rules import Rules
from solitario_env.game.starts import Start, checked_start
from solitario_env.game.table import Table, check_table
from solitario_env.jit import Array, Record

_CARDS = [Card(number % 4, number // 4 + 1) for number in range(CARDS)]


def _card_number(card: Card) -> int:
    return 4 * (card.rank - 1) + card.suit


def _card_set(cards: Iterable[Card]) -> int:
    return sum(1 << _card_number(card) for card in cards)


def _cards_of(card_set: int) -> list[Card]:
    return [card for number, card in enumerate(_CARDS) if card_set >> number & 1]


def pack(table: Table, rules: Rules) -> Record:
    """A `DEAL` that starts from this table."""
    check_table(table, rules)
    talon = [_card_number(card) for card in (*table.waste, *reversed(table.stock))]
    work = [_card_set(pile) for pile in table.work] + [0] * (4 - rules.work_piles)
    home = sum(map(_card_set, table.foundations))
    start = (work, home, (1 << len(table.waste)) - 1, len(table.waste))
    deck = (1 << rules.deck_size) - 1
    padded = talon + [0] * (CARDS - len(talon))
    return np.array([(-1, deck, rules.work_piles, len(talon), 0, padded, start)], DEAL)[0]


def unpack(deal: Record) -> Table:
    """The table that a `DEAL` starts from."""
    work, home, waste, drawn = deal["start"].item()
    talon = [_CARDS[number] for number in deal["talon"][: deal["spots"]]]
    return Table(
        stock=reversed(talon[drawn:]),
        waste=[card for spot, card in enumerate(talon) if waste >> spot & 1],
        work=[reversed(_cards_of(int(pile))) for pile in work[: deal["piles"]]],
        foundations=[[card for card in _cards_of(home) if card.suit == suit] for suit in range(4)],
    )


def game_at(deal: Record, rules: Rules) -> Game:
    """A game that starts as a `DEAL` does, and has its number if there is one."""
    return Game(int(deal["number"]) if deal["number"] >= 0 else unpack(deal), rules)


class Pool(NamedTuple):
    """The starts that episodes are drawn from."""

    entries: Array  # (n,) int64: a deal's number, or ~i for `packed[i]`
    packed: Array  # (k,) of DEAL: the starts that have no number
    #: (k, width) uint8: the trail of each. Every trail ends in a 0, which is no rearrangement.
    trails: Array = np.zeros((0, 1), np.uint8)
    #: Whether an episode that is drawn from the pool gets its stock in a new order.
    shuffles: bool = False


NO_POOL = Pool(np.zeros(0, np.int64), np.zeros(0, DEAL))


def pool_of(
    starts: Iterable[Game | Start], rules: Rules, allow_repeats: bool, may_be_over: bool = False
) -> Pool:
    """Check and pack starts."""
    entries, trails = [], []
    packed: list[Record] = []
    for unchecked in starts:
        start = unchecked if isinstance(unchecked, Game) else checked_start(unchecked, rules)
        if isinstance(start, int):
            entries.append(start)
            continue
        game = Game(start, rules)
        if game.rules != rules:
            raise ValueError(f"the game has {game.rules}, not {rules}")
        if not may_be_over and (game.is_won or game.is_stuck):
            raise ValueError(f"this start is already {'won' if game.is_won else 'stuck'}")
        entries.append(~len(packed))
        trails.append([] if allow_repeats else _undo_trail(game))
        packed.append(pack(game.table, rules))
        if isinstance(start, Game) and last_move(game) is None and isinstance(game.start, int):
            packed[-1]["number"] = game.start
    return Pool(np.array(entries, np.int64), np.array(packed, DEAL), _padded(trails))


def pool_of_deals(deals: Array, trails: Array | None = None) -> Pool:
    """The pool of an array of `DEAL`, in its order."""
    trails = np.zeros((len(deals), 1), np.uint8) if trails is None else trails
    return Pool(~np.arange(len(deals)), np.ascontiguousarray(deals), trails)


def _undo_trail(game: Game) -> list[int]:
    trail = []
    while (move := last_move(game)) and is_rearrangement(move):
        trail.append(ACTIONS.index(game.undo()))
    return trail[::-1]


def _padded(trails: Sequence[list[int]]) -> Array:
    array = np.zeros((len(trails), max(map(len, trails), default=0) + 1), np.uint8)
    for row, trail in zip(array, trails, strict=True):
        row[: len(trail)] = trail
    return array
