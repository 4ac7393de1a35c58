"""The game: a table, the rules that change it, and undo."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, NoReturn

from solitario_env.game.cards import Card, Deck
from solitario_env.game.moves import (
    ACTIONS,
    WORK_PLACES,
    IllegalMoveError,
    Line,
    Move,
    Place,
    is_rearrangement,
    why_never_legal,
)
from solitario_env.game.notation import NotationError
from solitario_env.game.rules import STANDARD, Rules, checked_rules
from solitario_env.game.starts import (
    Start,
    as_json,
    checked_start,
    from_json,
    opening_table,
    read_json,
)
from solitario_env.game.table import Pile, Table, pile_at
from solitario_env.support.checks import quoted
from solitario_env.support.files import FilePath, write_json


class _Played(NamedTuple):
    """A move of the history, with the card as it lay before, so that it can be undone."""

    move: Move
    card: Card


class Game:
    """One game that you can play move by move, undo, print and save.

    Args:
        start: a deal's number, a `Deck`, the text of either, or a `Table`. Given another `Game`,
            this is a copy of it, with that game's rules and history.
        rules: the size of the game. The default is the standard one.
    """

    def __init__(self, start: Game | Start, rules: Rules = STANDARD) -> None:
        if isinstance(start, Game):
            if checked_rules(rules) not in (STANDARD, start.rules):
                raise ValueError(f"the game has {start.rules}, not {rules}")
            vars(self).update(vars(start.copy()))
            return
        self._rules: Rules = checked_rules(rules)
        self._start: int | Deck | Table = checked_start(start, rules)
        self._table: Table = opening_table(self._start, rules)
        self._played: Pile[_Played] = Pile()

    @property
    def rules(self) -> Rules:
        """The size of this game."""
        return self._rules

    @property
    def start(self) -> int | Deck | Table:
        """Where the game began. `Game(game.start, game.rules)` starts it again."""
        return self._start.copy() if isinstance(self._start, Table) else self._start

    @property
    def table(self) -> Table:
        """The piles as they are now. Change them only through `play` and `undo`."""
        return self._table

    @property
    def history(self) -> tuple[Move, ...]:
        """The moves played so far."""
        return tuple(played.move for played in self._played)

    @property
    def score(self) -> int:
        """The number of cards on the foundations."""
        return sum(map(len, self._table.foundations))

    @property
    def is_won(self) -> bool:
        """Whether every card is on the foundations."""
        return self.score == self._rules.deck_size

    @property
    def is_stuck(self) -> bool:
        """Whether the game is lost for want of moves.

        Moving cards to and fro between the work piles does not count as a move.
        """
        if self.is_won or self._table.stock:
            return False
        return not any(ways_on(self._with_history(()), Game.legal_moves))

    def legal_moves(self) -> list[Move]:
        """Return the moves that the rules allow now, in the order of the actions. The env's repeat
        rule plays no part.
        """
        return [move for move in ACTIONS if self._refusal(move) is None]

    def play(self, move: Move | str) -> None:
        """Play one move.

        Args:
            move: a `Move`, or its text such as `w3`.

        Raises:
            IllegalMoveError: if the rules forbid the move. The message names the rule.
        """
        if not isinstance(move, Move):
            move = Move.parse(move)
        if reason := why_never_legal(move) or self._refusal(move):
            raise IllegalMoveError(f"cannot play {move}: {reason}")
        card = pile_at(self._table, move.source).pop()
        pile_at(self._table, move.destination, card).push(card.turned_up())
        self._played.push(_Played(move, card))

    def undo(self) -> Move:
        """Take back the last move.

        Returns:
            The move that was taken back.
        """
        if not self._played:
            raise IllegalMoveError("cannot undo: no move has been played")
        move, card = self._played.pop()
        pile_at(self._table, move.destination, card).pop()
        pile_at(self._table, move.source).push(card)
        return move

    def copy(self) -> Game:
        """Return an independent game with the same position and history."""
        return self._with_history(self._played)

    __copy__ = copy

    def save(self, path: FilePath) -> None:
        """Write the game to a JSON file. A crash leaves any earlier file whole.

        Args:
            path: the file to write, or to replace.
        """
        write_json(path, as_json(self._rules, self._start, self.history))

    @staticmethod
    def load(path: FilePath) -> Game:
        """Read a game that `save` wrote.

        Args:
            path: the file.

        Returns:
            The game, with its history.
        """
        try:
            return game_from_json(read_json(path))
        except ValueError as error:
            kind = IllegalMoveError if isinstance(error, IllegalMoveError) else NotationError
            raise kind(f"cannot load {path}: {error}") from None

    def _with_history(self, played: Iterable[_Played]) -> Game:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _table=self._table.copy(), _played=Pile(played))
        return twin

    def _refusal(self, move: Move) -> str | None:
        for place in WORK_PLACES[self._rules.work_piles :]:
            if place in (move.source, move.destination):
                return f"this game has no {place}"
        card = pile_at(self._table, move.source).top
        if card is None:
            redeal = ", and there is no redeal" if move.source is Place.STOCK else ""
            return f"{move.source} is empty{redeal}"
        return pile_at(self._table, move.destination, card).refusal(card)

    def __str__(self) -> str:
        from solitario_env.view.text import table_text

        return table_text(self)

    def _repr_png_(self) -> bytes:
        from solitario_env.view.picture import encoded, table_picture

        return encoded(table_picture(self, scale=0.75), "PNG")

    def __repr__(self) -> str:
        deal = f"deal {self._start}, " if isinstance(self._start, int) else ""
        return f"<Game: {deal}{len(self._played)} moves, score {self.score}>"


def game_from_json(saved: object) -> Game:
    rules, start, moves = from_json(saved)
    game = Game(start, rules)
    for number, move in enumerate(moves, 1):
        try:
            game.play(move)
        except ValueError as error:
            raise type(error)(f"move {number} is illegal: {error}") from None
    return game


def last_move(game: Game) -> Move | None:
    """The end of `game.history`, without the cost of listing it."""
    return None if game._played.top is None else game._played.top.move


def checked_game(game: object) -> Game:
    """Return `game`, or raise a ValueError if it is something else."""
    if not isinstance(game, Game):
        raise ValueError(f"game must be a Game, not {quoted(game)}")
    return game


class Positions:
    """A game as it stood after each number of moves, from 0 on. Each is made when asked for."""

    def __init__(self, game: Game) -> None:
        self._moves = game.history
        self._game = game.copy()
        self._at = len(game.history)

    def __getitem__(self, moves: int) -> Game:
        for _ in range(moves, self._at):
            self._game.undo()
        for move in self._moves[self._at : moves]:
            self._game.play(move)
        self._at = moves
        return self._game.copy()

    def __iter__(self) -> Iterator[Game]:
        return (self[moves] for moves in range(len(self._moves) + 1))


def refuse(game: Game, action: int, where: str = "") -> NoReturn:
    """Raise an error that says why the env's mask bars `action`. It may change `game`."""
    try:
        game.play(ACTIONS[action])
        reason = f"cannot play {ACTIONS[action]}: it brings back a position of this episode"
    except IllegalMoveError as error:
        reason = str(error)
    raise IllegalMoveError(f"action {action}{where} is masked: {reason}")


def after(game: Game, moves: Iterable[Move]) -> Game:
    """A copy of the game, with some more moves played."""
    game = game.copy()
    for move in moves:
        game.play(move)
    return game


def ways_on(game: Game, allowed: Callable[[Game], Iterable[Move]]) -> Iterator[Line]:
    """Shortest first, the lines of `allowed` moves that end in their first irreversible one."""
    waiting: deque[tuple[Line, Game]] = deque([((), game)])
    seen = {_arrangement(game)}
    while waiting:
        way, stage = waiting.popleft()
        for move in allowed(stage):
            if not is_rearrangement(move):
                yield *way, move
            elif (arrangement := _arrangement(moved := after(stage, [move]))) not in seen:
                seen.add(arrangement)
                waiting.append(((*way, move), moved))


def _arrangement(game: Game) -> object:
    return frozenset(map(tuple, game.table.work))
