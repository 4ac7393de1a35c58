import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from solitario_agents.ppo.bags import Bags
from solitario_agents.ppo.inputs import inputs
from solitario_env.engine.value.rows import FEATURES, MOST_FACTS

from helpers import VIEWS, games, wander
from solitario_agents.ppo import move_rows
from solitario_agents.ppo.network import think
from solitario_agents.training.facts_policy import FactsNetwork
from solitario_env import ACTIONS, Game, Table, action_mask, load_policy, observe


def listed(bags):
    return [sorted(rows) for rows in np.split(bags.rows[: bags.starts[-1]], bags.starts[1:-1])]


@pytest.mark.parametrize("width", [4, 32, 70])
def test_sums_and_their_gradient_equal_those_of_torch(width):
    torch.manual_seed(0)
    rows, starts = np.array([3, 0, 3, 5, 1, 3], np.int32), np.array([0, 3, 3, 6])
    table, slope = torch.randn(7, width, requires_grad=True), torch.randn(3, width)
    ours = FactsNetwork(4).sums(Bags(rows, starts), table)
    theirs = torch.stack([table[bag].sum(0) for bag in ([3, 0, 3], [], [5, 1, 3])])
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(
        *(torch.autograd.grad(sums, table, slope) for sums in (ours, theirs))
    )


@given(games(), st.sampled_from(VIEWS))
def test_each_legal_move_has_facts_within_the_tables(game, view):
    read = inputs(observe(game, view)[None])
    assert {ACTIONS[action] for action in read.actions} == set(game.legal_moves())
    for bags, rows, most in (
        (read.positions, FEATURES, MOST_FACTS),
        (read.moves, move_rows.MOVE_ROWS, move_rows.MOST_MOVE_FACTS),
    ):
        assert all(0 <= row < rows for bag in listed(bags) for row in bag)
        assert max(map(len, listed(bags))) <= most


@given(games())
def test_no_fact_names_a_pile(game):
    table = game.table
    mirrored = Table(table.stock, table.waste, table.work[::-1], table.foundations)
    ours, theirs = (inputs(observe(each)[None]) for each in (game, Game(mirrored, game.rules)))
    assert listed(ours.positions) == listed(theirs.positions)
    assert sorted(listed(ours.moves)) == sorted(listed(theirs.moves))


def test_ratings_do_not_depend_on_the_rest_of_the_batch():
    ppo = load_policy("ppo")
    observations = np.array([observe(wander(Game(deal), deal, deal)) for deal in range(70)])
    alone = [think(ppo, inputs(each[None]))[0] for each in observations]
    assert np.array_equal(think(ppo, inputs(observations))[0], np.concatenate(alone))


def test_a_changed_observation_is_refused():
    game = Game(1)
    with pytest.raises(ValueError, match="was it changed"):
        load_policy("ppo")(observe(game)[None] / 2, action_mask(game)[None])
