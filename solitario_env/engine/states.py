"""`States`: games as values, for search."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from solitario_env.engine import state_kernels as kernels
from solitario_env.engine.checksums import sealed, unsealed
from solitario_env.engine.decode import decode, legal_sets, rules_of
from solitario_env.engine.fields import OPEN, TABLE, as_given, row_size
from solitario_env.engine.kernels import EPISODE
from solitario_env.engine.pool import Pool, game_at, pool_of, pool_of_deals
from solitario_env.engine.position import CARDS, joined
from solitario_env.engine.rules import ACTION_COUNT, DRAW, as_masks, as_sets, new_scratch
from solitario_env.engine.state_kernels import STATE
from solitario_env.game.cards import Deck
from solitario_env.game.game import Game, after, refuse
from solitario_env.game.moves import moves_of
from solitario_env.game.rules import STANDARD, VIEWS, Rules, checked_rules
from solitario_env.game.starts import Start, checked_list
from solitario_env.game.table import Table
from solitario_env.jit import Array
from solitario_env.support.checks import checked_flag, checked_rng, one_of, quoted, whole_number

Seed = np.random.Generator | int | None

_INT64 = np.dtype(np.int64)
_SPARE_WIDTH = 16  # Trails grow by a column at each step, until cutting them back is worth a copy.


class _Scratch(threading.local):
    """Each thread's memory for telling whether a game is stuck."""

    def __init__(self) -> None:
        self.nodes = new_scratch()


_scratch = _Scratch()


class States:
    """A batch of games in progress, for searching. It never changes: each step gives a new batch.

    It follows the rules of `Solitario-v0`, but has no step limit and no reward.

    Args:
        starts: a start or a `Game` for each row. A game's history counts for the repeat rule.
        rules: the size of the games. The default is that of the first `Game`, or else the standard
            one.
        allow_repeats: whether to play without the repeat rule.
    """

    __slots__ = ("_allow_repeats", "_rows", "_rules", "_trails")
    _rows: Array  # (n,) of STATE
    _trails: Array  # (n, width) uint8, as in `Pool`
    _rules: Rules
    _allow_repeats: bool

    def __init__(
        self,
        starts: Iterable[Game | Start] | Game | Start,
        rules: Rules | None = None,
        allow_repeats: bool = False,
    ) -> None:
        is_one = isinstance(starts, int | np.integer | str | Deck | Table | Game)
        listed: list[Any] = [starts] if is_one else checked_list("starts", starts)
        if rules is None:
            rules = next((each.rules for each in listed if isinstance(each, Game)), STANDARD)
        repeats = checked_flag("allow_repeats", allow_repeats)
        self._begin(
            pool_of(listed, checked_rules(rules), repeats, may_be_over=True), rules, repeats
        )

    @staticmethod
    def sample(
        observations: ArrayLike,
        rng: Seed = None,
        action_masks: ArrayLike | None = None,
        allow_repeats: bool = False,
    ) -> States:
        """Make up a game that agrees with each observation, by shuffling the cards that it hides.

        Args:
            observations: a batch of observations, of shape (n, 398), or by cards of shape (n, 40,
                4).
            rng: a NumPy generator or a seed. The default is a new generator with a random seed.
            action_masks: booleans of shape (n, 22). An observation holds no history, so give these
                to hold the first move to the repeat rule. A row whose mask is all false is over.
            allow_repeats: whether to play on without the repeat rule.

        Returns:
            A batch with one row for each observation.
        """
        generator, (deals, views) = checked_rng(rng), decode(observations)
        spots, drawn = np.arange(CARDS), deals["start"]["drawn"][:, None]
        covered = (views == TABLE)[:, None] & (spots < drawn - 1)
        _shuffle(deals, covered | ((views != OPEN)[:, None] & _stock_spots(deals)), generator)
        if action_masks is not None:
            deals["barred"] = ~_checked_masks(action_masks, deals)
        repeats = checked_flag("allow_repeats", allow_repeats)
        return states_of(pool_of_deals(deals), rules_of(deals), repeats)

    @staticmethod
    def concatenate(parts: Iterable[States]) -> States:
        """Join several batches into one.

        Args:
            parts: batches with the same rules.

        Returns:
            A batch with all their rows, in order.
        """
        listed = list(parts) if isinstance(parts, Iterable) else []
        if not listed or not all(isinstance(part, States) for part in listed):
            raise ValueError(f"parts must be a list of one or more States, not {quoted(parts)}")
        if len({(part._rules, part._allow_repeats) for part in listed}) > 1:
            raise ValueError("the parts differ in their rules or in allow_repeats")
        width = max(part._trails.shape[1] for part in listed)
        trails = [np.pad(x._trails, [(0, 0), (0, width - x._trails.shape[1])]) for x in listed]
        return listed[0]._like(joined(part._rows for part in listed), np.vstack(trails))

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, rows: Any) -> States:
        if isinstance(rows, slice):
            chosen = np.arange(*rows.indices(len(self)))
        else:
            chosen = np.atleast_1d(rows)
            if chosen.dtype == np.bool_ and np.shape(rows) == (len(self),):
                chosen = chosen.nonzero()[0]
            if (
                chosen.ndim > 1
                or (chosen.size and chosen.dtype.kind not in "iu")
                or type(rows) is tuple
            ):
                raise IndexError(
                    f"rows are a number, a slice, a list of numbers or {len(self)} booleans,"
                    f" not {quoted(rows)}"
                )
            chosen = chosen if chosen.size else np.zeros(0, np.intp)
        return self._like(self._rows.take(chosen), self._trails.take(chosen, axis=0))

    def step(self, actions: ArrayLike) -> States:
        """Play one action in each row. A row that is over stays as it is.

        Args:
            actions: integers of shape (n,), or one action for all the rows.

        Returns:
            A new batch, with the games after those actions.

        Raises:
            IllegalMoveError: if a row's mask bars its action.
        """
        size, width = self._trails.shape
        given = np.array(actions)
        if given.shape != (size,) or given.dtype is not _INT64:
            given = _checked_actions(given, size)
        rows, trails = np.empty(size, STATE), np.zeros((size, width + 1), np.uint8)
        fault, longest = kernels.step(
            *(self._rows, self._trails, given, self._allow_repeats),
            *(rows, trails, np.empty(width, np.int64), _scratch.nodes),
        )
        if fault != kernels.NO_FAULT:
            self._refuse(fault, int(given[fault]))
        if 2 * longest + _SPARE_WIDTH < width:
            trails = trails[:, : longest + 1].copy()
        return self._like(rows, trails)

    def draws(self) -> tuple[States, NDArray[np.int64]]:
        """List what each row becomes after each card that could be drawn next.

        Returns:
            A new batch of children, and for each child the number of the row that it came
            from. The children of one row are equally likely. A row that may not draw has none.
        """
        may_draw = self.masks[:, DRAW]
        size = int(_stock_spots(self._rows["deal"])[may_draw].sum())
        rows, parents = np.empty(size, STATE), np.empty(size, np.int64)
        kernels.put_each_card_next(self._rows, rows, parents)
        return self._like(rows, np.zeros((size, 1), np.uint8)).step(DRAW), parents

    def afterstates(self, limit: int = 256) -> tuple[States, NDArray[np.int64]]:
        """List the positions that each row can reach and then draw from.

        Three things keep the list short, and none of them loses a chance to win. If moves between
        the work piles can turn one position into another, the two count as one. A card that no
        other card could need to lie on is already on its foundation. Any move that can just as
        well be played after the draw is left until then.

        A row with an empty stock has one child, which is the won position if that can be reached,
        and else a stuck one. A row that is over is its own child.

        Args:
            limit: the most afterstates of one row, up to 100,000. Those that need the fewest moves
                come first.

        Returns:
            A new batch of children, and for each child the number of the row that
            it came from. A child keeps its parent's stock, whose order plays no part in the list.
        """
        from solitario_env.search.afterstates import LARGEST_LIMIT, list_afterstates

        limit = whole_number("limit", limit, 1, LARGEST_LIMIT)
        children, parents = list_afterstates(self._rows, self._trails, limit)
        return states_of(pool_of_deals(children), self._rules, self._allow_repeats), parents

    def shuffled(self, rng: Seed = None) -> States:
        """Put each stock into a new order.

        Args:
            rng: a NumPy generator or a seed. The default is a new generator with a random seed.

        Returns:
            A new batch, which differs only in the order of its stocks.
        """
        rows = joined([self._rows])
        _shuffle(rows["deal"], _stock_spots(rows["deal"]), checked_rng(rng))
        return self._like(rows, self._trails)

    def observe(self, view: str = "recall") -> NDArray[np.float32]:
        """Make the observations that the env would give.

        Args:
            view: "recall", "table" or "open".

        Returns:
            An array of float32, of shape (n, 398).
        """
        one_of("view", view, VIEWS)
        return observed(self, VIEWS.index(view), by_cards=False)

    def game(self, row: int) -> Game:
        """Turn one row into a `Game`, to print or to play on.

        Args:
            row: the row's number.

        Returns:
            A game at that position, with as much history as the repeat rule needs.
        """
        row = whole_number("row", row, -len(self), len(self) - 1)
        trail = self._trails[row]
        return after(game_at(self._rows[row]["deal"], self._rules), moves_of(trail[trail > 0]))

    @property
    def masks(self) -> NDArray[np.bool_]:
        """Which actions each row allows, of shape (n, 22). All are false once it is over."""
        masks = np.empty((len(self._rows), ACTION_COUNT), np.bool_)
        kernels.write_masks(self._rows, masks)
        return masks

    @property
    def scores(self) -> NDArray[np.int64]:
        """The number of cards on each row's foundations."""
        return np.asarray(np.bitwise_count(self._rows["deal"]["start"]["home"]), np.int64)

    @property
    def won(self) -> NDArray[np.bool_]:
        """Which rows are won."""
        return np.asarray(self.scores == self._rules.deck_size)

    @property
    def over(self) -> NDArray[np.bool_]:
        """Which rows are won or stuck."""
        return np.asarray(self._rows["allowed"] == 0)

    @property
    def keys(self) -> NDArray[np.int64]:
        """A 64-bit hash of each row. Rows that look alike in the recall view have the same one."""
        keys = np.empty(len(self), np.int64)
        kernels.write_keys(self._rows, keys)
        return keys

    def __repr__(self) -> str:
        return f"<States: {len(self):,} of {self._rules}, {self.over.sum():,} over>"

    def __getstate__(self) -> dict[str, Any]:
        pool = pool_of_states(self, self._rules)
        return sealed(pool=pool, rules=self._rules, allow_repeats=self._allow_repeats)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._begin(**unsealed(state, "States"))

    def _begin(self, pool: Pool, rules: Rules, allow_repeats: bool) -> None:
        size, width = len(pool.entries), pool.trails.shape[1]
        self._rows, self._trails = np.zeros(size, STATE), np.zeros((size, width), np.uint8)
        self._rules, self._allow_repeats = rules, allow_repeats
        kernels.begin(
            *(pool, rules.ranks, rules.work_piles, allow_repeats),
            *(self._rows, self._trails, np.empty(width, np.int64), _scratch.nodes),
        )

    def _like(self, rows: Array, trails: Array) -> States:
        other = object.__new__(States)
        other._rows, other._trails = rows, trails
        other._rules, other._allow_repeats = self._rules, self._allow_repeats
        return other

    def _refuse(self, row: int, action: int) -> NoReturn:
        whole_number(f"the action of row {row}", action, 0, ACTION_COUNT - 1)
        refuse(self.game(row), action, f" of row {row}")


def states_of(pool: Pool, rules: Rules, allow_repeats: bool) -> States:
    states = object.__new__(States)
    states._begin(pool, rules, allow_repeats)
    return states


def observed(states: States, view: int, by_cards: bool) -> Array:
    rows = np.empty((len(states), row_size(by_cards)), np.float32)
    spare = np.zeros(1, EPISODE), np.empty(ACTION_COUNT, np.int8)
    kernels.write_observations(states._rows, view, by_cards, *spare, rows)
    observations: Array = as_given(rows)
    return observations


def states_at(deals: Array) -> States:
    """The starts of some `DEAL`s of the same rules, with no repeat rule."""
    return states_of(pool_of_deals(deals), rules_of(deals), allow_repeats=True)


def deals_of(states: States) -> Array:
    """A `DEAL` that starts where each row stands now, without its history."""
    deals = states._rows["deal"].copy()
    deals["start"]["work"], deals["barred"] = states._rows["work"], 0
    return deals


def pool_of_states(states: object, rules: Rules) -> Pool:
    """The starts from which an env of these rules goes on as `states` would."""
    if not isinstance(states, States):
        raise ValueError(f"states must be States, not {quoted(states)}")
    if states._rules != rules:
        raise ValueError(f"the states have {states._rules}, not {rules}")
    return pool_of_deals(states._rows["deal"], states._trails)


def rows_of(states: States) -> tuple[Array, Array]:
    """The `STATE` and the trail of each row, for compiled code to read."""
    return states._rows, states._trails


def _checked_actions(given: Array, size: int) -> Array:
    if given.shape not in ((), (size,)) or (given.size and given.dtype.kind not in "iu"):
        raise ValueError(
            f"actions must be one integer or integers of shape ({size},),"
            f" not {given.dtype} of shape {given.shape}"
        )
    return np.full(size, given, np.int64)


def _checked_masks(given: ArrayLike, deals: Array) -> Array:
    """The masks as sets of actions."""
    masks = np.asarray(given)
    legal = as_masks(legal_sets(deals))
    if masks.shape != legal.shape or masks.dtype.kind not in "biu":
        raise ValueError(
            f"action_masks must be booleans of shape {legal.shape},"
            f" not {masks.dtype} of shape {masks.shape}"
        )
    if (wrong := ((masks != 0) & ~legal).any(axis=1)).any():
        raise ValueError(f"the mask of row {wrong.argmax()} allows an action that is illegal there")
    return as_sets(masks != 0)


def _stock_spots(deals: Array) -> Array:
    """Which spots of each talon hold its stock."""
    spots = np.arange(CARDS)
    return (spots >= deals["start"]["drawn"][:, None]) & (spots < deals["spots"][:, None])


def _shuffle(deals: Array, hidden: Array, rng: np.random.Generator) -> None:
    """Shuffle each talon's cards in the spots `hidden`. Rows with as many go together."""
    counts = hidden.sum(axis=1)
    for count in set(counts.tolist()) - {0}:
        rows = (counts == count).nonzero()[0]
        talons, spots = deals["talon"][rows], hidden[rows]
        talons[spots] = rng.permuted(talons[spots].reshape(-1, count), axis=1).ravel()
        deals["talon"][rows] = talons
    deals["number"] = -1
