import _thread
import json
import threading
from collections import Counter
from fractions import Fraction
from itertools import islice, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import brute_force
from brute_force import undecided
from helpers import DATA, WON_GAME, games, scripted, seeds, with_unseen_shuffled
from solitario_env import Deck, Game, Move, Rules, Table, exact_action_values, solve
from solitario_env.engine.pool import pack
from solitario_env.search import exact
from solitario_env.search.exact_nodes import NODE

KNOWN = json.loads((DATA / "endgames.json").read_text())


@pytest.mark.parametrize("known", KNOWN, ids=lambda known: known["start"]["stock"])
def test_the_known_endgames(known):
    found = exact_action_values(Game(Table(**known["start"])))
    assert found == {Move.parse(move): Fraction(value) for move, value in known["chances"].items()}


@pytest.mark.slow
@pytest.mark.parametrize(("rules", "stocks", "size"), brute_force.SAMPLES, ids=str)
def test_it_agrees_with_a_brute_force_on_undecided_positions(rules, stocks, size):
    for game, found in islice(undecided(rules, stocks), size // 10):
        assert found == brute_force.action_values(game), game


@given(games(st.builds(Rules, st.integers(3, 5), st.integers(1, 2))))
@pytest.mark.slow
def test_it_agrees_with_a_brute_force_on_won_and_lost_positions_too(game):
    while len(game.table.stock) > 3:
        game.play("draw")
    assert exact_action_values(game) == brute_force.action_values(game)


@pytest.mark.slow
def test_the_value_of_a_whole_small_game():
    cards, kinds, examples = list(Deck.numbered(0, ranks=3)), Counter(), {}
    for work, waste in permutations(cards, 2):  # Renaming the suits changes no value.
        kind = work.rank, waste.rank, work.suit == waste.suit
        kinds[kind] += 1
        examples[kind] = Table(set(cards) - {work, waste}, [waste], [[work]])
    total = sum(
        kinds[kind] * max(exact_action_values(Game(table, Rules(3, 1))).values())
        for kind, table in examples.items()
    )
    assert float(total / kinds.total()) == pytest.approx(0.9710629610, abs=5e-11)


@given(games(), seeds)
def test_it_ignores_the_stocks_order_and_is_never_surer_than_hindsight(game, seed):
    while len(game.table.stock) > 5:
        game.play("draw")
    found = exact_action_values(game)
    assert exact_action_values(with_unseen_shuffled(game, "recall", seed)) == found
    if found and (value := max(found.values())) in (0, 1):
        assert solve(game).verdict == ("winnable" if value else "unwinnable")


def test_little_memory_changes_no_value(monkeypatch):
    expected = list(islice(undecided(Rules(), (5, 6)), 12))
    monkeypatch.setattr(exact, "_FIRST_ENTRIES", 1 << 8)
    monkeypatch.setattr(exact, "_MOST_ENTRIES", 1 << 16)  # One of them visits 230,000 positions.
    monkeypatch.setattr(exact, "_CLASS_ROOMS", (1 << 4, 1 << 7, 1 << 16))
    for game, found in expected:
        assert exact_action_values(game) == found
    monkeypatch.setattr(exact, "_MOST_ENTRIES", 1 << 12)
    for game, found in expected:
        assert exact_action_values(game, 300_000) in (found, None)
    monkeypatch.setattr(exact, "_CLASS_ROOMS", (1 << 3, 1 << 4))
    assert exact_action_values(expected[0][0]) is None


def test_past_its_limits_it_gives_none():
    assert exact_action_values(Game(Table(**KNOWN[-1]["start"])), effort=3) is None
    assert exact_action_values(Game(1), effort=10**12) is None
    assert exact_action_values(scripted(WON_GAME)) == {}


@pytest.mark.slow
def test_ctrl_c_stops_it():
    exact_action_values(Game(Table(**KNOWN[0]["start"])))
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        exact_action_values(Game(1, Rules(4, 1)), effort=10**9)


@pytest.mark.parametrize(("game", "effort", "why"), [(1, 1, "a Game"), (Game(1), 0, "effort")])
def test_a_bad_argument_is_named(game, effort, why):
    with pytest.raises(ValueError, match=why):
        exact_action_values(game, effort)


@pytest.mark.parametrize("room", range(3, 12))
def test_a_full_stack_is_never_overrun(room):
    for number in range(20):
        deal = pack(Game(number, Rules(3, 2)).table, Rules(3, 2))
        search, guarded = exact.ExactSolver(deal, 10_000), np.zeros(room + 20, NODE)
        search._search, search._rooms = search._search._replace(stack=guarded[:room]), []
        search.value(deal)
        assert not guarded["number"][room:].any()
