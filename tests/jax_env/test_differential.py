"""The JAX env against the vector env. Each set of arguments is compiled anew, so they are few."""

import functools
from dataclasses import asdict

import gymnasium
import jax
import numpy as np
import pytest

from helpers import STUCK_GAME, WAY_OUT_GAME, WON_GAME, scripted
from solitario_env import ACTIONS, Deck, Game, Rules, States, Table, load_policy, make_jax_env
from solitario_env.engine.pool import pool_of_deals
from solitario_env.engine.position import DEAL
from solitario_env.engine.rules import REARRANGEMENTS, as_masks, as_sets
from solitario_env.engine.states import states_of
from solitario_env.envs.observing import as_kind

pytestmark = pytest.mark.slow
IS_REARRANGEMENT = as_masks(np.array([REARRANGEMENTS]))[0]
GAMES = 200
# These tests take so many steps that optimised code pays for its compiling.
step = jax.jit(
    lambda env, states, actions: jax.vmap(env.step)(states, actions),
    compiler_options={"xla_backend_optimization_level": 1},
)


def mixed_players(**rules):
    """Greedy, random, one who rearranges all it can, and one who heeds no mask."""
    rng, greedy = np.random.default_rng(0), load_policy("greedy", Rules(**rules))

    def choose(observations, masks):
        noise, kind = rng.random(masks.shape), np.arange(len(masks)) % 4
        choices = (
            greedy(as_kind(observations, "full"), masks),
            (noise + masks).argmax(axis=1),
            (noise + masks * (1 + IS_REARRANGEMENT)).argmax(axis=1),
            (noise + 0.5 * masks).argmax(axis=1),
        )
        return np.choose(kind, choices)

    return choose


def play_both(starts, steps, script=(), **arguments):
    """Hold them equal to each game's end. Return the counts of what happened."""
    env = make_jax_env(**arguments)
    envs = gymnasium.make_vec("Solitario-v0", len(starts), **arguments)
    choose = mixed_players(**{k: v for k, v in arguments.items() if k in ("ranks", "work_piles")})
    states = env.from_starts(starts)
    observations, infos = envs.reset(options={"states": starts})
    live, runs = np.ones(len(starts), bool), np.zeros(len(starts), int)
    counts = dict.fromkeys(("won", "stuck", "truncated", "longest run"), 0)
    assert np.array_equal(states.observation, observations)
    assert np.array_equal(states.legal_action_mask, infos["action_mask"])
    for number in range(steps):
        is_scripted = number < len(script)
        actions = script[number] if is_scripted else choose(observations, infos["action_mask"] > 0)
        states = step(env, states, actions)
        observations, rewards, terminated, truncated, infos = envs.step(actions)
        for ours, theirs in (
            (states.observation, observations),
            (states.legal_action_mask, infos["action_mask"]),
            (states.rewards[:, 0], rewards.astype(np.float32)),
            (states.terminated, terminated),
            (states.truncated, truncated),
            (states.won, infos["is_success"]),
        ):
            np.testing.assert_array_equal(np.asarray(ours)[live], theirs[live])
        runs = np.where(infos["illegal"], runs, (runs + 1) * IS_REARRANGEMENT[actions])
        counts["longest run"] = max(counts["longest run"], runs[live].max(initial=0))
        counts["won"] += (live & infos["is_success"]).sum()
        counts["stuck"] += (live & terminated & ~infos["is_success"]).sum()
        counts["truncated"] += (live & truncated).sum()
        live &= ~(terminated | truncated)
        if not live.any():
            break
    return counts


@pytest.fixture(params=["cpu", "accelerator"])
def either_form(request, monkeypatch):
    """Arguments for the env. A step limit of its own keeps the two compiled programs apart."""
    if request.param == "cpu":
        return {}
    monkeypatch.setattr(jax.lax, "platform_dependent", lambda cpu, default: default())
    return {"max_episode_steps": 401}


def test_the_standard_game(either_form):
    firsts = 0, 1000, 2000
    counts = [play_both(States(range(x, x + GAMES)), 400, **either_form) for x in firsts]
    assert sum(each["won"] for each in counts) > 10


def test_long_runs_of_rearrangements(either_form):
    """A beam search found this line. One who wanders at random is soon barred on all sides."""
    work = ["JH 7S 6H 5C 4H", "7C 6S 5D 4C 3S 2C", "7H 6D 5H 4S 3D", ""]
    line = """
        14 23 24 34 32 31 21 23 41 43 42 34 14 12 23 43 42 14 32 34 24 23 43 21 41 31 42 34 14 12 42
        41 21 34 24 14 23 41 43 13 42 31 14 12 43 24 34 32 21 41 42 12 14 24 21 41 42 14 42 34 21 24
        14 23 41 43 13 42 31 34 14 13 43 42 32 14 23 24 34 21 43 41 42 34 12 42 14 23 41 24 34 32 42
        43 24 31 41 12 34 21 24 14 12 42 13 24 23 43 21 34 31 41 32 14 12 42 41
    """
    stock = [card for card in Deck.numbered(0) if str(card) not in " ".join(work)]
    starts = States([Game(Table(stock, work=work))] * GAMES)
    names = [str(move) for move in ACTIONS]
    script = [np.full(GAMES, names.index(move)) for move in line.split()]
    assert play_both(starts, 200, script, **either_form)["longest run"] > 100


@pytest.mark.parametrize("view", ["recall", "table", "open"])
def test_all_rules(view):
    """The rules are data in the compiled program, so each view is compiled once."""
    for rules in (Rules(ranks, piles) for ranks in range(2, 11) for piles in range(1, 5)):
        starts = States(range(GAMES), rules)
        counts = play_both(starts, 8 * rules.ranks, view=view, **asdict(rules))
        assert counts["won"] + counts["stuck"] > 0


@pytest.mark.parametrize("view", ["table", "open"])
def test_the_observation_by_cards(view):
    for rules in (Rules(), Rules(4, 2)):
        starts, game = States(range(GAMES), rules), asdict(rules)
        assert play_both(starts, 100, view=view, observation="cards", **game)["stuck"]


def test_the_bare_rules_the_prize_and_the_step_limit():
    arguments = {"allow_repeats": True, "reward": "win", "max_episode_steps": 60}
    counts = play_both(States(range(GAMES), Rules(4), True), 61, ranks=4, **arguments)
    assert min(counts["won"], counts["truncated"]) > 10


def test_starts_in_mid_game_keep_their_history():
    vectors = WON_GAME, STUCK_GAME, WAY_OUT_GAME
    games = [
        scripted(each, moves) for each in vectors for moves in range(len(each["moves"].split()))
    ]
    assert play_both(States(games[-GAMES:]), 12)["stuck"] > 1


@functools.cache
def cornered_positions(size):
    """Piles whose top ranks are close, an empty stock, and all the other cards in the waste."""
    rng, deals = np.random.default_rng(0), np.zeros(size, DEAL)
    for deal in deals:
        free, lowest = set(range(40)), rng.integers(1, 5)
        for pile, rank in enumerate(lowest + rng.permutation(np.cumsum(rng.random(4) < 0.8))):
            suit = -1
            for start in range(4 * rank, min(4 * (rank + rng.choice([1, 2, 5, 5, 5, 5])), 40), 4):
                if not (fitting := [s for s in range(4) if s != suit and start + s in free]):
                    break
                suit = rng.choice(fitting)
                free.remove(start + suit)
                deal["start"]["work"][pile] |= 1 << int(start + suit)
        deal["talon"][: len(free)] = rng.permutation(sorted(free))
        deal["start"]["waste"], deal["start"]["drawn"] = (1 << len(free)) - 1, len(free)
        deal["spots"], deal["deck"], deal["piles"], deal["number"] = len(free), 2**40 - 1, 4, -1
    return states_of(pool_of_deals(deals), Rules(), allow_repeats=False)


def test_stuck_positions_and_ways_out(either_form):
    positions = cornered_positions(40 * GAMES)
    cornered = positions[~positions.over & (as_sets(positions.masks) & ~REARRANGEMENTS == 0)]
    stuck = [play_both(cornered[i * GAMES :][:GAMES], 30, **either_form)["stuck"] for i in range(5)]
    assert sum(stuck) > 100
