"""A training run: its folder, its checkpoints, Ctrl-C, and its final report."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from solitario_agents.training.curve import draw_curve
from solitario_env import Rules
from solitario_env.cli import rating
from solitario_env.cli.console import err, out, progress_bar
from solitario_env.game.deck import VALIDATION_START
from solitario_env.game.files import check_writable, replacing

RUNS = Path("runs")
CURVE = "curve.png"
WEIGHTS = "model.safetensors"
CHECKPOINTS = {"ppo": "model.zip", "value": "checkpoint.safetensors"}
_SECONDS_BETWEEN_CHECKPOINTS = 30
_GAMES_A_POINT = 1000
_RIVALS = ("greedy", "random")


@dataclass
class Run:
    """What a checkpoint records beside the weights."""

    kind: str
    settings: dict[str, Any]
    done: int = 0
    #: Points of the learning curve: the work done, and the wins and games since the last point.
    curve: list[list[int]] = field(default_factory=list)

    @property
    def rules(self) -> Rules:
        return Rules(self.settings["ranks"], self.settings["work_piles"])

    @property
    def env_kwargs(self) -> dict[str, Any]:
        return {name: self.settings[name] for name in ("ranks", "work_piles", "view")}

    def rng(self) -> np.random.Generator:
        """Chance for the next stretch of work, which a resumed run does not repeat."""
        return np.random.default_rng([self.settings["seed"], self.done])

    def header(self) -> dict[str, Any]:
        """What a weight file says of itself."""
        return {"kind": self.kind, "settings": self.settings, "done": self.done}

    def state(self) -> dict[str, Any]:
        return asdict(self)

    def record(self, work: int, wins: int, games: int) -> None:
        self.done += work
        if not self.curve or self.curve[-1][2] >= max(_GAMES_A_POINT, 20 * len(self.curve)):
            self.curve.append([0, 0, 0])
        self.curve[-1] = [self.done, self.curve[-1][1] + wins, self.curve[-1][2] + games]

    def recent_win_rate(self) -> float:
        wins, games = (sum(point[i] for point in self.curve[-2:]) for i in (1, 2))
        return wins / max(games, 1)

    def update(self, given: dict[str, Any], length: str) -> None:
        """Take the flags of a resumed run, where only its `length` may change."""
        for name, value in given.items():
            if name != length and value != self.settings[name]:
                raise ValueError(
                    f"the run has --{name.replace('_', '-')} {self.settings[name]},"
                    f" which --resume cannot change to {value}"
                )
        self.settings.update(given)


class Trainer(Protocol):
    run: Run
    unit: str

    @property
    def total(self) -> int:
        """How much work the run is."""

    def advance(self) -> None:
        """Train for a moment, and record it in `run`."""

    def finish(self) -> None:
        """Learn from whatever has been played but not yet used."""

    def save(self, folder: Path) -> None:
        """Write the checkpoint and the weights, each atomically."""


def training_deals(rng: np.random.Generator, size: int) -> Any:
    """Deal numbers or seeds, far above the benchmark and the validation deals."""
    return rng.integers(2**62, 2**63 - 2**32, size)


def choose_folder(kind: str, folder: Path | None, resume: bool, overwrite: bool) -> Path:
    """The run's folder. Without `--out` it is the next free one, or to resume, the last."""
    if resume and overwrite:
        raise ValueError("give --resume or --overwrite, not both")
    if folder is None:
        numbers = [each.name.removeprefix(f"{kind}-") for each in RUNS.glob(f"{kind}-*")]
        last = max((int(number) for number in numbers if number.isdecimal()), default=0)
        folder = RUNS / f"{kind}-{max(last, 1) if resume else last + 1}"
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file: --out names a folder")
    if resume:
        if not (folder / CHECKPOINTS[kind]).is_file():
            raise FileNotFoundError(f"there is no {kind} run to resume in {folder}")
    elif not overwrite and any((folder / name).exists() for name in _files()):
        raise FileExistsError(
            f"{folder} already holds a run: give --resume, --overwrite or another --out"
        )
    return folder


def _files() -> tuple[str, ...]:
    return (CURVE, WEIGHTS, *CHECKPOINTS.values())


def train(trainer: Trainer, folder: Path, games: int) -> None:
    """Train to the end or to Ctrl-C, save, and rate the result beside random and greedy."""
    run = trainer.run
    folder.mkdir(parents=True, exist_ok=True)
    check_writable(folder / WEIGHTS)
    out.print(f"Training in {folder}. Ctrl-C stops it and loses nothing.")
    with _held_signals() as received:
        trainer.save(folder)
        for name in set(_files()) - {WEIGHTS, CHECKPOINTS[run.kind]}:
            (folder / name).unlink(missing_ok=True)
        saved_at = time.monotonic()
        with progress_bar(trainer.unit.capitalize(), trainer.total, run.done) as progress:
            while run.done < trainer.total and not received:
                trainer.advance()
                progress(min(run.done, trainer.total), f"wins {run.recent_win_rate():.1%}")
                if time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                    trainer.save(folder)
                    saved_at = time.monotonic()
        trainer.finish()
        trainer.save(folder)
        _save_curve(trainer, folder, {})
    if received:
        err.print(f"Stopped and saved at {run.done:,} {trainer.unit}. To go on, add --resume.")
        raise KeyboardInterrupt

    names = [f"{folder}{os.sep}", *_RIVALS]  # The slash keeps a folder apart from an agent's name.
    comparison = rating.compare(names, games, VALIDATION_START, run.env_kwargs)
    rates = [tally.win_rate for tally in comparison.tallies]
    _save_curve(trainer, folder, dict(zip(_RIVALS, rates[1:], strict=True)))
    rating.show(comparison, VALIDATION_START)
    saved = ", ".join(name for name in sorted(_files()) if (folder / name).exists())
    out.print(f"Saved in {folder}: {saved}")


def _save_curve(trainer: Trainer, folder: Path, rivals: dict[str, float]) -> None:
    with replacing(folder / CURVE) as scratch:
        draw_curve(scratch, trainer.run.kind, trainer.unit, trainer.run.curve, rivals)


@contextmanager
def _held_signals() -> Iterator[list[int]]:
    """Note Ctrl-C and `kill` in a list, so that training stops at a point where it can save."""
    received: list[int] = []
    before = {
        number: signal.signal(number, lambda number, _frame: received.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
