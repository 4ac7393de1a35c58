"""An answer is read only where it is marked."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from solitario_env import ACTIONS, Game, action_mask, describe, observe
from solitario_env.game.answers import steps_in, text_of_step


def read(answer):
    return " ".join(map(text_of_step, steps_in(answer)))


@pytest.mark.parametrize(
    ("answer", "moves"),
    [
        (r"12 is bad. The answer is \(\boxed{3f}\).", "3f"),
        ("<reasoning>Candidate moves: 12.</reasoning>\n<answer>3f</answer>\nI avoided w1.", "3f"),
        ("Moves: 3f, draw\n\nExplanation of the moves: 12 is not useful.", "3f draw"),
        ("Moves: 3f, draw\n\nNext moves: w1 may follow.", "3f draw"),
        *((f"Moves: w {arrow} 1. Then draw", "w1 draw") for arrow in ("→", "=>", "⇒", "⟶")),
        ("Moves: \u20183f\u2019, \u2018draw\u2019", "3f draw"),
        (r"Moves: \(3f\), draw", "3f draw"),
        ("12 不好。\nMoves\uff1a3f", "3f"),
        ("analysisI think 12 is bad.assistantfinalMoves: 3f", "3f"),
        ("Moves: 12\r\nNo, better:\r\nMoves: 3f\r\n", "3f"),
        ("Moves: 12\n</think>\n3f", "3f"),
        ("<answer>3f", "3f"),
        ("Moves: 12. Then draw", "12 draw"),
        ("Moves: 3f, 11, 99, f1", "3f 11 99 f1"),
        ("Moves: 3f<|im_end|>", "3f"),
        ("Moves: 3f (AS to its foundation), draw (draw a card). That is safe.", "3f draw"),
        ("Moves:\n\n1. 3f\n\n2. w1\n\n3. draw\n\n12 was worse.", "3f w1 draw"),
        ("Moves:\n3f\nw1\n\n12", "3f w1"),
        ("Moves: 3f,\nw1, draw", "3f w1 draw"),
        ("<answer>Moves: 3f</answer>", "3f"),
        ("Answer: Moves: 3f", "3f"),
        (r"\boxed{\text{Moves: 3f, draw}}", "3f draw"),
    ],
)
def test_a_marked_answer_is_read(answer, moves):
    assert read(answer) == moves


@pytest.mark.parametrize(
    "answer",
    [
        '{"reasoning": "12 is bad", "move": "3f"}',
        "Instead of w1, I play 3f.",
        "Available moves: draw, w1, 3f\nI pick w1.",
        "<think>What about 12? That is bad because it blo",
        "<think>Perhaps\nMoves: 12",
        "<think><reflection>No.</reflection>\nMoves: 12",
        "analysisPerhaps\nMoves: 12",
        "Moves: 12\n</think>",
        "Sorry, I cannot draw any conclusion.",
        "Moves: 12\nMoves: I give up.",
        "Moves: 12 is bad, so 3f",
        "Moves: 12 or 3f",
        "Moves: 12 (or 3f)",
        "Moves: 12. No, wait: 3f.",
        "Moves: 12. Actually no, draw.",
        "Moves: 12. Wait, better is waste to 1.",
        "Moves: 12 - no wait, 3 to f",
        "Moves: 12 (bad, so instead draw)",
        "Moves: draw (or rather 3 to f)",
        "Moves:\n- 12 - bad\n- w1 - bad\n- 3f - best\n\nI choose 3f.",
        "Moves:\n1. 3f\n   This frees a pile.\n2. w1",
        "Moves: 12\nAnswer: \\boxed{3f, dr",
        "Moves:\nThe move 12 is bad.",
        describe(observe(Game(3)), action_mask(Game(3))),
    ],
    ids=lambda answer: answer[:30],
)
def test_anything_else_is_unread(answer):
    assert read(answer) == ""


@pytest.mark.parametrize(
    "piece", ["-", "\n", " ", "I play 3f. ", "<think>", "\\boxed{", "Moves:", "*"]
)
@pytest.mark.parametrize("start", ["", "Moves: ", "<answer>"])
def test_a_very_long_answer_is_unread(start, piece):
    """A reader whose time grew with the square of the length would take minutes."""
    assert read(start + piece * (200_000 // len(piece))) == ""


WORDS = st.sampled_from(
    [
        *("w1", "12", "3f", "draw", "7H to JS", "then", "is bad", "I play", "my moves:", "answer"),
        *(",", ".", " -", "(", ")", "**", "}", "→", "\n", "\n\n", "\n- ", "\n1. ", "不好"),
    ]
)
prose = st.lists(WORDS, max_size=12).map(" ".join)
thought = st.lists(WORDS | st.sampled_from(["\nMoves:", "\\boxed{12}", "<answer>"])).map(" ".join)
reasoning = prose | st.builds("<think>{}</think>{}".format, thought, prose)
MARKS = "\nMoves: {}\n", "\n**Answer:** {}\n", "<answer>{}</answer>", " $\\boxed{{{}}}$"


@settings(max_examples=300)
@given(
    before=reasoning,
    mark=st.sampled_from(MARKS),
    moves=st.lists(st.sampled_from([str(move) for move in ACTIONS[1:]]), min_size=1, max_size=14),
    later=reasoning | thought.map("<think>{}".format),
)
def test_no_reasoning_around_a_marked_answer_changes_its_moves(before, mark, moves, later):
    assert read(before + mark.format(", ".join(moves)) + later) == " ".join(moves)
