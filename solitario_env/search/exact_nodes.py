"""The data of the exact search: numbered classes, nodes and the transposition table.

The stock is a set. Its cards at the root get the *labels* 1 to 15, so that a whole position fits in
two words. The waste is what remains of the root's waste, with the cards drawn since on top.
"""

from math import factorial
from typing import NamedTuple

import numpy as np

from solitario_env.engine.position import (
    CARDS,
    DEAL,
    PILES,
    CardNumber,
    CardSet,
    Position,
    Work,
    arrangement_key,
    card_at,
    children,
    load_work,
    store_work,
    top,
    work_cards,
    work_tops,
)
from solitario_env.engine.rules import FOUNDATION, moved, pile_at, wanted
from solitario_env.jit import Array, Record, called, inlined, kernel, record_type
from solitario_env.jit.bits import as_int, has, index, members, mix, popcount, slot_of
from solitario_env.search.equivalence import (
    Listings,
    list_class,
    new_listings,
    representative,
    safe_cards,
)

# Equivalence classes by number, each with the classes that one card's move leads to.
#
# A class is a matter of the work piles alone, so what is listed once serves every waste and stock.


#: Classes are numbered from 1. This stands for none, and ends each list of links.
NO_CLASS = 0
_CLASS = record_type(
    work=("i8", PILES),  # its representative
    links=("i4", CARDS),  # by card: where its list of links starts, or 0 if it has none yet
)
_STATE = record_type(classes="i8", links="i8", is_full="i8")


class Classes(NamedTuple):
    """The classes met so far. Once `is_full`, its answers are wrong, and the search must stop."""

    state: Array
    classes: Array
    table: Array  # a hash table of class numbers
    links: Array
    listings: Listings


def new_classes(room: int) -> Classes:
    """`room` is a power of two. Most of it is never used, so a class is cleared when it is met."""
    classes = np.empty(room, _CLASS)
    classes[NO_CLASS] = 0
    return Classes(
        np.array([(1, 1, False)], _STATE),
        classes,
        np.zeros(2 * room, np.int32),
        np.empty(16 * room, np.int32),
        new_listings(),
    )


@inlined
def work_of(classes: Classes, number: int) -> Work:
    return load_work(classes.classes[index(number)].work)


@inlined
def _bare(work: Work) -> Position:
    return Position(work, 0, 0, 0)


@called
def class_of(classes: Classes, deal: Record, arrangement: Work) -> int:
    """The number of an arrangement's class."""
    work = representative(classes.listings, deal, _bare(arrangement))
    state = classes.state[0]
    slot = arrangement_key(work)
    state.is_full |= classes.listings.settling.state[0].overflowed
    while True:
        number = as_int(classes.table[slot_of(slot, len(classes.table))])
        if number == NO_CLASS:
            break
        if work_of(classes, number) == work:
            return number
        slot += 1
    if state.classes == len(classes.classes):
        state.is_full = True
        return NO_CLASS
    number = classes.table[slot_of(slot, len(classes.table))] = as_int(state.classes)
    new = classes.classes[index(number)]
    store_work(new.work, work)
    for card in range(CARDS):
        new.links[card] = 0
    state.classes += 1
    return number


@inlined
def _link(classes: Classes, start: int, number: int) -> None:
    """Add a class to the list that begins at `start`, unless it is there."""
    state = classes.state[0]
    for i in range(start, state.links):
        if classes.links[index(i)] == number:
            return
    classes.links[index(state.links)] = number
    state.is_full |= state.links == len(classes.links) - 1
    state.links += not state.is_full


@called
def _make_links(classes: Classes, deal: Record, number: int, card_number: CardNumber) -> None:
    start = as_int(classes.state[0].links)
    card = 1 << card_number
    listing = classes.listings.expanding
    for i in range(list_class(listing, deal, _bare(work_of(classes, number)))):
        work = load_work(listing.members[i].work)
        if card & work_tops(work):
            _link(classes, start, class_of(classes, deal, moved(work, card, FOUNDATION)))
        elif not card & work_cards(work):
            for place in range(deal.piles):
                pile = pile_at(work, place)
                if not pile or card & children(top(pile)):
                    _link(classes, start, class_of(classes, deal, moved(work, card, place)))
    _link(classes, start, NO_CLASS)
    classes.state[0].is_full |= listing.state[0].overflowed
    classes.classes[index(number)].links[index(card_number)] = start


@inlined
def first_link(classes: Classes, deal: Record, number: int, card: CardNumber) -> int:
    """Where in `links` the classes begin that follow when a card leaves or joins the work piles."""
    starts = classes.classes[index(number)].links
    if not starts[index(card)]:
        _make_links(classes, deal, number, card)
    return as_int(starts[index(card)])


# The nodes of the search.

LARGEST_STOCK = 15
_LABEL_BITS = 4
ROOT = record_type(
    deal=DEAL,  # whose talon begins with just the waste
    cards=("u1", LARGEST_STOCK + 1),  # by label
    labels=("u1", CARDS),  # by card; 0 if it was not in the stock
)


class Node(NamedTuple):
    """A position as the exact search holds it."""

    number: int  # of the work piles' class
    home: CardSet
    height: int  # how many cards of the root's waste are left
    drawn: int  # the labels of the waste cards above those, a nibble each, with the top one lowest
    stock: int  # a set of labels


#: A `Node` as it is stored in arrays, with a mark and a parent in the list that it is in.
NODE = np.dtype([(name, "i8") for name in (*Node._fields, "mark", "parent")])


@inlined
def load_node(stored: Record) -> Node:
    return Node(stored.number, stored.home, stored.height, stored.drawn, stored.stock)


@inlined
def append_node(nodes: Array, size: int, node: Node) -> int:
    stored = nodes[index(size)]
    stored.number, stored.home, stored.height, stored.drawn, stored.stock = node
    stored.mark = 0
    return size + 1


@inlined
def _labelled(root: Record, drawn: int) -> CardNumber:
    """The card whose label is the lowest nibble."""
    return as_int(root.cards[index(drawn & LARGEST_STOCK)])


@inlined
def _waste_top(root: Record, node: Node) -> CardNumber:
    """-1 if the waste is empty."""
    if node.drawn:
        return _labelled(root, node.drawn)
    return card_at(root.deal, node.height - 1) if node.height else -1


@inlined
def _without_waste_top(node: Node, number: int, home: CardSet) -> Node:
    height = node.height - (node.drawn == 0)
    return Node(number, home, height, node.drawn >> _LABEL_BITS, node.stock)


@inlined
def after_draw(node: Node, label: int) -> Node:
    drawn = node.drawn << _LABEL_BITS | label
    return Node(node.number, node.home, node.height, drawn, node.stock ^ 1 << label)


@inlined
def settled(classes: Classes, root: Record, node: Node) -> Node:
    """The node once its safe cards are home. In a work pile, they carry only safe cards."""
    work = work_of(classes, node.number)
    held = work_cards(work)
    home = node.home
    while True:
        safe = safe_cards(home)
        card = _waste_top(root, node)
        if card >= 0 and has(safe, card):
            home |= 1 << card
            node = _without_waste_top(node, node.number, home)
        elif safe & held:
            home |= safe & held
        else:
            break
    number = node.number
    if held & home:
        left = work[0] & ~home, work[1] & ~home, work[2] & ~home, work[3] & ~home
        number = class_of(classes, root.deal, left)
    return Node(number, home, node.height, node.drawn, node.stock)


@inlined
def append_waste_moves(classes: Classes, root: Record, node: Node, out: Array, size: int) -> int:
    """List the nodes after each move of the waste's top, from any arrangement of the class."""
    card = _waste_top(root, node)
    if card < 0:
        return size
    link = first_link(classes, root.deal, node.number, card)
    while classes.links[index(link)] != NO_CLASS and size < len(out) - 1:
        number = as_int(classes.links[index(link)])
        size = append_node(out, size, _without_waste_top(node, number, node.home))
        link += 1
    if has(wanted(node.home), card) and size < len(out):
        size = append_node(out, size, _without_waste_top(node, node.number, node.home | 1 << card))
    classes.state[0].is_full |= size >= len(out) - 1
    return size


@inlined
def append_work_moves(classes: Classes, root: Record, node: Node, out: Array, size: int) -> int:
    """The same for each move of a work card to its foundation."""
    for card in members(wanted(node.home) & work_cards(work_of(classes, node.number))):
        link = first_link(classes, root.deal, node.number, card)
        home = node.home | 1 << card
        while classes.links[index(link)] != NO_CLASS and size < len(out):
            number = as_int(classes.links[index(link)])
            size = append_node(out, size, Node(number, home, node.height, node.drawn, node.stock))
            link += 1
    classes.state[0].is_full |= size >= len(out) - 1
    return size


@called
def node_at(classes: Classes, root: Record, deal: Record, position: Position) -> Node:
    """The node for a position that can follow the root's. Its deal may number the spots anew."""
    height = drawn = stock = 0
    for spot in members(position.waste):
        label = as_int(root.labels[card_at(deal, spot)])
        height = height + (label == 0)
        drawn = drawn << _LABEL_BITS | label
    for spot in range(position.drawn, deal.spots):
        stock |= 1 << as_int(root.labels[card_at(deal, spot)])
    return Node(class_of(classes, deal, position.work), position.home, height, drawn, stock)


# The transposition table: bounds on how many orders of its stock each node wins.
#
# It compares whole nodes, never just their hashes. A full bucket gives up its smallest stock.


ENTRY = record_type(rest="i8", drawn="i8", lower="i8", upper="i8")
_BUCKET = 4
_STOCK_BITS = LARGEST_STOCK + 1
_HEIGHT_BITS = 6
_FACTORIALS = np.array([factorial(size) for size in range(LARGEST_STOCK + 1)])


@inlined
def orders(stock: int) -> int:
    """How many orders a stock can be in."""
    count: int = _FACTORIALS[index(popcount(stock))]
    return count


@inlined
def _rest(node: Node) -> int:
    """With `drawn`, this is the whole node, whose `home` follows from it. It is never 0."""
    return (node.number << _HEIGHT_BITS | node.height) << _STOCK_BITS | node.stock


@inlined
def node_hash(node: Node) -> int:
    return mix(mix(_rest(node)) ^ node.drawn)


@inlined
def _stock_size(rest: int) -> int:
    return popcount(rest & (1 << _STOCK_BITS) - 1)


@inlined
def _place(memo: Array, rest: int, drawn: int) -> Record:
    """The node's entry, or else the one that it may take."""
    first = weakest = _BUCKET * slot_of(mix(mix(rest) ^ drawn), len(memo) // _BUCKET)
    for slot in range(first, first + _BUCKET):
        entry = memo[index(slot)]
        if not entry.rest or (entry.rest == rest and entry.drawn == drawn):
            return entry
        if _stock_size(entry.rest) <= _stock_size(memo[index(weakest)].rest):
            weakest = slot
    return memo[index(weakest)]


@inlined
def bounds(memo: Array, node: Node) -> tuple[int, int]:
    """The fewest and the most orders that the node may win."""
    entry = _place(memo, _rest(node), node.drawn)
    if entry.rest == _rest(node) and entry.drawn == node.drawn:
        return entry.lower, entry.upper
    return 0, orders(node.stock)


@inlined
def narrow(memo: Array, node: Node, lower: int, upper: int) -> None:
    """Add bounds to those that are known."""
    entry = _place(memo, _rest(node), node.drawn)
    if entry.rest == _rest(node) and entry.drawn == node.drawn:
        lower = max(lower, entry.lower)
        upper = min(upper, entry.upper)
    entry.rest = _rest(node)
    entry.drawn = node.drawn
    entry.lower = lower
    entry.upper = upper


@kernel
def copy_entries(old: Array, new: Array) -> None:
    for i in range(len(old)):
        if old[i].rest:
            entry = _place(new, old[i].rest, old[i].drawn)
            entry.rest, entry.drawn = old[i].rest, old[i].drawn
            entry.lower, entry.upper = old[i].lower, old[i].upper
