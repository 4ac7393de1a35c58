import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import VALIDATION, games, python, seeds, with_unseen_shuffled
from solitario_agents.shipped import PPO_WEIGHTS
from solitario_env import Game, Rules, action_mask, evaluate, load_policy, observe, record
from solitario_env.nnue.network import VALUE_WEIGHTS
from solitario_env.nnue.weight_files import read_weights, write_weights

LADDER = ["random", "greedy", "ppo", "expert"]


@pytest.fixture(scope="module", params=LADDER)
def policy(request):
    return load_policy(request.param)


def choice(policy, game, view="recall"):
    if hasattr(policy, "reset"):
        policy.reset([1])
    return policy(observe(game, view)[None], action_mask(game)[None])[0]


@settings(max_examples=25)
@given(games(st.just(Rules())), seeds)
def test_no_choice_changes_when_unseen_cards_are_reordered(policy, game, seed):
    assert choice(policy, with_unseen_shuffled(game, "recall", seed)) == choice(
        policy, Game(game.table)
    )


def test_each_rung_of_the_ladder_beats_the_one_below():
    wins = [evaluate(name, 150, VALIDATION).wins for name in LADDER]
    assert wins == sorted(set(wins))


@pytest.mark.parametrize("name", ["ppo", "expert"])
@pytest.mark.parametrize("game", [{"view": "table"}, {"rules": Rules(5)}, {"rules": Rules(10, 3)}])
def test_an_agent_says_what_it_cannot_play(name, game):
    with pytest.raises(ValueError, match=f"{name} was trained for Rules"):
        load_policy(name, **game)


@pytest.mark.parametrize("name", ["random", "greedy"])
@pytest.mark.parametrize("view", ["table", "open"])
def test_the_simple_agents_play_any_game(name, view):
    assert evaluate(name, 30, 0, ranks=3, work_piles=2, view=view).wins > 0


def test_expert_ends_its_games_on_the_bare_rules_too():
    assert evaluate("expert", 20, 0, allow_repeats=True).cut_off_rate == 0


def test_a_won_game_is_won_by_the_rules():
    won = evaluate("expert", 10, 0).results["won"]
    assert 0 < won.sum() < 10
    assert [record("expert", deal).is_won for deal in range(10)] == won.tolist()


def test_the_shipped_agents_need_no_torch():
    code = "import sys, solitario_env as s; s.record('ppo', 1), s.record('expert', 1);"
    assert python(code + "print('torch' in sys.modules)") == "False"


def test_the_weights_are_small_and_hold_their_settings():
    assert PPO_WEIGHTS.stat().st_size + VALUE_WEIGHTS.stat().st_size < 5_000_000
    for path, length in ((PPO_WEIGHTS, "steps"), (VALUE_WEIGHTS, "games")):
        header = read_weights(path)[1]
        assert header["done"] >= header["settings"][length]


@pytest.mark.parametrize("shipped", [PPO_WEIGHTS, VALUE_WEIGHTS], ids=["ppo", "value"])
def test_a_damaged_weight_file_is_refused(shipped, tmp_path):
    path = tmp_path / "model.safetensors"
    tensors, header = read_weights(shipped)
    path.write_bytes(shipped.read_bytes()[:-100])
    with pytest.raises(ValueError, match="cut short"):
        load_policy(path)
    write_weights(path, {name: np.zeros(3, np.float32) for name in tensors}, header)
    with pytest.raises(ValueError, match="damaged"):
        load_policy(path)
    write_weights(path, tensors, header | {"format": 2})
    with pytest.raises(ValueError, match="newer format 2"):
        load_policy(path)
