"""Draw the pictures of the game that the manual shows: the labelled table, and the GIF."""

from itertools import count
from pathlib import Path

from PIL import ImageDraw

from solitario_env import Game, record, save_gif
from solitario_env.view.pen import font
from solitario_env.view.picture import table_picture

IMAGES = Path(__file__).parents[1] / "docs" / "images"
#: The middle of each label, in the pixels of the table.
LABELS = {
    "stock: s": (70, 84),
    "waste: w": (170, 118),
    "foundations: f": (500, 84),
    "work piles: 1 to 4": (500, 440),
}


def main() -> None:
    game = Game(3)
    for move in record("greedy", 3).history[:40]:
        game.play(move)
    picture = table_picture(game).crop((0, 0, 720, 480))
    pen = ImageDraw.Draw(picture)
    for label, middle in LABELS.items():
        left, top, right, bottom = pen.textbbox(middle, label, font(20), anchor="mm")
        pen.rounded_rectangle((left - 6, top - 5, right + 6, bottom + 5), 7, "#ffd84d", "black")
        pen.text(middle, label, "black", font(20), anchor="mm")
    picture.save(IMAGES / "table.png")

    won = next(game for deal in count(3) if (game := record("expert", deal)).is_won)
    save_gif(won, IMAGES / "expert.gif", speed=8, scale=0.6)


if __name__ == "__main__":
    main()
