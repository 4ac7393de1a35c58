import json
import pickle
from collections import Counter

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from helpers import DATA, assert_same, pick
from solitario_env import Game, Rules, States, Table, exact_action_values, make_sb3_env
from solitario_env.engine.pool import unpack
from solitario_env.envs.deals import BENCHMARK_ENDGAMES_FILE, TRAINING_ENDGAMES_FILE, load_endgames

ID = "Solitario-Endgame-v0"
KNOWN = json.loads((DATA / "endgames.json").read_text())
FOUR_CARDS = Table(**KNOWN[5]["start"])


def test_gymnasiums_checker_passes():
    check_env(gymnasium.make(ID).unwrapped, skip_render_check=True)


@pytest.mark.parametrize(
    "path", [BENCHMARK_ENDGAMES_FILE, TRAINING_ENDGAMES_FILE], ids=lambda path: path.stem
)
def test_the_shipped_positions_are_undecided_and_have_their_values(path):
    endgames = load_endgames(path)
    assert ((endgames.wins > 0) & (endgames.wins < endgames.orders)).all()
    assert set(endgames.orders) == {24, 120}
    for row in range(0, len(endgames.deals), len(endgames.deals) // 60):
        found = exact_action_values(Game(unpack(endgames.deals[row])))
        assert max(found.values()) * endgames.orders[row] == endgames.wins[row]


def test_the_env_has_none_of_the_benchmarks_positions():
    benchmark, training = (
        {
            (deal["start"]["home"], *sorted(deal["start"]["work"]))
            for deal in load_endgames(path).deals
        }
        for path in (BENCHMARK_ENDGAMES_FILE, TRAINING_ENDGAMES_FILE)
    )
    assert len(gymnasium.make(ID).unwrapped.values) >= 10_000
    assert len(training) > 9900
    assert not benchmark & training


def test_each_episode_shuffles_the_stock_uniformly_and_nothing_else():
    envs = gymnasium.make_vec(ID, 12_000, deals=[FOUR_CARDS], view="open")
    counts = np.array([*Counter(map(bytes, envs.reset(seed=0)[0])).values()])
    assert len(counts) == 24
    assert ((counts - 500) ** 2 / 500).sum() < 50  # chi-square at 99.9%
    assert set(envs.states.keys) == set(States(FOUR_CARDS).keys)


@pytest.mark.parametrize("mode", list(gymnasium.vector.AutoresetMode)[:2])
def test_the_vector_env_equals_single_envs_and_pays_only_for_wins(mode):
    arguments = {"view": "open", "deals": [FOUR_CARDS, Table(**KNOWN[1]["start"])]}
    ours = gymnasium.make_vec(ID, 8, autoreset_mode=mode, **arguments)
    theirs = gymnasium.make_vec(ID, 8, "sync", {"autoreset_mode": mode}, **arguments)
    assert_same(ours.reset(seed=1), theirs.reset(seed=1))
    rng, rewards = np.random.default_rng(0), set()
    for step in range(150):
        if step == 70:
            ours = pickle.loads(pickle.dumps(ours))
        actions = pick(ours.action_masks(), rng)
        assert_same(outcome := ours.step(actions), theirs.step(actions))
        rewards |= set(outcome[1])
    assert rewards == {0, 1}


def test_the_users_own_positions_have_values_in_every_form():
    deals = [Table(**known["start"]) for known in KNOWN[:2]] + [Game(FOUR_CARDS)]
    single, sb3 = gymnasium.make(ID, deals=deals), make_sb3_env(2, 0, env_id=ID, deals=deals)
    assert single.unwrapped.values.tolist() == [1, 1, 1]
    assert sb3.get_attr("optimum") == [1, 1]
    assert sb3.get_attr("spec")[0].id == ID
    assert np.array_equal(sb3.reset()[0], single.reset(seed=0)[0])
    small = gymnasium.make_vec(ID, 2, ranks=3, work_piles=1, deals=[4])
    assert small.optimum == float(max(exact_action_values(Game(4, Rules(3, 1))).values()))


def test_an_episode_can_be_matched_to_its_value():
    envs = gymnasium.make_vec(ID, 5)
    envs.reset(seed=0)
    value_of = dict(zip(envs.positions.keys, envs.values, strict=True))
    for row, key in enumerate(envs.states.keys):
        assert value_of[key] == float(max(exact_action_values(envs.states.game(row)).values()))


def test_a_numbered_deal_is_shuffled_too_and_loses_its_number():
    env = gymnasium.make(ID, deals=[1])
    assert env.reset(seed=0)[1]["deal"] == -1
    assert env.unwrapped.game.table.stock != Game(1).table.stock
    assert env.reset(options={"deal": 1})[1]["deal"] == 1


@pytest.mark.parametrize(
    ("call", "why"),
    [
        (lambda: gymnasium.make(ID, ranks=5), "give deals for"),
        (lambda: gymnasium.make_vec(ID, 2, deals=[]), "empty"),
        (lambda: gymnasium.make(ID, deals=[1]).unwrapped.optimum, r"deals\[0\] has too many"),
        (lambda: gymnasium.make(ID, view="open").unwrapped.optimum, "hidden stock"),
        (lambda: make_sb3_env(2, env_id="CartPole-v1"), "env_id"),
    ],
)
def test_a_bad_argument_is_named(call, why):
    with pytest.raises(ValueError, match=why):
        call()
