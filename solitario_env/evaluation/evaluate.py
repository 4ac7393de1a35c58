"""The public ways to have a policy play: `evaluate`, `compare` and `record`."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import asdict, dataclass
from typing import Any

from solitario_env.engine.states import States
from solitario_env.envs.deals import Deals
from solitario_env.envs.observing import action_mask, observe
from solitario_env.evaluation.agents import Agent, lineup_of, lineup_of_one
from solitario_env.evaluation.comparison import Comparison
from solitario_env.evaluation.finished import FinishedGames, FinishedRun, keys_of
from solitario_env.evaluation.journal import journal_for
from solitario_env.evaluation.loaded import LoadedAgent, load_alone
from solitario_env.evaluation.rating import rate
from solitario_env.evaluation.results import (
    Summary,
    fallback_note,
    summary_of,
)
from solitario_env.evaluation.scoring import Played, Scoring
from solitario_env.evaluation.study import NO_CONDITION, Study, prepare
from solitario_env.game.game import Game, after
from solitario_env.game.moves import ACTIONS, Move
from solitario_env.game.starts import Start
from solitario_env.jit import Array
from solitario_env.policies.lockstep import Setup, Wrapper, start_of
from solitario_env.policies.playing import DealBatch, first_actions, play, seed_of
from solitario_env.policies.text_policy import text_policy_in
from solitario_env.support.checks import quoted
from solitario_env.support.files import FilePath
from solitario_env.support.parallel import WorkerPool
from solitario_env.support.version import __version__


@dataclass(eq=False, repr=False, kw_only=True)
class Evaluation(Summary):
    """What `evaluate` found.

    `results` is a NumPy record array with one row a game and the fields `deal`, `won`, `score`,
    `steps`, `cut_off` and `known_winnable`. `pandas.DataFrame(results)` makes a table of it.
    `deal` is -1 for a start with no number. For endgames and puzzles it is the row of `starts`
    where the game began. A puzzle's row also has its `loss`. `notes` says if the policy was trained
    for another game, or if its run is unfinished. `compare` takes an `Evaluation` in place of its
    policy, and plays none of its games again.
    """

    results: Array
    starts: States | None
    notes: tuple[str, ...]
    _title: str
    _scoring: Scoring
    _finished: FinishedRun

    def __repr__(self) -> str:
        text = self._scoring.headline(self.win_rate, self.games, self.optimum)
        if self.regret_interval:
            low, high = self.regret_interval
            text += f": regret {self.regret:.2%} ({low:.1%} to {high:.1%} over positions)"
        else:
            low, high = self.interval
            text += f" ({low:.1%} to {high:.1%}), mean score {self.mean_score:.1f}"
        if cut_off := self.results["cut_off"].sum():
            text += f", {cut_off:,} cut off at the step limit"
        if self.fallback_rate:
            text += f", with {self.fallback_rate:.0%} fallbacks"
        return "\n".join([f"<{text}, on {self._title}>", *self.notes])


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
    out: FilePath | None = None,
    resume: bool = False,
    overwrite: bool = False,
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
            on which nothing may be trained, tuned or selected. The result of `make_puzzles` is
            scored as puzzles.
        executor: any `concurrent.futures.Executor` to use in place of local processes, such as
            Dask's. Each of its threads or processes plays with its own copy of the policy.
        trust: whether a model's file may run the code that it holds. A network of your own needs
            that.
        out: a CSV file for the results, with a row for each game. Until the rating ends, its
            finished games are kept beside that file, whose name then has `.partial` added.
        resume: play only the games that an earlier try with this `out` did not finish. It is
            refused if an agent, the game or the deals have changed.
        overwrite: replace the `out` that is there, and any games of an earlier try.
        env_kwargs: the arguments of `Solitario-v0`, such as `ranks`. A model plays the rules and
            the view that it last trained on, unless these name others.

    Returns:
        An `Evaluation`, with the `win_rate`, its 95% `interval`, and a row for each game in
        `results`. For endgames and puzzles it has the `regret` too.
    """
    env_kwargs |= {"deals": deals, "games": games, "first_deal": first_deal, "wrapper": wrapper}
    with (
        journal_for(out, resume, overwrite) as journal,
        closing(WorkerPool(workers, executor)) as pool,
    ):
        study = prepare(lineup_of_one(policy, trust), env_kwargs)
        board = rate(study, pool, journal=journal)
        if journal:
            journal.finish(board)
    (run,) = board.runs
    played = board.deals[NO_CONDITION]
    return Evaluation(
        **vars(summary_of(board, [run], NO_CONDITION)),
        results=board.played[run][NO_CONDITION].rows,
        starts=played.starts if isinstance(played.starts, States) else None,
        notes=tuple(board.notes),
        _title=played.title,
        _scoring=played.scoring,
        _finished=_as_finished(study, board.played[run][NO_CONDITION]),
    )


def _as_finished(study: Study, played: Played) -> FinishedRun:
    """The games of `evaluate`, as `compare` takes them."""
    (agent,) = study.lineup.agents
    deals = study.deals[NO_CONDITION]
    played = played._replace(recorded_by=played.recorded_by or __version__)
    game_arguments = study.game_arguments[NO_CONDITION]
    games = FinishedGames(NO_CONDITION, game_arguments, deals.source, keys_of(deals.labels), played)
    return FinishedRun(agent.method, agent.label, [games], notes=study.notes)


def compare(
    policies: Any,
    games: int | None = None,
    first_deal: int | None = None,
    wrapper: Wrapper | Mapping[str, Wrapper] | None = None,
    workers: int = 1,
    *,
    deals: Deals | None = None,
    executor: Executor | None = None,
    conditions: Mapping[str, Mapping[str, Any]] | None = None,
    trust: bool = False,
    out: FilePath | None = None,
    resume: bool = False,
    overwrite: bool = False,
    **env_kwargs: Any,
) -> Comparison:
    """Rate several policies on the same deals, as `solitario eval` does.

    Args:
        policies: a list, or a dict by name, of what `evaluate` takes. A list under one name, or the
            folder of a sweep, holds several seeds of one method. Finished games may stand in for a
            policy: an `Evaluation`, a results file, `"ladder"` for the recorded games of all the
            shipped agents, or one agent of those, as in `"ladder/master"` and `"old.csv/mine"`.
        games: how many deals to play, up to 100 million. The default is all of `deals`, which is
            10,000 for the benchmark.
        first_deal: the number of the first deal to play, in place of `deals`.
        wrapper: a function from env to env, or from SB3's `VecEnv` to `VecEnv`. A dict by the
            method's name, as in `{"stacked": stack}`, gives one to each method that needs it. A
            single function is for all the methods.
        workers: how many local processes to use. The results do not depend on it.
        deals: what to play: a list of starts, a deals file, a range such as "0..99", or one of the
            names "benchmark", "validation", "endgames" and "puzzles". The default is the benchmark,
            on which nothing may be trained, tuned or selected. The result of `make_puzzles` is
            scored as puzzles.
        executor: any `concurrent.futures.Executor` to use in place of local processes, such as
            Dask's. Each of its threads or processes plays with its own copy of the policy.
        conditions: several sets of arguments that every policy plays under, by name, as in
            `{"seen": {"deals": range(100)}, "unseen": {"deals": "validation"}}`. Each may have
            `deals`, `games`, `first_deal`, `wrapper` and the env's arguments. It takes the rest
            from this call.
        trust: whether a model's file may run the code that it holds. A network of your own needs
            that.
        out: a CSV file for the results, with a row for each game. Until the rating ends, its
            finished games are kept beside that file, whose name then has `.partial` added.
        resume: play only the games that an earlier try with this `out` did not finish. It is
            refused if an agent, the game or the deals have changed.
        overwrite: replace the `out` that is there, and any games of an earlier try.
        env_kwargs: the arguments of `Solitario-v0`, such as `ranks`. A model plays the rules and
            the view that it last trained on, unless these name others.

    Returns:
        A `Comparison`. Print it for the tables. `to_dataframe().loc[name, "win_rate"]` is one
        policy's win rate, and `differences` compares each pair.
    """
    env_kwargs |= {"deals": deals, "games": games, "first_deal": first_deal, "wrapper": wrapper}
    with (
        journal_for(out, resume, overwrite) as journal,
        closing(WorkerPool(workers, executor)) as pool,
    ):
        study = prepare(lineup_of(policies, trust), env_kwargs, conditions)
        board = rate(study, pool, journal=journal)
        if journal:
            journal.finish(board)
    return Comparison(board)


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
    if isinstance(start, Game):
        for name, size in asdict(start.rules).items():
            if env_kwargs.setdefault(name, size) != size:
                raise ValueError(f"the game has {name} {size}, not {quoted(env_kwargs[name])}")
    loaded, variant, notes = load_alone(Agent.of(policy, trust), env_kwargs | {"wrapper": wrapper})
    for note in notes:
        warnings.warn(note, stacklevel=2)
    game = Game(start, variant.rules)
    setup = Setup(wrapper or loaded.training.wrapper, env_kwargs | variant.env_kwargs)
    assert loaded.policy is not None
    with loaded.in_use():
        played = play(loaded.policy, setup, _batch_of(start_of(game)))
    text_policy = text_policy_in(loaded.policy)
    if text_policy and text_policy.example:
        note = fallback_note(loaded.agent.name, text_policy.counts, text_policy.example)
        warnings.warn(note, stacklevel=2)
    return after(game, played.moves(0))


def suggest(loaded: LoadedAgent, game: Game, view: str) -> Move:
    """The move that an agent would make now, as if its game began here."""
    observation = observe(game, view)
    mask = action_mask(game)
    if loaded.training.wrapper:
        raise ValueError("it plays behind a wrapper, which needs a game from its start")
    assert loaded.policy is not None
    with loaded.in_use():
        (action,) = first_actions(
            loaded.policy, observation[None], mask[None], _batch_of(game.start)
        )
    return ACTIONS[int(action)]


def _batch_of(start: Game | Start) -> DealBatch:
    number = start if isinstance(start, int) else None
    return DealBatch([start], [number], [seed_of(number)])
