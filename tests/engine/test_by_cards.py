import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import VIEWS, games, make, pick, rules, seeds, with_unseen_shuffled
from solitario_env import (
    Game,
    States,
    card_observations,
    evaluate,
    observe,
    sample_game,
    sparse_features,
    values,
)

views = st.sampled_from(VIEWS)


def by_the_docs(game, view):
    """Place, depth and size for each card, read from the `Game`."""
    table, rows = game.table, np.zeros((40, 4), np.uint8)
    rows[:, 3] = 4 * VIEWS.index(view) + game.rules.work_piles - 1
    for place, pile in enumerate([table.stock, table.waste, *table.work], 1):
        for depth, card in enumerate(reversed(list(pile))):
            shown = place, depth, len(pile)
            if (place == 1 and view != "open") or (place == 2 and depth and view == "table"):
                shown = 1, 0, len(table.stock)
            rows[number_of(card), :3] = shown
    for card in (card for pile in table.foundations for card in pile):
        rows[number_of(card), 0] = 7
    return rows


def number_of(card):
    return 4 * (card.rank - 1) + list(type(card.suit)).index(card.suit)


def by_cards(game, view):
    return card_observations(observe(game, view)[None])[0]


@given(games(), views)
def test_it_is_what_the_docs_say(game, view):
    found = by_cards(game, view)
    assert (found.dtype, found.nbytes) == (np.uint8, 160)
    assert np.array_equal(found, by_the_docs(game, view))


@given(games(), views, seeds)
def test_it_holds_all_that_the_view_shows(game, view, seed):
    assert np.array_equal(
        observe(sample_game(by_cards(game, view), seed), view), observe(game, view)
    )


@given(games(), st.sampled_from(["recall", "table"]), seeds)
def test_it_holds_nothing_that_the_view_hides(game, view, seed):
    other = with_unseen_shuffled(game, view, seed)
    first, second = (
        make(game.rules, view=view, observation="cards", allow_repeats=True) for _ in "12"
    )
    if game.legal_moves() and not game.is_stuck:
        shown = (
            env.reset(options={"deal": each})[0] for env, each in ((first, game), (second, other))
        )
        assert np.array_equal(*shown)


@settings(max_examples=15)
@given(rules, views, st.sampled_from(["next_step", "same_step"]), st.booleans(), seeds)
def test_the_envs_give_that_of_the_full_observation(rules, view, mode, copy, seed):
    game = {"ranks": rules.ranks, "work_piles": rules.work_piles, "view": view}
    full = gymnasium.make_vec("Solitario-v0", 70, autoreset_mode=mode, **game)
    cards = gymnasium.make_vec(
        "Solitario-v0", 70, autoreset_mode=mode, observation="cards", copy=copy, **game
    )
    rng = np.random.default_rng(seed)
    assert np.array_equal(cards.reset(seed=seed)[0], card_observations(full.reset(seed=seed)[0]))
    for step in range(150):
        actions = np.where(rng.random(70) < 0.9, pick(full.action_masks(), rng), step % 22)
        ours, theirs = cards.step(actions), full.step(actions)
        assert ours[0] in cards.observation_space
        assert np.array_equal(ours[0], card_observations(theirs[0]))
        for row in np.flatnonzero(theirs[4].get("_final_obs", ())):
            last = card_observations(theirs[4]["final_obs"][row][None])[0]
            assert np.array_equal(ours[4]["final_obs"][row], last)


def test_the_single_env_passes_the_checker():
    check_env(make(observation="cards").unwrapped, skip_render_check=True)


def test_our_functions_and_agents_read_it():
    full = States(range(20)).step(0).step(0).observe()
    cards = card_observations(full)
    assert np.array_equal(values(cards), values(full))
    assert all(map(np.array_equal, sparse_features(cards), sparse_features(full)))
    for name in ("greedy", "ppo"):
        played = (evaluate(name, 10, 0, observation=kind).results for kind in ("cards", "full"))
        assert np.array_equal(*played)


@pytest.mark.parametrize(("byte", "value"), [(0, 0), (0, 7), (0, 9), (2, 41), (3, 12)])
def test_cards_that_show_no_position_are_refused(byte, value):
    cards = by_cards(Game(3), "recall")
    cards[np.flatnonzero(cards[:, 0] == 1)[-1] if byte < 3 else 0, byte] = value
    with pytest.raises(ValueError, match="observation"):
        sparse_features(cards[None])
