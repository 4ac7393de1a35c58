import numpy as np
import pytest
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from helpers import wander
from solitario_agents import make_ppo
from solitario_agents.ppo.network import forward
from solitario_agents.training.ppo.muon import Muon
from solitario_agents.training.ppo.policy import SparsePolicy, embedding_bag
from solitario_env import Game, States, load_policy, make_sb3_env, observe, sparse_features


@pytest.mark.parametrize("width", [5, 32, 70])
def test_the_embedding_bag_and_its_gradient_equal_torchs(width):
    torch.manual_seed(0)
    indices, offsets = torch.tensor([3, 0, 3, 5, 1, 3]), torch.tensor([0, 3, 3, 6])
    table, slope = torch.randn(7, width, requires_grad=True), torch.randn(4, width)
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


def test_the_entropy_bonus_fades_with_the_learning_rate():
    model, seen = make_ppo(make_sb3_env(2), n_steps=4, width=4, entropy=0.08), []
    model.policy.optimizer.register_step_pre_hook(lambda *_: seen.append(model.ent_coef))
    assert model.learn(32).ent_coef == 0.08
    assert seen == pytest.approx([0.08, 0.06, 0.04, 0.02])


def test_the_exported_network_never_favours_an_illegal_action(rated):
    states = States([wander(Game(deal), deal, deal) for deal in range(50)], allow_repeats=True)
    ratings, _ = rated[0].network(*map(torch.from_numpy, sparse_features(states.observe())[:6]))
    assert np.array_equal(ratings > -1000, states.masks)


@pytest.mark.parametrize(
    ("steps", "critics_lambda", "forced_kept"),
    [(0, 1, range(505, 513)), (500_000, 0.925, range(260, 350)), (2_000_000, 0.85, range(61, 150))],
)
def test_the_buffer_has_two_lambdas_and_skips_only_forced_moves(steps, critics_lambda, forced_kept):
    model = make_ppo(width=8, n_steps=2, gamma=1, gae_lambda=0.5)
    buffer = model.rollout_buffer
    buffer.warm_up_progress = min(steps / 1_000_000, 1)
    buffer.rewards[1], buffer.full = 1, True
    buffer.action_masks[0, :, 1:] = 0
    buffer.compute_returns_and_advantage(torch.zeros(512), np.zeros(512))
    assert (buffer.advantages[0, 0], buffer.returns[0, 0]) == pytest.approx((0.5, critics_lambda))
    advantages = torch.cat([batch.advantages for batch in buffer.get(100)])
    assert (advantages == 1).sum() == 512
    assert int((advantages == 0.5).sum()) in forced_kept


def test_muon_steps_as_torchs_muon_and_adamw_do():
    torch.manual_seed(0)
    shapes, shared = [(6,), (5, 9), (9, 4), (7, 7)], {"lr": 0.1, "weight_decay": 0.2}
    ours = [torch.randn(shape) for shape in shapes]
    theirs = [each.clone() for each in ours]
    optimizers = (
        Muon(ours, matrices=[1, 2, 3], **shared),
        torch.optim.AdamW(theirs[:1], **shared),
        torch.optim.Muon(theirs[1:], momentum=0.9, adjust_lr_fn="match_rms_adamw", **shared),
    )
    for _ in range(4):
        for mine, other in zip(ours, theirs, strict=True):
            mine.grad = other.grad = torch.randn_like(mine)
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(ours, theirs, atol=0.004, rtol=0)  # torch's works in bfloat16.


def test_muon_takes_the_hidden_layers_also_after_it_loads_adamws_state():
    policy = make_ppo(width=8).policy
    plain = make_ppo(width=8, policy_kwargs={"optimizer_class": torch.optim.AdamW}).policy
    assert type(plain.optimizer) is torch.optim.AdamW
    policy.optimizer.load_state_dict(plain.optimizer.state_dict())
    hidden = [[*policy.parameters()][place] for place in policy.optimizer.defaults["matrices"]]
    assert [tuple(each.shape) for each in hidden] == [(8, 16), (8, 16), (16, 8), (8, 8)]


@pytest.mark.parametrize("optimizer", [torch.optim.RMSprop, torch.optim.Adam, torch.optim.NAdam])
def test_only_adamw_gets_its_weight_decay(optimizer):
    policy = make_ppo(policy_kwargs={"optimizer_class": optimizer}).policy
    assert policy.optimizer.defaults["weight_decay"] == 0


def test_muon_is_never_silently_adamw():
    muon = {"optimizer_class": Muon}
    policy = make_ppo(make_sb3_env(2, env_id="Solitario-Turn-v0"), policy_kwargs=muon).policy
    (place,) = policy.optimizer.defaults["matrices"]
    assert [*policy.parameters()][place].shape == (64, 32)
    with pytest.raises(ValueError, match="matrices"):
        make_ppo(policy="MlpPolicy", policy_kwargs=muon)


def test_a_subclass_of_our_policy_keeps_the_recipe():
    mine = type("Mine", (SparsePolicy,), {})
    policy = make_ppo(policy=mine, width=8, view="table").policy
    assert (type(policy), type(policy.optimizer), policy.net_arch) == (mine, Muon, [8])
    assert policy.impute_waste
