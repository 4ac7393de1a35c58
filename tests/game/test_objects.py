import pickle

import pytest

from helpers import VECTORS
from solitario_env import ACTIONS, Card, Deck, Game, Move, Pile, Place, Rank, Rules, Suit, Table


def test_a_card_equals_itself_either_way_up():
    card = Card(2, 7)
    assert (card.suit, card.rank) == (Suit.HEARTS, Rank.SEVEN)
    assert card.flipped() == card
    assert hash(card.flipped()) == hash(card)
    assert (card.face_up, card.flipped().face_up, card.turned_down().face_up) == (
        True,
        False,
        False,
    )
    assert card.turned_down().turned_up().face_up
    assert pickle.loads(pickle.dumps(card)) == card
    with pytest.raises(AttributeError):
        card.rank = 3


def test_neighbours_stop_at_the_ends():
    assert Card.parse("7D").successor == Card.parse("JD")
    assert Card.parse("JD").predecessor == Card.parse("7D")
    assert Card.parse("KD").successor is None
    assert Card.parse("AD").predecessor is None


def test_sprites_skip_the_eights_nines_and_tens():
    names = ["AC", "AS", "7H", "JC", "QD", "KS"]
    assert [Card.parse(name).sprite_index for name in names] == [0, 3, 26, 40, 45, 51]


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: Card(4, 1), "suit"),
        (lambda: Card(0, 11), "rank"),
        (lambda: Card(0, 1.0), "rank"),
        (lambda: Rules(ranks=1), "ranks"),
        (lambda: Rules(work_piles=True), "work_piles"),
        (lambda: Deck([1, 2]), "Card"),
        (lambda: Deck.numbered(0, ranks=11), "ranks"),
        (lambda: Move("w", "f"), "Place"),
        (lambda: Table(foundations=[""]), "four foundations"),
        (lambda: Game(0, rules=4), "rules"),
    ],
)
def test_a_wrong_value_is_named(make, named):
    with pytest.raises(ValueError, match=named):
        make()


@pytest.mark.parametrize("vector", VECTORS["deals"])
def test_numbered_deals(vector):
    assert str(Deck.numbered(vector["deal"], vector["ranks"])) == vector["cards"]


def test_the_deal_goes_to_the_work_piles_the_waste_and_the_stock():
    table = Game(0).table
    assert [str(pile) for pile in table.work] == ["QC", "3S", "5C", "6S"]
    assert (str(table.waste), str(table.stock.top), len(table.stock)) == ("2D", "JH", 35)
    assert table.waste.top.face_up
    assert not any(card.face_up for card in table.stock)


def test_a_pile_is_a_stack_that_can_be_walked():
    pile = Pile()
    assert (bool(pile), pile.top) == (False, None)
    for item in "abc":
        pile.push(item)
    assert (list(pile), list(reversed(pile)), len(pile)) == (list("abc"), list("cba"), 3)
    assert (pile.pop(), pile.top) == ("c", "b")
    pile.clear()
    with pytest.raises(IndexError, match="empty"):
        pile.pop()


def test_each_pile_knows_what_it_accepts():
    table = Table(work=["4S", ""], foundations=["AC", "", "", ""])

    def accepted(pile):
        return sorted(str(card) for card in Deck.numbered(0) if pile.accepts(card))

    assert accepted(table.work[0]) == ["3C", "3D", "3H"]
    assert len(accepted(table.work[1])) == 40
    assert [accepted(pile) for pile in table.foundations[:2]] == [["2C"], ["AD"]]
    assert accepted(table.stock) == []


def test_the_order_of_the_actions():
    order = "sw wf w1 w2 w3 w4 1f 12 13 14 2f 21 23 24 3f 31 32 34 4f 41 42 43"
    assert " ".join(map(str, ACTIONS)) == order
    assert ACTIONS[4] == Move(Place.WASTE, Place.WORK_3)
