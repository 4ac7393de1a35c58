import pytest

from solitario_env import Deck, NotationError, Rules
from solitario_env.game.deals_file import read_deals

DECK = Deck.numbered(7)
WITH_COMMAS = str(DECK).replace(" ", ",")
SPANISH = ", ".join(
    f"{card.rank + 2 * (card.rank > 7)} de {['bastos', 'oros', 'copas', 'espadas'][card.suit]}"
    for card in DECK
)


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "deals.txt").write_bytes(text.encode(encoding))
        return read_deals(tmp_path / "deals.txt", Rules())

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends_change_nothing(read, encoding, end):
    assert read(end.join(["# más", "12", str(DECK), "3"]), encoding) == [12, DECK, 3]


@pytest.mark.parametrize(
    "text",
    [
        f"\n\n12  # a hard one\n\n  {DECK}\n#\n3\n\n",
        f"\"12\"\n'{DECK}'\n“3”",
        f"12;;\n;;\n{DECK},\n3\t",
        f"My 3 deals of 2026\n12\n{DECK}\n3",
        f"deal\n12\n{WITH_COMMAS}\n3",
        f"Partidas difíciles;;\n\nid\n12\n{SPANISH}\n3",
        f"deal,verdict,moves\n12,winnable,sw 12\n{DECK},unknown,\n3,unwinnable,",
        f'sep=;\nverdict;"Deal"\nwinnable;12\nunknown;"{WITH_COMMAS}"\n;\nx;3',
        f'deal,note\n12,"like\n7"\n{DECK},\n3,',
        f"deal,agent,won\n12,a,1\n12,b,0\n{DECK},a,1\n3,a,0\n3,b,0",
    ],
)
@pytest.mark.filterwarnings("ignore:.*My 3 deals")
def test_what_people_and_spreadsheets_add_changes_nothing(read, text):
    assert read(text) == [12, DECK, 3]


@pytest.mark.parametrize(
    ("text", "deals"),
    [
        ("Deal 42 / Deal 57 / Deal 99 / 100", [42, 57, 99, 100]),
        ("Deal #42 # hard / deal: 57 / Deal no. 99", [42, 57, 99]),
        (",deal / 0,42 / 1,57", [42, 57]),
        ("#,deal,note / 1,42,a / 2,57,b", [42, 57]),
        ("note,deal / first,42 / #2 try,57 / third,99", [42, 57, 99]),
        ('note,deal / # hard ones, "all lost / first,42 / # 7', [42]),
        ("deal,note / 42,a # or b, c / #57,left out / 99,c,,", [42, 99]),
        ("deal,agent / 1,a / 2,a / 1,b / 2,b", [1, 2]),
        ("# seed, deal, note / ######## / 42", [42]),
        ("Deal / deal,note / 42,a", [42]),
        ("Deals,Note / 42,a", [42]),
        ("Deal number,score / 42,1", [42]),
        ("deals,deal / 3,42", [42]),
        ("A list / === deals === / ¿Repartos? / 42", [42]),
        ("deal,kind / 1,a / 1,a", [1, 1]),
        ("game,deal,move,kind / 0,42,0,a / 0,42,1,a / 1,7,0,a", [42, 7]),
    ],
)
@pytest.mark.filterwarnings("error")
def test_no_row_is_lost_or_invented(read, text, deals):
    assert read(text.replace(" / ", "\n")) == deals


@pytest.mark.parametrize(
    "text", ["Game 42\n1", "Game #42\n1", "42 hard\n1", "Game 42 (lost)\n1", "deal\n1\n#####"]
)
def test_a_line_that_may_hold_a_deal_gets_a_notice(read, text):
    with pytest.warns(UserWarning, match=r"line \d: .* not a deal"):
        assert read(text) == [1]


def test_quotes_in_an_encoding_that_we_do_not_read_lose_no_deal(read):
    with pytest.raises(NotationError, match="line 1"):
        read("“7”\n42", "mac_roman")


def test_a_deal_listed_twice_stays_twice(read):
    assert read("4\n4") == [4, 4]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("1\n\n-1", r"deals.txt, line 3: .* from 0 to 9223372036854775807"),
        ("1.5\n2", "line 1: .* from 0 to"),
        ("deal;verdict\n1,2E+18;winnable", "line 2: .* from 0 to"),
        (f"{2**63}", "line 1: .* from 0 to"),
        ("12x\n3", "line 1"),
        ("42;hard\n1", "line 1"),
        ("Deal 42 (lost)\nDeal 1000: stuck early\nDeal 7", "line 1"),
        ("jugador;reparto;nota\nAna;42;perdida\n;7;\n;9;", "needs a column named deal"),
        ("jugador;reparto\nAna;42\nBea;7", "needs a column named deal"),
        (f"{str(DECK)[3:]}\n1", f"line 1: .*missing: {DECK[0]}"),
        (f"8C {str(DECK)[3:]}\n1", "line 1: this deck has no card '8C'"),
        (f"{Deck.numbered(1, ranks=5)}", "line 1: the deck has 20 cards"),
        ("1\nand then\n2", "line 2"),
        ("1\n" + "7" * 10_001, "line 2: it is over the limit of 10 kB"),
        ("deal,won\n1,0\n#N/A,1", "line 3: a cell holds #N/A"),
        ("1\n#REF!\n", "line 2: a cell holds #REF!"),
        ('deal,note\n1,"open\n2,', "line 2"),
        *((f"deal\n{cell}\n1000\n7", "line 2") for cell in ("n/a", "NaN", "inf", "about 42")),
        ("NaN\n7", "line 1"),
        ("deal,agent\n1,a\n########,a", "line 3: a cell holds ########"),
        ("agent,deal\na,1\na,########", "line 3: a cell holds ########"),
        ("deal,note\n1,000,hard\n12,345,easy", "line 2: it has more cells than the header"),
        ("note,deal\nfirst,1\nsecond", "line 3: the deal is empty"),
        ("# nothing\n", "holds no deal"),
        ("", "holds no deal"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*taken for a title")
def test_a_bad_line_is_named(read, text, why):
    with pytest.raises(NotationError, match=why):
        read(text)


@pytest.mark.parametrize("space", ["\u00a0", "\u202f", "\u2009", "\u3000", " \u200b", ",\u00a0"])
@pytest.mark.parametrize("before", ["", "\u200b", "\u00a0", "\u200b "])
def test_a_first_line_with_unusual_spaces_is_a_deck_and_no_title(read, space, before):
    assert read(before + str(DECK).replace(" ", space) + "\n3") == [DECK, 3]


@pytest.mark.parametrize("start", ["1. ", "- ", "Deck: ", "XX ", "["])
def test_a_first_line_that_lists_cards_is_never_taken_for_a_title(read, start):
    with pytest.raises(NotationError, match="line 1"):
        read(f"{start}{DECK}\n3")
