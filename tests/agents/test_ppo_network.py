import numpy as np
import torch

from helpers import wander
from solitario_agents.ppo.network import forward
from solitario_agents.training.ppo.policy import _EmbeddingBag
from solitario_env import Game, load_policy, observe, sparse_features


def test_the_embedding_bag_and_its_gradient_equal_torchs():
    torch.manual_seed(0)
    indices, offsets = torch.tensor([3, 0, 3, 5, 1, 3]), torch.tensor([0, 3, 3, 6])
    table, slope = torch.randn(7, 5, requires_grad=True), torch.randn(4, 5)
    ours = _EmbeddingBag.apply(table, indices, offsets)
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
