"""Exact values by the rules as objects. It prunes nothing, and shares no code with the search.

The tests check a tenth of `SAMPLES`. To check them all, run `python tests/brute_force.py`.
"""

import functools
from fractions import Fraction
from itertools import count, islice

from solitario_env import (
    ACTIONS,
    Deck,
    Game,
    Move,
    Rules,
    States,
    Table,
    exact_action_values,
    load_policy,
)

DRAW = Move.parse("sw")
#: Rules, sizes of the stock, and how many undecided positions.
SAMPLES = [
    (Rules(3, 1), (2, 3, 4), 300),
    (Rules(4, 1), (2, 3, 4), 300),
    (Rules(5, 1), (2, 3), 150),
    (Rules(5, 2), (2, 3), 150),
    (Rules(6, 2), (2,), 100),
]


CARDS = {card.sprite_index: card for card in Deck.numbered(0)}


def _view(game):
    """What the player knows: everything, but the stock only as a set. Cards are numbers here."""
    table = game.table
    piles = table.stock, table.waste, *table.foundations, *table.work
    stock, *others = (bytes(card.sprite_index for card in pile) for pile in piles)
    return bytes(sorted(stock)), *others


def _game(view, next_card=None):
    in_order = sorted(view[0], key=lambda card: card == next_card)
    stock, waste, *piles = ([CARDS[card] for card in pile] for pile in (in_order, *view[1:]))
    rules = Rules(sum(map(len, view)) // 4, len(piles) - 4)
    return Game(Table(stock, waste, piles[4:], piles[:4]), rules)


def _after(game, move):
    game.play(move)
    view = _view(game)
    game.undo()
    return view


@functools.cache
def _of_draw(view):
    return sum(_value(_after(_game(view, card), DRAW)) for card in view[0]) / len(view[0])


@functools.cache
def _neighbours(view):
    game = _game(view)
    return game.is_won, [_after(game, move) for move in game.legal_moves() if move != DRAW]


@functools.cache
def _value(view):
    reached, waiting = {view}, [view]
    while waiting:
        new = set(_neighbours(waiting.pop())[1]) - reached
        reached |= new
        waiting += new
    return max(_of_draw(each) if each[0] else Fraction(_neighbours(each)[0]) for each in reached)


def action_values(game):
    game = game.copy()
    found = {
        move: _of_draw(_view(game)) if move == DRAW else _value(_after(game, move))
        for move in game.legal_moves()
    }
    for cached in (_of_draw, _neighbours, _value):
        cached.cache_clear()
    return found


def undecided(rules, stocks):
    """Positions of `greedy` that are neither surely won nor lost, with the search's values."""
    greedy = load_policy("greedy", rules)
    for first in count(0, 50):
        states = States(range(first, first + 50), rules)
        for _ in range(rules.deck_size - rules.work_piles - 1 - min(stocks)):
            while (
                (actions := greedy(states.observe(), states.masks)) != ACTIONS.index(DRAW)
            ).any():
                states = States.concatenate(
                    [states[actions == 0], states[actions != 0].step(actions[actions != 0])]
                )
            states = states.step(0)
            if len(states.game(0).table.stock) in stocks:
                for game in map(states.game, range(len(states))):
                    if 0 < max((found := exact_action_values(game)).values()) < 1:
                        yield game, found


if __name__ == "__main__":
    for rules, stocks, size in SAMPLES:
        checks = (found == action_values(game) for game, found in undecided(rules, stocks))
        print(f"{rules}: {sum(islice(checks, size))} of {size} agree", flush=True)
