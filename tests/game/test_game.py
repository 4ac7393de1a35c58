import copy
from collections import Counter

import pytest
from hypothesis import given

from helpers import STUCK_GAME, VECTORS, WAY_OUT_GAME, WON_GAME, games, scripted
from solitario_env import ACTIONS, Deck, Game, IllegalMoveError, Rules, Table

SMALL = Rules(ranks=2, work_piles=2)


def count_lines(game, depth, counts):
    for move in game.legal_moves():
        counts[depth] += 1
        if depth + 1 < len(counts):
            game.play(move)
            count_lines(game, depth + 1, counts)
            game.undo()
    return counts


@pytest.mark.parametrize("vector", VECTORS["move_counts"])
@pytest.mark.slow
def test_move_counts(vector):
    game = Game(vector["deal"], Rules(vector["ranks"], vector["work_piles"]))
    assert count_lines(game, 0, [0] * 8) == vector["bare_rules"]


@pytest.mark.parametrize("vector", VECTORS["games"])
def test_whole_games_end_with_their_last_move(vector):
    game, before = scripted(vector), scripted(vector, -1)
    assert game.score == vector["score"]
    assert (game.is_won, game.is_stuck) == (game.score == 40, game.score < 40)
    assert not before.is_won
    assert not before.is_stuck


def test_a_game_with_only_rearrangements_left_may_still_go_on():
    game = scripted(WAY_OUT_GAME, 69)
    assert all(str(move).isdigit() for move in game.legal_moves())
    assert not game.is_stuck


@given(games())
def test_cards_are_conserved(game):
    table = game.table
    piles = (table.stock, table.waste, *table.work, *table.foundations)
    assert Counter(card for pile in piles for card in pile) == Counter(
        Deck.numbered(0, game.rules.ranks)
    )


@given(games())
def test_undo_restores_exactly(game):
    replayed, states = Game(game.start, game.rules), []
    for move in game.history:
        states.append((replayed.table.copy(), replayed.history, move))
        replayed.play(move)
    for table, history, move in reversed(states):
        assert game.undo() == move
        assert (game.table, game.history) == (table, history)
        assert not any(card.face_up for card in game.table.stock)
    with pytest.raises(IllegalMoveError, match="no move"):
        game.undo()


@given(games())
def test_an_illegal_move_changes_nothing(game):
    before = game.copy()
    for move in set(ACTIONS) - set(game.legal_moves()):
        with pytest.raises(IllegalMoveError):
            game.play(move)
    assert (game.table, game.history) == (before.table, before.history)


@pytest.mark.parametrize(
    ("game", "move", "why"),
    [
        (Game(0), "w1", "2D cannot go on QC: .* the rank below"),
        (Game(0), "wf", "needs AD"),
        (Game(Table("AC AD AH 2C 2D 2H", "AS", ["2S", ""]), SMALL), "w1", "another suit"),
        (Game(0, SMALL), "w3", "no work pile 3"),
        (scripted(STUCK_GAME), "sw", "no redeal"),
        (scripted(WON_GAME), "1f", "work pile 1 is empty"),
    ],
)
def test_an_illegal_move_says_which_rule_it_breaks(game, move, why):
    with pytest.raises(IllegalMoveError, match=why):
        game.play(move)


def test_every_kind_of_start():
    deck, table = Deck.numbered(42), Game(42).table
    assert all(Game(start).table == table for start in (" 42 ", deck, str(deck), table))
    Game(table).play("sw")
    assert len(table.stock) == 35


@pytest.mark.parametrize(
    ("start", "why"),
    [
        (Deck.numbered(0), "has 40 cards"),
        (Table("AC AD AH AS 2C 2D 2H 2S"), "4 work piles"),
        (Table("AC AD AH 2C 2D 2H", "AC", ["2S", ""]), "missing: AS; repeated: AC"),
        (Table("AC AD AH 2C 2D 2H", "", ["2S AS", ""]), "impossible.*another suit"),
        (Table("AC AD AH AS 2D 2H 2S", "", ["", ""], ["2C", "", "", ""]), "impossible.*needs AC"),
        (None, "a start is"),
        ("", "empty"),
    ],
)
def test_a_start_must_fit_the_rules(start, why):
    with pytest.raises(ValueError, match=why):
        Game(start, SMALL)


@pytest.mark.parametrize("duplicate", [Game.copy, copy.copy, copy.deepcopy])
def test_a_copy_is_independent(duplicate):
    game = scripted(WON_GAME, 5)
    duplicate(game).undo()
    assert game.table == scripted(WON_GAME, 5).table
    assert len(game.history) == 5


def test_the_table_as_text():
    assert str(scripted(STUCK_GAME, 2)).splitlines() == [
        "[s]tock   [w]aste   [f]oundations",
        "## (35)   -- (0)    -C  -D  -H  -S",
        "",
        "[1]   [2]   [3]   [4]",
        "QC    3S    --    6S",
        "      2D          5C",
        "",
        "score 0/40, last move 34",
    ]
    assert str(scripted(WON_GAME)).endswith("won")
    assert str(scripted(STUCK_GAME)).endswith("stuck")
