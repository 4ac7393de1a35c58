import json
import pickle
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import VIEWS, games, seeds, succeeds, with_unseen_shuffled
from solitario_env import (
    ACTIONS,
    Game,
    Move,
    PolicyError,
    Rules,
    Table,
    action_mask,
    card_observations,
    describe,
    evaluate,
    make_text_policy,
    observe,
    record,
)

#: In it, w2 3f w3 is allowed: 5H goes on 6C, AS goes home, and KD takes the empty pile.
POSITION = Table(
    "2C 3C 4C 5C 7C JC QC 2D 3D 4D 5D 6D 7D JD QD AH 2H 3H 4H 6H 7H JH QH KH 2S 3S 4S 5S 6S 7S JS",
    "QS KD 5H",
    ["KC", "6C", "AS", "KS"],
    ["AC", "AD", "", ""],
)


def text_of(game, view="recall"):
    return describe(observe(game, view), action_mask(game))


def read_back(text):
    """The game that a description shows, and its allowed moves."""

    def cards(label):
        found = re.findall(rf"^{label}.*: (.*)$", text, re.MULTILINE)
        return [[] if line == "none" else line.split() for line in found]

    ranks = re.search("The ranks are (.*?),", text)[1].split()
    work, (waste,), (tops,) = cards("Work pile"), cards("Waste"), cards("Top cards")
    heights = {top[1]: ranks.index(top[0]) + 1 for top in tops}
    homes = [[rank + suit for rank in ranks[: heights.get(suit, 0)]] for suit in "CDHS"]
    if unseen := cards("Unseen"):
        size = int(re.search(r"Stock: (\d+) cards", text)[1])
        stock, waste = unseen[0][:size], unseen[0][size:] + waste
        assert f"Waste ({len(waste)} cards)" in text
    else:
        (stock,) = cards("Stock")
    piles = [" ".join(pile) for pile in (stock[::-1], waste, *work, *homes)]
    table = Table(*piles[:2], piles[2:-4], piles[-4:])
    allowed = re.sub(r" \(.*?\)", "", re.search(r"Allowed now: (.*)\.", text)[1]).split(", ")
    moves = [Move.parse(move) for move in allowed if move != "nothing"]
    return Game(table, Rules(len(ranks), len(work))), moves


@given(games(), st.sampled_from(VIEWS))
def test_the_observation_can_be_rebuilt_from_the_text_alone(game, view):
    rebuilt, moves = read_back(text_of(game, view))
    np.testing.assert_array_equal(observe(rebuilt, view), observe(game, view))
    assert [move in moves for move in ACTIONS] == action_mask(game).tolist()
    by_cards = card_observations(observe(game, view)[None])[0]
    assert describe(by_cards, action_mask(game)) == text_of(game, view)


@given(games(), st.sampled_from(["recall", "table"]), seeds)
def test_outside_the_open_view_it_does_not_tell_the_hidden_order(game, view, seed):
    mask, other = action_mask(game), with_unseen_shuffled(game, view, seed)
    assert describe(observe(other, view), mask) == describe(observe(game, view), mask)


def test_what_is_no_observation_or_no_mask_of_it_is_refused():
    game = Game(1)
    with pytest.raises(ValueError, match="observations are rows"):
        describe(observe(game)[None], action_mask(game))
    with pytest.raises(ValueError, match="illegal"):
        describe(observe(game), np.ones(22, bool))


def first_turn(answer, view="recall"):
    """The moves that a policy plays from one answer, and whether it had to fall back."""
    game, asked = Game(POSITION), []
    policy = make_text_policy(lambda prompt: asked.append(prompt) or answer)
    while len(asked) < 2:
        fallbacks = policy.counts["fallbacks"]
        (action,) = policy(observe(game, view)[None], action_mask(game)[None])
        game.play(ACTIONS[action])
    assert asked[0] == text_of(Game(POSITION), view)
    return " ".join(map(str, game.history[:-1])), fallbacks


@pytest.mark.parametrize(
    "answer",
    [
        "w2 3f w3 draw",
        "W2, 3F, W3, d",
        "Moves: waste 2; 3 -> f; w>3; sw",
        "I think 3f is fine, and 12 is bad.\n\nMoves: w2, 3f, w3, draw\nThat is before the draw.",
        "**Moves:** `w2`, `3f`, `w3`, **draw**",
        "### Answer:\n- w2\n- 3f\n- w3\n- draw",
        "1. w2\n2. 3f\n3. w3\n4. Draw",
        "1. w2 2. 3f 3. w3 4. draw",
        "Move 1: w2\nMove 2: 3f\nMove 3: w3\nMove 4: draw",
        "First w2. Then 3f. Next w3. Finally draw.",
        "<think>Moves: 3f, draw</think>\nw2 -> 3f -> w3 -> draw",
        "```\nw2\n3f\nw3\ndraw\n```",
        r"The answer is $\boxed{w2, 3f, w3, draw}$.",
        "w2 (5H to pile 2), 3f (AS to its foundation), w3 (KD to pile 3), draw",
        "Move the 5H to pile 2, the AS to its foundation and the KD to pile 3, then draw a card.",
        "5♥ onto 6♣, ace of spades to the foundation, rey de oros to an empty pile, draw",
        "5H from the waste to work pile 2, pile 3 to foundation, waste to pile 3, draw",
        "w2, 3f, w3, draw, w1, 12",
        "Moves: w\u20132, AS to the spade foundation, $w \\to 3$, draw",
        "Moves: w2, 3f, w3, draw\nNot 1f, since it blocks.",
        "Moves: w2, 3f, w3, draw. This frees a pile.",
        "Moves:\n\n1. w2\n2. 3f - this frees a pile\n3. w3\n4. Draw\n\n12 would be bad.",
        "<answer>\nMoves: w2, 3f, w3, draw\n</answer>",
        r"Answer: $\boxed{\text{w2, 3f},\ w \rightarrow 3, draw}$",
        "<|channel|>analysis<|message|>Moves: 12<|end|><|channel|>final<|message|>w2 3f w3 d",
        "Moves: ['w2', '3f', 'w3', 'draw']",
        "Moves: (w2, 3f, w3, draw)",
    ],
)
@pytest.mark.parametrize("view", ["recall", "table"])
def test_answers_are_read_as_models_write_them(answer, view):
    assert first_turn(answer, view) == ("w2 3f w3 sw", 0)


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "I'd rather not.",
        "w1, 3f",
        "KD to pile 2",
        "8H to 2",
        "w7",
        None,
        "fw, w2",
        "Moves: the waste to the second pile, 3f",
        "1. five to pile 2\n2. 3f",
        "3f looks early. I'll play w2, 3f, w3 and draw.",
    ],
)
def test_an_answer_with_no_allowed_move_plays_the_first_allowed_action(answer):
    assert first_turn(answer) == ("sw", 1)


@pytest.mark.parametrize("answer", ["w2", "w2, w1, 3f"])
def test_it_asks_again_when_the_allowed_moves_of_an_answer_run_out(answer):
    assert first_turn(answer) == ("w2", 0)


@given(st.text() | st.lists(st.sampled_from(["w", "2", " to ", "5H", ":", "\n", "."])).map("".join))
def test_no_answer_ends_a_rating(answer):
    assert evaluate(make_text_policy(lambda _: answer), 1, 0, ranks=2).cut_off_rate == 0


def last_allowed(prompt):
    """A stub that names its card, and has nothing to say where it can only draw."""
    named = re.findall(r"\((\w\w to .*?)\)", prompt)
    return f"Moves: {named[-1]}" if named else "Hmm."


def test_the_text_is_enough_to_play_from_and_the_result_counts_the_fallbacks(in_tmp):
    policy = pickle.loads(pickle.dumps(make_text_policy(last_allowed)))
    result = evaluate(policy, 3, 0, ranks=4)
    games = [record(lambda _, masks: 21 - masks[:, ::-1].argmax(1), x, ranks=4) for x in range(3)]
    assert result.results["steps"].tolist() == [len(game.history) for game in games]
    draws, moves = 3 * 11, result.results["steps"].sum()
    assert result.fallback_rate == draws / moves
    assert f"no allowed move in {draws} of {moves} answers" in str(result)
    assert evaluate("greedy", 1).fallback_rate is None

    (in_tmp / "mute.py").write_text(
        "import solitario_env\npolicy = solitario_env.make_text_policy(lambda prompt: '')\n"
    )
    flags = "--deals", "puzzles", "--games", 3, "--json"
    summary = json.loads(succeeds("solitario", "eval", "mute.py", *flags))
    assert summary["agents"][0]["fallback_rate"] == 1


def test_what_is_no_function_or_gives_no_text_is_named():
    with pytest.raises(ValueError, match="ask must be a function"):
        make_text_policy("gpt")
    with pytest.raises(PolicyError, match="an answer must be text, not list"):
        evaluate(make_text_policy(lambda _: [{"generated_text": "w2"}]), 1)
