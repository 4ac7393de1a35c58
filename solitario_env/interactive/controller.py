"""A person's game: what every way to play can do, and what to tell the player. It holds no rule.

The coach gives hints and chances of winning, in words and as arrows.
"""

import os
import secrets
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from solitario_env.game.game import Game, Positions
from solitario_env.game.moves import IllegalMoveError, Move
from solitario_env.game.notation import NotationError
from solitario_env.game.rules import Rules, Variant
from solitario_env.game.starts import Start
from solitario_env.support.compile_notice import on_compile
from solitario_env.view.text import line_words, outcome, percent, with_card_names

if TYPE_CHECKING:
    from solitario_env.analysis.advice import Advice, Option


_MOVES_SHOWN = 3
_LOST = "This game can no longer be won, whatever cards come."
_COMPILING = "Compiling the coach. That takes a minute, the first time only..."

_GAMES_KEPT, _LONGEST_NAME = 100, 60
_ENDINGS = {
    "won": "You won!",
    "stuck": "Stuck: no move leads on. Undo, restart or take a new deal.",
}


class Hint(NamedTuple):
    """What the coach says and draws when it is asked."""

    text: str
    #: The moves to draw, the advised one first, each with its label.
    moves: dict[Move, str]


class Coach:
    """With an `agent`, hints lead with its move, for which it sees `view`.

    `on_wait` is told why, before anything that keeps the player waiting.
    """

    def __init__(self, agent: Any, view: str, style: str | None, trust: bool = False) -> None:
        self._agent, self._view, self._style, self._trust = agent, view, style, trust
        self._loaded: dict[Rules, Any] = {}
        self._advised: tuple[Game, Advice | None] | None = None
        self.on_wait: Callable[[str], None] = lambda _reason: None

    def chance(self, game: Game) -> str:
        if outcome(game):
            return chance_words(game.is_won, exact=True)
        if advice := self._advice(game):
            return chance_words(advice.options[0].chance, advice.exact)
        return "Chance of winning: not known yet"

    def hint(self, game: Game) -> Hint:
        """For a game that is not over."""
        from solitario_env.policies.policy import PolicyError

        self.on_wait("Working out a hint...")
        advice = self._advice(game)
        try:
            own, lead = (None, "Hint:") if advice and self._agent is None else self._ask_agent(game)
        except (ValueError, ImportError, PolicyError) as error:
            own, lead = None, f"No hint from the agent: {error}."
        moves, listed = {own: "hint"} if own else {}, []
        if advice is None:
            return Hint(lead, moves)
        options, is_lost = _one_of_equals(advice), advice.exact and not advice.options[0].chance
        for line, chance in options[:_MOVES_SHOWN]:
            moves[line[0]] = label = percent(chance, advice.exact)
            listed.append(line_words(game, line, self._style) + f", {label}" * (not is_lost))
        if is_lost:
            lead = lead * (self._agent is not None)
            return Hint(f"{lead} {_LOST} To play it out: {listed[0]}.".strip(), moves)
        lead += " By the odds:" if self._agent is not None else ""
        kind = "The chances are exact" if advice.exact else "The chances are estimates"
        alike = " Other moves are as good." * (options[1:] == [] and advice.options[1:] != [])
        return Hint(f"{lead} {'; or '.join(listed)}.{alike} {kind}.", moves)

    def _advice(self, game: Game) -> "Advice | None":
        from solitario_env.analysis.advice import advice_for

        if self._advised is None or self._advised[0].table != game.table:
            with on_compile(lambda: self.on_wait(_COMPILING)):
                self._advised = game.copy(), advice_for(game)
        return self._advised[1]

    def _ask_agent(self, game: Game) -> tuple[Move, str]:
        """Its move, and that in words."""
        from solitario_env.evaluation.agents import Agent
        from solitario_env.evaluation.evaluate import load_alone, suggest

        with on_compile(lambda: self.on_wait(_COMPILING)):
            if game.rules not in self._loaded:
                source = "greedy" if self._agent is None else self._agent
                agent = Agent(source, label="The agent", trust=self._trust)
                named = Variant(game.rules, self._view).env_kwargs
                self._loaded[game.rules] = load_alone(agent, named)
            policy, _, notes = self._loaded[game.rules]
            move = suggest(policy, game, self._view)
        return move, " ".join([f"Hint: {line_words(game, [move], self._style)}.", *notes])


def _one_of_equals(advice: "Advice") -> list["Option"]:
    """Of options that are equally good, the one with the fewest moves. Estimates go by percent."""
    equals: dict[object, list[Option]] = {}
    for option in advice.options:
        key = option.chance if advice.exact else percent(option.chance, exact=False)
        equals.setdefault(key, []).append(option)
    return [min(each, key=lambda option: len(option.line)) for each in equals.values()]


def chance_words(chance: float, exact: bool) -> str:
    return f"Chance of winning: {percent(chance, exact)} ({'exact' if exact else 'an estimate'})"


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
        self.game, self.style, self.coach = game, style, Coach(agent, view, style, trust)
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
            self.say(f"{title_of(self.game)}.{' Undo brings the last game back.' * is_kept}")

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
        self.hinted, self.in_the_way = {}, ""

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
