from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np

from helpers import assert_same, make
from solitario_env import ACTIONS, Deck, Move, Table, observe


def together(work):
    with ThreadPoolExecutor(4) as threads:
        return list(threads.map(lambda _: work(), range(4)))


def test_threads_that_share_a_vector_env_take_turns():
    how = {"allow_repeats": True, "autoreset_mode": "same_step", "max_episode_steps": 700}
    shared, alone = (gymnasium.make_vec("Solitario-v0", 220, ranks=4, **how) for _ in "12")
    shared.reset(seed=0), alone.reset(seed=0)
    actions = np.arange(220) % 22  # The same at each step, so that the order of turns is no matter.
    together(lambda: [shared.step(actions)[1] for _ in range(500)])
    for _ in range(2000):
        alone.step(actions)
    assert_same(shared.step(actions), alone.step(actions))


def test_threads_that_share_a_single_env_lose_no_move():
    env = make(allow_repeats=True).unwrapped
    env.reset(options={"deal": Table(stock=Deck.numbered(1))})
    draw, lay, there, back = (ACTIONS.index(Move.parse(move)) for move in ("sw", "w1", "12", "21"))
    env.step(draw), env.step(lay)
    played = together(
        lambda: sum(not env.step(each)[4]["illegal"] for each in [there, back] * 3000)
    )
    assert len(env.game.history) == 2 + sum(played)
    assert np.array_equal(env.step(ACTIONS.index(Move.parse("34")))[0], observe(env.game))
