from dataclasses import replace

import pytest

from helpers import STUCK_GAME, VALIDATION, WON_GAME, press, scripted
from solitario_env import (
    Game,
    Move,
    Rules,
    States,
    exact_action_values,
    play,
    record,
    replay,
    review,
)
from solitario_env.analysis.advice import _RACE, advice_for
from solitario_env.game.game import Positions, after
from solitario_env.game.moves import is_rearrangement
from solitario_env.interactive.controller import Controller
from solitario_env.view.text import line_words, percent


@pytest.mark.slow
def test_late_advice_is_the_exact_truth():
    games = [record("greedy", VALIDATION + deal) for deal in range(12)]
    late = [each for game in games for each in Positions(game) if 0 < len(each.table.stock) <= 4]
    lines = []
    for game in late:
        advice = advice_for(game)
        assert advice.exact
        assert advice.options[0].chance == float(max(exact_action_values(game).values()))
        for line, chance in advice.options:
            assert chance == float(exact_action_values(after(game, line[:-1]))[line[-1]])
        lines.append(advice.options[0].line)
    assert max(map(len, lines)) > 1


@pytest.mark.slow
def test_advice_does_not_see_the_stock():
    for moves in range(0, 60, 6):
        game = scripted(WON_GAME, moves)
        shuffled = States(game).shuffled(moves).game(0)
        assert shuffled.table != game.table
        one, other = (dict(advice_for(each).options) for each in (game, shuffled))
        assert one == pytest.approx(other, abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("start", [Game(WON_GAME["deal"]), Game(3, Rules(5, 2))], ids=repr)
def test_following_the_hints_ends_the_game(start):
    controller = Controller(start.copy())
    for _ in range(300):
        controller.hint()
        if controller.hinted:
            controller.play(next(iter(controller.hinted)))
    assert controller.game.is_won or controller.game.is_stuck


@pytest.mark.slow
def test_a_hint_leads_with_the_move_of_the_agent_given():
    widget = play(42, agent=lambda observations, masks: masks.argmax(axis=1))
    press(widget, "h")
    assert widget.message.startswith("Hint: draw. By the odds: ")


@pytest.mark.parametrize(
    ("chance", "exact", "shown"),
    [(0, True, "0%"), (0, False, "<1%"), (0.996, True, ">99%"), (1, True, "100%")],
)
def test_only_a_certainty_shows_as_one(chance, exact, shown):
    assert percent(chance, exact) == shown


@pytest.mark.slow
def test_a_replay_goes_through_a_review():
    game = record("greedy", VALIDATION + 1)
    found = review(game)
    widget = replay(game, found)
    widget.position = found.first_lost
    assert f"{found.first_lost} of {len(game.history)} moves played" in widget.message
    assert widget.game.history == game.history[: found.first_lost]
    widget.position = 10**6
    assert widget.game.history == game.history
    assert len(found.mistakes) > 1
    for mistake in sorted(found.mistakes, key=lambda each: -each.number):
        press(widget, "ArrowUp")
        assert widget.position == mistake.number - 1
        assert "Better: " in widget.message
    press(widget, "w", "End")
    assert widget.game.is_won
    press(widget, "w", "Home", "ArrowRight", "p", " ", " ")
    taken_up = widget.game.history
    assert taken_up == (game.history[0], Move.parse("draw"), Move.parse("draw"))
    press(widget, "b")
    assert widget.game.history == game.history[:1]
    press(widget, "End", "p", "u", "b", "Home", "ArrowRight", "p")
    assert widget.game.history == taken_up

    widget, worst = replay(game, found), found.mistakes[0]
    assert widget.message.startswith(found.verdict)
    assert widget._controls["chance"].endswith("(an estimate)")
    press(widget, "v")
    assert widget.position == worst.number - 1
    assert f"Move {worst.number} is a mistake" in widget.message
    chance = widget._controls["chance"]
    press(widget, "b")
    assert "may differ" in widget.message
    press(widget, "End")
    assert widget._controls["chance"].startswith(chance)
    assert widget.game.history == game.history[: worst.number - 1] + worst.line
    press(widget, "b", "End")
    assert widget._controls["chance"] == "Chance of winning: 0% (exact)"


@pytest.mark.slow
def test_the_replay_of_a_deal_that_cannot_be_won_says_so_and_has_no_dead_button():
    game = record("greedy", 7)
    widget = replay(game, replace(review(game), mistakes=()))
    assert widget.message.startswith("This game could not be won")
    assert "no line wins from here" in widget.message
    assert all(button["is_enabled"] for button in widget._controls["buttons"])


@pytest.mark.slow
def test_a_hint_shows_one_of_equal_choices_and_says_when_all_is_lost():
    sure, lost = (
        next(each for each in positions if len(advice_for(each).options) > 1)
        for positions in (
            list(Positions(scripted(WON_GAME)))[-2::-1],
            [each for each in Positions(scripted(STUCK_GAME)) if len(each.table.stock) < 3],
        )
    )
    for game, words in ((sure, "Other moves are as good"), (lost, "can no longer be won")):
        (controller := Controller(game, style="spanish")).hint()
        assert len(controller.hinted) == 1
        assert words in controller.message
        assert "(" not in controller.message


@pytest.mark.slow
def test_the_review_of_another_deal_with_the_same_moves_is_refused():
    one, other = (after(Game(deal, Rules(3, 1)), ["draw"]) for deal in (1, 2))
    with pytest.raises(ValueError, match="review must be that of <Game: deal 1"):
        replay(one, review(other))


def test_play_takes_a_game_or_its_file_and_leaves_it_alone(in_tmp):
    game = scripted(WON_GAME, 3)
    for name in ("game.json", "plain"):
        game.save(name)
    for start in (game, "game.json", "plain", in_tmp / "plain"):
        widget = play(start)
        press(widget, " ")
        assert (widget.game.history[:-1], len(game.history)) == (game.history, 3)
    with pytest.raises(FileNotFoundError, match=r"lost\.json"):
        play("lost.json")
    with pytest.raises(ValueError, match="the game has Rules"):
        play(Game(3), Rules(ranks=5))


def test_a_widget_is_displayed_with_a_still_picture_by_its_own_hook(monkeypatch):
    """IPython prefers this hook, and that of ipywidgets 7 knows no picture."""
    shown = []
    monkeypatch.setattr(
        "solitario_env.interactive.widgets._display", lambda data, **_: shown.append(data)
    )
    play(42)._ipython_display_()
    assert shown[0].keys() >= {"image/jpeg", "application/vnd.jupyter.widget-view+json"}
    assert shown[0]["image/jpeg"] in shown[1]["text/html"]


@pytest.mark.slow
def test_a_lost_game_stays_lost_where_only_work_cards_can_move():
    games = [record("greedy", deal) for deal in range(12)]
    late = [each for game in games if not game.is_won for each in Positions(game)]
    stalled = [
        game
        for game in late
        if not game.is_stuck and all(map(is_rearrangement, game.legal_moves()))
    ]
    lost = [game for game in stalled if not any(exact_action_values(game).values())]
    assert lost
    for game in lost:
        controller = Controller(game)
        assert controller.coach.chance(game) == "Chance of winning: 0% (exact)"
        controller.hint()
        assert set(controller.hinted) <= set(game.legal_moves())


def test_a_hint_promises_no_number_of_moves():
    line = tuple(map(Move.parse, ["32", "23", "32"]))
    assert "and later" in line_words(Game(42), line, "french")


@pytest.mark.slow
def test_where_the_exact_search_would_keep_the_player_waiting_the_coach_estimates(monkeypatch):
    game = next(each for each in Positions(scripted(WON_GAME)) if len(each.table.stock) == 8)
    monkeypatch.setattr("solitario_env.analysis.advice._EFFORT_BEFORE_A_RACE", 1)
    monkeypatch.setattr("solitario_env.analysis.advice._RACE", _RACE._replace(effort=1))
    advice = advice_for(game)
    assert not advice.exact
    assert all(0 <= option.chance <= 1 for option in advice.options)
