import base64
import io
import json
import re

import pytest
from PIL import Image

from helpers import DATA, WON_GAME, scripted, succeeds, wander
from released import FIRST_PPO
from solitario_env import (
    Game,
    Move,
    Rules,
    States,
    Table,
    exact_action_values,
    record,
    review,
    solve,
)
from solitario_env.analysis.mistakes import Mistake, by_estimates, decisions_of, exactly
from solitario_env.analysis.review import Review
from solitario_env.analysis.verdicts import verdict_on
from solitario_env.game.game import Positions, after
from solitario_env.search.exact import ExactSolver

KNOWN = json.loads((DATA / "endgames.json").read_text())


def value_of(game):
    return max(exact_action_values(game).values(), default=game.is_won)


def blundered():
    """Its draw halves a sure win."""
    game = Game(Table(**KNOWN[0]["start"]))
    game.play("sw")
    return game


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.slow
def test_exact_values_and_mistakes_equal_those_of_each_position(seed):
    game = wander(Game(Table(**KNOWN[seed % len(KNOWN)]["start"])), 5 + seed, seed)
    found, stages = review(game), list(Positions(game))
    assert found.values == tuple(float(value_of(stage)) for stage in stages)
    losses = {
        number: float(value_of(stage) - exact_action_values(stage)[move])
        for number, (stage, move) in enumerate(zip(stages, game.history, strict=False), 1)
    }
    assert {each.number: each.loss for each in found.mistakes} == {
        number: loss for number, loss in losses.items() if loss
    }
    assert [each.loss for each in found.mistakes] == sorted(filter(None, losses.values()))[::-1]
    for each in found.mistakes:
        assert (each.exact, each.played) == (True, game.history[each.number - 1])
        assert each.best == each.line[0]
        stage = stages[each.number - 1].copy()
        for move in each.line:
            assert float(exact_action_values(stage)[move]) == found.values[each.number - 1]
            stage.play(move)


def test_the_text_leads_with_the_mistake():
    words = " ".join(str(review(blundered())).split())
    assert re.search(
        r"Mistakes, worst first: Move 1, sw \(a draw\), took the chance of winning"
        r" from 100.0% to 50.0% \(exact\). Better: [w2]f",
        words,
    )


def test_a_whole_game_has_estimates_and_then_exact_values():
    game = record("greedy", 3)
    found, stages = review(game, 100_000), Positions(game)
    assert len(found.values) == len(game.history) + 1
    assert all(0 <= value <= 1 for value in found.values)
    assert found.values[-1] == game.is_won
    estimated = [each for each in found.mistakes if not each.exact]
    assert estimated
    assert re.search(r"\(an estimate: \d+ to \d+ points\)", str(found))
    for each in estimated:
        stage = stages[each.number - 1]
        assert each.line != (each.played,)
        assert 0 <= each.interval[0] < each.loss < each.interval[1]
        assert 0.05 <= each.loss <= found.values[each.number - 1]
        if each.played != Move.parse("sw"):
            assert found.values[each.number] == pytest.approx(
                found.values[each.number - 1] - each.loss
            )
        for move in each.line:
            stage.play(move)


def test_no_value_depends_on_the_cards_still_in_the_stock():
    start = Game(3).table
    stock = list(start.stock)
    swapped = Table([*stock[24::-1], *stock[25:]], start.waste, start.work)
    first, second = (review(wander(Game(each), 10, 0), 1) for each in (start, swapped))
    assert (first.values, first.mistakes) == (second.values, second.mistakes)


def test_other_rules_get_no_estimates():
    found = review(record("greedy", 1, ranks=7, work_piles=2), 20_000)
    assert (found.values[0], found.values[-1]) == (None, found.game.is_won)
    assert all(each.exact for each in found.mistakes)
    assert "were not judged" in str(found)


@pytest.mark.parametrize("game", [blundered(), Game(1, Rules(7)), scripted(WON_GAME)])
def test_a_notebook_shows_a_chart_and_the_text(game):
    found = review(game, 10_000)
    page = found._repr_html_()
    chart = Image.open(io.BytesIO(base64.b64decode(re.search(r'base64,(.*?)"', page)[1])))
    assert chart.format == "PNG"
    assert str(found).splitlines()[0] in page


def test_the_command_gives_them_as_json(in_tmp):
    blundered().save("game.json")
    found = json.loads(succeeds("solitario", "review", "game.json", "--json"))
    assert found.keys() >= {"format", "last_winnable", "first_lost", "line"}
    assert found["values"][0] == 1
    (mistake,) = found["mistakes"]
    assert mistake.pop("best") == mistake.pop("line") != "sw"
    assert mistake == {"number": 1, "played": "sw", "loss": 0.5, "exact": True}


@pytest.mark.slow
def test_a_lost_game_gets_a_verdict_in_words():
    def verdict(game):
        found = review(game)
        assert " ".join(str(found).split()).startswith(found.verdict)
        return found.verdict

    assert verdict(Game(3, Rules(3))) == verdict(record("greedy", 3, ranks=3)) == ""
    lost = next(deal for deal in range(50) if solve(deal, rules=Rules(4, 1)).verdict != "winnable")
    assert "could not be won" in verdict(record("greedy", lost, ranks=4, work_piles=1))
    assert "The one mistake was move 1," in verdict(record("master", lost_by_a_draw()))
    game = record(FIRST_PPO, 3)
    number, card = re.search(r"bad luck.* at move (\d+): (\w\w) took", verdict(game)).groups()
    assert str(Positions(game)[int(number)].table.waste.top) == card


def test_a_verdict_says_mostly_only_where_the_estimates_support_it():
    game = after(Game(3), ["draw"] * 3)

    def verdict(loss, exact=False, start=0.36, first_lost=3):
        mistake = Mistake(2, game.history[1], (), loss, exact)
        values = start, 0.08 + loss, 0.08, 0.0
        found = Review(game, first_lost - 1, first_lost, (), values, (mistake,), (exact,) * 4)
        return verdict_on(found)

    assert re.fullmatch(
        r"The game was lost mostly by bad luck\. The one mistake was move 2, .* from about 10% to"
        r" about 8%\. The worst draw was at move 1: .. took the chance from about 36% to about"
        r" 10%\.",
        verdict(0.02).text,
    )
    assert verdict(0.02).position == 1
    assert re.fullmatch(
        r".* mostly by mistakes\. The one mistake was move 2, .* from 33% to 8%\.",
        verdict(0.25, exact=True).text,
    )
    assert "No mistake cost as much as a point" in verdict(0.004, exact=True).text
    assert verdict(0.02, exact=True, start=0.99).text.startswith("The game was lost mostly by bad")
    assert verdict(0.02, exact=True, start=1).text.startswith("Both")  # It was a sure win.
    near_tie = verdict(0.38, start=0.8)
    assert near_tie.text.startswith("Both mistakes and bad luck played a part. The one mistake")
    assert near_tie.position == 1

    def without_mistakes(*values, first_lost=3):
        return verdict_on(Review(game, first_lost - 1, first_lost, (), values, (), (True,) * 4))

    assert re.search(r"by bad luck.* from 70% to 30%", without_mistakes(0.2, 0.7, 0.3, 0).text)
    late_draw = without_mistakes(0.2, 0.7, 0.6, 0, first_lost=1)
    assert (late_draw.position, "already lost by move 1" in late_draw.text) == (1, True)
    assert "and sees a chance of 76%" in without_mistakes(0.5, 0.4, 0.6, 0.76).text


@pytest.mark.slow
@pytest.mark.parametrize("deal", [2, 4])
def test_a_verdict_names_the_worst_mistake_and_no_figure_above_100(deal):
    found = review(record("greedy", deal), 100_000)
    text, position = verdict_on(found)
    assert f"was move {found.mistakes[0].number}," in text
    assert position == found.mistakes[0].number - 1
    assert "points" not in text
    assert "mostly by bad luck" not in text


def test_bad_luck_is_not_blamed_for_a_game_that_was_lost_before_the_judged_moves():
    found = review(record("random", 5, ranks=8), 3000)
    assert found.values[found.first_lost - 1] is None
    assert f"by move {found.first_lost}, among the moves that could not be judged" in found.verdict


def lost_by_a_draw():
    """One of the two orders of its stock is lost after that draw."""
    games = (Game(States(blundered().start).shuffled(seed).game(0).table) for seed in range(9))
    drawn = (after(game, ["sw"]) for game in games)
    return next(game for game in drawn if solve(game).verdict == "unwinnable")


@pytest.mark.slow
def test_rollouts_find_the_costly_mistakes_that_the_exact_search_finds():
    named = real = costly = found = 0
    for deal in range(60):
        turns = [
            t for t in decisions_of(record("greedy", deal))[::-1] if len(t.game.table.stock) == 6
        ]
        truth = {m.number: m.loss for m in exactly(ExactSolver(turns[-1].deal, 10**7), turns)[1]}
        estimated = {each.number for each in by_estimates(turns)[1]}
        large = {number for number, loss in truth.items() if loss >= 0.1}
        named, real = named + len(estimated), real + len(estimated & truth.keys())
        costly, found = costly + len(large), found + len(large & estimated)
    assert real >= 0.75 * named > 0
    assert found >= 0.75 * costly > 0
