"""The positions of the exact search, and the moves between them.

The stock is a set. Its cards at the root get the *labels* 1 to 15, so that a whole position fits in
two words. The waste is what remains of the root's waste, with the cards drawn since on top.
"""

from typing import NamedTuple

import numpy as np

from solitario_env.engine.card_sets import CARDS, CardNumber, CardSet
from solitario_env.engine.position import DEAL, Position, card_at, work_cards
from solitario_env.engine.rules import wanted
from solitario_env.jit.arrays import Array, Record
from solitario_env.jit.bits import as_int, has, index, members
from solitario_env.jit.decorators import called, inlined
from solitario_env.search.exact.classes import NO_CLASS, Classes, class_of, first_link, work_of
from solitario_env.search.safe_moves import safe_cards

LARGEST_STOCK = 15
_LABEL_BITS = 4
ROOT = np.dtype(
    [
        ("deal", DEAL),  # whose talon begins with just the waste
        ("cards", "u1", LARGEST_STOCK + 1),  # by label
        ("labels", "u1", CARDS),  # by card; 0 if it was not in the stock
    ]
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
    held, home = work_cards(work), node.home
    while True:
        safe, card = safe_cards(home), _waste_top(root, node)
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
        size, link = append_node(out, size, _without_waste_top(node, number, node.home)), link + 1
    if has(wanted(node.home), card) and size < len(out):
        size = append_node(out, size, _without_waste_top(node, node.number, node.home | 1 << card))
    classes.state[0].is_full |= size >= len(out) - 1
    return size


@inlined
def append_work_moves(classes: Classes, root: Record, node: Node, out: Array, size: int) -> int:
    """The same for each move of a work card to its foundation."""
    for card in members(wanted(node.home) & work_cards(work_of(classes, node.number))):
        link, home = first_link(classes, root.deal, node.number, card), node.home | 1 << card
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
        height, drawn = height + (label == 0), drawn << _LABEL_BITS | label
    for spot in range(position.drawn, deal.spots):
        stock |= 1 << as_int(root.labels[card_at(deal, spot)])
    return Node(class_of(classes, deal, position.work), position.home, height, drawn, stock)
