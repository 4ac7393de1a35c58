"""The coach, which gives a player hints and chances of winning, in words and as arrows."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from solitario_env.game.game import Game
from solitario_env.game.moves import Move
from solitario_env.game.rules import Rules, Variant
from solitario_env.support.compile_notice import on_compile
from solitario_env.view.text import line_words, outcome, percent

if TYPE_CHECKING:
    from solitario_env.analysis.advice import Advice, Option

_MOVES_SHOWN = 3
_LOST = "This game can no longer be won, whatever cards come."
_COMPILING = "Compiling the coach. That takes a minute, the first time only..."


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
        self._agent = agent
        self._view = view
        self._style = style
        self._trust = trust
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
        own = None
        lead = "Hint:"
        if self._agent is not None or not advice:
            try:
                own, lead = self._ask_agent(game)
            except (ValueError, ImportError, PolicyError) as error:
                lead = f"No hint from the agent: {error}."
        moves = {own: "hint"} if own else {}
        listed = []
        if advice is None:
            return Hint(lead, moves)
        options = _one_of_equals(advice)
        is_lost = advice.exact and not advice.options[0].chance
        for line, chance in options[:_MOVES_SHOWN]:
            moves[line[0]] = label = percent(chance, advice.exact)
            words = line_words(game, line, self._style)
            listed.append(words if is_lost else f"{words}, {label}")
        if is_lost:
            text = f"{_LOST} To play it out: {listed[0]}."
            return Hint(text if self._agent is None else f"{lead} {text}", moves)
        if self._agent is not None:
            lead += " By the odds:"
        kind = "The chances are exact" if advice.exact else "The chances are estimates"
        are_all_equal = len(options) == 1 and len(advice.options) > 1
        alike = " Other moves are as good." if are_all_equal else ""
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
        from solitario_env.evaluation.evaluate import suggest
        from solitario_env.evaluation.loaded import load_alone

        with on_compile(lambda: self.on_wait(_COMPILING)):
            if game.rules not in self._loaded:
                source = "greedy" if self._agent is None else self._agent
                agent = Agent(source, label="The agent", trust=self._trust)
                named = Variant(game.rules, self._view).env_kwargs
                self._loaded[game.rules] = load_alone(agent, named)
            loaded, _, notes = self._loaded[game.rules]
            move = suggest(loaded, game, self._view)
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
