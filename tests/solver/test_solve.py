import functools
import os
import random
import subprocess
import sys
from collections import Counter

import pytest

from helpers import STUCK_GAME, VALIDATION, WON_GAME, make, scripted, wander
from solitario_env import ACTIONS, Deck, Game, Place, Rules, solve
from solitario_env.engine.pool import pack
from solitario_env.solver.solve import Attempt

HARD_TO_WIN, LOST, SLOW = VALIDATION + 18, VALIDATION + 70, VALIDATION + 111


def exhaustively_winnable(game):
    """Try every move in every position, with no code of the engine's. Piles are kept sorted."""

    def plain(pile):
        return bytes(4 * card.rank + card.suit for card in pile)

    def successors(stock, waste, work, home):
        if stock:
            yield stock[:-1], waste + stock[-1:], work, home
        piles = (waste, *work)
        for source, pile in enumerate(piles):
            if not pile:
                continue
            rank, suit = divmod(pile[-1], 4)
            left = [*piles[:source], pile[:-1], *piles[source + 1 :]]
            for place, under in enumerate(work, 1):
                fits = not under or (under[-1] // 4 == rank + 1 and under[-1] % 4 != suit)
                if place != source and fits:
                    after = [*left[:place], under + pile[-1:], *left[place + 1 :]]
                    yield stock, after[0], tuple(sorted(after[1:])), home
            if home[suit] == rank - 1:
                yield (
                    stock,
                    left[0],
                    tuple(sorted(left[1:])),
                    (*home[:suit], rank, *home[suit + 1 :]),
                )

    table = game.table
    home = tuple(map(len, table.foundations))
    waiting = [(plain(table.stock), plain(table.waste), tuple(map(plain, table.work)), home)]
    seen = set(waiting)
    while waiting:
        position = waiting.pop()
        if sum(position[3]) == game.rules.deck_size:
            return True
        fresh = [after for after in successors(*position) if after not in seen]
        seen.update(fresh)
        waiting += fresh
    return False


@functools.cache
def sample(rules, size):
    """Positions from the deal to the last draw, each with the truth about it."""
    chance, positions = random.Random(str(rules)), []
    for deal in range(size):
        game = wander(Game(deal, rules), chance.randrange(4), deal)
        left = chance.randrange(min(len(game.table.stock), 17 - 3 * rules.work_piles) + 1)
        while len(game.table.stock) > left:
            game.play("draw")
            while chance.random() < 0.7 and (moves := game.legal_moves()[1:]):
                homeward = [move for move in moves if move.destination is Place.FOUNDATION]
                game.play(chance.choice(homeward or moves))
        positions.append((game, exhaustively_winnable(game)))
    return positions


SAMPLES = [
    (Rules(2, 1), 200),
    (Rules(3, 1), 600),
    (Rules(4, 1), 600),
    (Rules(4, 2), 300),
    (Rules(5, 2), 500),
    (Rules(6, 3), 600),
    (Rules(7, 4), 400),
    (Rules(10, 4), 150),
]


def assert_wins(game, moves):
    game = game.copy()
    seen = {repr(game.table)}
    for move in moves:
        game.play(move)
        seen.add(repr(game.table))
    assert game.is_won
    assert len(seen) == len(moves) + 1


@pytest.mark.parametrize(("rules", "size"), SAMPLES, ids=str)
@pytest.mark.slow
def test_it_agrees_with_an_exhaustive_search(rules, size):
    for game, winnable in sample(rules, size):
        solution = solve(game)
        assert solution.verdict == ("winnable" if winnable else "unwinnable"), game.table
        if winnable:
            assert_wins(game, solution.moves)
        else:
            assert solution.moves == ()


@pytest.mark.parametrize(("rules", "size"), SAMPLES, ids=str)
@pytest.mark.slow
def test_the_easier_game_prunes_no_win(rules, size):
    # `solve` turns to it only in hard deals, so here it is used from the first pass.
    for game, winnable in sample(rules, size):
        attempt = Attempt(pack(game.table, rules), 10**8)
        attempt.run_pass(width=2000, node_budget=10_000)
        assert (attempt.line is not None, attempt.is_lost) == (winnable, not winnable), game.table


@pytest.mark.slow
def test_a_good_share_of_those_positions_is_lost():
    truths = Counter(winnable for each in SAMPLES for _, winnable in sample(*each))
    assert min(truths[True], truths[False]) > 800


@pytest.mark.parametrize("deal", [*range(VALIDATION, VALIDATION + 10), HARD_TO_WIN])
def test_the_default_env_plays_the_line(deal):
    moves = solve(deal).moves
    assert_wins(Game(deal), moves)
    assert len(moves) < 250
    env = make(on_illegal="raise")
    env.reset(options={"deal": deal})
    for move in moves:
        *_, truncated, info = env.step(ACTIONS.index(move))
        assert not truncated
    assert info["is_success"]


@pytest.mark.slow
def test_a_whole_deal_is_proven_lost():
    assert solve(LOST).verdict == "unwinnable"


@pytest.mark.slow
def test_a_loss_that_needs_a_very_wide_pass_is_proven():
    assert solve(VALIDATION + 732, 4_000_000).verdict == "unwinnable"


def test_a_pass_that_runs_out_of_memory_proves_nothing(monkeypatch):
    monkeypatch.setattr("solitario_env.solver.solve._MOST_NODES", 200)
    assert solve(HARD_TO_WIN, 50_000).verdict == "unknown"


@pytest.mark.parametrize("deal", [HARD_TO_WIN, LOST])
def test_too_little_effort_gives_unknown(deal):
    assert {solve(deal, effort).verdict for effort in (1, 100, 1000)} == {"unknown"}


def test_finished_games():
    assert (solve(scripted(WON_GAME)).verdict, solve(scripted(WON_GAME)).moves) == ("winnable", ())
    assert solve(scripted(STUCK_GAME)).verdict == "unwinnable"


def test_every_form_of_a_start_gives_the_same_answer():
    game, first = Game(5), solve(5)
    solve(6, rules=Rules(6, 2))
    assert [solve(start) for start in (game, "5", Deck.numbered(5), game.table)] == [first] * 4
    assert game.history == ()


@pytest.mark.parametrize(
    ("call", "why"),
    [
        (lambda: solve(1, effort=0), "effort"),
        (lambda: solve(1, effort=1.5), "effort"),
        (lambda: solve(-1), "deal's number"),
        (lambda: solve(None), "a start is"),
        (lambda: solve(Game(1), rules=Rules(5)), "rules"),
    ],
)
def test_a_wrong_argument_is_named(call, why):
    with pytest.raises(ValueError, match=why):
        call()


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.slow
def test_ctrl_c_stops_a_long_search():
    code = f"""
import signal, solitario_env
from solitario_env.solver import beam
solitario_env.solve(0)
advance, chunks = beam.advance, []
beam.advance = lambda *arguments: chunks.append(advance(*arguments)) or chunks[-1]
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.alarm(2)
try: solitario_env.solve({SLOW}, effort=10**12)
except KeyboardInterrupt: print(max(chunks))
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert 0 < int(done.stdout) < 200_000  # the most positions between two chances to stop
