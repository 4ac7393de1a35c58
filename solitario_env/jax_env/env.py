"""The env and its state, after Pgx's conventions."""

import dataclasses
import json
from dataclasses import dataclass, field
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from jax import Array, export

from solitario_env.engine.fields import CARDS_SHAPE, OBSERVATION_SIZE
from solitario_env.engine.position import SUITS
from solitario_env.engine.rules import ACTION_COUNT, DESTINATION, FOUNDATION, REARRANGEMENTS, SOURCE
from solitario_env.envs.deals import Deals, checked_pool, read_starts
from solitario_env.envs.observing import card_observations
from solitario_env.game.rules import Rules
from solitario_env.jax_env import dealing
from solitario_env.jax_env.bitboards import CardSet, as_mask
from solitario_env.jax_env.dealing import LONGEST_TRAIL, Dealer, DeviceStart, starts_on_device
from solitario_env.jax_env.observation import by_cards, observation
from solitario_env.jax_env.position import (
    NO_PLACE,
    Position,
    Sizes,
    Waste,
    legal_actions,
    play,
    select,
)
from solitario_env.jax_env.repeat_rule import NO_TRAIL, Trail, extended, new_trail, repeats
from solitario_env.jax_env.stuck import StuckTable, ways_out
from solitario_env.jax_env.xla import computed_once, derived_from, with_usual_promotion


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class State:
    """One game. After an automatic reset, the rewards and flags are those of the game before."""

    observation: Array  # (398,) float32, or by cards (40, 4) uint8
    legal_action_mask: Array  # (22,) bool
    rewards: Array  # (1,) float32
    terminated: Array
    truncated: Array
    won: Array
    _allowed: Array  # the mask as a set
    _step_count: Array
    _position: Position
    _trail: Trail
    _dealer: Dealer
    #: If the env was asked for it: the observation before any automatic reset in this step.
    final_observation: Array | None = None

    @property
    def current_player(self) -> Array:
        """Always 0."""
        return jnp.zeros_like(self._step_count)

    def replace(self, **changes: Any) -> "State":
        """A copy with some fields changed."""
        return dataclasses.replace(self, **changes)


@dataclass(frozen=True)
class Settings:
    """The env's arguments that are fixed when it is compiled."""

    view: str
    reward: str
    allow_repeats: bool
    step_limit: int
    autoreset: bool
    swaps_a_step: int  # of the next deck's shuffle
    by_cards: bool = False
    final_observation: bool = False


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class JaxEnv:
    """The env that `make_jax_env` gives.

    Each method is a pure function of one game, so use `jax.vmap` for a batch. The env is a pytree,
    and so can be an argument of `jit`.
    """

    _settings: Settings = field(metadata={"static": True})
    _sizes: Sizes
    _table: StuckTable = field(repr=False)
    _pool: DeviceStart | None = field(repr=False)

    num_actions: ClassVar = ACTION_COUNT
    num_players: ClassVar = 1
    id: ClassVar = "solitario"
    version: ClassVar = "v0"  # that of `Solitario-v0`

    @property
    def observation_shape(self) -> tuple[int, ...]:
        """The shape of one game's observation."""
        return CARDS_SHAPE if self._settings.by_cards else (OBSERVATION_SIZE,)

    @with_usual_promotion
    def init(self, key: Array) -> State:
        """Begin a game, from a random deal or from one of the env's `deals`."""
        start, dealer = self._next_start(dealing.new_dealer(key, self._sizes))
        state = self._observed(self._begun(start, dealer), start.legal)
        return derived_from(dealer.seed, self._with_final(state, state.observation))

    @with_usual_promotion
    def from_starts(self, starts: Deals) -> State:
        """A batch of states, one for each start. It runs on the host, and so not under `jit`."""
        rules = Rules(int(self._sizes.deck_size) // SUITS, int(self._sizes.work_piles))
        view, allow_repeats = self._settings.view, self._settings.allow_repeats
        pool = checked_pool("starts", read_starts(starts, rules), rules, allow_repeats)
        begun, shown = starts_on_device(pool, rules, view, allow_repeats)
        batch: State = _begun_each(
            self, begun, card_observations(shown) if self._settings.by_cards else shown
        )
        return self._with_final(batch, batch.observation.copy())

    @with_usual_promotion
    def step(self, state: State, action: Any, key: Array | None = None) -> State:
        """Play an action. One that is masked or out of range moves nothing, and counts as a step.

        A game that is over stays as it is, unless the env resets by itself. The deal holds all the
        chance, so `key` is ignored.
        """
        settings, action = self._settings, _checked_action(action)
        is_over = (state.terminated | state.truncated) & (not settings.autoreset)
        is_known = (action >= 0) & (action < ACTION_COUNT)
        action = jnp.where(is_known, action, 0).astype(jnp.int32)
        is_played = is_known & (state._allowed >> action & 1 != 0) & ~is_over
        source, destination = (
            computed_once(jnp.where(is_played, jnp.int32(places)[action], NO_PLACE))
            for places in (SOURCE, DESTINATION)
        )
        position, trail = play(state._position, source, destination), state._trail
        if not settings.allow_repeats:
            trail = extended(trail, state._position.work, source, destination)
        legal, allowed = self._masks(position, trail)
        allowed = computed_once(jnp.where(is_played, allowed, state._allowed))
        steps, won = state._step_count + ~is_over, position.home.size() == self._sizes.deck_size
        reward = (destination == FOUNDATION) / self._sizes.deck_size
        state = state.replace(
            rewards=jnp.float32(won & is_played if settings.reward == "win" else reward)[None],
            terminated=allowed == 0,
            truncated=steps >= settings.step_limit,
            won=won,
            _allowed=allowed,
            _step_count=steps,
            _position=position,
            _trail=trail,
        )
        if settings.final_observation:
            state = self._with_final(state, self._observed(state, legal).observation)
        if settings.autoreset:
            state, legal = self._reset_if_over(state, legal)
        return self._observed(state, legal)

    def observe(self, state: State, player_id: Any = None) -> Array:
        """The state's `observation`, as Pgx has it. There is only one player."""
        return state.observation

    @with_usual_promotion
    def shuffled(self, state: State, key: Array) -> State:
        """Shuffle the cards that the view hides, so that a search cannot use their order."""
        sizes, view = self._sizes, self._settings.view
        position = dealing.with_hidden_cards_shuffled(state._position, key, sizes, view)
        return state.replace(_position=position)

    def _with_final(self, state: State, shown: Array) -> State:
        return state.replace(final_observation=shown) if self._settings.final_observation else state

    def _masks(self, position: Position, trail: Trail) -> tuple[Array, Array]:
        """The sets of actions that are legal, and that are allowed."""
        allowed = legal = legal_actions(position, self._sizes.work_piles)
        if not self._settings.allow_repeats:
            allowed &= ~repeats(trail, position.work)
        exits = ways_out(position, self._table) & legal
        is_cornered = (legal & ~REARRANGEMENTS == 0) & ((exits == 0) | (allowed == 0))
        return legal, jnp.where(is_cornered, exits, allowed)

    def _next_start(self, dealer: Dealer) -> tuple[DeviceStart, Dealer]:
        if self._pool is None:
            position = dealing.dealt(dealer.deck, self._sizes)
            # A new deal has a draw, no empty pile and no history, so all that is legal is allowed.
            legal = legal_actions(position, self._sizes.work_piles)
            return DeviceStart(position, NO_TRAIL, legal, legal), dealer._replace(
                swaps=jnp.int32(0)
            )
        row, dealer = dealing.random_below(dealer, len(self._pool.legal))
        return jax.tree.map(lambda column: jnp.asarray(column)[row], self._pool), dealer

    def _begun(self, start: DeviceStart, dealer: Dealer) -> State:
        """It has no observation yet."""
        settings, no = self._settings, jnp.bool_(False)
        room = 0 if settings.allow_repeats else settings.step_limit + LONGEST_TRAIL
        trail, rewards = _with_trail(new_trail(room), start.trail, True), jnp.zeros(1, jnp.float32)
        game = start.allowed, jnp.int32(0), start.position, trail, dealer
        return State(no, as_mask(start.allowed), rewards, no, no, no, *game)

    def _reset_if_over(self, state: State, legal: Array) -> tuple[State, Array]:
        dealer, is_over = state._dealer, state.terminated | state.truncated
        if self._pool is None:
            dealer = dealing.shuffled_further(dealer, self._sizes, self._settings.swaps_a_step)
        start, after_dealing = self._next_start(dealer)
        new = start.legal, start.allowed, jnp.int32(0), start.position, after_dealing
        old = legal, state._allowed, state._step_count, state._position, dealer
        legal, *game = select(is_over, new, old)
        changes = dict(zip(("_allowed", "_step_count", "_position", "_dealer"), game, strict=True))
        return state.replace(
            _trail=_with_trail(state._trail, start.trail, is_over), **changes
        ), legal

    def _observed(self, state: State, legal: Array) -> State:
        position, sizes, view = state._position, self._sizes, self._settings.view
        shown = (
            by_cards(position, sizes, view)
            if self._settings.by_cards
            else observation(position, legal, sizes, view)
        )
        return state.replace(observation=shown, legal_action_mask=as_mask(state._allowed))


@jax.jit
def _begun_each(env: JaxEnv, starts: DeviceStart, observations: Array) -> Any:
    keys = jax.random.split(jax.random.key(0), len(observations))
    dealers = jax.vmap(dealing.new_dealer, (0, None))(keys, env._sizes)
    return jax.vmap(env._begun)(starts, dealers).replace(observation=observations)


def _with_trail(trail: Trail, short: Trail, test: Any) -> Trail:
    """If `test` holds, a start's trail in the room of an episode's."""
    size = min(len(short.seen), len(trail.seen))
    key, length = select(test, short[:2], trail[:2])
    first = jnp.where(test, short.seen[:size], trail.seen[:size])
    return Trail(key, length, trail.seen.at[:size].set(first) if size else trail.seen)


def _checked_action(action: Any) -> Array:
    checked = jnp.asarray(action)
    if checked.shape or not jnp.issubdtype(checked.dtype, jnp.integer):
        raise ValueError(
            f"an action is one integer, not {checked.dtype} of shape {checked.shape}:"
            " step a batch with jax.vmap(env.step)"
        )
    return checked


def _make_serialisable() -> None:
    """`jax.export` needs a lasting name for each kind of node in a state or an env."""
    for kind in (Dealer, Position, Sizes, DeviceStart, StuckTable, Trail, Waste):
        export.register_namedtuple_serialization(kind, serialized_name=f"solitario.{kind.__name__}")
    for node in (CardSet, State, JaxEnv):
        export.register_pytree_node_serialization(
            node,
            serialized_name=f"solitario.{node.__name__}",
            serialize_auxdata=lambda static: json.dumps(list(map(vars, static))).encode(),
            deserialize_auxdata=lambda text: tuple(Settings(**each) for each in json.loads(text)),
        )


_make_serialisable()
