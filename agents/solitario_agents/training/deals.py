"""`--deals`: the pool that a run trains on, which may hold none of a benchmark's deals."""

from collections.abc import Sequence
from pathlib import Path

from solitario_agents.training.settings import Settings
from solitario_env import Deck, Game
from solitario_env.envs.deals import checked_pool, read_starts
from solitario_env.game.deck import NAMED_SETS
from solitario_env.game.starts import Start
from solitario_env.policies.runs import DEALS_COPY
from solitario_env.support.console import err
from solitario_env.support.files import replacing

TrainingDeals = Sequence[Game | Start] | None


def read_training_deals(settings: Settings, resumed: Path | None) -> TrainingDeals:
    """The starts that `settings.deals` names; for the run in `resumed`, those that it kept."""
    if not settings.deals:
        return None
    is_kept = resumed is not None and (resumed / DEALS_COPY).is_file()
    source = resumed / DEALS_COPY if resumed and is_kept else settings.deals
    if not isinstance(starts := read_starts(source, settings.variant.rules), Sequence):
        raise ValueError(
            "the endgames are a benchmark, which nothing may train on: from Python,"
            " Solitario-Endgame-v0 has other such positions"
        )
    if (shared := _first_shared(starts, "benchmark", settings.ranks)) is not None:
        raise ValueError(f"--deals holds the benchmark's deal {shared}, which nothing may train on")
    if _first_shared(starts, "validation", settings.ranks) is not None:
        err.print("These deals include validation deals, so the validation win rate will flatter.")
    checked_pool("--deals", starts, settings.variant.rules, allow_repeats=False)
    return starts


def keep_copy(starts: TrainingDeals, folder: Path) -> None:
    if starts is None or isinstance(starts, range):
        return
    if isinstance(starts[0], Game):
        starts[0].save(folder / DEALS_COPY)
        return
    with replacing(folder / DEALS_COPY) as scratch:
        scratch.write_text("".join(f"{start}\n" for start in starts), encoding="utf-8")


def _first_shared(starts: Sequence[Game | Start], name: str, ranks: int) -> int | None:
    """A deal of the named set that is among the starts, by its number or by its cards."""
    numbers = NAMED_SETS[name]
    if isinstance(starts, range):
        first = max(starts.start, numbers.start)
        return first if first < min(starts.stop, numbers.stop) else None
    begun = [start.start if isinstance(start, Game) else start for start in starts]
    shared = [start for start in begun if isinstance(start, int) and start in numbers]
    if decks := {start for start in begun if isinstance(start, Deck)}:
        shared += [number for number in numbers if Deck.numbered(number, ranks) in decks]
    return min(shared, default=None)
