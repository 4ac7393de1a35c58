"""Finding the moves in an answer as a language model writes it. `Move.parse` reads each."""

import re
from itertools import takewhile

from solitario_env.game.cards import Card
from solitario_env.game.moves import Move
from solitario_env.game.notation import NotationError, is_card, plain
from solitario_env.game.table import Table

#: A move's source and destination as they were written. Each is a place or a card.
Step = tuple[str, str]

_UNREADABLE: Step = "", ""

# Reasoning in tags, remarks in brackets, Markdown, quotes, and words that a move can do without.
_NOISE = re.compile(
    r"(?s)^.*</think>|(?<![:*\s]) ?\([^()]*\)|\\(?:boxed|text)?|[*_`#$|{}\[\]\"]|</?\w+>|\B'|'\B"
    r"|(?i:\b(?:the|its|an|card|work|pile|(?:on )?top(?: card)?(?: of)?)\b"
    r"|\b(?:club|diamond|heart|spade)s?(?= foundation))"
)
_LABEL = re.compile(
    r"(?i)(?<!allowed )(?<!legal )(?<!possible )(?<!other )(?<!alternative )"
    r"\b(?:answer|moves|(?:my|final|best|chosen) move) ?:"
)
_BULLET = re.compile(r"(?im)^ ?(?:(?:step|move) ?\d*:|\d+[.)] |[-+•] )|(?<!to|on|->) \d[.)] ")
_SENTENCE_END = re.compile(r"\n|[.!?](?: |$)")
_END = (
    r"\w+ (?:of|de) \w+|\d\d?[cdhs]|[ajqk][cdhs]|(?:\d|[ajqk]) ?[♣♦♥♠]"
    r"|stock|waste|foundation|empty|[swf\d]"
)
_TO = r"to|onto|on|-+>|=>|→|rightarrow"
_STEP = re.compile(
    rf"(?<![\w'\u2019])(?:({_END})(?: from (?:{_END}))? ?(?:{_TO}) ?({_END})s?"
    r"|(waste|[swf1-4])[ >\u2013\u2014-]?([wf\d])|draw|d)(?![\w'\u2019])"
)
#: Words that were meant as a move, whether or not they can be read as one.
_ATTEMPT = re.compile(rf"{_STEP.pattern}|(?:{_TO}) .*(?:\d|first|second|third|fourth|foundation)")
_LINKS = re.compile(r"\b(?:first|then|next|finally|and|now|move|play|put|a|from|stock)\b|\W")
_EXPLANATION = re.compile(r"(?: [-\u2013\u2014] |:| because | which | so | to free ).*")


def steps_in(answer: str) -> list[Step]:
    """The moves that an answer settles on, and not those that its reasoning only mentions.

    They are the first that follow its last label, such as "Moves:". With no label, they are its
    last. Either way, neighbouring lines or sentences that hold only moves belong together. A move
    that cannot be read keeps its place, so that no later move is played in its stead.
    """
    *before_label, text = _LABEL.split(re.sub(" +", " ", _NOISE.sub(" ", answer)))
    parts = [plain(part, "an answer") for part in _SENTENCE_END.split(_BULLET.sub("\n", text))]
    direction = 1 if before_label else -1
    parts = list(filter(_ATTEMPT.search, parts))[::direction]
    listed = list(takewhile(bool, map(_only_moves, parts)))[::direction]
    pieces = re.split(r"[,;]|\b(?:then|and)\b", ",".join(listed or parts[:1]))
    return [step for piece in filter(_ATTEMPT.search, pieces) for step in _steps_of(piece)]


def _only_moves(part: str) -> str:
    """The part without any explanation at its end, or nothing if it has other words too."""
    moves = _EXPLANATION.sub("", part)
    return "" if _STEP.search(part) and _LINKS.sub("", _STEP.sub("", moves)) else moves


def _steps_of(piece: str) -> list[Step]:
    steps = [
        (source or short_source or "s", destination or short_destination or "w")
        for source, destination, short_source, short_destination in _STEP.findall(piece)
    ]
    return steps or [_UNREADABLE]


def move_of(step: Step, table: Table) -> Move | None:
    """The move that a step stands for on this table, if any. A card stands for the pile it tops."""
    piles = {"w": table.waste} | {str(number): pile for number, pile in enumerate(table.work, 1)}
    places = {str(pile.top): place for place, pile in piles.items()}
    places |= {str(pile.top): "f" for pile in table.foundations}
    empty = next((place for place, pile in piles.items() if place != "w" and not pile), "")
    try:
        ends = [places.get(str(Card.parse(end)), "") if is_card(end) else end for end in step]
        return Move.parse(" to ".join(ends).replace("empty", empty))
    except NotationError:
        return None
