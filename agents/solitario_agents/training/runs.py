"""Training some runs to their end, a segment at a time. A single run is a sweep of one."""

from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, Self

from solitario_agents.training.deals import TrainingDeals, keep_copy
from solitario_agents.training.settings import Settings, resumed_settings
from solitario_agents.training.trainer import (
    Checkpoint,
    Files,
    Report,
    Segment,
    train_segment,
    trainer_class,
)
from solitario_env.migrations import rows_in_checkpoint
from solitario_env.runs.folders import PICTURE, WEIGHTS, RunFolder
from solitario_env.runs.log import rounded
from solitario_env.runs.writer import RunWriter
from solitario_env.support.checks import needs_extra
from solitario_env.support.console import err, progress_bar
from solitario_env.support.parallel import WorkerPool, first_done
from solitario_env.support.stopping import held_signals

with needs_extra("train", "solitario-train"):
    import matplotlib  # noqa: F401

    from solitario_env.runs.charts import run_chart

_MOST_AT_ONCE = 200  # on a cluster. Each takes an open file.
_RECENT_REPORTS = 10  # from which the progress bar takes its win rate


class TrainerRun:
    """A run of one of our trainers. It goes on from whatever checkpoint its folder has.

    It holds its folder for the length of a `with` block, or until `close`.
    """

    def __init__(
        self,
        folder: Path,
        settings: Settings,
        starts: TrainingDeals,
        trust: bool,
        tensorboard: bool,
    ) -> None:
        self.folder = folder
        self.settings = settings
        self.has_trained = False
        self._starts = starts
        self._trust = trust
        self._tensorboard = tensorboard
        self._trainer = trainer_class(type(settings))
        self._writer = RunWriter(folder)
        self._untrained_files: Files = {}
        self._has_failed_to_save = False

    def __enter__(self) -> Self:
        settings = self.settings
        with ExitStack() as on_failure:
            on_failure.enter_context(self._writer)
            self._writer.open(
                RunFolder(self.folder, settings.kind, settings.unit, asdict(settings))
            )
            on_failure.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._writer.release()

    def prepare(self) -> None:
        """Make the untrained run's files here, where `--start` is. It may refuse a setting."""
        if not self._untrained_files:
            trainer = self._trainer(self.settings, self._starts, None, self._trust)
            self._untrained_files = trainer.files()

    def begin_segment(self) -> tuple[Settings, Checkpoint, int] | None:
        """Go back to the checkpoint, or make the first. Gives the next piece for `train_segment`.

        It gives None if the run is finished.
        """
        settings = self.settings
        checkpoint = self.folder / settings.checkpoint
        if self._is_finished():
            return None
        if not checkpoint.is_file():
            self.prepare()
            with held_signals():
                self._writer.store(self._untrained_files, 0)
                keep_copy(self._starts, self.folder)
            self._untrained_files = {}
        saved = self._trainer.read(checkpoint, self._trust)
        # This refuses a checkpoint that has other settings.
        resumed_settings(type(settings), saved.run["settings"], asdict(settings))
        done = saved.run["done"]
        old_rows = rows_in_checkpoint(saved.run, settings.unit)
        self._writer.rewind(done, {row[settings.unit]: row for row in old_rows})
        end_of_segment = (done // settings.segment + 1) * settings.segment
        return settings, saved, min(end_of_segment, settings.total)

    def keep(self, segment: Segment) -> None:
        """Log and save what a segment gave."""
        self.has_trained = True
        log = self._writer.log
        latest = log.rows.get(log.last_done, {})
        seconds, episodes = (float(latest.get(name) or 0) for name in ("seconds", "episodes"))
        for done, row in segment.rows.items():
            totals = {
                "seconds": round(seconds + row["seconds"], 2),
                "episodes": int(episodes + row["episodes"]),
            }
            figures = {name: rounded(figure) for name, figure in (row | totals).items()}
            self._writer.append(done, figures)
        try:
            self._writer.store(segment.files, segment.done)
        except PermissionError as error:  # A virus scanner, say, has held the old one for too long.
            if self._has_failed_to_save:
                raise
            self._has_failed_to_save = True
            err.print(f"Training goes on from the checkpoint before: {error}")
        if self._tensorboard:
            _write_events(self.folder, segment.rows)

    def _is_finished(self) -> bool:
        stored = RunFolder.at(self.folder)
        if stored.model and not (self.folder / self.settings.checkpoint).is_file():
            return True  # Its weights are all that is left.
        if not (stored.has_record and stored.kind and (self.folder / WEIGHTS).is_file()):
            return False
        return stored.total == self.settings.total and stored.done >= stored.total


def train(
    runs: Sequence[TrainerRun], starts: TrainingDeals, eval_games: int, pool: WorkerPool
) -> None:
    """Each run's next segment begins as soon as its last one is saved.

    With one worker, Ctrl-C ends the segment early and saves it. With several, it discards the
    segments under way, so that a resumed sweep has the weights of an unbroken one.
    """
    job = partial(train_segment, starts, eval_games)
    waiting = deque(runs)
    settings = runs[0].settings
    under_way: dict[Any, TrainerRun] = {}  # by the future of its segment
    recent: deque[Report] = deque(maxlen=_RECENT_REPORTS)

    def done() -> int:
        return sum(min(RunFolder.at(run.folder).done, settings.total) for run in runs)

    def show_progress(of_others: int, stops: list[int], own: int, report: Report) -> bool:
        if report.games:
            recent.append(report)
        games = sum(each.games for each in recent)
        note = f"wins {sum(each.wins for each in recent) / games:.1%}" if games else ""
        show(of_others + min(own, settings.total), note)
        return not stops

    def go_on(run: TrainerRun) -> None:
        while piece := run.begin_segment():
            if submit:
                under_way[submit(piece)] = run
                return
            with held_signals() as stops:
                run.keep(job(piece, partial(show_progress, done() - piece[1].run["done"], stops)))
        if run.has_trained:
            save_picture(run.folder, run_chart(RunFolder.at(run.folder), {}))
        run.close()

    label = settings.unit.capitalize()
    submit = None if pool.stays_here() else pool.submitter(job)
    with ExitStack() as stack, progress_bar(label, len(runs) * settings.total, done()) as show:
        try:
            while waiting or under_way:
                if waiting and len(under_way) < (_MOST_AT_ONCE if pool.executor else pool.size):
                    go_on(stack.enter_context(waiting.popleft()))
                    continue
                run = under_way.pop(future := first_done(under_way))
                with held_signals():
                    run.keep(future.result())
                show(done(), f"of {len(runs)} runs")
                go_on(run)
        except (KeyboardInterrupt, SystemExit, RuntimeError, OSError):
            err.print(f"Stopped with {done():,} {settings.unit} saved. To go on, add --resume.")
            raise


def save_picture(folder: Path, figure: Any) -> None:
    try:
        figure.save(folder / PICTURE)
    except PermissionError as error:  # A viewer that holds it open must not end a sweep.
        err.print(str(error))


def _write_events(folder: Path, rows: dict[int, dict[str, float]]) -> None:
    """TensorBoard forgets what it has from the first of these steps on."""
    with needs_extra("train", "--tensorboard"):
        from torch.utils.tensorboard import SummaryWriter
    writer: Any = SummaryWriter
    with writer(str(folder), purge_step=min(rows)) as events:
        for done, row in rows.items():
            for name in row.keys() - {"seconds", "episodes"}:
                events.add_scalar(name, row[name], done)
