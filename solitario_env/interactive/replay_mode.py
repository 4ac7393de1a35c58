"""A game to step through, with its review: the mistakes, and the line that would have won."""

from typing import TYPE_CHECKING

from PIL import Image

from solitario_env.game.game import Game, Positions
from solitario_env.interactive.coach import chance_words
from solitario_env.interactive.controller import Controller, is_same_game, title_of
from solitario_env.interactive.mode import TICK_SECONDS, Mode
from solitario_env.interactive.play_mode import PlayMode
from solitario_env.view.layout import HEIGHT
from solitario_env.view.picture import BAD, BEST, Marks, ShownMove, table_picture
from solitario_env.view.timeline import Timeline, is_on_timeline, position_at, with_timeline
from solitario_env.view.toolbar import Button, Toolbar
from solitario_env.view.words import line_words, move_words, percent

if TYPE_CHECKING:
    from solitario_env.analysis.mistakes import Mistake
    from solitario_env.analysis.review import Review


class ReplayMode(Mode):
    """`position` is the number of moves shown, of `moves`."""

    def __init__(self, game: Game, review: "Review | None", style: str) -> None:
        self._played, self._review, self._style = game.copy(), review, style
        self._is_scrubbing, self._ticked_at = False, 0.0
        self._taken_up: tuple[Game, PlayMode] | None = None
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
        moves: tuple[ShownMove, ...] = ()
        if mistake := self._mistakes.get(self.position):
            moves = (
                ShownMove(mistake.best, "better", BEST),
                ShownMove(mistake.played, "played", BAD),
            )
        elif self._is_on_the_line:
            moves = (ShownMove(self._history[self.position], "", BEST),)
        table = table_picture(self.game, self._style, scale, Marks(moves=moves))
        if self._review is None:
            return table
        lost = self._review.first_lost if self._branch is None else None
        timeline = Timeline(self.moves, self._chances, tuple(self._mistakes), lost)
        return with_timeline(table, timeline, self.position)

    def toolbar(self) -> Toolbar:
        buttons = [
            Button("Play", " ", self.is_running),
            Button("Back", "ArrowLeft"),
            Button("Next", "ArrowRight"),
        ]
        if self._review:
            jumps = self._jumps()
            buttons += [
                Button("Earlier mistake", "ArrowUp", None, "ArrowUp" in jumps),
                Button("Next mistake", "ArrowDown", None, "ArrowDown" in jumps),
                Button("Winning line", "w", self._branch is not None, bool(self._review.line)),
            ]
        chance = self._chances[self.position] if self.position < len(self._chances) else None
        words = "" if chance is None else chance_words(chance, exact=None)
        buttons.append(Button("Play on", "p"))
        return Toolbar(title_of(self._played), words, self._message(), tuple(buttons))

    def key(self, key: str) -> Mode:
        jumps, review = self._jumps(), self._review
        if key == " ":
            self.is_running = not self.is_running
            self.go(0 if self.is_running and self.position == self.moves else self.position)
        elif key in (*jumps, "p", "w"):
            self.is_running = False
        if key in jumps:
            self.go(jumps[key])
        elif key == "w" and review and review.line and review.last_winnable is not None:
            self._follow(review.last_winnable if self._branch is None else None)
            self.go(review.last_winnable)
        return self._play_on() if key == "p" else self

    def tick(self, seconds: float) -> None:
        if self.is_running and abs(seconds - self._ticked_at) > 0.9 * TICK_SECONDS:
            self.go(self.position + 1)
            self.is_running, self._ticked_at = self.position < self.moves, seconds

    def press(self, x: float, y: float, seconds: float) -> None:
        self._is_scrubbing = self._review is not None and is_on_timeline(y - HEIGHT)
        self.drag(x, y)

    def drag(self, x: float, y: float) -> None:
        if self._is_scrubbing:
            self.go(position_at(x, self.moves))

    def release(self, x: float, y: float) -> None:
        self.drag(x, y)
        self._is_scrubbing = False

    def _follow(self, branch: int | None) -> None:
        """Show the game as it was played, or from `branch` moves on, the line that wins."""
        game, review, self._branch = self._played, self._review, branch
        if review and branch is not None:
            game = Positions(game)[branch]
            for move in review.line:
                game.play(move)
        self._history, self._positions = game.history, Positions(game)
        shared = self.moves if branch is None else branch
        self._chances = review.values[: shared + 1] if review else ()
        mistakes = review.mistakes if review else ()
        self._mistakes = {each.number - 1: each for each in mistakes if each.number <= shared}

    @property
    def _is_on_the_line(self) -> bool:
        return self._branch is not None and self._branch <= self.position < self.moves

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
        """From the same position as last time, that game is as it was left."""
        game = self.game
        if self._taken_up is None or not is_same_game(self._taken_up[0], game):
            self._taken_up = game, PlayMode(Controller(game.copy(), style=self._style), self)
        return self._taken_up[1]

    def _message(self) -> str:
        notes, review = [f"Move {self.position} of {self.moves}."], self._review
        if mistake := self._mistakes.get(self.position):
            notes.append(self._mistake_words(mistake))
        if self._is_on_the_line:
            words = move_words(self.game, self._history[self.position], self._style)
            notes.append(f"This line wins for a player who knows the stock. Next: {words}.")
        elif review and self._branch is None:
            marks = {review.last_winnable: "last proven winnable"}
            marks[review.first_lost] = "first proven lost"
            notes += [f"In hindsight: {marks[self.position]}."] if self.position in marks else []
        return " ".join(notes)

    def _mistake_words(self, mistake: "Mistake") -> str:
        game, before = self.game, self._chances[self.position] or 0
        chances = (percent(each, mistake.exact) for each in (before, max(before - mistake.loss, 0)))
        return (
            f"A mistake follows: {move_words(game, mistake.played, self._style)}, which takes the"
            f" chance from {' to '.join(chances)} ({'exact' if mistake.exact else 'an estimate'})."
            f" Better: {line_words(game, mistake.line, self._style)}."
        )
