"""`--deals`: reading the deals that a run trains on, and refusing any of a benchmark's."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

from solitario_agents.training.settings import Settings
from solitario_env import Game
from solitario_env.envs.deals import benchmark_among, checked_pool, first_shared, read_starts
from solitario_env.game.starts import Start
from solitario_env.runs.folders import DEALS_COPY
from solitario_env.support.console import err
from solitario_env.support.files import replacing

TrainingDeals = Sequence[Game | Start] | None


def read_training_deals(settings: Settings, resumed: Path | None) -> TrainingDeals:
    """The starts that `settings.deals` names; for the run in `resumed`, those that it kept."""
    if not settings.deals:
        return None
    source: str | Path = settings.deals
    if resumed and (resumed / DEALS_COPY).is_file():
        source = resumed / DEALS_COPY
    rules = settings.variant.rules
    starts = read_starts(source, rules)
    refuse_benchmark(benchmark_among(starts, rules))
    checked_pool("--deals", starts, rules, allow_repeats=False)
    if first_shared(starts, "validation", rules) is not None:
        err.print("These deals include validation deals, so the validation win rate will flatter.")
    return cast("TrainingDeals", starts)  # Only those sets come as `States`.


def refuse_benchmark(found: str | None) -> None:
    """Raise a ValueError if `benchmark_among` has found anything."""
    if found:
        raise ValueError(
            f"the deals hold {found}, which nothing may train on. Use other deals,"
            " Solitario-Endgame-v0 for other endgames, or make_puzzles for other puzzles"
        )


def keep_copy(starts: TrainingDeals, folder: Path) -> None:
    if starts is None or isinstance(starts, range):
        return
    if isinstance(starts[0], Game):
        starts[0].save(folder / DEALS_COPY)
        return
    with replacing(folder / DEALS_COPY) as file:
        print(*starts, sep="\n", file=file)
