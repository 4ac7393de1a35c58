import functools
import json
from itertools import pairwise

import pytest

from helpers import VALIDATION, WON_GAME, make, scripted, wander
from released import FIRST_PPO
from solitario_env import ACTIONS, Game, Rules, Table, action_mask, record, review, solve
from solitario_env.analysis.hindsight import hindsight
from solitario_env.analysis.review import Review
from solitario_env.game.game import Positions
from solitario_env.game.rules import REVIEW_EFFORT
from solitario_env.game.table import pile_texts


@functools.cache
def _verdict(table):
    return solve(Game(Table(**json.loads(table)), Rules(5, 2))).verdict


def verdict_of(game):
    """Many lines lead to one position, which is solved once."""
    return _verdict(json.dumps(pile_texts(game.table)))


def is_allowed_lately(stages):
    """Whether the env allows the work-to-work moves that lead up to the last stage."""
    for before, after in reversed(list(pairwise(stages))):
        if not str(after.history[-1]).isdigit():
            break
        if not action_mask(before)[ACTIONS.index(after.history[-1])]:
            return False
    return True


def is_winnable_in_the_env(game):
    """Try every series of allowed work-to-work moves, and then every other move."""
    for action in action_mask(game).nonzero()[0]:
        after = game.copy()
        after.play(ACTIONS[action])
        shuffles = str(ACTIONS[action]).isdigit()
        if is_winnable_in_the_env(after) if shuffles else verdict_of(after) == "winnable":
            return True
    return game.is_won


@pytest.mark.parametrize("deal", range(40))
@pytest.mark.slow
def test_it_finds_what_solving_every_position_finds(deal):
    game = wander(Game(deal, Rules(5, 2)), 5 + 2 * deal, deal)
    stages = list(Positions(game))
    verdicts = list(map(verdict_of, stages))
    winnable = [at for at, verdict in enumerate(verdicts) if verdict == "winnable"]
    lost = [at for at, verdict in enumerate(verdicts) if verdict == "unwinnable"]
    found = Review(game, *hindsight(game, REVIEW_EFFORT))  # Its values would take far longer.
    assert found.first_lost == min(lost, default=None)
    if winnable and is_allowed_lately(stages[: winnable[-1] + 1]):
        winnable = [next(at for at in reversed(winnable) if is_winnable_in_the_env(stages[at]))]
    assert found.last_winnable == max(winnable, default=None)
    if winnable:
        for move in found.line:
            stages[found.last_winnable].play(move)
        assert stages[found.last_winnable].is_won


@pytest.mark.slow
def test_it_names_the_move_and_says_that_it_is_hindsight():
    game = Game(VALIDATION)
    for _ in range(35):
        game.play("draw")
    found = review(game)
    words = " ".join(str(found).split())
    assert found.first_lost == found.last_winnable + 1
    assert f"First proven lost: after move {found.first_lost}. That move, sw," in words
    assert "hindsight" in words
    assert f"{' '.join(map(str, found.line[:8]))} ... ({len(found.line)} moves)" in words


def test_a_won_game_needs_no_line():
    game = scripted(WON_GAME)
    found = review(game)
    assert (found.last_winnable, found.first_lost, found.line) == (len(game.history), None, ())


def test_it_claims_nothing_that_it_could_not_prove():
    found = review(wander(Game(VALIDATION), 5, 0), effort=1)
    assert (found.last_winnable, found.first_lost, found.line) == (None, None, ())
    assert "No position was proven lost. No position was proven winnable." in str(found)


@pytest.mark.parametrize("deal", [1, 34, 39])
def test_it_reports_all_that_it_proved_though_some_positions_stay_unknown(deal, monkeypatch):
    proofs = {"winnable": [], "unwinnable": [], "unknown": []}

    def noting(game, effort):
        solution = solve(game, effort)
        proofs[solution.verdict].append(len(game.history))
        return solution

    monkeypatch.setattr("solitario_env.analysis.hindsight.solve", noting)
    found = review(record("greedy", deal), 3000)
    assert proofs["unknown"]
    assert found.last_winnable == max(proofs["winnable"], default=None)
    assert found.first_lost <= min(proofs["unwinnable"])


@pytest.mark.slow
@pytest.mark.parametrize("deal", [18, 29, 118])
def test_the_history_and_then_the_line_play_in_the_default_env(deal):
    game = record(FIRST_PPO, VALIDATION + deal)
    found, env = review(game, 200_000), make(on_illegal="raise")
    env.reset(options={"deal": game.start})
    for move in (*game.history[: found.last_winnable], *found.line):
        info = env.step(ACTIONS.index(move))[-1]
    assert info["is_success"]
