"""Training some runs to their end, a segment at a time. A single run is a sweep of one."""

from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from solitario_agents.training.settings import Settings, resumed_settings
from solitario_agents.training.trainer import (
    Checkpoint,
    Files,
    Report,
    Segment,
    TrainingDeals,
    keep_copy,
    train_segment,
    trainer_class,
)
from solitario_env import Run
from solitario_env.migrations import rows_in_checkpoint
from solitario_env.runs.folders import METRICS, PICTURE, WEIGHTS, RunFolder
from solitario_env.runs.metrics import read_metrics
from solitario_env.runs.run import held, rename_as_old, rename_users_logs
from solitario_env.support.checks import needs_extra
from solitario_env.support.console import err, progress_bar
from solitario_env.support.parallel import WorkerPool, first_done
from solitario_env.support.stopping import held_signals

with needs_extra("train", "solitario-train"):
    import matplotlib  # noqa: F401

    from solitario_env.runs.curves import run_chart

_MOST_AT_ONCE = 200  # on a cluster. Each takes an open file.
_RECENT_REPORTS = 10  # from which the progress bar takes its win rate


class TrainerRun(Run):
    """A run of one of our trainers. It goes on from whatever checkpoint its folder has."""

    def __init__(
        self,
        folder: Path,
        settings: Settings,
        starts: TrainingDeals,
        trust: bool,
        tensorboard: bool,
    ) -> None:
        super().__init__(folder, steps=settings.total)
        self.settings, self._starts, self._trust = settings, starts, trust
        self._record = RunFolder(folder, settings.kind, settings.unit, asdict(settings))
        self._tensorboard, self._trainer = tensorboard, trainer_class(type(settings))
        self._first: Files = {}
        self.has_trained = self._has_failed_to_save = False

    def prepare(self) -> None:
        """Make the untrained run's files here, where `--start` is. It may refuse a setting."""
        self._first = (
            self._first or self._trainer(self.settings, self._starts, None, self._trust).files()
        )

    def begin_segment(self) -> tuple[Settings, Checkpoint, int] | None:
        """Go back to the checkpoint, or make the first. Gives the next piece for `train_segment`.

        It gives None if the run is finished.
        """
        stored, checkpoint = RunFolder.at(self.folder), self.folder / self.settings.checkpoint
        is_whole = stored.has_record and stored.kind and (self.folder / WEIGHTS).is_file()
        if (is_whole and stored.done >= stored.total == self.settings.total) or (
            stored.model and not checkpoint.is_file()  # Its weights are all that is left.
        ):
            return None
        if not checkpoint.is_file():
            self.prepare()
            with held_signals():
                self._store(self._first, 0)
                keep_copy(self._starts, self.folder)
            self._first = {}
        saved = self._trainer.read(checkpoint, self._trust)
        done, settings = saved.run["done"], self.settings
        resumed_settings(type(settings), saved.run["settings"], asdict(settings))
        earlier = {row[settings.unit]: row for row in rows_in_checkpoint(saved.run, settings.unit)}
        # Any later rows are of work that will be done again.
        self._rows = {at: row for at, row in sorted((earlier | self._rows).items()) if at <= done}
        self._columns = None
        return (
            settings,
            saved,
            min((done // settings.segment + 1) * settings.segment, settings.total),
        )

    def keep(self, segment: Segment) -> None:
        """Log and save what a segment gave."""
        self.has_trained = True
        latest = self._rows.get(self._last_logged, {})
        seconds, episodes = (float(latest.get(name) or 0) for name in ("seconds", "episodes"))
        for done, row in segment.rows.items():
            totals = {
                "seconds": round(seconds + row["seconds"], 2),
                "episodes": int(episodes + row["episodes"]),
            }
            self.log(done, **row | totals)
        try:
            self._store(segment.files, segment.done)
        except PermissionError as error:  # A virus scanner, say, has held the old one for too long.
            if self._has_failed_to_save:
                raise
            self._has_failed_to_save = True
            err.print(f"Training goes on from the checkpoint before: {error}")
        if self._tensorboard:
            _write_events(self.folder, segment.rows)

    def _claim(self, stack: ExitStack) -> None:
        stack.enter_context(held(self.folder))
        rename_users_logs(self.folder)
        try:
            self._rows = logged.rows if (logged := read_metrics(self.folder)) else {}
        except ValueError:
            rename_as_old(self.folder / METRICS)


def train(
    runs: Sequence[TrainerRun], starts: TrainingDeals, eval_games: int, pool: WorkerPool
) -> None:
    """Each run's next segment begins as soon as its last one is saved.

    With one worker, Ctrl-C ends the segment early and saves it. With several, it discards the
    segments under way, so that a resumed sweep has the weights of an unbroken one.
    """
    job, waiting, settings = (
        partial(train_segment, starts, eval_games),
        deque(runs),
        runs[0].settings,
    )
    under_way: dict[Any, TrainerRun] = {}  # by the future of its segment
    recent: deque[Report] = deque(maxlen=_RECENT_REPORTS)

    def done() -> int:
        return sum(min(RunFolder.at(run.folder).done, settings.total) for run in runs)

    def show_progress(of_others: int, stops: list[int], own: int, report: Report) -> bool:
        recent.append(report)
        wins = sum(each.wins for each in recent) / max(sum(each.games for each in recent), 1)
        show(of_others + min(own, settings.total), f"wins {wins:.1%}")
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

    label, submit = settings.unit.capitalize(), None if pool.stays_here() else pool.submitter(job)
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
