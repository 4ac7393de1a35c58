"""What every trainer goes through: checkpoints, Ctrl-C, and the final report."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Protocol

from solitario_agents.training.curve import draw_curve
from solitario_agents.training.folders import CURVE, FILES, WEIGHTS, run_folder
from solitario_agents.training.kinds import KINDS
from solitario_agents.training.runs import Run
from solitario_env.evaluation.comparison import compare
from solitario_env.evaluation.deal_sets import deal_set
from solitario_env.evaluation.reports import show_comparison
from solitario_env.support.commands import STOP_SIGNALS, Stopped
from solitario_env.support.console import err, out, progress_bar
from solitario_env.support.extras import needs_extra
from solitario_env.support.files import replacing

_SECONDS_BETWEEN_CHECKPOINTS = 30
_RIVALS = ("greedy", "random")


class Trainer(Protocol):
    run: Run[Any]

    def __init__(self, given: dict[str, Any], checkpoint: Path | None) -> None:
        """Begin a run with the settings given, or resume the one in `checkpoint`."""

    def advance(self) -> None:
        """Train for a moment, and record it in `run`."""

    def finish(self) -> None:
        """Learn from whatever has been played but not yet used."""

    def save(self, checkpoint: Path) -> None:
        """Write the checkpoint and, beside it, the weights, each atomically."""


def train(
    name: str, given: dict[str, Any], folder: Path | None, resume: bool, overwrite: bool, games: int
) -> None:
    """Train to the end or to Ctrl-C, save, and rate the result beside random and greedy."""
    kind = KINDS[name]
    kind.settings(**given)  # A wrong setting is refused before any folder is made.
    with needs_extra("train", f"solitario-train {name}"):
        trainer_class: type[Trainer] = resolve_name(kind.trainer)
    with run_folder(name, folder, resume, overwrite) as folder:
        checkpoint = folder / kind.checkpoint
        trainer = trainer_class(given, checkpoint if resume else None)
        out.print(f"Training in {folder}. Ctrl-C stops it and loses nothing.")
        _learn(trainer, checkpoint)
        _report(trainer.run, folder, games)


def _learn(trainer: Trainer, checkpoint: Path) -> None:
    run = trainer.run
    with _held_signals() as received:
        trainer.save(checkpoint)
        for name in set(FILES) - {WEIGHTS, checkpoint.name}:
            checkpoint.with_name(name).unlink(missing_ok=True)
        saved_at = time.monotonic()
        with progress_bar(run.unit.capitalize(), run.total, run.done) as progress:
            while run.done < run.total and not received:
                trainer.advance()
                progress(min(run.done, run.total), f"wins {run.recent_win_rate():.1%}")
                if time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                    trainer.save(checkpoint)
                    saved_at = time.monotonic()
        trainer.finish()
        trainer.save(checkpoint)
        _save_curve(run, checkpoint.parent, {})
    if received:
        err.print(f"Stopped and saved at {run.done:,} {run.unit}. To go on, add --resume.")
        raise Stopped(received[0])


def _report(run: Run[Any], folder: Path, games: int) -> None:
    names = [f"{folder}{os.sep}", *_RIVALS]  # The slash keeps a folder apart from an agent's name.
    comparison = compare(names, deal_set("validation", games, None), run.settings.env_kwargs)
    rates = [tally.win_rate for tally in comparison.tallies]
    _save_curve(run, folder, dict(zip(_RIVALS, rates[1:], strict=True)))
    show_comparison(comparison)
    saved = ", ".join(name for name in sorted(FILES) if (folder / name).exists())
    out.print(f"Saved in {folder}: {saved}")


def _save_curve(run: Run[Any], folder: Path, rivals: dict[str, float]) -> None:
    with replacing(folder / CURVE) as scratch:
        draw_curve(scratch, run.kind, run.unit, run.curve, rivals)


@contextmanager
def _held_signals() -> Iterator[list[int]]:
    """Note Ctrl-C and `kill` in a list, so that training stops at a point where it can save."""
    received: list[int] = []
    before = {
        number: signal.signal(number, lambda number, _frame: received.append(number))
        for number in STOP_SIGNALS
    }
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
