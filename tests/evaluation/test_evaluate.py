import traceback
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO

from helpers import VALIDATION, make
from solitario_env import (
    ACTIONS,
    OBSERVATION_FIELDS,
    Deck,
    Game,
    PolicyError,
    compare,
    evaluate,
    load_policy,
    observe,
    record,
    solve,
)
from solitario_env.solver.surveys import known_winnable

BENCHMARK = 10_000_000_000


def first_allowed(observations, masks):
    return masks.argmax(axis=1)


def by_hand(choose, deal, wrapper=lambda env: env, **kwargs):
    """The score and the steps of one game, played in a plain loop."""
    env = wrapper(make(**kwargs))
    observation, info = env.reset(options={"deal": deal})
    steps, over = 0, False
    while not over:
        observation, _, terminated, truncated, info = env.step(choose(observation, info))
        steps, over = steps + 1, terminated or truncated
    return info["score"], steps


def outcomes(evaluation):
    return evaluation.results[["score", "steps"]].tolist()


def test_the_totals_are_those_of_the_results():
    found = evaluate("greedy", 230, VALIDATION)
    assert found.results["deal"].tolist() == list(range(VALIDATION, VALIDATION + 230))
    assert np.array_equal(found.results["won"], found.results["score"] == 40)
    assert 0 < found.win_rate == found.results["won"].mean()
    assert found.mean_score == found.results["score"].mean()
    assert found.interval[0] < found.win_rate < found.interval[1]
    assert found.winnable_win_rate is None


@pytest.mark.parametrize("agent", ["random", "greedy", "ppo", "expert"])
@pytest.mark.slow
def test_the_same_evaluation_twice_gives_the_same_results(agent):
    policy = load_policy(agent)
    first = evaluate(policy, 12, VALIDATION).results
    assert np.array_equal(evaluate(policy, 12, VALIDATION).results, first)
    assert np.array_equal(evaluate(agent, 5, VALIDATION + 7).results, first[7:])
    game = record(agent, VALIDATION + 3)
    assert (game.score, len(game.history)) == first[["score", "steps"]][3].item()


@pytest.mark.slow
def test_results_are_the_same_however_they_are_spread():
    alone = evaluate("random", 350, VALIDATION).results
    assert np.array_equal(evaluate("random", 350, VALIDATION, workers=2).results, alone)
    with ThreadPoolExecutor(3) as threads:
        assert np.array_equal(evaluate("random", 350, VALIDATION, executor=threads).results, alone)


@pytest.mark.slow
def test_a_lambda_reaches_other_processes():
    spread = evaluate(lambda _, masks: masks.argmax(1), 200, VALIDATION, workers=2)
    assert outcomes(spread) == outcomes(evaluate(first_allowed, 200, VALIDATION))


class Remembering:
    """Its choices depend on every card that it has seen on top of the waste."""

    def reset(self, seeds):
        self.memory = np.zeros(len(seeds), int)

    def __call__(self, observations, masks):
        top = observations[:, OBSERVATION_FIELDS["waste"].slice.start]
        self.memory = (3 * self.memory + np.rint(40 * top).astype(int)) % 1009
        return ((np.arange(22) + self.memory[:, None]) % 22 * masks + masks).argmax(axis=1)


def test_a_policy_with_memory_on_the_table_view_is_rated_rightly():
    def alone(deal):
        policy = Remembering()
        policy.reset([0])
        return by_hand(
            lambda seen, info: policy(seen[None], info["action_mask"][None])[0], deal, view="table"
        )

    assert outcomes(evaluate(Remembering(), 120, 0, view="table")) == list(map(alone, range(120)))


def stacked(env):
    return gymnasium.wrappers.FlattenObservation(gymnasium.wrappers.FrameStackObservation(env, 2))


@pytest.mark.slow
def test_a_model_trained_behind_a_wrapper_is_rated_rightly(tmp_path):
    model = MaskablePPO("MlpPolicy", stacked(make()), n_steps=64, seed=0).learn(64)
    model.save(tmp_path / "model")

    def choose(seen, info):
        return model.predict(seen, action_masks=info["action_mask"], deterministic=True)[0]

    expected = [by_hand(choose, deal, stacked) for deal in range(5)]
    assert outcomes(evaluate(tmp_path / "model.zip", 5, 0, stacked)) == expected
    with pytest.raises(PolicyError, match="observation shape"):
        evaluate(model, 5, 0)


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_a_model_without_masks_plays_its_best_allowed_action(algorithm, tmp_path):
    kwargs = {"buffer_size": 10} if algorithm is DQN else {}
    model = algorithm("MlpPolicy", make(), seed=0, **kwargs)
    model.save(tmp_path / "model")
    policy = load_policy(tmp_path / "model")
    observations = np.array([observe(Game(deal)) for deal in range(20)])
    masks = np.ones((20, 22), bool)
    favourites = model.predict(observations, deterministic=True)[0]
    assert np.array_equal(policy(observations, masks), favourites)
    masks[np.arange(20), favourites] = False
    assert not (policy(observations, masks) == favourites).any()


def test_games_at_the_step_limit_count_as_cut_off():
    shuffles = np.array([str(move).isdigit() for move in ACTIONS])
    found = evaluate(lambda _, masks: (masks * (1 + shuffles)).argmax(1), 20, 0, allow_repeats=True)
    assert found.cut_off_rate > 0.5
    assert set(found.results["steps"][found.results["cut_off"]]) == {1000}
    assert f"{found.results['cut_off'].sum()} cut off at the step limit" in str(found)
    assert "cut off" not in str(evaluate("greedy", 5, 0))


@pytest.mark.parametrize("limit", [-1, None])
@pytest.mark.slow
def test_an_endless_game_is_cut_off_even_with_no_limit(limit):
    shuffles = np.array([str(move).isdigit() for move in ACTIONS])
    how = {"allow_repeats": True, "max_episode_steps": limit}
    found = evaluate(lambda _, masks: (masks * (1 + shuffles)).argmax(1), 5, 0, **how)
    assert set(found.results["steps"][found.results["cut_off"]]) == {10_000}


def raises_on_deal_7(observations, masks):
    if (observations == observe(Game(7))).all(axis=1).any():
        raise KeyError("seven")
    return masks.argmax(axis=1)


@pytest.mark.parametrize(
    ("policy", "why"),
    [
        (raises_on_deal_7, "on deal 7, at step 1, the policy raised KeyError: 'seven'"),
        (lambda _, masks: [mask.nonzero()[0][0] for mask in masks], "all-false masks"),
        (lambda _, masks: 0, r"on deal 0 .* shape \(\), not integers of shape \(10,\)"),
        (lambda _, masks: masks.argmax(1) * 1.0, "on deal 0 .* returned float64"),
        (lambda _, masks: masks.argmin(1), "on deal 0, at step 1, .* the masked action"),
        (lambda _, masks: masks.argmax(1) - 1, "on deal 0, at step 1, .* unknown action -1"),
    ],
)
def test_a_faulty_policy_gets_a_report_that_names_the_deal(policy, why):
    with pytest.raises(PolicyError, match=why):
        evaluate(policy, 10, 0)


@pytest.mark.parametrize(
    ("kwargs", "why"),
    [
        ({"policy": "exprt"}, "no agent or model 'exprt': give one of expert, greedy"),
        ({"policy": "json:nothing"}, "cannot import json:nothing"),
        ({"policy": Remembering}, "give an instance"),
        ({"policy": 3}, "a policy is a callable"),
        ({"games": 0}, "games"),
        ({"first_deal": -1}, "first_deal"),
        ({"workers": 0}, "workers"),
        ({"executor": 4}, "executor"),
        ({"view": "all"}, "view"),
        ({"deals": [-1]}, "deals"),
        ({"rules": None}, "'ranks', 'work_piles'.* not 'rules'"),
        ({"on_illegal": "bogus"}, "on_illegal"),
    ],
)
def test_a_wrong_argument_is_named(kwargs, why):
    with pytest.raises(ValueError, match=why):
        evaluate(**{"policy": "random", "games": 1, **kwargs})


@pytest.mark.slow
def test_the_shipped_verdicts_are_the_solvers():
    deals = np.arange(BENCHMARK, BENCHMARK + 10_000)[::-1]
    known = known_winnable(deals)
    assert (abs(known.reshape(10, -1).mean(axis=1) - 0.92) < 0.04).all()
    assert not known_winnable(np.array([0, BENCHMARK - 1, VALIDATION, 2**63 - 1])).any()
    for deal in deals[~known][:30]:
        assert solve(deal, effort=20_000).verdict != "winnable"
    assert sum(solve(deal, effort=20_000).verdict == "winnable" for deal in deals[known][:30]) > 20


def test_the_share_of_winnable_deals_is_given_for_the_standard_game_only():
    found = evaluate("greedy", 300)
    winnable = found.results[found.results["known_winnable"]]
    assert found.winnable_win_rate == winnable["won"].mean() > found.win_rate
    assert evaluate("greedy", 10, ranks=5).winnable_win_rate is None


def test_a_deal_counts_as_one_sample_however_often_it_is_played():
    once, often = (evaluate("greedy", deals=list(range(10)) * n) for n in (1, 200))
    assert often.interval == pytest.approx(once.interval)
    assert often.interval == pytest.approx((0.018, 0.404), abs=5e-4)
    assert "2,000 games of 10 given deals" in str(often)
    decks = [Deck.numbered(deal) for deal in range(10)] * 3
    assert evaluate("greedy", deals=decks).interval == pytest.approx(once.interval)
    gaps = (
        compare(["greedy", lambda _, masks: masks.argmax(1)], deals=list(range(10)) * n)
        for n in (1, 20)
    )
    assert next(gaps).differences[0].interval == pytest.approx(next(gaps).differences[0].interval)


def test_a_random_policy_gets_a_new_seed_each_time_that_it_meets_a_deal():
    seeds = []

    class Noting(Remembering):
        def reset(self, own):
            seeds.extend(own)
            super().reset(own)

    evaluate(Noting(), deals=[5] * 150)
    assert len(set(seeds)) == 150
    first, *others = outcomes(evaluate("random", deals=[5] * 5))
    assert [first] == outcomes(evaluate("random", 1, 5))
    assert set(others) != {first}


@pytest.mark.parametrize(
    ("how", "words"),
    [
        ({}, "3 benchmark deals"),
        ({"deals": "validation"}, "3 validation"),
        ({"first_deal": 7}, "from 7"),
    ],
)
def test_a_printed_result_says_which_deals_were_played(how, words):
    assert words in str(evaluate("random", 3, **how))


def test_a_printed_result_names_its_deals_file(in_tmp):
    (in_tmp / "lost.txt").write_text("4\n7\n")
    assert "on 2 deals of lost.txt" in str(evaluate("random", deals="lost.txt"))


def test_the_policy_is_at_most_five_calls_below_evaluate():
    depths = set()

    def policy(_, masks):
        depths.add([frame.name for frame in traceback.extract_stack()[::-1]].index("evaluate"))
        return masks.argmax(1)

    evaluate(policy, 1)
    assert max(depths) <= 5
