import copy
import pickle
from collections import Counter

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import (
    STUCK_GAME,
    VIEWS,
    WAY_OUT_GAME,
    WON_GAME,
    assert_same,
    games,
    make,
    pick,
    rules,
    scripted,
    seeds,
    with_unseen_shuffled,
)
from solitario_env import (
    ACTIONS,
    Deck,
    Game,
    IllegalMoveError,
    Move,
    Rules,
    States,
    Table,
    make_sb3_env,
    observe,
    record,
)

SHUFFLES = np.array([str(move).isdigit() for move in ACTIONS])


def shown(states, view="open"):
    return states.observe(view), states.masks, states.scores, states.won, states.over, states.keys


def mostly_shuffles(masks, rng):
    """Allowed actions, with long runs of work-to-work moves to try the repeat rule."""
    return np.argmax((rng.random(masks.shape) + 0.1 + 0.5 * SHUFFLES) * masks, axis=1)


def vector(rules, size, **kwargs):
    return gymnasium.make_vec(
        "Solitario-v0", size, ranks=rules.ranks, work_piles=rules.work_piles, **kwargs
    )


def remade(states, envs, rng):
    """The same states, by one of the ways that must change nothing."""
    order, cut, rules = (
        rng.permutation(len(states)),
        rng.integers(len(states) + 1),
        states.game(0).rules,
    )
    repeats = envs.spec.kwargs["allow_repeats"]
    ways = [
        lambda: states[order][np.argsort(order)],
        lambda: States.concatenate([states[:cut], states[np.arange(len(states)) >= cut]]),
        lambda: States.concatenate(list(states)),
        lambda: pickle.loads(pickle.dumps(states)),
        lambda: States(map(states.game, range(len(states))), rules, repeats),
        lambda: States(envs.get_attr("game"), rules, repeats),
        lambda: envs.states,
    ]
    return ways[rng.integers(len(ways))]()


@given(rules, st.sampled_from(VIEWS), st.booleans(), seeds)
def test_it_equals_the_env_move_for_move(rules, view, allow_repeats, seed):
    envs, rng = (
        vector(rules, 4, view=view, allow_repeats=allow_repeats),
        np.random.default_rng(seed),
    )
    observations, infos = envs.reset(seed=seed)
    states = States(range(seed, seed + 4), rules, allow_repeats)
    for _ in range(15 * rules.ranks):
        masks = envs.action_masks()
        expected = (
            observations,
            masks,
            infos["score"],
            infos["score"] == rules.deck_size,
            ~masks.any(1),
        )
        assert_same(shown(states, view)[:5], expected)
        if rng.random() < 0.2:
            states = remade(states, envs, rng)
        if states.over.any():  # The env would deal again.
            fresh = rng.integers(2**62, size=4)
            states = States.concatenate([states, States(fresh, rules, allow_repeats)])[
                np.arange(4) + 4 * states.over
            ]
        if rng.random() < 0.1 or not masks.any(1).all():
            envs.reset(options={"states": states})
        actions = mostly_shuffles(states.masks, rng)
        observations, *_, infos = envs.step(actions)
        states = states.step(actions)


@pytest.mark.parametrize(
    "vector", [WON_GAME, STUCK_GAME, WAY_OUT_GAME], ids=["won", "stuck", "way out"]
)
def test_it_follows_a_whole_game_and_then_stays_as_it_is(vector):
    env, states = make().unwrapped, States([vector["deal"]])
    env.reset(seed=vector["deal"])
    for move in vector["moves"].split():
        action = ACTIONS.index(Move.parse(move))
        env.step(action)
        states = states.step([action])
        assert np.array_equal(states.masks[0], env.action_masks())
    assert (states.won[0], states.over[0]) == (
        env.game.is_won,
        env.game.is_won or env.game.is_stuck,
    )
    if states.over[0]:
        assert_same(shown(states.step(7)), shown(states))


@given(games(), seeds)
def test_no_method_changes_the_states_that_it_is_called_on(game, seed):
    states = States([game, game])
    before = copy.deepcopy(shown(states))
    states.step(pick(states.masks, np.random.default_rng(seed)))
    states.draws(), states.shuffled(seed), states[:1].shuffled(seed), States.concatenate([states])
    for array in shown(states):
        array.fill(1)
    states.game(0).table.stock.clear(), game.table.stock.clear()
    assert_same(shown(states), before)


@given(games(), st.sampled_from(VIEWS), seeds)
def test_sample_gives_the_observation_back(game, view, seed):
    observations = States([game, Game(game.start, game.rules)]).observe(view)
    assert np.array_equal(States.sample(observations, seed).observe(view), observations)


@pytest.mark.parametrize(
    "shuffle",
    [
        lambda states: States.sample(states.observe("table"), 0),
        lambda states: States.sample(states.observe("recall"), 0),
        lambda states: states.shuffled(0),
    ],
)
def test_hidden_cards_are_shuffled_uniformly(shuffle):
    covered = Table("AC 2C", "AD 2D AH", ["2H", "AS", "2S", ""])
    rows = shuffle(
        States([covered, Table("AC 2C AD 2D", "AH", covered.work)], Rules(2))[[0, 1] * 12_000]
    )
    for first in (0, 1):
        counts = np.array([*Counter(map(bytes, rows[first::2].observe("open"))).values()])
        assert len(counts) == 24 or (first, len(counts)) == (0, 2)
        chi_square = ((counts - counts.mean()) ** 2 / counts.mean()).sum()
        assert chi_square < (50 if len(counts) == 24 else 11)  # at 99.9%
    assert np.array_equal(rows[1::2].keys, rows.keys[1].repeat(12_000))


def test_a_sampled_state_is_held_to_its_mask_for_one_move():
    env, free = make(), States(Table(Deck.numbered(1))).step(0)
    mask = free.masks & (np.arange(22) % 2 == 0)
    held = States.sample(free.observe(), 0, mask)
    env.reset(options={"states": held})
    env.step(3)
    for each in (held, held.shuffled(0), copy.deepcopy(held), copy.deepcopy(env).unwrapped.states):
        assert np.array_equal(each.masks, mask)
    with pytest.raises(IllegalMoveError):
        held.step(3)
    assert np.array_equal(held.step(2).masks, free.step(2).masks)
    assert np.array_equal(env.step(2)[4]["action_mask"], free.step(2).masks[0])
    assert States.sample(free.observe(), 0, np.zeros((1, 22), np.int8)).step(0).over[0]


@given(st.lists(games(st.just(Rules(4, 3))), max_size=4), seeds)
def test_draws_cover_each_unseen_card_once(games, seed):
    states = States(games, Rules(4, 3))
    children, parents = states.draws()
    assert np.array_equal(children.keys, states.shuffled(seed).draws()[0].keys)
    for row, game in enumerate(games):
        own = [children.game(child).table for child in (parents == row).nonzero()[0]]
        assert sorted(str(table.waste.top) for table in own) == sorted(
            str(c.turned_up()) for c in game.table.stock
        )
        for table in own:
            assert (list(table.waste)[:-1], table.work) == (list(game.table.waste), game.table.work)


@given(games(), seeds)
def test_keys_are_equal_when_the_recall_view_shows_the_same(game, seed):
    states, rng = (
        States([game, with_unseen_shuffled(game, "recall", seed)] * 8, allow_repeats=True),
        np.random.default_rng(seed),
    )
    walk = [states := states.step(mostly_shuffles(states.masks, rng)) for _ in range(6)]
    seen = States.concatenate([*walk, States.sample(states.observe(), rng, allow_repeats=True)])
    views = list(map(bytes, seen.observe()))
    assert len(set(zip(seen.keys, views, strict=True))) == len(set(seen.keys)) == len(set(views))


@given(games(), seeds)
def test_a_game_is_a_start_and_its_history_counts(game, seed):
    if game.is_won or game.is_stuck:
        return
    expected = observe(game), States(game).masks[0]
    for env, options in (
        (make(game.rules), {"deal": game}),
        (make(game.rules, deals=[game]), None),
    ):
        observation, info = env.reset(seed=seed, options=options)
        assert_same((observation, info["action_mask"] == 1), expected)
        assert np.array_equal(pickle.loads(pickle.dumps(env)).unwrapped.action_masks(), expected[1])
    assert Game(game).history == game.history
    played = record("greedy", game)
    assert played.history[: len(game.history)] == game.history
    assert played.is_won or played.is_stuck


def test_a_long_trail_fits_in_a_pool_and_in_a_snapshot():
    game = Game(Table(stock=Deck.numbered(1)))
    for move in ["sw", "w1", *["12", "21"] * 200]:
        game.play(move)
    envs = vector(Rules(), 2, deals=[game], max_episode_steps=1)
    envs.reset(seed=0), envs.step([0, 0]), envs.step([0, 0])
    assert envs.states.game(1).history == game.history[2:]
    assert_same(shown(envs.states.step(0).step(0)[0]), shown(States(game).step(0).step(0)))


def test_snapshots_through_sb3():
    envs = make_sb3_env(2, seed=0)
    envs.reset()
    observations, snapshots = envs.step(np.zeros(2, int))[0], envs.get_attr("states")
    envs.set_options([{"states": each} for each in reversed(snapshots)])
    assert np.array_equal(envs.reset(), observations[::-1])


ONE, OBSERVED = States([1]), States([1]).observe()


@pytest.mark.parametrize(
    ("call", "error", "why"),
    [
        (
            lambda: States([1, 2]).step([0, 1]),
            IllegalMoveError,
            "action 1 of row 1 is masked: cannot",
        ),
        *((lambda a=a: ONE.step([a]), ValueError, "from 0 to 21") for a in (-1, 22, 64, 2**63)),
        *(
            (lambda a=a: ONE.step(a), ValueError, "actions must be")
            for a in ([0, 0], [0.0], [[0]], "sw", None, True)
        ),
        (lambda: ONE[1], IndexError, "out of bounds"),
        *(
            (lambda r=r: ONE[r], IndexError, "rows are")
            for r in ("deal", 0.5, [[0]], (0, 0), [True] * 2, None)
        ),
        (lambda: ONE.game(1), ValueError, "row"),
        (lambda: ONE.observe("all"), ValueError, "view"),
        (lambda: ONE.shuffled("rng"), ValueError, "rng"),
        (lambda: States(None), ValueError, "list of starts"),
        (lambda: States([-1]), ValueError, "deal's number"),
        (lambda: States(range(10**12)), ValueError, "at most 10,000,000"),
        (lambda: States([Game(1), Game(1, Rules(5))]), ValueError, "the game has Rules"),
        (lambda: States([1], 5), ValueError, "rules must be"),
        (lambda: States.concatenate([]), ValueError, "one or more"),
        (lambda: States.concatenate([ONE, States([1], Rules(5))]), ValueError, "differ"),
        (lambda: States.sample(OBSERVED[0]), ValueError, "shape"),
        (
            lambda: States.sample([OBSERVED[0], observe(Game(1, Rules(5)))]),
            ValueError,
            "different rules",
        ),
        (lambda: States.sample(OBSERVED, 0, np.ones(22, bool)), ValueError, "shape"),
        (lambda: States.sample(OBSERVED, 0, np.ones((1, 22), bool)), ValueError, "illegal there"),
        (lambda: make(ranks=5).reset(options={"states": ONE}), ValueError, "the states have Rules"),
        (lambda: make().reset(options={"states": [1]}), ValueError, "must be States"),
        (lambda: make().reset(options={"states": ONE[[0, 0]]}), ValueError, "2 starts for 1"),
        (lambda: make().reset(options={"states": ONE, "deal": 1}), ValueError, "give one"),
        (lambda: make().reset(options={"states": States(scripted(WON_GAME))}), ValueError, "over"),
        (lambda: record("random", Game(1), ranks=5), ValueError, "the game has ranks 10"),
        (lambda: ONE.__setstate__(ONE.__getstate__() | {"data": b"0"}), ValueError, "damaged"),
    ],
)
def test_a_bad_argument_is_named(call, error, why):
    with pytest.raises(error, match=why):
        call()
