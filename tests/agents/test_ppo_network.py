import numpy as np
import pytest
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from helpers import wander
from solitario_agents import make_ppo
from solitario_agents.ppo.network import forward
from solitario_agents.training.ppo.embedding import embedding_bag
from solitario_env import Game, States, load_policy, observe, sparse_features


def test_the_embedding_bag_and_its_gradient_equal_torchs():
    torch.manual_seed(0)
    indices, offsets = torch.tensor([3, 0, 3, 5, 1, 3]), torch.tensor([0, 3, 3, 6])
    table, slope = torch.randn(7, 5, requires_grad=True), torch.randn(4, 5)
    ours = embedding_bag(table, indices, offsets)
    theirs = torch.nn.functional.embedding_bag(indices, table, offsets, mode="sum")
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(
        *(torch.autograd.grad(sums, table, slope) for sums in (ours, theirs))
    )


def test_ratings_do_not_depend_on_the_rest_of_the_batch():
    ppo = load_policy("ppo")
    observations = np.array([observe(wander(Game(deal), deal, deal)) for deal in range(70)])
    alone = [forward(ppo, sparse_features(each[None]))[0] for each in observations]
    assert np.array_equal(forward(ppo, sparse_features(observations))[0], np.concatenate(alone))


@pytest.fixture
def rated():
    """A policy with uneven chances, some observations, and their masks."""
    policy, states = make_ppo(width=8).policy, States(range(20))
    for each in policy.parameters():
        torch.nn.init.normal_(each, std=0.3)
    return policy, torch.from_numpy(states.observe()), states.masks


def test_actions_are_rated_as_by_sb3(rated):
    policy, observations, masks = rated
    ours, theirs = (
        (chosen := kind.forward(policy, observations, True, masks))
        + kind.evaluate_actions(policy, observations, chosen[0], masks)
        for kind in (type(policy), MaskableActorCriticPolicy)
    )
    torch.testing.assert_close(ours, theirs)


def test_actions_are_sampled_by_their_chances(rated):
    policy, observations, masks = rated
    row = masks.sum(axis=1).argmax()
    chances = policy.get_distribution(observations, masks).distribution.probs[row].detach()
    actions = policy(observations[[row] * 5000], action_masks=masks[[row] * 5000])[0]
    assert masks[row, actions].all()
    np.testing.assert_allclose(np.bincount(actions, minlength=22) / 5000, chances, atol=0.025)


def test_the_entropys_pull_fades_with_the_learning_rate(rated):
    policy, observations, masks = rated

    def entropy_and_pull():
        entropy = policy.evaluate_actions(observations, torch.zeros(20).long(), masks)[2].sum()
        return entropy, torch.autograd.grad(entropy, policy.network.layers["rating"].weight)[0]

    entropy, pull = entropy_and_pull()
    policy.optimizer.param_groups[0]["lr"] /= 4
    torch.testing.assert_close(entropy_and_pull(), (entropy, pull / 4))


def test_the_buffer_has_two_lambdas_and_skips_only_forced_moves():
    buffer = make_ppo(width=8, n_steps=2, gamma=1, gae_lambda=0.5).rollout_buffer
    buffer.rewards[1], buffer.full = 1, True
    buffer.action_masks[0, :, 1:] = 0
    buffer.compute_returns_and_advantage(torch.zeros(512), np.zeros(512))
    assert (buffer.advantages[0, 0], buffer.returns[0, 0]) == pytest.approx((0.5, 0.95))
    advantages = torch.cat([batch.advantages for batch in buffer.get(100)])
    assert (advantages == 1).sum() == 512
    assert 60 < (advantages == 0.5).sum() < 150
