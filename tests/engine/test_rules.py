"""The engine against the shared vectors, and against `Game` move for move."""

import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import STUCK_GAME, VECTORS, deals, games, make, pick, rules, scripted, seeds
from solitario_env import ACTIONS, Deck, Game, Move, Rules, action_mask, observe
from solitario_env.engine.batch import Batch


def arrangement(game):
    table = game.table
    return len(table.stock), len(table.waste), frozenset(tuple(pile) for pile in table.work)


def after(game, move):
    game = game.copy()
    game.play(move)
    return game


def distance_out(game):
    """How many work-to-work moves lie before the nearest move of another kind."""
    level, distance = [game], 0
    while all(str(move).isdigit() for each in level for move in each.legal_moves()):
        reached = (after(each, move) for each in level for move in each.legal_moves())
        level, distance = list({arrangement(each): each for each in reached}.values()), distance + 1
    return distance


def allowed_by_the_book(game, seen, allow_repeats):
    if game.is_stuck:
        return []
    legal = game.legal_moves()
    fresh = [move for move in legal if allow_repeats or arrangement(after(game, move)) not in seen]
    return fresh or [move for move in legal if distance_out(after(game, move)) < distance_out(game)]


def moves_of(mask):
    return [ACTIONS[action] for action in np.flatnonzero(mask)]


@pytest.mark.parametrize("vector", VECTORS["deals"])
def test_numbered_deals(vector):
    small = Rules(vector["ranks"])
    observation, _ = make(small, view="open").reset(seed=vector["deal"])
    assert np.array_equal(observation, observe(Game(Deck.parse(vector["cards"]), small), "open"))


@pytest.mark.parametrize("allow_repeats", [True, False])
@pytest.mark.parametrize("vector", VECTORS["move_counts"])
def test_move_counts(vector, allow_repeats):
    small, lines, counts = Rules(vector["ranks"], vector["work_piles"]), [[]], []
    for _ in range(8):
        batch = Batch(len(lines), small, allow_repeats=allow_repeats)
        batch.reset([vector["deal"]] * len(lines))
        for actions in np.array(lines, np.int64).T:
            batch.step(actions.copy())
        lines = [[*lines[row], action] for row, action in np.argwhere(batch.masks())]
        counts.append(len(lines))
    assert counts == vector["bare_rules" if allow_repeats else "without_repeats"]


@pytest.mark.parametrize("vector", VECTORS["games"])
def test_whole_games(vector):
    env, ends, total = make(on_illegal="raise"), [], 0
    _, info = env.reset(seed=vector["deal"])
    ways_out = dict(vector["ways_out"])
    for played, move in enumerate(vector["moves"].split()):
        if played in ways_out:
            assert " ".join(map(str, moves_of(info["action_mask"]))) == ways_out[played]
        _, reward, terminated, _, info = env.step(ACTIONS.index(Move.parse(move)))
        ends.append(terminated)
        total += reward
    assert ends == [False] * (len(ends) - 1) + [True]
    assert (info["score"], info["is_success"]) == (vector["score"], vector["score"] == 40)
    assert total == pytest.approx(vector["score"] / 40)
    assert not info["action_mask"].any()


@given(rules, deals, seeds, st.booleans())
def test_the_engine_and_game_agree_move_for_move(rules, deal, seed, allow_repeats):
    env, game = make(rules, view="open", allow_repeats=allow_repeats), Game(deal, rules)
    rng, seen, terminated = np.random.default_rng(seed), set(), False
    observation, info = env.reset(seed=deal)
    for _ in range(150):
        seen.add(arrangement(game))
        assert moves_of(info["action_mask"]) == allowed_by_the_book(game, seen, allow_repeats)
        assert np.array_equal(action_mask(game, allow_repeats), env.unwrapped.action_masks())
        assert np.array_equal(observation, observe(game, "open"))
        assert (terminated, info["score"]) == (game.is_won or game.is_stuck, game.score)
        if terminated:
            break
        action = pick(info["action_mask"], rng)
        game.play(ACTIONS[action])
        observation, _, terminated, _, info = env.step(action)
    assert (env.unwrapped.game.table, env.unwrapped.game.history) == (game.table, game.history)


def test_the_way_out_is_a_shortest_one():
    walled_in = 0
    for deal in range(40):
        env, game, seen = make(), Game(deal), set()
        rng, (_, info) = np.random.default_rng(deal), env.reset(seed=deal)
        while info["action_mask"].any():
            seen.add(arrangement(game))
            move = ACTIONS[action := pick(info["action_mask"], rng)]
            if arrangement(after(game, move)) in seen:
                walled_in += 1
                assert moves_of(info["action_mask"]) == allowed_by_the_book(game, seen, False)
            game.play(move)
            info = env.step(action)[-1]
    assert walled_in >= 3


@given(games())
def test_the_mask_of_a_game_that_repeated_itself(game):
    earlier, seen = game.copy(), {arrangement(game)}
    for _ in game.history:
        earlier.undo()
        seen.add(arrangement(earlier))
    assert moves_of(action_mask(game)) == allowed_by_the_book(game, seen, False)


def test_the_mask_depends_on_the_history():
    game = scripted(STUCK_GAME, 2)
    assert action_mask(game).sum() < action_mask(Game(game.table)).sum()


@given(rules, deals, seeds)
def test_the_mask_is_true_exactly_when_step_plays(rules, deal, seed):
    env, rng = make(rules).unwrapped, np.random.default_rng(seed)
    before, info = env.reset(seed=deal)
    for _ in range(seed % 60):
        ahead = copy.deepcopy(env)
        observation, _, terminated, _, later = ahead.step(pick(info["action_mask"], rng))
        if not terminated:
            env, before, info = ahead, observation, later
    for action, allowed in enumerate(info["action_mask"]):
        observation, reward, _, _, later = copy.deepcopy(env).step(action)
        assert later["illegal"] == (not allowed)
        if not allowed:
            assert (np.array_equal(observation, before), reward) == (True, 0)
        elif not str(ACTIONS[action]).isdigit():
            assert not np.array_equal(observation, before)
