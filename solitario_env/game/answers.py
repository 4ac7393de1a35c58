"""Reading the moves that a language model has marked as its answer. Prose is never searched.

The marks are a line that begins with `Moves:` or `Answer:`, `<answer>` and `\\boxed{}`. The last
one outside any reasoning counts. An answer with no mark is read only if it holds only moves.
"""

import re
import unicodedata

from solitario_env.game.cards import Card
from solitario_env.game.moves import Move
from solitario_env.game.notation import NotationError, is_card, plain
from solitario_env.game.table import Table

#: A move's source and destination as they were written. Each is a place or a card.
Step = tuple[str, str]
DRAW_STEP: Step = "s", "w"

_LONGEST = 5000  # characters of moves. No turn takes so many.

# Where reasoning begins and ends. gpt-oss has channels, whose special tokens may be removed.
_TAGS = r"(?:seed:)?(?:think|thinking|thought|reasoning|reflection|scratchpad|analysis)"
_REASONING_EDGE = re.compile(
    rf"(?P<begin><{_TAGS}>|\[think\]|◁think▷|<\|begin_of_thought\|>|<\|channel\|>analysis"
    r"|\A(?-i:analysis)(?![\s:]))"
    rf"|</{_TAGS}>|\[/think\]|◁/think▷|<\|end_of_thought\|>|<\|channel\|>final|assistantfinal",
    re.IGNORECASE,
)
_SPECIAL_TOKEN = re.compile(r"<\|\w{1,20}\|>|</s>")
_MARK = re.compile(
    r"(?P<label>^[ \t*_`#>+•-]{0,12}(?:moves|answer)[ *_`]{0,4}:)|(?P<tag><answer>)|\\boxed ?\{",
    re.IGNORECASE | re.MULTILINE,
)
_TAG_END = re.compile(r"</answer>", re.IGNORECASE)
_LIST_ITEM = re.compile(r" *(?:[-+*•]|\d+[.)]) ")

# What the text of the moves is cleaned of, before it is read.
_ARROW = re.compile(r"-{1,3}>|=>|[→⇒⟶➔➜]|\\(?:to|(?:long)?rightarrow)\b")
_MARKUP = re.compile(
    r"\\(?:text\w{0,2}|mathrm|mathbf|[ ,;()\[\]])|</answer>|```\w*"
    r"|[*_`$|{}\[\]\"'\u2018\u2019\u201c\u201d]"
)
_NEEDLESS_WORDS = re.compile(
    r"\b(?:the|its|an|a(?= card\b)|card|work|pile|(?:on )?top(?: card)?(?: of)?)\b"
    r"|\b(?:club|diamond|heart|spade)s?(?= foundation)"
)

# The grammar of a list of moves.
_END = (
    r"\w{1,9} (?:of|de) \w{1,9}|\d\d?[cdhs]|[ajqk][cdhs]|(?:\d|[ajqk]) ?[♣♦♥♠]"
    r"|stock|waste|foundation|empty|[swf\d]"
)
_MOVE = re.compile(
    rf"(?:({_END})(?: from (?:{_END}))? ?(?:to|onto|on|->) ?({_END})s?"
    r"|(waste|[swf\d])[ >\u2013\u2014-]?([swf\d])|draw(?: from stock)?|d)(?!\w)"
)
_BETWEEN_MOVES = re.compile(
    r"(?:[\s,;.!、。+•()-]|->|(?:first|then|next|finally|and|move|play|step)\b)*+>? ?"
)
_NUMBER_OF_ITEM = re.compile(r"(\d{1,2})[.):] (?=\S)")
_IN_BRACKETS = re.compile(r" ?\([^()]*\)")
_REMARK = re.compile(r"[.!] | [-\u2013\u2014] |,? (?:because|which|since|to free)\b")
# A remark that names a move may take back the answer. Brackets may spell out their own move.
_SHORT_MOVE = re.compile(r"\b[w1-4][f1-4]\b")
_DRAW_WORD = re.compile(r"\bdraw\b")
_SPELLED_MOVE = re.compile(rf"\b(?:{_END}) ?(?:to|onto|->) ?(?:{_END})(?!\w)")


def steps_in(answer: str) -> list[Step]:
    """The moves that an answer settles on. The list is empty if the answer cannot be read."""
    text = _without_reasoning(unicodedata.normalize("NFKC", answer))
    text = "\n".join(_SPECIAL_TOKEN.sub("\n", text).splitlines())
    marks = list(_MARK.finditer(text))
    if not marks:
        return _steps_of(text, allows_remark=False)
    mark = marks[-1]
    rest = text[mark.end() :]
    if mark["label"]:
        return _steps_after_label(rest[: _LONGEST + 1].splitlines())
    if mark["tag"]:  # A stop sequence may have removed the closing tag.
        return _steps_of(_TAG_END.split(rest, maxsplit=1)[0])
    return _steps_of(_up_to_closing_brace(rest[:_LONGEST]))


def _without_reasoning(answer: str) -> str:
    """The text outside all reasoning. Reasoning that was cut off runs to the end.

    A closing tag with no opening tag means that the prompt opened the reasoning.
    """
    kept: list[str] = []
    start = 0
    depth = 0
    for edge in _REASONING_EDGE.finditer(answer):
        if edge["begin"]:
            if depth == 0:
                kept.append(answer[start : edge.start()])
            depth += 1
        elif depth:
            depth -= 1
        else:
            kept.clear()
        start = edge.end()
    if depth == 0:
        kept.append(answer[start:])
    return "\n".join(kept)


def _steps_after_label(lines: list[str]) -> list[Step]:
    """The moves in the label's line. They go on below it, if it is empty or ends in a comma."""
    first = lines[0] if lines else ""
    if _cleaned(first) and not _cleaned(first).endswith(","):
        return _steps_of(first)
    return _steps_of("\n".join([first, *_list_in(lines[1:])]))


def _list_in(lines: list[str]) -> list[str]:
    """The first lines that are items of a list or hold only moves.

    As in Markdown, a list goes on over blank lines to its next item, and an indented line belongs
    to the item above it. Bare lines of moves end at a blank line.
    """
    listed: list[str] = []
    is_in_a_list = False
    follows_a_gap = False
    for line in lines:
        if not _cleaned(line):
            follows_a_gap = bool(listed)
            continue
        is_item = bool(_LIST_ITEM.match(line))
        continues_the_list = is_in_a_list and (is_item or line[0].isspace())
        if not continues_the_list:
            if follows_a_gap or not (is_item or _steps_of(line, allows_remark=False)):
                break
            is_in_a_list = is_item
        listed.append(line)
        follows_a_gap = False
    return listed


def _up_to_closing_brace(text: str) -> str:
    """Nothing, if the brace that was opened before the text is never closed."""
    depth = 1
    for index, character in enumerate(text):
        depth += (character == "{") - (character == "}")
        if depth == 0:
            return text[:index]
    return ""


def _steps_of(text: str, allows_remark: bool = True) -> list[Step]:
    """The moves of a text that holds nothing else. If any part is unclear, there are none."""
    if len(text) > _LONGEST:
        return []
    steps: list[Step] = []
    remarks: list[str] = []
    for line in map(_cleaned, text.splitlines()):
        if rest := _read_line(line.removeprefix("moves:"), steps):
            remarks.append(rest)
    # Moves with a remark on each may be a list of candidates.
    most_remarks = 1 if allows_remark else 0
    if len(remarks) > most_remarks or not all(map(_is_remark, remarks)):
        return []
    return steps


def _is_remark(text: str) -> bool:
    """Whether the text after the moves is a remark that names no other move."""
    names_a_move = any(each.search(text) for each in (_SHORT_MOVE, _DRAW_WORD, _SPELLED_MOVE))
    return bool(_REMARK.match(text)) and not names_a_move


def _read_line(line: str, steps: list[Step]) -> str:
    """Add the moves with which a line begins to `steps`, and give what follows them."""
    end_of_moves = 0
    at = 0
    while True:
        between = _BETWEEN_MOVES.match(line, at)
        assert between is not None
        at = between.end()
        if at == len(line):
            return ""
        item = _NUMBER_OF_ITEM.match(line, at)
        if item and int(item[1]) == len(steps) + 1:
            at = item.end()
            continue
        move = _MOVE.match(line, at)
        if move is None:
            return line[end_of_moves:]
        source, destination, short_source, short_destination = move.groups()
        steps.append((source or short_source or "s", destination or short_destination or "w"))
        at = move.end()
        # The prompt explains each allowed move in brackets, and a model may copy that.
        explanation = _IN_BRACKETS.match(line, at)
        if explanation and _explains(explanation[0], steps[-1]):
            at = explanation.end()
        end_of_moves = at


def _explains(bracket: str, step: Step) -> bool:
    """Whether a bracket after a move may stand for that move, and for no other."""
    names_the_other_kind = _SPELLED_MOVE if step == DRAW_STEP else _DRAW_WORD
    return not (_SHORT_MOVE.search(bracket) or names_the_other_kind.search(bracket))


def _cleaned(line: str) -> str:
    """The line in lower case, with one kind of arrow, and with no markup or needless words."""
    text = _MARKUP.sub(" ", _ARROW.sub("->", plain(line, "an answer")))
    return " ".join(_NEEDLESS_WORDS.sub(" ", text).split())


def text_of_step(step: Step) -> str:
    """A step as a transcript shows it."""
    if step == DRAW_STEP:
        return "draw"
    return ("" if all(len(end) == 1 for end in step) else " to ").join(step)


def is_never_a_move(step: Step) -> bool:
    """Whether it names two places that no move joins, as `11` and `f1` do."""
    if any(is_card(end) or end == "empty" for end in step):
        return False
    try:
        Move.parse(" to ".join(step))
    except NotationError:
        return True
    return False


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
