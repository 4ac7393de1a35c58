"""The table as text."""

from itertools import zip_longest

from solitario_env.game.game import Game, last_move
from solitario_env.game.notation import SUIT_LETTERS


def outcome(game: Game) -> str:
    """`won`, `stuck`, or nothing while the game goes on."""
    return "won" if game.is_won else "stuck" if game.is_stuck else ""


def table_text(game: Game) -> str:
    """What a player at the table sees, with each pile under the letter that moves name it by."""
    table = game.table
    foundations = "  ".join(
        str(pile.top or f"-{SUIT_LETTERS[pile.suit]}") for pile in table.foundations
    )
    stock = f"{'##' if table.stock else '--'} ({len(table.stock)})"
    waste = f"{table.waste.top or '--'} ({len(table.waste)})"
    columns = [
        [f"[{n}]", *(map(str, pile) if pile else ["--"])] for n, pile in enumerate(table.work, 1)
    ]
    status = [f"score {game.score}/{game.rules.deck_size}"]
    if move := last_move(game):
        status.append(f"last move {move}")
    if ending := outcome(game):
        status.append(ending)
    lines = [
        "[s]tock   [w]aste   [f]oundations",
        f"{stock:<10}{waste:<10}{foundations}",
        "",
        *("".join(f"{cell:<6}" for cell in row) for row in zip_longest(*columns, fillvalue="")),
        "",
        ", ".join(status),
    ]
    return "\n".join(line.rstrip() for line in lines)
