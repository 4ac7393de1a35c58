import pytest
from hypothesis import given
from hypothesis import strategies as st

from solitario_env import ACTIONS, Card, Deck, Game, Move, NotationError

CARDS = {
    "AC": "ac| AC |1C|A♣|♣A|A♧|A♣\ufe0f|ace of clubs|as de bastos|1 de bastos",
    "JD": "jd|jack of diamonds|Sota de Oros|10 de oros",
    "QH": "caballo de copas|11 de copas",
    "KS": "rey de espadas|12 de espadas",
    "7H": "siete de copas|seven of hearts|7 de corazones|7\u00a0de\u00a0copas",
    "3C": "tres de tréboles|3 de trebol|tres de tre\u0301boles",
    "AS": "as|as de espadas",
}
DECK = Deck.numbered(1)


@pytest.mark.parametrize("name", CARDS)
def test_forms_of_a_card(name):
    assert {str(Card.parse(form)) for form in CARDS[name].split("|")} == {name}


def test_forms_of_a_move():
    forms = ["W3", "w 3", "w-3", "w>3", "w->3", "w → 3", "waste 3", "waste to 3"]
    assert {str(Move.parse(form)) for form in forms} == {"w3"}
    assert {str(Move.parse(form)) for form in ("d", "draw", "s", "SW")} == {"sw"}


def test_all_that_is_written_reads_back():
    assert [Move.parse(str(move)) for move in ACTIONS] == list(ACTIONS)
    assert Deck.parse(str(DECK)) == DECK


@pytest.mark.parametrize("separator", [" ", ",", ", ", ";", "\t", "\n", "\r\n"])
def test_a_deck_with_any_separator(separator):
    assert Deck.parse(separator.join(map(str, DECK)) + separator) == DECK


def test_long_names_need_a_separator_other_than_a_space():
    rest = " ".join(map(str, DECK[2:]))
    assert Deck.parse(f"dos de oros, three of clubs; {rest}") == DECK
    with pytest.raises(NotationError, match="commas"):
        Deck.parse(f"dos de oros three of clubs {rest}")


@pytest.mark.parametrize("text", ["8C", "9H", "10S", "8 de oros", "10 of spades", "10 de picas"])
def test_cards_that_this_deck_lacks(text):
    with pytest.raises(NotationError, match=r"this deck has no card .* J, Q and K"):
        Card.parse(text)


def test_a_broken_deck_names_its_cards():
    with pytest.raises(NotationError, match=r"39 cards .* missing: 6H$"):
        Deck.parse(str(DECK)[:-3])
    with pytest.raises(NotationError, match="missing: 2D; repeated: 7H"):
        Deck.parse(str(DECK).replace("2D", "7H"))


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("fw", "nothing comes back from a foundation"),
        ("1w", "only the stock puts cards on the waste"),
        ("11", "another pile"),
        ("w5", "1 to 4"),
        ("s1", "waste first"),
        ("ws", "back to the stock"),
        ("", "not a move"),
        (3, "as text"),
    ],
)
def test_moves_that_do_not_exist(text, why):
    with pytest.raises(NotationError, match=why):
        Move.parse(text)


@pytest.mark.parametrize("deal", [-1, 1.5, 2**63, True, "-1", "1.5", "1.2E+18", str(2**63)])
def test_deal_numbers_out_of_range(deal):
    with pytest.raises(ValueError, match="from 0 to 9223372036854775807"):
        Game(deal)


@given(st.text(min_size=20) | st.text("7hs, de\n"))
@pytest.mark.slow
def test_other_text_is_refused_in_one_line(text):
    with pytest.raises(NotationError) as caught:
        Deck.parse(text)
    assert len(str(caught.value).splitlines()) == 1
