"""Forgiving readers for what people type: cards, lists of cards and moves."""

import re
import unicodedata

from solitario_env.support.checks import quoted


class NotationError(ValueError):
    """Text that is not a card, a move, a deck, a deal or a saved game."""


RANK_LETTERS = "A234567JQK"
SUIT_LETTERS = "CDHS"


def _numbered(first: int, *names: str) -> dict[str, int]:
    return {word: number for number, words in enumerate(names, first) for word in words.split()}


_RANKS = _numbered(
    1,
    "a 1 ace one as uno",
    "2 two dos",
    "3 three tres",
    "4 four cuatro",
    "5 five cinco",
    "6 six seis",
    "7 seven siete",
    "j jack sota jota",
    "q queen caballo reina dama",
    "k king rey",
)
_PRINTED_FIGURES = _numbered(8, "10 diez", "11 once", "12 doce")
_MISSING_RANKS = {"8", "9", "eight", "nine", "ten", "ocho", "nueve", *_PRINTED_FIGURES}
_SPANISH_SUITS = _numbered(0, "bastos basto", "oros oro", "copas copa", "espadas espada")
_SUITS = _SPANISH_SUITS | _numbered(
    0,
    "c ♣ ♧ clubs club treboles trebol",
    "d ♦ ♢ diamonds diamond diamantes diamante coins",
    "h ♥ ♡ ❤ hearts heart corazones corazon cups",
    "s ♠ ♤ spades spade picas pica swords",
)
_SYMBOL = "[♣♧♦♢♥♡❤♠♤]"
_CARD_FORMS = (
    re.compile(r"(?P<rank>\w+) (?:of|de) (?P<suit>\w+)"),
    re.compile(rf"(?P<rank>\d+|[ajqk]) ?(?P<suit>[cdhs]|{_SYMBOL})"),
    re.compile(rf"(?P<suit>{_SYMBOL}) ?(?P<rank>\d+|[ajqk])"),
)
_PLACE = r"(stock|waste|foundation|[swf\d])"
_MOVE_FORM = re.compile(rf"{_PLACE} ?(?:-+>|=>|to|[-\u2013\u2014>→,])? ?{_PLACE}")
_DRAWS = {"d", "draw", "s", "stock"}


def plain(text: object, what: str) -> str:
    """Lower-case `text`, drop accents and invisible marks, and close up its spaces."""
    if not isinstance(text, str):
        raise NotationError(f"expected {what} as text, not {quoted(text)}")
    letters = unicodedata.normalize("NFKD", text.casefold())
    kept = (letter for letter in letters if unicodedata.category(letter) not in ("Mn", "Cf"))
    return " ".join("".join(kept).split())


def _card_words(text: str) -> tuple[str, str] | None:
    words = plain(text, "a card")
    for form in _CARD_FORMS:
        if match := form.fullmatch(words):
            return match["suit"], match["rank"]
    return None


def is_card(text: str) -> bool:
    """Whether `text` has the form of a card, even of one that the deck lacks."""
    return (_card_words(text) or ("", ""))[0] in _SUITS


def read_card(text: str) -> tuple[int, int]:
    """Return the suit and rank that `text` names."""
    suit, rank = _card_words(text) or ("", "")
    if suit in _SPANISH_SUITS and rank in _PRINTED_FIGURES:
        return _SUITS[suit], _PRINTED_FIGURES[rank]
    if suit in _SUITS and rank in _RANKS:
        return _SUITS[suit], _RANKS[rank]
    if suit in _SUITS and rank in _MISSING_RANKS:
        raise NotationError(
            f"this deck has no card {quoted(text.strip())}: after 7 come the figures, written"
            " J, Q and K (or sota, caballo and rey, or as in '10 de oros')"
        )
    raise NotationError(
        f"{quoted(text.strip())} is not a card: write rank and suit, as in 7H or 'sota de oros'"
    )


def split_cards(text: str) -> list[str]:
    """Cut a list of cards into the text of each."""
    plain(text, "cards")
    names = []
    for piece in re.split(r"[,;\t\r\n]", text):
        if _card_words(piece):
            names.append(piece)
        elif {"of", "de"} & set(piece.casefold().split()):
            raise NotationError(
                f"{quoted(piece.strip())} is not one card: part names of several words with commas"
            )
        else:
            names += [word for word in piece.split() if plain(word, "a card")]
    return names


def read_move(text: str) -> tuple[str, str]:
    """Return the letters of the source and the destination that `text` names."""
    words = plain(text, "a move")
    if words in _DRAWS:
        return "s", "w"
    match = _MOVE_FORM.fullmatch(words)
    if not match:
        raise NotationError(
            f"{quoted(text)} is not a move: write source then destination out of s (stock),"
            " w (waste), 1 to 4 and f (foundation), as in w3"
        )
    letters = match[1][0], match[2][0]
    for letter in letters:
        if letter not in "sw1234f":
            raise NotationError(f"there is no move {quoted(text)}: the work piles are 1 to 4")
    return letters
