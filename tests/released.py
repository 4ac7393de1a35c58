"""Digests of what a release does, through the public API alone, so that any release can run them.

`tests/data/format_1/digests.json` holds the digests of the first release, commit 204409f.
"""

import hashlib
from pathlib import Path

import gymnasium
import numpy as np

from solitario_env import Game, Rules, record, solve

VALIDATION = 20_000_000_000
#: The `ppo` that releases 0.1 to 0.3 shipped. Its games never change.
FIRST_PPO = Path(__file__).parent / "data" / "ppo_original.safetensors"
GAMES = {"random": 40, "greedy": 40, "ppo": 40}


def digest(parts):
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(part.tobytes() if isinstance(part, np.ndarray) else str(part).encode())
    return hashed.hexdigest()[:16]


def scripted_actions(masks, step):
    """Allowed actions that vary from step to step, with no generator whose stream could change."""
    return (masks * ((np.arange(22) * 7 + step * step) % 23 + 1)).argmax(axis=-1)


def vector_steps(envs, steps):
    for step in range(steps):
        *arrays, infos = envs.step(scripted_actions(envs.unwrapped.action_masks(), step))
        yield from (*arrays, infos["action_mask"], infos["deal"], infos["score"])


def single_steps(env, steps):
    for step in range(steps):
        observation, *outcome, info = env.step(scripted_actions(env.unwrapped.action_masks(), step))
        yield from (observation, outcome, info["action_mask"], info["deal"], env.render())
        if outcome[1] or outcome[2]:
            yield env.reset()[0]


def sb3_steps(envs, steps):
    for step in range(steps):
        *arrays, infos = envs.step(scripted_actions(envs.action_masks(), step))
        yield from arrays
        yield [(info["episode"]["r"], info["episode"]["l"]) for info in infos if "episode" in info]


def episodes(ranks, work_piles):
    for view in ("recall", "table", "open"):
        for allow_repeats, reward in ((False, "cards"), (True, "win")):
            arguments = {"view": view, "allow_repeats": allow_repeats, "reward": reward}
            envs = gymnasium.make_vec(
                "Solitario-v0", 16, ranks=ranks, work_piles=work_piles, **arguments
            )
            yield envs.reset(seed=5)[0]
            yield from vector_steps(envs, 200)


def games(agent):
    for deal in range(VALIDATION, VALIDATION + GAMES[agent]):
        yield record(FIRST_PPO if agent == "ppo" else agent, deal).history


def verdicts():
    """The docs promise no particular line, only that it wins."""
    for rules in (Rules(), Rules(6, 2)):
        for deal in range(VALIDATION, VALIDATION + 25):
            solution, game = solve(deal, 200_000, rules=rules), Game(deal, rules)
            for move in solution.moves:
                game.play(move)
            yield str(solution.verdict), game.is_won


RECIPES = {
    **{
        f"episodes, {ranks} ranks on {piles} piles": lambda r=ranks, p=piles: episodes(r, p)
        for ranks, piles in ((10, 4), (10, 2), (6, 3), (3, 1))
    },
    **{f"games of {agent}": lambda agent=agent: games(agent) for agent in GAMES},
    "verdicts": verdicts,
}
