"""A person's game: what every way to play can do, and what to tell the player. It holds no rule."""

import os
import secrets
from collections import deque
from pathlib import Path
from typing import Any

from solitario_env.game.game import Game, Positions
from solitario_env.game.moves import IllegalMoveError, Move
from solitario_env.game.notation import NotationError
from solitario_env.game.rules import Rules
from solitario_env.game.starts import Start
from solitario_env.interactive.coach import Coach
from solitario_env.view.text import line_words, outcome, with_card_names

_GAMES_KEPT, _LONGEST_NAME = 100, 60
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
    #: The name of the file that the last Save would not replace, until anything else happens.
    in_the_way: str

    def __init__(
        self,
        game: Game,
        agent: Any = None,
        view: str = "recall",
        style: str | None = None,
        file: Path | None = None,
        trust: bool = False,
    ) -> None:
        self.game = game
        self.style = style
        self.coach = Coach(agent, view, style, trust)
        self.shows_chance = False
        #: The name to offer at Save or Load: that of the last file that was saved or loaded.
        self.file_name = str(file or "solitario.json")
        self._earlier: deque[Game] = deque(maxlen=_GAMES_KEPT)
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
            self.game = self._earlier.pop()
            self.say("Brought back the earlier game.")
            return
        try:
            move = self.game.undo()
        except IllegalMoveError as error:
            self.say(_sentence(error))
        else:
            self.say(f"Took back: {line_words(self.game, [move], self.style)}.")

    def restart(self) -> None:
        is_kept = self._begin(Game(self.game.start, self.game.rules))
        self.say("Restarted. Undo brings the game back." if is_kept else "")

    def new_deal(self, start: Start | None = None) -> None:
        try:
            is_kept = self._begin(new_game(start, self.game.rules))
        except ValueError as error:
            self.say(_sentence(error))
        else:
            way_back = " Undo brings the last game back." if is_kept else ""
            self.say(f"{title_of(self.game)}.{way_back}")

    def hint(self) -> None:
        text, moves = ("", {}) if outcome(self.game) else self.coach.hint(self.game)
        self.say(text)
        self.hinted = moves

    def switch_chance(self) -> None:
        self.shows_chance = not self.shows_chance

    def save(self, name: str, replaces: bool = False) -> bool:
        """Return whether it is saved. Unless it `replaces`, it writes only over its own past."""
        try:
            path = Path(name).expanduser().resolve()
            if path.is_file() and not replaces and not self._goes_on_from(path):
                self.say(f"{name} exists, so nothing was saved. Use another name, or Replace.")
                self.in_the_way = name
                return False
            self.game.save(Path(name).expanduser())
        except (OSError, ValueError, RuntimeError) as error:
            self.say(_failure("save", name, error))
            return False
        self.say(f"Saved {name}.")
        self.file_name = name
        return True

    def replace_file(self) -> bool:
        """Save over the file that is `in_the_way`, if there is one."""
        return bool(self.in_the_way) and self.save(self.in_the_way, replaces=True)

    def load(self, name: str) -> bool:
        try:
            self._begin(Game.load(Path(name).expanduser()))
        except (OSError, ValueError, RuntimeError) as error:
            self.say(_failure("load", name, error))
            return False
        self.say(f"Loaded {name}.")
        self.file_name = name
        return True

    def say(self, message: str) -> None:
        self.message = f"{message} {_ENDINGS.get(outcome(self.game), '')}".strip()
        self.hinted = {}
        self.in_the_way = ""

    def _begin(self, game: Game) -> bool:
        """Return whether the present game is another, and so is kept for `undo`."""
        if is_kept := not is_same_game(game, self.game):
            self._earlier.append(self.game)
        self.game = game
        return is_kept

    def _goes_on_from(self, path: Path) -> bool:
        try:
            saved = Game.load(path)
        except ValueError:
            return False
        moves = len(saved.history)
        return moves <= len(self.game.history) and is_same_game(saved, Positions(self.game)[moves])


def is_same_game(one: Game, other: Game) -> bool:
    """The table and the moves that led to it tell the start and the rules too."""
    return one.history == other.history and one.table == other.table


def _sentence(cause: Exception | str) -> str:
    text = str(cause)
    return f"{text[:1].upper()}{text[1:]}."


def _failure(verb: str, name: str, error: Exception) -> str:
    shown = name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}..."
    if os.path.isdir(name):  # noqa: PTH112 (`Path` raises for a long name.)
        return f"Cannot {verb} {shown}: it is a folder. Give the name of a file."
    if isinstance(error, OSError) and error.strerror:
        return f"Cannot {verb} {shown}: {error.strerror}."
    return _sentence(error)
