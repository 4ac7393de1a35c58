"""Hints and chances of winning, in words and as arrows."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from solitario_env.game.game import Game
from solitario_env.game.moves import Move
from solitario_env.game.rules import Rules
from solitario_env.game.variant import Variant
from solitario_env.support.compile_notice import on_compile
from solitario_env.view.text import outcome
from solitario_env.view.words import line_words, move_words, percent

if TYPE_CHECKING:
    from solitario_env.analysis.advice import Advice

_MOVES_SHOWN = 3
_COMPILING = "Compiling the coach. That takes a minute, the first time only..."


class Hint(NamedTuple):
    text: str
    #: The moves to draw, the advised one first, each with its label.
    moves: dict[Move, str]


class Coach:
    """With an `agent`, hints lead with its move, for which it sees `view`.

    `on_wait` is told why, before anything that keeps the player waiting.
    """

    def __init__(self, agent: Any, view: str, style: str | None) -> None:
        self._agent, self._view, self._style = agent, view, style
        self._lineups: dict[Rules, Any] = {}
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
        for line, chance in advice.options[:_MOVES_SHOWN]:
            moves[line[0]] = label = percent(chance, advice.exact)
            notation = " ".join(map(str, line))
            listed.append(f"{line_words(game, line, self._style)} ({notation}), {label}")
        kind = "exact" if advice.exact else "estimates"
        lead += " By the odds:" if self._agent is not None else ""
        return Hint(f"{lead} {'; or '.join(listed)}. The chances are {kind}.", moves)

    def _advice(self, game: Game) -> "Advice | None":
        from solitario_env.analysis.advice import advice_for

        if self._advised is None or self._advised[0].table != game.table:
            with on_compile(lambda: self.on_wait(_COMPILING)):
                self._advised = game.copy(), advice_for(game)
        return self._advised[1]

    def _ask_agent(self, game: Game) -> tuple[Move, str]:
        """Its move, and that in words."""
        from solitario_env.evaluation.record import suggest
        from solitario_env.policies.lineup import line_up

        with on_compile(lambda: self.on_wait(_COMPILING)):
            if game.rules not in self._lineups:
                agent = "greedy" if self._agent is None else self._agent
                named = Variant(game.rules, self._view).env_kwargs
                self._lineups[game.rules] = line_up([agent], ["The agent"], named)
            (policy,), _, notes = self._lineups[game.rules]
            move = suggest(policy, game, self._view)
        return move, " ".join([f"Hint: {move_words(game, move, self._style)} ({move}).", *notes])


def chance_words(chance: float, exact: bool | None) -> str:
    kind = "" if exact is None else ", exact" if exact else ", an estimate"
    return f"Chance of winning: {percent(chance, exact is not False)}{kind}"
