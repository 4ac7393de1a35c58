"""The game's two errors."""


class IllegalMoveError(ValueError):
    """A move or an undo that the rules do not allow. The game is unchanged."""


class NotationError(ValueError):
    """Text that is not a card, a move, a deck, a deal or a saved game."""
