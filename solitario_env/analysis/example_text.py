"""An `Example` of a diagnosis in words, for a terminal, a notebook and a replay."""

import html
import textwrap
from itertools import takewhile
from typing import Any

from solitario_env.game.game import after
from solitario_env.game.moves import Line, notation_of
from solitario_env.game.table import Table
from solitario_env.support.console import image_html
from solitario_env.view.text import about, turn_words


def summary(example: Any) -> str:
    """Where the turn was played, and what it cost."""
    deal = f"deal {example.start}" if isinstance(example.start, int) else "a given start"
    played = about(example.played.chance, example.is_exact)
    better = about(example.better.chance, example.is_exact)
    return (
        f"On {deal}, after {len(example.before.history)} moves, the agent {example.kind}. The"
        f" chance of winning is {played} after its turn, and {better} after the reference's."
    )


def shared_moves(example: Any) -> Line:
    """The moves with which the agent's turn and the reference's both begin."""
    pairs = zip(example.played.moves, example.better.moves, strict=False)
    return tuple(move for move, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def turn_in_words(example: Any, is_reference: bool, style: str | None) -> str:
    """One of the two turns, from the move at which they part."""
    who = "reference" if is_reference else "agent"
    moves = example.better.moves if is_reference else example.played.moves
    shared = shared_moves(example)
    words = turn_words(after(example.before, shared), moves[len(shared) :], style)
    return f"The {who} plays: {words}."


def where_they_part(example: Any) -> str:
    """Nothing, if the two turns part at once."""
    count = len(shared_moves(example))
    if count == 0:
        return ""
    moves = "move" if count == 1 else f"{count} moves"
    return f"Both turns begin with the same {moves}, and part after that."


def explanation(example: Any) -> str:
    """The summary, and then the agent's turn and the reference's."""
    before = example.before
    waste = list(reversed(before.table.waste))
    lines = [summary(example), f"The waste, from its top down: {' '.join(map(str, waste))}"]
    if shared := shared_moves(example):
        piles = _work_piles(after(before, shared).table)
        lines.append(f"{where_they_part(example)} The work piles are then: {piles}")
    for is_reference, turn in ((False, example.played), (True, example.better)):
        then = after(before, turn.moves).table
        taken = [card for card in waste if card not in then.waste]
        lines += [
            turn_in_words(example, is_reference, None),
            f"  Its whole turn is {notation_of(turn.moves) or 'empty'}. That takes"
            f" {' '.join(map(str, taken)) or 'nothing'} from the waste. The work piles are then:"
            f" {_work_piles(then)}",
        ]
    return "\n".join(textwrap.fill(line, 88, subsequent_indent="  ") for line in lines)


def _work_piles(table: Table) -> str:
    return " | ".join(str(pile) or "empty" for pile in table.work)


def example_html(example: Any) -> str:
    picture = image_html(example._repr_png_(), "The table")
    return f"{picture}<pre>{html.escape(explanation(example))}</pre>"
