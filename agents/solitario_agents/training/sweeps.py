"""Training a sweep's runs: here, on local processes or on a cluster.

A run is trained in segments, each of which begins from the checkpoint of the one before. So a
segment can go to any worker, as bytes, or be done again, and the weights come out the same.
"""

import threading
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from solitario_agents.training import folders
from solitario_agents.training.logs import readable_metrics
from solitario_agents.training.loop import Loop, Trainer, new_trainer, save
from solitario_env.policies.runs import CHECKPOINTS, METRICS, PICTURE, RECORD, WEIGHTS, Sweep
from solitario_env.support.console import err, out, progress_bar
from solitario_env.support.files import replacing
from solitario_env.support.parallel import WorkerPool
from solitario_env.support.stopping import held_signals

Files = dict[str, bytes]

#: About half a minute of work, in each kind of run.
SEGMENTS = {"ppo": 1_000_000, "turns": 200_000, "value": 25_000}
_MOST_LOCKS = 200  # Each takes an open file.
_one_at_a_time = threading.Lock()  # NumPy's and torch's generators belong to the whole process.


def train_sweep(sweep: Sweep, loop: Loop, pool: WorkerPool) -> None:
    for folder in filter(Path.is_dir, (sweep.run(seed).folder for seed in sweep.seeds)):
        with folders.held(folder):  # This tidies finished runs too, and refuses one in use.
            pass
    kind = "turns" if sweep.settings.get("turns") else sweep.kind
    job = _Segments(sweep.kind, sweep.settings, loop, SEGMENTS[kind])
    if pool.executor is None and min(pool.size, len(_unfinished(sweep, sweep.seeds))) <= 1:
        _train_here(sweep, job)
        return
    for first in range(0, len(sweep.seeds), _MOST_LOCKS):
        _train_elsewhere(sweep, sweep.seeds[first:][:_MOST_LOCKS], job, pool)


@dataclass(frozen=True)
class _Segments:
    """The job of training a run through its next segment."""

    kind: str
    settings: dict[str, Any]
    loop: Loop
    size: int

    def __call__(self, piece: tuple[int, Files]) -> Files:
        seed, files = piece
        with _one_at_a_time, TemporaryDirectory() as name:
            folder = Path(name)
            _write(folder, files)
            try:
                trainer, until = self.resumed(seed, folder)
            except ValueError as error:
                raise ValueError(str(error).replace(name, f"seed-{seed}")) from None
            self.loop.run(trainer, folder, until)
            return {path.name: path.read_bytes() for path in folder.iterdir()}

    def begin(self, seed: int, folder: Path) -> None:
        """The first checkpoint is made where the command runs, which has any `--start` file."""
        if not (folder / CHECKPOINTS[self.kind]).is_file():
            trainer = new_trainer(self.kind, self.settings | {"seed": seed}, None, self.loop.trust)
            with held_signals():
                folders.set_aside_strangers(folder)
                save(trainer, folder)

    def resumed(self, seed: int, folder: Path) -> tuple[Trainer, int]:
        """The run's trainer, and the end of its segment."""
        checkpoint = folder / CHECKPOINTS[self.kind]
        trainer = new_trainer(
            self.kind, self.settings | {"seed": seed}, checkpoint, self.loop.trust
        )
        trainer.set_deals(self.loop.starts)
        return trainer, (trainer.progress.done // self.size + 1) * self.size


def _unfinished(sweep: Sweep, seeds: Sequence[int]) -> list[int]:
    def is_finished(seed: int) -> bool:
        run = sweep.run(seed)
        if run.model and not run.checkpoint(sweep.kind):  # Its weights are all that is left.
            return True
        is_whole = bool(run.has_record and run.kind and (run.folder / WEIGHTS).is_file())
        return is_whole and run.done >= run.total == sweep.total

    return [seed for seed in seeds if not is_finished(seed)]


def _train_here(sweep: Sweep, job: _Segments) -> None:
    for seed in _unfinished(sweep, sweep.seeds):
        with folders.held(folder := sweep.run(seed).folder):
            out.print(f"Training in {folder}. Ctrl-C stops it and loses nothing.")
            while _unfinished(sweep, [seed]):
                job.begin(seed, folder)
                trainer, until = job.resumed(seed, folder)
                job.loop.run_here(trainer, folder, until)


def _train_elsewhere(sweep: Sweep, seeds: Sequence[int], job: _Segments, pool: WorkerPool) -> None:
    def piece(seed: int) -> tuple[int, Files]:
        job.begin(seed, folder := sweep.run(seed).folder)
        folders.set_aside_strangers(folder)
        readable_metrics(folder)
        paths = [folder / CHECKPOINTS[sweep.kind], *folder.glob(RECORD), *folder.glob(METRICS)]
        return seed, {path.name: path.read_bytes() for path in paths}

    def done() -> int:
        return sum(min(sweep.run(seed).done, sweep.total) for seed in seeds)

    with ExitStack() as stack:
        for seed in _unfinished(sweep, seeds):
            stack.enter_context(folders.held(sweep.run(seed).folder))
        out.print(f"Training in {sweep.folder}. Each run is saved every {job.size:,} {sweep.unit}.")
        label, total = sweep.unit.capitalize(), len(seeds) * sweep.total
        show = stack.enter_context(progress_bar(label, total, done()))
        try:
            while waiting := _unfinished(sweep, seeds):
                for seed, files in zip(waiting, pool.map(job, map(piece, waiting)), strict=True):
                    with held_signals():
                        _write(sweep.run(seed).folder, files)
                    show(done(), f"of {len(seeds)} runs")
        except BaseException:
            err.print(f"Stopped with {done():,} {sweep.unit} saved. To go on, add --resume.")
            raise


def _write(folder: Path, files: Files) -> None:
    """The record comes last, so it never claims more than the files hold."""
    for name in sorted(files, key=lambda name: (name == RECORD, name not in CHECKPOINTS.values())):
        try:
            with replacing(folder / name) as scratch:
                scratch.write_bytes(files[name])
        except PermissionError as error:
            if name not in (METRICS, PICTURE):  # The next checkpoint can make these anew.
                raise
            err.print(f"Training goes on: {error}")
