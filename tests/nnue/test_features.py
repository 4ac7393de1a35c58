import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import VIEWS, games, seeds, with_unseen_shuffled
from solitario_env import ACTIONS, Card, Game, Table, observe, sparse_features
from solitario_env.nnue.move_features import MOST_MOVE_FEATURES
from solitario_env.nnue.position_features import MOST_FEATURES


def bags(game, view="recall"):
    """The features of the position, and those of each move."""
    found = sparse_features(observe(game, view)[None])
    moves = np.split(found.move_indices, found.move_offsets)[1:]
    return sorted(found.position_indices), dict(
        zip(found.move_actions, map(sorted, moves), strict=True)
    )


@given(games(), st.sampled_from(VIEWS))
def test_each_legal_move_has_features_within_the_tables(game, view):
    found, (position, moves) = sparse_features(observe(game, view)[None]), bags(game, view)
    assert {ACTIONS[action] for action in moves} == set(game.legal_moves())
    assert 0 <= position[0] <= position[-1] < found.position_table_size
    assert len(position) <= MOST_FEATURES
    for move in moves.values():
        assert 0 <= move[0] <= move[-1] < found.move_table_size
        assert len(move) <= MOST_MOVE_FEATURES


@given(st.lists(games(), max_size=5))
def test_a_batch_is_its_rows_one_after_another(games):
    found = sparse_features(np.array([observe(game) for game in games], "f4").reshape(-1, 398))
    positions = np.split(found.position_indices, found.position_offsets)[1:]
    moves = np.split(found.move_indices, found.move_offsets)[1:]
    assert list(map(sorted, positions)) == [bags(game)[0] for game in games]
    assert list(zip(found.move_rows, found.move_actions, map(sorted, moves), strict=True)) == [
        (row, *move) for row, game in enumerate(games) for move in bags(game)[1].items()
    ]


@given(games())
def test_no_feature_names_a_pile(game):
    table = game.table
    mirrored = Table(table.stock, table.waste, table.work[::-1], table.foundations)
    ours, theirs = bags(game), bags(Game(mirrored, game.rules))
    assert ours[0] == theirs[0]
    assert sorted(ours[1].values()) == sorted(theirs[1].values())


@given(games(), st.sampled_from(VIEWS), st.permutations(range(4)))
def test_no_feature_names_a_suit(game, view, suits):
    """On the table view this fails if covered cards are filled in by their numbers."""

    def renamed(pile):
        return [Card(suits[card.suit], card.rank) for card in pile]

    table = game.table
    foundations = [renamed(table.foundations[suits.index(suit)]) for suit in range(4)]
    other = Table(renamed(table.stock), renamed(table.waste), map(renamed, table.work), foundations)
    ours, theirs = bags(game, view), bags(Game(other, game.rules), view)
    assert ours[1] == theirs[1]
    assert len(ours[0]) == len(theirs[0])
    assert ours[0] == theirs[0]


@given(games(), st.sampled_from(VIEWS), seeds)
def test_no_feature_changes_when_hidden_cards_are_reordered(game, view, seed):
    """In the open view the two observations differ, and the features still do not."""
    assert bags(with_unseen_shuffled(game, view, seed), view) == bags(game, view)


@pytest.mark.parametrize(
    ("observations", "why"),
    [
        (observe(Game(1))[None] / 2, "was it changed"),
        (observe(Game(1))[None] - 1, "was it normalised"),
        (observe(Game(1))[None] * np.nan, "from 0 to 1"),
        (observe(Game(1)), r"shape \(n, 398\)"),
        ("cards", "398"),
    ],
)
def test_what_is_no_batch_of_observations_is_refused(observations, why):
    with pytest.raises(ValueError, match=why):
        sparse_features(observations)
