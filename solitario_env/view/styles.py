"""The names of the decks, apart so that checking one loads no Pillow."""

CARD_STYLES = ("spanish", "french")
