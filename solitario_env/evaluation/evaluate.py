"""The public ways to have a policy play: `evaluate`, `compare` and `record`, and what they give."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from solitario_env.engine.states import States
from solitario_env.envs.deals import Deals
from solitario_env.envs.observing import action_mask, observe
from solitario_env.evaluation.agents import Agent, agents_of, check_doubts, game_of
from solitario_env.evaluation.playing import (
    RESULT,
    Batch,
    Setup,
    Wrapper,
    ask,
    play,
    seed_of,
    start_of,
)
from solitario_env.evaluation.rating import prepare, rate
from solitario_env.evaluation.reports import method_row, report
from solitario_env.evaluation.results import (
    ConditionDifference,
    Difference,
    Summary,
    Table,
    condition_differences,
    differences,
    summary_of,
)
from solitario_env.game.game import Game, after
from solitario_env.game.moves import ACTIONS, Move
from solitario_env.game.rules import DEFAULT, Variant
from solitario_env.game.starts import Start
from solitario_env.jit import Array
from solitario_env.policies.policy import Policy
from solitario_env.support.checks import needs_extra, quoted
from solitario_env.support.console import html_of, text_of
from solitario_env.support.parallel import WorkerPool

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(eq=False, repr=False, kw_only=True)
class Evaluation(Summary):
    """What `evaluate` found.

    `results` is a NumPy record array with one row a game and the fields `deal`, `won`, `score`,
    `steps`, `cut_off` and `known_winnable`. `pandas.DataFrame(results)` makes a table of it.
    `deal` is -1 for a start with no number. For endgames and puzzles it is the row of `starts`
    where the game began. A puzzle's row also has its `loss`. `notes` says if the policy was trained
    for another game, or if its run is unfinished.
    """

    results: Array
    starts: States | None
    notes: tuple[str, ...]
    _title: str

    def __repr__(self) -> str:
        head = f"{self.win_rate:.1%} of {self.games:,} games"
        figures = "won ({:.1%} to {:.1%}), mean score {:.1f}".format(
            *self.interval, self.mean_score
        )
        if self.regret_interval:
            figures = f"won, against an optimum of {self.optimum:.1%}"
            if self.results.dtype != RESULT:
                head, figures = f"{self.win_rate:.1%}", "solved"
            figures += f": regret {self.regret:.2%}"
            figures += " ({:.1%} to {:.1%} over positions)".format(*self.regret_interval)
        if cut_off := self.results["cut_off"].sum():
            figures += f", {cut_off:,} cut off at the step limit"
        first = f"<{head} {figures}, on {self._title}>"
        return "\n".join([first, *self.notes])


def evaluate(
    policy: Any,
    games: int | None = None,
    first_deal: int | None = None,
    wrapper: Wrapper | None = None,
    workers: int = 1,
    *,
    deals: Deals | None = None,
    executor: Executor | None = None,
    trust: bool = False,
    **env_kwargs: Any,
) -> Evaluation:
    """Rate a policy by having it play many deals, once each.

    Args:
        policy: a policy, an SB3 model, or any name that `load_policy` takes.
        games: how many deals to play, up to 100 million. The default is all of `deals`, which is
            10,000 for the benchmark.
        first_deal: the number of the first deal to play, in place of `deals`.
        wrapper: a function from env to env, or from SB3's `VecEnv` to `VecEnv`. Give it for a
            policy that trained behind such a wrapper.
        workers: how many local processes to use. The results do not depend on it.
        deals: what to play: a list of starts, a deals file, a range such as "0..99", or one of the
            names "benchmark", "validation", "endgames" and "puzzles". The default is the benchmark,
            on which nothing may be trained, tuned or selected.
        executor: any `concurrent.futures.Executor` to use in place of local processes, such as
            Dask's.
        trust: whether a model's file may run the code that it holds. A network of your own needs
            that.
        env_kwargs: the arguments of `Solitario-v0`, such as `ranks`. A model plays the rules and
            the view that it last trained on, unless these name others.

    Returns:
        An `Evaluation`, with the `win_rate`, its 95% `interval`, and a row for each game in
        `results`. For endgames and puzzles it has the `regret` too.
    """
    env_kwargs |= {"deals": deals, "games": games, "first_deal": first_deal, "wrapper": wrapper}
    with closing(WorkerPool(workers, executor)) as pool:
        table = rate(prepare([Agent.of(policy, trust)], env_kwargs), pool)
    (run,), played = table.runs, table.deals[""]
    return Evaluation(
        **vars(summary_of(table, [run], "")),
        results=table.played[run][""].games,
        starts=played.starts if isinstance(played.starts, States) else None,
        notes=tuple(table.notes),
        _title=played.title,
    )


class Comparison:
    """What `compare` found. It prints as `solitario eval` does, and is a table in a notebook."""

    def __init__(self, table: Table) -> None:
        self._table = table

    @property
    def differences(self) -> list[Difference]:
        """Each pair of methods, as `first`, `second`, their `difference` and its `interval`.

        With conditions the pairs come once for each, and the names end in it, as in "ppo (table)".
        """
        return [
            each._replace(first=each.first + suffix, second=each.second + suffix)
            for name in self._table.deals
            for suffix in [name and f" ({name})"]
            for each in differences(self._table, name)
        ]

    @property
    def condition_differences(self) -> list[ConditionDifference]:
        """For each `method` and pair of conditions, the same fields, and whether it is `paired`."""
        return condition_differences(self._table)

    def to_dataframe(self) -> Any:
        """Give each method's figures as a pandas table.

        Returns:
            A table with a row for each method, and for each condition if there are any. Its index
            is the method's name. Among its columns are `win_rate`, and `low` and `high` for the
            ends of the 95% interval.
        """
        with needs_extra("notebook", "to_dataframe"):
            import pandas
        for note in (table := self._table).notes:
            warnings.warn(note, stacklevel=2)
        frame = pandas.DataFrame(
            method_row(table, method, name) | {"condition": name}
            for name in table.deals
            for method in table.methods
        ).set_index(["name", "condition"])
        return frame if table.has_conditions else frame.droplevel("condition")

    def plot(self) -> Figure:
        """A chart of the win rates, beside the learning curves of any run folders."""
        from solitario_env.evaluation.chart import comparison_chart

        return comparison_chart(self._table)

    def __repr__(self) -> str:
        return text_of(report(self._table))

    def _repr_html_(self) -> str:
        return html_of(report(self._table))


def compare(
    policies: Any,
    games: int | None = None,
    first_deal: int | None = None,
    wrapper: Wrapper | None = None,
    workers: int = 1,
    *,
    deals: Deals | None = None,
    executor: Executor | None = None,
    conditions: Mapping[str, Mapping[str, Any]] | None = None,
    trust: bool = False,
    **env_kwargs: Any,
) -> Comparison:
    """Rate several policies on the same deals, as `solitario eval` does.

    Args:
        policies: a list, or a dict by name, of what `evaluate` takes. A list under one name, or the
            folder of a sweep, holds several seeds of one method.
        games: how many deals to play, up to 100 million. The default is all of `deals`, which is
            10,000 for the benchmark.
        first_deal: the number of the first deal to play, in place of `deals`.
        wrapper: a function from env to env, or from SB3's `VecEnv` to `VecEnv`. Give it for a
            policy that trained behind such a wrapper.
        workers: how many local processes to use. The results do not depend on it.
        deals: what to play: a list of starts, a deals file, a range such as "0..99", or one of the
            names "benchmark", "validation", "endgames" and "puzzles". The default is the benchmark,
            on which nothing may be trained, tuned or selected.
        executor: any `concurrent.futures.Executor` to use in place of local processes, such as
            Dask's.
        conditions: several sets of arguments that every policy plays under, by name, as in
            `{"seen": {"deals": range(100)}, "unseen": {"deals": "validation"}}`. Each may have
            `deals`, `games`, `first_deal`, `wrapper` and the env's arguments. It takes the rest
            from this call.
        trust: whether a model's file may run the code that it holds. A network of your own needs
            that.
        env_kwargs: the arguments of `Solitario-v0`, such as `ranks`. A model plays the rules and
            the view that it last trained on, unless these name others.

    Returns:
        A `Comparison`. Print it for the tables. `to_dataframe().loc[name, "win_rate"]` is one
        policy's win rate, and `differences` compares each pair.
    """
    env_kwargs |= {"deals": deals, "games": games, "first_deal": first_deal, "wrapper": wrapper}
    with closing(WorkerPool(workers, executor)) as pool:
        return Comparison(rate(prepare(agents_of(policies, trust), env_kwargs, conditions), pool))


def record(
    policy: Any,
    start: Game | Start,
    wrapper: Wrapper | None = None,
    *,
    trust: bool = False,
    **env_kwargs: Any,
) -> Game:
    """Have a policy play one game, and keep its moves.

    Args:
        policy: a policy, an SB3 model, or any name that `load_policy` takes.
        start: a deal's number or any other start. From a `Game`, a copy of it is played on.
        wrapper: a function from env to env, or from SB3's `VecEnv` to `VecEnv`. Give it for a
            policy that trained behind such a wrapper.
        trust: whether a model's file may run the code that it holds. A network of your own needs
            that.
        env_kwargs: the arguments of `Solitario-v0`, such as `ranks`. A model plays the rules and
            the view that it last trained on, unless these name others.

    Returns:
        The finished `Game`.
    """
    for name, size in asdict(start.rules).items() if isinstance(start, Game) else ():
        if env_kwargs.setdefault(name, size) != size:
            raise ValueError(f"the game has {name} {size}, not {quoted(env_kwargs[name])}")
    player, variant, notes = load_alone(Agent.of(policy, trust), env_kwargs | {"wrapper": wrapper})
    for note in notes:
        warnings.warn(note, stacklevel=2)
    game, setup = Game(start, variant.rules), Setup(wrapper, env_kwargs | variant.env_kwargs)
    return after(game, play(player, setup, _batch_of(start_of(game))).moves(0))


def load_alone(agent: Agent, named: Mapping[str, Any]) -> tuple[Policy, Variant, list[str]]:
    """An agent's policy, the game that it plays with these arguments, and any notes on that."""
    agent.load(DEFAULT.with_arguments(named))
    check_doubts(agent, named)
    variant, notes = game_of([agent], named)
    return agent.load(variant), variant, notes


def suggest(policy: Policy, game: Game, view: str) -> Move:
    """The move that a policy would make now, as if its game began here."""
    observation, mask = observe(game, view), action_mask(game)
    return ACTIONS[int(ask(policy, observation[None], mask[None], _batch_of(game.start), 1)[0])]


def _batch_of(start: Game | Start) -> Batch:
    number = start if isinstance(start, int) else None
    return Batch([start], [number], [seed_of(number)])
