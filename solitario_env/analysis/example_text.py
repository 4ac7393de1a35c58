"""An `Example` of a diagnosis in words, for a terminal, a notebook and a replay."""

import html
import textwrap
from typing import Any

from solitario_env.game.game import after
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


def explanation(example: Any) -> str:
    """The summary, and then the agent's turn and the reference's."""
    before = example.before
    waste = list(reversed(before.table.waste))
    lines = [summary(example), f"The waste, from its top down: {' '.join(map(str, waste))}"]
    for who, turn in (("agent", example.played), ("reference", example.better)):
        then = after(before, turn.moves).table
        taken = [card for card in waste if card not in then.waste]
        lines += [
            f"The {who} plays: {turn_words(before, turn.moves, None)}.",
            f"  That takes {' '.join(map(str, taken)) or 'nothing'} from the waste. The work"
            f" piles are then: {' | '.join(str(pile) or 'empty' for pile in then.work)}",
        ]
    return "\n".join(textwrap.fill(line, 88, subsequent_indent="  ") for line in lines)


def example_html(example: Any) -> str:
    picture = image_html(example._repr_png_(), "The table")
    return f"{picture}<pre>{html.escape(explanation(example))}</pre>"
