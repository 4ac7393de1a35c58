"""What the single env and the vector env share: arguments, checks, spaces and rendering."""

import copy
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, NoReturn

import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import ResetNeeded

from solitario_env.engine.batch import Batch
from solitario_env.engine.fields import CARDS_HIGH, CARDS_SHAPE, OBSERVATION_SIZE
from solitario_env.engine.kernels import FROM_STREAM
from solitario_env.engine.pool import Pool
from solitario_env.engine.rules import ACTION_COUNT
from solitario_env.engine.states import States, pool_of_states, states_of
from solitario_env.envs.deals import (
    Deals,
    Starts,
    benchmark_among,
    checked_pool,
    pool_of_source,
    read_starts,
)
from solitario_env.game.game import Game
from solitario_env.game.rules import DEFAULT, Rules
from solitario_env.game.starts import as_json, checked_list, checked_start
from solitario_env.game.table import Table
from solitario_env.support.checks import checked_flag, one_of, quoted, whole_number
from solitario_env.view.layout import CARD_STYLES

METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": 4}
_MOST_IN_A_WINDOW = 16

_REPEATS_BEFORE_WARNING = 20
_LEAD_BEFORE_WARNING = 1000


def observation_space(kind: str = "full") -> spaces.Box:
    if kind == "cards":
        return spaces.Box(0, np.tile(CARDS_HIGH, (CARDS_SHAPE[0], 1)), CARDS_SHAPE, np.uint8)
    return spaces.Box(0.0, 1.0, (OBSERVATION_SIZE,), np.float32)


def checked_starts(options: Mapping[str, Any], batch: Batch) -> Pool | None:
    """The starts that a reset's options ask for: one for all the rows, or one for each."""
    given = [name for name in ("deal", "deals", "states") if name in options]
    if len(given) > 1:
        raise ValueError(f'options has both "{given[0]}" and "{given[1]}": give one')
    if not given:
        return None
    name = f'options["{given[0]}"]'
    value = options[given[0]]
    if "deal" in options:
        return checked_pool(name, [value], batch.rules, batch.allow_repeats)
    if "states" in options:
        starts = pool_of_states(value, batch.rules)
    else:
        listed = checked_list(name, value)
        filled = [0 if start is None else start for start in listed]  # Deal 0 only holds the place.
        starts = checked_pool(name, filled, batch.rules, batch.allow_repeats)
        starts.entries[[start is None for start in listed]] = FROM_STREAM
    if len(starts.entries) != batch.size:
        raise ValueError(f"{name} lists {len(starts.entries)} starts for {batch.size} envs")
    return starts


def checked_seed(seed: object) -> int | None:
    return None if seed is None else whole_number("seed", seed, 0)


def checked_options(options: object, *known: str) -> Mapping[str, Any]:
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise ValueError(f"options must be a dict, not {quoted(options)}")
    for name in options:
        one_of("each key of options", name, known)
    return options


def implied_seeds(env: Any, size: int) -> Sequence[int] | None:
    """The seeds of a reset that is given none, which make `np_random` and its seed mean something.

    Gymnasium sets `np_random_seed` to -1 when the user assigns a generator.
    """
    if env.np_random_seed == -1:
        seeds: list[int] = env.np_random.integers(2**63, size=size).tolist()
        return seeds
    return None if env._batch.has_begun else range(env.np_random_seed, env.np_random_seed + size)


class Renderer:
    """Turns games into frames for one env. Pillow and pygame load only when a mode needs them."""

    def __init__(self, render_mode: str | None, card_style: str) -> None:
        one_of("render_mode", render_mode, (None, *METADATA["render_modes"]))
        one_of("card_style", card_style, CARD_STYLES)
        self._mode, self._style = render_mode, card_style
        self._screen: Any = None
        self._dismissed = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Renderer, (self._mode, self._style)

    def frames(self, games: Sequence[Game], fps: float) -> tuple[Any, ...]:
        """A frame for each game, or in a window the first few side by side."""
        if self._mode == "ansi":
            return tuple(map(str, games))
        from solitario_env.view.picture import table_picture, tiled

        if self._mode == "rgb_array":
            return tuple(np.array(table_picture(game, self._style)) for game in games)
        if not self._dismissed:
            from solitario_env.view.screen import Screen

            self._screen = self._screen or Screen()
            self._screen.show(tiled(games[:_MOST_IN_A_WINDOW], self._style))
            self._screen.clock.tick(fps)
            if self._screen.wants_closing():
                self.close()
                self._dismissed = True
        return (None,) * len(games)

    def close(self) -> None:
        if self._screen is not None:
            self._screen.close()
            self._screen = None


class SpecWithDeals(EnvSpec):
    """Its JSON has the deals in a form that `read_starts` takes, whatever form they came in."""

    def to_json(self) -> str:
        deals = _plain_deals(self.kwargs["deals"], DEFAULT.with_arguments(self.kwargs).rules)
        return EnvSpec.to_json(replace(self, kwargs=self.kwargs | {"deals": deals}))


def _plain_deals(deals: Any, rules: Rules) -> Any:
    if deals is None:
        return None
    if isinstance(deals, str | os.PathLike):
        return os.fspath(deals)
    if isinstance(deals, range) and deals.step == 1:
        return f"{deals[0]}..{deals[-1]}"
    listed = map(deals.game, range(len(deals))) if isinstance(deals, States) else deals
    return [_plain_start(each, rules) for each in listed]


def _plain_start(start: Any, rules: Rules) -> Any:
    if isinstance(start, Game | Table):
        game = Game(start, rules)
        return as_json(rules, game.start, game.history)
    start = start if isinstance(start, dict) else checked_start(start, rules)
    return start if isinstance(start, int | dict) else str(start)


def _set_spec(env: Any, spec: EnvSpec | None) -> None:
    if spec and "deals" in spec.kwargs:
        spec = copy.copy(spec)
        spec.__class__ = SpecWithDeals
    env._spec = spec


def _get_spec(env: Any) -> Any:
    """Older pickles have a plain attribute. `vars` comes last, since it slows all later lookups."""
    return env._spec if hasattr(env, "_spec") else vars(env).get("spec")


def _refuse(_env: Any, _value: Any) -> NoReturn:
    raise AttributeError(
        "an env's arguments are fixed when it is made. Only its deals can change: call"
        " set_deals(deals)"
    )


class FixedArguments:
    """Refuses to have an argument of the env assigned, since that would change no episode."""

    ranks = work_piles = view = observation = reward = property(fset=_refuse)
    allow_repeats = on_illegal = deals = afterstates = card_style = ranks


class Provenance(NamedTuple):
    """What an env tells of itself, for `make_ppo` and for those who rate a model.

    SB3 reaches an env only by the name of an attribute, which is `provenance`. Unlike a wrapper's
    `spec`, this can be sent between processes.
    """

    #: Its `env_id` and its arguments.
    arguments: dict[str, Any]
    #: The latest seed that a reset was given.
    seed: int | None = None
    #: In words, what its deals hold of a benchmark.
    benchmark: str | None = None


def provenances(envs: Any) -> list[Provenance]:
    """That of each env of an SB3 `VecEnv`. If the envs are not ours, it is one empty record."""
    if envs is None or not envs.has_attr("provenance"):
        return [Provenance({})]
    return list(envs.get_attr("provenance"))


class SharedEnv(FixedArguments):
    """The base of the single and the vector env. It checks the arguments, and owns the batch."""

    # Further arguments for `Batch`. A vector env sets its own before it calls this constructor.
    _batching: Mapping[str, Any] = {"size": 1}
    spec: Any = property(_get_spec, _set_spec)
    # These two are for `provenance`.
    _given_seed: int | None = None
    _benchmark: str | None = None
    # For each env, its latest masked action and how many times in a row that has come.
    _masked: Any = -1
    _repeats: Any = 0
    # By how many the masked actions outnumber the allowed ones, in the worst stretch up to now.
    _masked_lead = 0
    _has_warned = False

    def __init__(
        self,
        *,
        ranks: int = 10,
        work_piles: int = 4,
        view: str = "recall",
        observation: str = "full",
        reward: str = "cards",
        allow_repeats: bool = False,
        on_illegal: str = "ignore",
        deals: Deals | None = None,
        render_mode: str | None = None,
        card_style: str = "spanish",
    ) -> None:
        one_of("reward", reward, ("cards", "win"))
        one_of("on_illegal", on_illegal, ("ignore", "raise"))
        self._batch = Batch(
            rules=Rules(ranks, work_piles),
            view=view,
            allow_repeats=checked_flag("allow_repeats", allow_repeats),
            reward=reward,
            observation=observation,
            **self._batching,
        )
        self.set_deals(deals)
        self._renderer = Renderer(render_mode, card_style)
        self.render_mode = render_mode
        self._raises = on_illegal == "raise"
        self.observation_space: Any = observation_space(observation)
        self.action_space: Any = spaces.Discrete(ACTION_COUNT)

    @property
    def states(self) -> States:
        """A snapshot of each game, which the option `states` of `reset` restores."""
        self._require_reset("reading the states")
        return states_of(self._batch.snapshot(), self._batch.rules, self._batch.allow_repeats)

    @property
    def provenance(self) -> Provenance:
        batch = self._batch
        arguments: dict[str, Any] = {"env_id": self.spec.id} if self.spec else {}
        arguments |= batch.variant.env_kwargs
        arguments |= {"reward": batch.reward, "allow_repeats": batch.allow_repeats}
        return Provenance(arguments, self._given_seed, self._benchmark)

    def set_deals(self, deals: Deals | None) -> None:
        """From the next episode on, draw from these deals. None restores the env's default."""
        rules = self._batch.rules
        starts = None if deals is None else read_starts(deals, rules)
        self._batch.set_pool(self._pool_of(starts))
        self._benchmark = None if starts is None else benchmark_among(starts, rules)

    def _require_reset(self, before: str) -> None:
        if not self._batch.has_begun:
            raise ResetNeeded(f"call reset() before {before}")

    def _pool_of(self, starts: Starts | None) -> Pool:
        return pool_of_source(starts, self._batch.rules, self._batch.allow_repeats)

    def _count_allowed(self, count: int) -> None:
        """Call this after a step in which all the `count` actions were played."""
        self._repeats = 0
        if self._masked_lead:
            self._masked_lead = max(self._masked_lead - count, 0)

    def _count_masked(self, actions: Any, illegal: Any) -> None:
        """Call this after a step that ignored an action. It warns once of a player with no mask."""
        self._repeats = (self._repeats * (actions == self._masked) + 1) * illegal
        self._masked = actions
        masked = int(np.count_nonzero(illegal))
        allowed = self._batch.size - masked
        self._masked_lead = max(self._masked_lead + masked - allowed, 0)
        if np.max(self._repeats) == _REPEATS_BEFORE_WARNING:
            self._warn(
                f"the env has ignored the same masked action {_REPEATS_BEFORE_WARNING} times in a"
                " row. Choose among the allowed actions, as in model.predict(observation,"
                " action_masks=env.unwrapped.action_masks())"
            )
        elif self._masked_lead >= _LEAD_BEFORE_WARNING:
            self._warn(
                "most of the env's recent actions were masked, so their steps were wasted. Train"
                " with sb3-contrib's MaskablePPO or with make_ppo, or choose among the actions that"
                " env.unwrapped.action_masks() allows"
            )

    def _warn(self, message: str) -> None:
        self._has_warned = True
        warnings.warn(message, stacklevel=4)
