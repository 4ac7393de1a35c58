"""A person's game: what every way to play can do, and what to tell the player. Holds no rule."""

import secrets
from pathlib import Path
from typing import Any

from solitario_env.game.errors import IllegalMoveError, NotationError
from solitario_env.game.game import Game
from solitario_env.game.moves import DRAW, Move
from solitario_env.game.rules import Rules
from solitario_env.game.starts import Start
from solitario_env.game.table import pile_at
from solitario_env.view.text import outcome

_ENDINGS = {
    "won": "You won!",
    "stuck": "Stuck: no move leads on. Undo, restart or take a new deal.",
}


def new_game(start: Start | Game | None, rules: Rules) -> Game:
    """A copy of a game, the game of a start, or a random deal whose number is easy to note."""
    return Game(secrets.randbelow(1_000_000) if start is None else start, rules)


class Controller:
    """No command raises for a player's mistake: each leaves a `message` that says what happened."""

    def __init__(self, game: Game, agent: Any = "expert", view: str = "recall") -> None:
        self._agent, self._view = agent, view
        self._policies: dict[Rules, Any] = {}
        self._own_file: Path | None = None
        self._warned_of: Path | None = None
        self.hinted: Move | None = None
        self._begin(game)

    @property
    def title(self) -> str:
        start = self.game.start
        return f"Solitario, deal {start}" if isinstance(start, int) else "Solitario"

    def play(self, move: Move | str) -> bool:
        """Play a move, and return whether it was legal."""
        try:
            self.game.play(move)
        except (IllegalMoveError, NotationError) as error:
            self._say(_sentence(error))
            return False
        self._say("")
        return True

    def undo(self) -> None:
        try:
            self._say(f"Took back {self.game.undo()}.")
        except IllegalMoveError as error:
            self._say(_sentence(error))

    def restart(self) -> None:
        self._begin(Game(self.game.start, self.game.rules))

    def new_deal(self, start: Start | None = None) -> None:
        try:
            self._begin(new_game(start, self.game.rules))
            self._own_file = None
        except ValueError as error:
            self._say(_sentence(error))

    def hint(self) -> None:
        """Ask the agent, which sees no more than it would in the env."""
        from solitario_env.evaluation.playing import suggest
        from solitario_env.evaluation.policies import PolicyError, as_policy

        game = self.game
        if outcome(game):
            self._say("")
            return
        try:
            if game.rules not in self._policies:
                self._policies[game.rules] = as_policy(self._agent, game.rules, self._view)
            move = suggest(self._policies[game.rules], game, self._view)
        except (ValueError, ImportError, PolicyError) as error:
            self._say(f"No hint: {error}.")
            return
        card = pile_at(game.table, move.source).top
        advice = "draw" if move == DRAW else f"{card} from {move.source} to {move.destination}"
        self._say(f"Hint: {advice} ({move}).")
        self.hinted = move

    def save(self, name: str) -> None:
        """Save the game. Another game's file is replaced only if asked twice in a row."""
        try:
            path = Path(name).expanduser().resolve()
            if path.exists() and path not in (self._own_file, self._warned_of):
                self._say(f"{name} exists. Save under that name again to replace it.")
                self._warned_of = path
                return
            self.game.save(path)
        except (OSError, ValueError, RuntimeError) as error:
            self._say(_sentence(error))
            return
        self._own_file = path
        self._say(f"Saved {name}.")

    def load(self, name: str) -> None:
        try:
            path = Path(name).expanduser()
            self._begin(Game.load(path))
        except OSError as error:
            self._say(f"Cannot load {name}: {error.strerror}.")
        except (ValueError, RuntimeError) as error:
            self._say(_sentence(error))
        else:
            self._own_file = path.resolve()
            self._say(f"Loaded {name}.")

    def _begin(self, game: Game) -> None:
        self.game = game
        self._say(f"Deal {game.start}." if isinstance(game.start, int) else "")

    def _say(self, message: str) -> None:
        self.message = f"{message} {_ENDINGS.get(outcome(self.game), '')}".strip()
        self.hinted = self._warned_of = None


def _sentence(error: Exception) -> str:
    text = str(error)
    return f"{text[:1].upper()}{text[1:]}."
