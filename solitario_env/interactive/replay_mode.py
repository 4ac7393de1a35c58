"""A game to step through, with its review: the verdict, the mistakes, and the lines to compare."""

from typing import TYPE_CHECKING, NamedTuple

from PIL import Image

from solitario_env.analysis.example_text import turn_in_words, where_they_part
from solitario_env.game.game import Game, Positions, after
from solitario_env.game.moves import DRAW_MOVE, Line
from solitario_env.interactive.coach import chance_words
from solitario_env.interactive.controller import Controller, title_of
from solitario_env.interactive.mode import TICK_SECONDS, Mode
from solitario_env.interactive.play_mode import PlayMode
from solitario_env.view.layout import HEIGHT
from solitario_env.view.panels import (
    Button,
    Timeline,
    Toolbar,
    is_on_timeline,
    position_at,
    with_timeline,
)
from solitario_env.view.picture import BAD, BEST, Marks, ShownMove, table_picture
from solitario_env.view.text import (
    about,
    line_words,
    move_words,
    percent,
    with_card_names,
)

if TYPE_CHECKING:
    from solitario_env.analysis.mistakes import Mistake
    from solitario_env.analysis.review import Review
    from solitario_env.analysis.turn_costs import Example

_BETTER, _WINNING, _VERDICT = "b", "w", "v"  # keys
_ALREADY_LOST = (
    "With the stock in the order that it really had, no line wins from here. The player could not"
    " know that."
)
_ABOUT = {
    _WINNING: "This line wins for a player who knows the stock.",
    _BETTER: (
        "This line is better for a player who cannot see the stock. The line that wins in"
        " hindsight may differ, since it relies on the cards that did come."
    ),
}


class Branch(NamedTuple):
    """A line that leaves the game after so many `moves`."""

    key: str
    moves: int
    line: Line


class ReplayMode(Mode):
    """`position` is the number of moves shown, of `moves`."""

    def __init__(self, game: Game, review: "Review | None", style: str) -> None:
        self._played = game.copy()
        self._review = review
        self._style = style
        self._is_scrubbing = False
        self._ticked_at = 0.0
        #: The games that were begun with Take over, by the moves before them.
        self._taken_up: dict[Line, PlayMode] = {}
        self._verdict = ""
        self._named_position = None
        if review:
            from solitario_env.analysis.verdicts import verdict_on

            self._verdict, self._named_position = verdict_on(review)
        self._follow(None)
        self.position = 0

    @property
    def game(self) -> Game:
        return self._positions[self.position]

    @property
    def moves(self) -> int:
        return len(self._history)

    def go(self, position: int) -> None:
        self.position = min(max(position, 0), self.moves)

    def picture(self, scale: float) -> Image.Image:
        table = table_picture(self.game, self._style, scale, Marks(moves=self._arrows()))
        if self._review is None:
            return table
        timeline = Timeline(self.moves, self._chances, tuple(self._mistakes), self._first_lost)
        return with_timeline(table, timeline, self.position)

    def toolbar(self) -> Toolbar:
        """It has no button that this game could never use."""
        buttons = [
            Button("Back", "ArrowLeft", repeats=True),
            Button("Next", "ArrowRight", repeats=True),
            Button("Run", " ", self.is_running),
            Button("Take over", "p"),
        ]
        jumps = self._jumps()
        shown = self._branch.key if self._branch else None
        if self._named_position is not None:
            buttons.append(Button("Show why", _VERDICT))
        if self._review and self._review.line:
            buttons.append(Button("Winning line", _WINNING, shown == _WINNING))
        if self._review and self._review.mistakes:
            has_better = shown == _BETTER or _BETTER in self._branches()
            buttons += [
                Button("Earlier mistake", "ArrowUp", None, "ArrowUp" in jumps, repeats=True),
                Button("Next mistake", "ArrowDown", None, "ArrowDown" in jumps, repeats=True),
                Button("Better line", _BETTER, shown == _BETTER, has_better),
            ]
        return Toolbar(title_of(self._played), self._chance(), self._message(), tuple(buttons))

    def key(self, key: str) -> Mode:
        jumps = self._jumps()
        branches = self._branches()
        if key == " ":
            self.is_running = not self.is_running
            self.go(0 if self.is_running and self.position == self.moves else self.position)
        elif key in (*jumps, "p", _BETTER, _WINNING, _VERDICT):
            self.is_running = False
        if key in jumps:
            self.go(jumps[key])
        elif self._branch and key == self._branch.key:
            self.position = self._branch.moves
            self._follow(None)
        elif key in branches:
            self._follow(branches[key])
            self.go(branches[key].moves)
        elif key == _VERDICT and self._named_position is not None:
            self._follow(None)
            self.go(self._named_position)
        return self._play_on() if key == "p" else self

    def tick(self, seconds: float) -> None:
        if self.is_running and abs(seconds - self._ticked_at) > 0.9 * TICK_SECONDS:
            self.go(self.position + 1)
            self.is_running = self.position < self.moves
            self._ticked_at = seconds

    def press(self, x: float, y: float, seconds: float) -> None:
        self._is_scrubbing = self._review is not None and is_on_timeline(y - HEIGHT)
        self.drag(x, y)

    def drag(self, x: float, y: float) -> None:
        if self._is_scrubbing:
            self.go(position_at(x, self.moves))

    def release(self, x: float, y: float) -> None:
        self.drag(x, y)
        self._is_scrubbing = False

    def _follow(self, branch: Branch | None) -> None:
        """Show the game as it was played, or with a branch."""
        game = self._played
        review = self._review
        self._branch = branch
        if branch:
            game = after(Positions(game)[branch.moves], branch.line)
        self._history = game.history
        self._positions = Positions(game)
        shared = branch.moves if branch else self.moves
        self._chances = review.values[: shared + 1] if review else ()
        self._first_lost = review.first_lost if review and not branch else None
        mistakes = review.mistakes if review else ()
        self._mistakes = {each.number - 1: each for each in mistakes if each.number <= shared}

    def _arrows(self) -> tuple[ShownMove, ...]:
        if mistake := self._mistakes.get(self.position):
            return ShownMove(mistake.best, "better", BEST), ShownMove(mistake.played, "played", BAD)
        if self._branch and self._branch.moves <= self.position < self.moves:
            return (ShownMove(self._history[self.position], "", BEST),)
        return ()

    def _branches(self) -> dict[str, Branch]:
        """Those that a key would follow now."""
        branches = []
        review = self._review
        if review and review.line and review.last_winnable is not None:
            branches.append(Branch(_WINNING, review.last_winnable, review.line))
        if mistake := self._mistakes.get(self.position):
            branches.append(Branch(_BETTER, self.position, mistake.line))
        return {branch.key: branch for branch in branches}

    def _jumps(self) -> dict[str, int]:
        """Where each key would lead now."""
        here = self.position
        jumps = {"ArrowLeft": here - 1, "ArrowRight": here + 1, "Home": 0, "End": self.moves}
        if earlier := [position for position in self._mistakes if position < here]:
            jumps["ArrowUp"] = max(earlier)
        if later := [position for position in self._mistakes if position > here]:
            jumps["ArrowDown"] = min(later)
        return jumps

    def _play_on(self) -> PlayMode:
        """From a position that was taken up before, that game is as it was left."""
        game = self.game
        if game.history not in self._taken_up:
            self._taken_up[game.history] = PlayMode(
                Controller(game.copy(), style=self._style), self
            )
        return self._taken_up[game.history]

    def _chance(self) -> str:
        """A better line keeps the chance that it began with, until it draws."""
        is_better = self._branch and self._branch.key == _BETTER
        at = min(self.position, len(self._chances) - 1) if is_better else self.position
        if not self._review or at >= len(self._chances) or (chance := self._chances[at]) is None:
            return ""
        words = chance_words(chance, self._review.exact[at])
        has_drawn = DRAW_MOVE in self._history[at : self.position]
        return f"{words}, before this draw" if has_drawn else words

    def _message(self) -> str:
        here, review, branch = self.position, self._review, self._branch
        notes = [self._progress()]
        if self._verdict and not branch and here in (0, self._named_position):
            notes.insert(0, with_card_names(self._verdict, self._style))
        if mistake := self._mistakes.get(here):
            notes.append(self._mistake_words(mistake))
        if branch and branch.moves <= here < self.moves:
            words = move_words(self.game, self._history[here], self._style)
            notes.append(f"{_ABOUT[branch.key]} Next: {words}.")
        elif branch and branch.key == _BETTER and here == self.moves:
            notes.append("The better line ends here. Take over, to play on from it.")
        elif review and not branch and review.first_lost is not None and here >= review.first_lost:
            if self._chances[here]:
                notes.append(_ALREADY_LOST)
        elif review and not branch and here == review.last_winnable:
            notes.append("This is the last position that is proven winnable, with the stock known.")
        return " ".join(filter(None, notes))

    def _progress(self) -> str:
        return f"{self.position} of {self.moves} moves played."

    def _mistake_words(self, mistake: "Mistake") -> str:
        game = self.game
        before = self._chances[self.position] or 0
        chances = (percent(each, mistake.exact) for each in (before, max(before - mistake.loss, 0)))
        return (
            f"Move {mistake.number} is a mistake: {move_words(game, mistake.played, self._style)}."
            f" It takes the chance from {' to '.join(chances)}"
            f" ({'exact' if mistake.exact else 'an estimate'})."
            f" Better: {line_words(game, mistake.line, self._style)}."
        )


class ExampleMode(ReplayMode):
    """An example of a diagnosis. It opens before the agent's turn, and can show the reference's."""

    def __init__(self, example: "Example", style: str) -> None:
        self._example = example
        self._start = len(example.before.history)
        super().__init__(after(example.before, example.played.moves), None, style)
        self.position = self._start

    def toolbar(self) -> Toolbar:
        toolbar = super().toolbar()
        button = Button("Reference's turn", _BETTER, bool(self._branch))
        return toolbar._replace(buttons=(*toolbar.buttons, button))

    def _arrows(self) -> tuple[ShownMove, ...]:
        if self._branch or not self._start <= self.position < self.moves:
            return super()._arrows()
        return (ShownMove(self._history[self.position], "", BAD),)

    def _branches(self) -> dict[str, Branch]:
        return {_BETTER: Branch(_BETTER, self._start, self._example.better.moves)}

    def _chance(self) -> str:
        turn = self._example.better if self._branch else self._example.played
        return f"Chance of winning after this turn: {about(turn.chance, self._example.is_exact)}"

    def _message(self) -> str:
        example = self._example
        turn = turn_in_words(example, self._branch is not None, self._style)
        parts = example.summary(), where_they_part(example), turn, self._progress()
        return " ".join(filter(None, parts))
