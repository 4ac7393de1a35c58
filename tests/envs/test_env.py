import copy
import pickle
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env

from helpers import STUCK_GAME, VIEWS, WON_GAME, assert_same, make, pick, scripted
from solitario_env import ACTIONS, Deck, Game, IllegalMoveError, Move, Rules, Table, observe
from solitario_env.engine import kernels


def play_out(env, choose, **reset):
    steps = [env.reset(**reset)]
    while len(steps) == 1 or not any(steps[-1][2:4]):
        steps.append(env.step(choose(steps[-1][-1]["action_mask"])))
    return steps


def first_allowed(mask):
    return np.flatnonzero(mask)[0]


def last_allowed(mask):
    return np.flatnonzero(mask)[-1]


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.slow
def test_gymnasiums_checker_passes(view):
    with warnings.catch_warnings(action="error"):
        check_env(make(view=view).unwrapped)


def test_sampling_with_the_mask_works_at_every_step():
    env = make()
    env.action_space.seed(0)
    steps = play_out(env, lambda mask: env.action_space.sample(mask=mask), seed=3)
    infos = [step[-1] for step in steps]
    assert {tuple(info) for info in infos} == {
        ("action_mask", "deal", "score", "is_success", "illegal")
    }
    assert not any(info["illegal"] for info in infos)
    assert [type(value) for value in steps[1][1:4]] == [float, bool, bool]
    assert env.unwrapped.action_masks().dtype == bool


@pytest.mark.parametrize("choose", [first_allowed, last_allowed])
def test_one_track_policies_finish(choose):
    env = make()
    assert all(play_out(env, choose, seed=seed)[-1][2] for seed in range(100))


def test_the_deals_depend_on_the_seed_alone():
    def stream(choose, seed):
        env = make()
        return [play_out(env, choose, seed=None if i else seed)[0][1]["deal"] for i in range(8)]

    assert stream(first_allowed, 5) == stream(last_allowed, 5)
    assert stream(first_allowed, 5)[0] == 5
    assert len({*stream(first_allowed, 5), *stream(first_allowed, 6)}) == 16
    assert make().reset(seed=2**64 + 2**63 + 7)[1]["deal"] == 7
    assert make().reset()[1]["deal"] != make().reset()[1]["deal"]


def test_a_pool_is_drawn_from_with_replacement_and_an_option_beats_it():
    env = make(deals=[3, "4", Deck.numbered(5)])
    assert {env.reset(seed=None if i else 9)[1]["deal"] for i in range(40)} == {3, 4, -1}
    assert env.reset(seed=9, options={"deal": 77})[1]["deal"] == 77


def test_a_start_in_mid_game():
    env, game = make(), scripted(WON_GAME, 60)
    _, info = env.reset(options={"deal": game.table})
    assert (info["deal"], info["score"]) == (-1, game.score)
    env.unwrapped.game.play("sw")
    assert env.unwrapped.game.table == game.table


def test_the_win_reward_is_paid_once():
    env = make(Rules(2), reward="win")
    rewards = [step[1] for step in play_out(env, first_allowed, seed=0)[1:]]
    assert rewards == [0.0] * (len(rewards) - 1) + [1.0]
    with pytest.raises(ResetNeeded, match="over"):
        env.step(0)


def test_ignored_actions_count_towards_the_step_limit():
    steps = play_out(make(), lambda _: 1, seed=0)
    assert (len(steps) - 1, *steps[-1][2:4]) == (1000, False, True)


def test_an_episode_may_outgrow_any_buffer():
    env = make(allow_repeats=True, max_episode_steps=3000)
    assert len(play_out(env, last_allowed, seed=0)) == 3001
    assert len(env.unwrapped.game.history) == 3000


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_in_mid_game_goes_on_identically_and_independently(duplicate):
    def go_on(env):
        rng, steps = np.random.default_rng(1), []
        for _ in range(300):
            mask = env.unwrapped.action_masks()
            steps.append(env.step(pick(mask, rng)) if mask.any() else env.reset())
        return steps

    env = make(render_mode="ansi")
    env.reset(seed=0)
    env.step(17)
    twin, before = duplicate(env), env.render()
    steps = go_on(twin)
    assert env.render() == before
    assert_same(go_on(env), steps)


@pytest.mark.parametrize(
    "wrong",
    [
        {"ranks": 11},
        {"work_piles": 0},
        {"view": "all"},
        {"reward": None},
        {"on_illegal": "skip"},
        {"allow_repeats": "no"},
        {"card_style": "german"},
        {"deals": []},
        {"deals": "12"},
        {"deals": 12},
        {"deals": [-1]},
        {"deals": range(10**12)},
    ],
    ids=str,
)
def test_a_wrong_argument_is_named(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        make(**wrong)


@pytest.mark.parametrize(
    ("call", "why"),
    [
        *((lambda env, a=a: env.step(a), "action") for a in (22, -1, 1.0, "sw", None, True, [0])),
        *((lambda env, s=s: env.reset(seed=s), "seed") for s in (-1, 1.5, "1")),
        (lambda env: env.reset(seed=1, options={"deck": 1}), "deck"),
        (lambda env: env.reset(options=[1]), "options"),
        (lambda env: env.reset(seed=1, options={"deal": "7H"}), "missing"),
        (lambda env: env.reset(options={"deal": scripted(WON_GAME).table}), "already won"),
        (lambda env: env.reset(options={"deal": scripted(STUCK_GAME).table}), "already stuck"),
    ],
)
def test_a_wrong_call_is_named_and_changes_nothing(call, why):
    env = make()
    env.reset(seed=0)
    env.step(0)
    twin = copy.deepcopy(env)
    with pytest.raises(ValueError, match=why):
        call(env)
    assert_same([env.step(0), env.reset()], [twin.step(0), twin.reset()])


def test_masked_actions_may_raise_with_the_reason():
    env = make(on_illegal="raise")
    env.reset(seed=0)
    with pytest.raises(IllegalMoveError, match=r"action 1 is masked: .* needs AD"):
        env.step(1)
    env.step(np.array(17))
    with pytest.raises(IllegalMoveError, match="brings back a position"):
        env.step(21)
    assert len(env.unwrapped.game.history) == 1


def test_nothing_works_before_a_reset():
    env = make().unwrapped
    for call in (lambda: env.step(0), env.action_masks, lambda: env.game):
        with pytest.raises(ResetNeeded, match="reset"):
            call()


def test_ansi_shows_the_game():
    env = make(render_mode="ansi")
    env.reset(seed=42)
    assert env.render() == str(Game(42))


@pytest.mark.parametrize("view", VIEWS)
def test_a_waste_may_hold_the_whole_deck(view):
    env, game = make(view=view), Game(Table(stock=Deck.numbered(1)))
    env.reset(options={"deal": game.table})
    for action in [0] * 40 + [2, 3, 4]:
        game.play(ACTIONS[action])
        assert np.array_equal(env.step(action)[0], observe(game, view))


def test_an_interrupted_step_leaves_room_for_the_next(monkeypatch):
    envs = gymnasium.make_vec("Solitario-v0", 1, allow_repeats=True)
    envs.reset(options={"deal": Table(stock=Deck.numbered(1))})
    step_rows = kernels.step_rows

    def interrupted(memory, *others):
        assert memory.episodes["moves"][0] < memory.logs.shape[1]
        step_rows(memory, *others)
        raise KeyboardInterrupt

    monkeypatch.setattr(kernels, "step_rows", interrupted)
    moves = ["sw", "w1", *["12", "21"] * 250]
    for move in moves:
        with pytest.raises(KeyboardInterrupt):
            envs.step([ACTIONS.index(Move.parse(move))])
    assert list(map(str, envs.get_attr("game")[0].history)) == moves


@pytest.mark.parametrize("env_id", ["Solitario-v0", "Solitario-Turn-v0"])
@pytest.mark.parametrize("size", [None, 2])
def test_the_same_masked_action_many_times_in_a_row_is_warned_of_once(env_id, size, recwarn):
    env = gymnasium.make_vec(env_id, size) if size else gymnasium.make(env_id)
    env.reset(seed=0)

    def warnings_after(actions):
        for action in actions:
            env.step(np.full(size, action) if size else action)
        return [str(each.message) for each in recwarn if "masked" in str(each.message)]

    assert not warnings_after([20, 21] * 20 + [20] * 19 + [0] + [20] * 19)
    (message,) = warnings_after([20] * 30 + [21] * 30)
    assert "action_masks=" in message


@pytest.mark.parametrize("size", [None, 8])
@pytest.mark.parametrize(("share_masked", "warnings"), [(0.4, 0), (0.9, 1)])
def test_a_long_stretch_of_mostly_masked_actions_is_warned_of_once(
    size, share_masked, warnings, recwarn
):
    env = gymnasium.make_vec("Solitario-v0", size) if size else gymnasium.make("Solitario-v0")
    env.reset(seed=0)
    rng = np.random.default_rng(0)
    for _ in range(4000 // (size or 1)):
        masks = env.unwrapped.action_masks()
        wanted = ~masks if rng.random() < share_masked else masks
        _, _, terminated, truncated, _ = env.step((rng.random(masks.shape) + wanted).argmax(-1))
        if not size and (terminated or truncated):
            env.reset()
    assert ["MaskablePPO" in str(each.message) for each in recwarn] == [True] * warnings
