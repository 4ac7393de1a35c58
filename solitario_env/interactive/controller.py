"""A person's game: what every way to play can do, and what to tell the player. Holds no rule."""

import secrets
from collections import deque
from pathlib import Path
from typing import Any

from solitario_env.game.errors import IllegalMoveError, NotationError
from solitario_env.game.game import Game
from solitario_env.game.moves import Move
from solitario_env.game.rules import Rules
from solitario_env.game.starts import Start
from solitario_env.interactive.coach import Coach
from solitario_env.view.text import outcome
from solitario_env.view.words import move_words, with_card_names

_GAMES_KEPT = 100
_ENDINGS = {
    "won": "You won!",
    "stuck": "Stuck: no move leads on. Undo, restart or take a new deal.",
}


def random_deal() -> int:
    """One whose number is easy to note."""
    return secrets.randbelow(1_000_000)


def new_game(start: Start | Game | None, rules: Rules) -> Game:
    """A copy of a game, the game of a start, or a random deal."""
    return Game(random_deal() if start is None else start, rules)


def title_of(game: Game) -> str:
    return f"Deal {game.start}" if isinstance(game.start, int) else "A deal with no number"


class Controller:
    """No command raises for a player's mistake: each leaves a `message` that says what happened.

    Messages name cards as `style` draws them. `file` is where the game was loaded from.
    """

    #: The moves of the hint that is showing, each with its label.
    hinted: dict[Move, str]
    _warned_of: Path | None

    def __init__(
        self,
        game: Game,
        agent: Any = None,
        view: str = "recall",
        style: str | None = None,
        file: Path | None = None,
    ) -> None:
        self.game, self.style, self.coach = game, style, Coach(agent, view, style)
        self.shows_chance = False
        self._own_file = file and file.resolve()
        #: The name to offer at the first Save or Load.
        self.file_name = str(file or "solitario.json")
        self._earlier: deque[tuple[Game, Path | None]] = deque(maxlen=_GAMES_KEPT)
        self.say("")

    @property
    def chance(self) -> str:
        """In words, or nothing while the switch is off."""
        return self.coach.chance(self.game) if self.shows_chance else ""

    def play(self, move: Move | str) -> None:
        try:
            self.game.play(move)
        except NotationError as error:
            self.say(_sentence(error))
        except IllegalMoveError as error:
            # Beside Spanish cards, a move such as 12 would read as a rank.
            reason = str(error).partition(": ")[2] if self.style else str(error)
            self.say(_sentence(with_card_names(reason, self.style)))
        else:
            self.say("")

    def undo(self) -> None:
        """Take back a move, or with none left, the restart, new deal or load before them."""
        if self._earlier and not self.game.history:
            self.game, self._own_file = self._earlier.pop()
            self.say("Brought back the earlier game.")
            return
        try:
            move = self.game.undo()
        except IllegalMoveError as error:
            self.say(_sentence(error))
        else:
            self.say(f"Took back: {move_words(self.game, move, self.style)} ({move}).")

    def restart(self) -> None:
        is_kept = self._begin(Game(self.game.start, self.game.rules), self._own_file)
        self.say("Restarted. Undo brings the game back." if is_kept else "")

    def new_deal(self, start: Start | None = None) -> None:
        try:
            is_kept = self._begin(new_game(start, self.game.rules), None)
        except ValueError as error:
            self.say(_sentence(error))
        else:
            self.say(f"{title_of(self.game)}.{' Undo brings the last game back.' * is_kept}")

    def hint(self) -> None:
        text, moves = ("", {}) if outcome(self.game) else self.coach.hint(self.game)
        self.say(text)
        self.hinted = moves

    def switch_chance(self) -> None:
        self.shows_chance = not self.shows_chance

    def save(self, name: str) -> None:
        """Save the game. Another game's file is replaced only if asked twice in a row."""
        try:
            path = Path(name).expanduser().resolve()
            if path.exists() and path not in (self._own_file, self._warned_of):
                self.say(f"{name} exists. Save under that name again to replace it.")
                self._warned_of = path
                return
            self.game.save(path)
        except (OSError, ValueError, RuntimeError) as error:
            self.say(_sentence(error))
            return
        self._own_file = path
        self.say(f"Saved {name}.")

    def load(self, name: str) -> None:
        try:
            path = Path(name).expanduser()
            self._begin(Game.load(path), path.resolve())
        except OSError as error:
            self.say(f"Cannot load {name}: {error.strerror}.")
        except (ValueError, RuntimeError) as error:
            self.say(_sentence(error))
        else:
            self.say(f"Loaded {name}.")

    def say(self, message: str) -> None:
        self.message = f"{message} {_ENDINGS.get(outcome(self.game), '')}".strip()
        self.hinted, self._warned_of = {}, None

    def _begin(self, game: Game, file: Path | None) -> bool:
        """Return whether the present game is another, and so is kept for `undo`."""
        is_kept = not is_same_game(game, self.game)
        if is_kept:
            self._earlier.append((self.game, self._own_file))
        self.game, self._own_file = game, file
        return is_kept


def is_same_game(one: Game, other: Game) -> bool:
    """The table and the moves that led to it tell the start and the rules too."""
    return one.history == other.history and one.table == other.table


def _sentence(cause: Exception | str) -> str:
    text = str(cause)
    return f"{text[:1].upper()}{text[1:]}."
