import jax
import numpy as np
import pytest

from helpers import WON_GAME, scripted
from solitario_env import OBSERVATION_FIELDS, Game, Rules, States, make_jax_env
from solitario_env.jax_env.stuck import stuck_table

pytestmark = pytest.mark.slow
GAMES = 200
KEYS = jax.random.split(jax.random.key(0), GAMES)
step = jax.jit(lambda env, states, actions: jax.vmap(env.step)(states, actions))


def is_same(one, other):
    return all(jax.tree.leaves(jax.tree.map(np.array_equal, one, other)))


def test_a_masked_or_unknown_action_only_counts_as_a_step():
    env = make_jax_env(max_episode_steps=3)
    first = states = env.from_starts([0] * GAMES)
    masked = np.flatnonzero(~first.legal_action_mask[0])
    actions = np.resize([*masked, -1, -22, 22, 32, 2**31 - 1], GAMES)
    for steps in (1, 2, 3):
        states = step(env, states, actions)
        assert np.array_equal(states.observation, first.observation)
        assert np.array_equal(states.legal_action_mask, first.legal_action_mask)
        assert (states.rewards.any(), states.truncated.all()) == (False, steps == 3)
    assert is_same(step(env, states, 0 * actions), states)


def rollout(env, steps):
    @jax.jit
    def run(env):
        def advance(states, _):
            states = jax.vmap(env.step)(states, states.legal_action_mask.argmax(axis=1))
            return states, (states.observation, states.legal_action_mask, states.terminated)

        return jax.lax.scan(advance, jax.vmap(env.init)(KEYS), length=steps)[1]

    return map(np.asarray, run(env))


def test_automatic_resets_give_new_fair_deals():
    observations, masks, ended = rollout(make_jax_env(ranks=2, view="open", autoreset=True), 600)
    dealt = States.sample(observations[ended], 0)
    assert len(dealt) > 5000
    assert np.array_equal(dealt.observe("open"), observations[ended])
    assert np.array_equal(dealt.masks, masks[ended])
    assert not dealt.scores.any()

    def places(rows):
        """Each card's place in the deal."""
        stock, waste, work = (
            np.rint(40 * rows[:, OBSERVATION_FIELDS[name].slice]).astype(int)
            for name in ("stock", "waste", "work")
        )
        found = 45 - stock[:, :8]
        np.put_along_axis(found, np.c_[work[:, :4], waste[:, :1]] - 1, np.arange(5), axis=1)
        return found

    deals = places(observations.swapaxes(0, 1)[ended.T])
    for pairs in (8 * deals + np.arange(8), 8 * deals[1:] + deals[:-1]):
        counts = np.bincount(pairs.ravel())
        assert len(counts) == 64
        assert ((counts - counts.mean()) ** 2 / counts.mean()).sum() < 120  # chi-squared


def test_resets_draw_from_the_deals_with_their_history():
    moved = Game(42)
    moved.play("32")
    observations, masks, ended = rollout(make_jax_env(deals=[7, moved], autoreset=True), 150)
    starts = States([7, moved])
    assert not np.array_equal(starts.masks, States([7, moved.table]).masks)
    shown, expected = (
        np.c_[observations[ended], masks[ended]],
        np.c_[starts.observe(), starts.masks],
    )
    assert np.array_equal(np.unique(shown, axis=0), np.unique(expected, axis=0))


@pytest.mark.parametrize("view", ["recall", "table"])
def test_shuffled_keeps_what_is_shown_and_forgets_the_rest(view):
    env, game = make_jax_env(view=view), States(scripted(WON_GAME, 30))
    shuffled = jax.jit(jax.vmap(env.shuffled))
    alike = States.sample(game.observe(view).repeat(GAMES, 0), 0)
    one, other = (shuffled(env.from_starts(each), KEYS) for each in (alike, alike[::-1]))
    assert is_same(one._position, other._position)
    assert np.array_equal(step(env, one, np.full(GAMES, -1)).observation, alike.observe(view))
    drawn = step(env, one, np.zeros(GAMES, int)).observation[:, OBSERVATION_FIELDS["waste"].slice]
    assert len(np.unique(drawn[:, 0])) >= len(game.game(0).table.stock)


def test_the_table_is_small_and_an_argument_when_the_env_is():
    env = make_jax_env()
    assert sum(each.nbytes for each in stuck_table()) < 30_000
    state = jax.eval_shape(env.init, KEYS[0])
    constants = jax.make_jaxpr(lambda env, state: env.step(state, 0))(env, state).consts
    assert max(np.size(each) for each in constants) < 500


@pytest.mark.parametrize(
    ("call", "why"),
    [
        (lambda: make_jax_env(ranks=11), "ranks"),
        (lambda: make_jax_env(view="x-ray"), "view"),
        (lambda: make_jax_env(on_illegal="raise"), "on_illegal"),
        (lambda: make_jax_env(max_episode_steps=None), "max_episode_steps"),
        (lambda: make_jax_env(autoreset="yes"), "autoreset"),
        (lambda: make_jax_env().from_starts([]), "empty"),
        (lambda: make_jax_env().from_starts([Game(0, Rules(5))]), "Rules"),
        (lambda: make_jax_env().step(None, [0, 0]), "jax.vmap"),
        (lambda: make_jax_env().step(None, 0.0), "one integer"),
    ],
)
def test_a_bad_argument_is_named(call, why):
    with pytest.raises(ValueError, match=why):
        call()
