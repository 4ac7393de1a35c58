"""One call of `solitario-train`: a run or a sweep of seeds, and the final report."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from solitario_agents.training import folders
from solitario_agents.training.deals import TrainingDeals, keep_copy, read_training_deals
from solitario_agents.training.logs import open_log
from solitario_agents.training.loop import Trainer, held_signals, learn, save
from solitario_agents.training.settings import KINDS, Settings, check_length, resumed_settings
from solitario_env.evaluation import tables
from solitario_env.evaluation.match import Match
from solitario_env.evaluation.methods import methods_of
from solitario_env.policies.runs import (
    CHECKPOINTS,
    EVENT_FILES,
    PICTURE,
    WEIGHTS,
    Run,
    Sweep,
)
from solitario_env.support.checks import needs_extra
from solitario_env.support.commands import Stopped
from solitario_env.support.console import err, out
from solitario_env.support.files import replacing

with needs_extra("train", "solitario-train"):
    import matplotlib  # noqa: F401

    from solitario_env.evaluation.charts import comparison_chart, run_chart

_RIVALS = ("greedy", "random")


@dataclass(kw_only=True)
class Command:
    kind: str
    given: dict[str, Any]  # the settings that were given as flags
    seeds: Sequence[int]
    out: Path | None
    resume: bool
    overwrite: bool
    tensorboard: bool
    eval_games: int

    def execute(self) -> None:
        """Train to the end or to Ctrl-C, save, and rate the result beside random and greedy."""
        if self.seeds and "seed" in self.given:
            raise ValueError("give --seed or --seeds, not both")
        settings = KINDS[self.kind].settings(**self.given)  # Refused before any folder is made.
        starts = None if self.resume else read_training_deals(settings, None)
        with folders.run_folder(self.kind, self.out, self.resume, self.overwrite) as folder:
            if self.resume and any(folder.rglob(EVENT_FILES)):
                self.tensorboard = True
            if not self.resume:
                self._begin(folder, settings, starts)
            elif sweep := Sweep.at(folder):
                self._resume_sweep(sweep)
            elif self.seeds:
                raise ValueError(f"{folder} holds a single run, which --seeds cannot resume")
            else:
                self._resume_run(Run.at(folder))
            self._report(folder)

    def _begin(self, folder: Path, settings: Settings, starts: TrainingDeals) -> None:
        start = Path(self.given.get("start", os.sep))
        if self.seeds and start.resolve().is_relative_to(folder.resolve()):
            raise ValueError(f"a sweep cannot --start from a file in its own folder, {folder}")
        trainer = self._trainer(self.given, None)  # It may refuse a setting, so it comes first.
        trainer.set_deals(starts)
        with held_signals() as stops:
            folders.clear(folder, self.seeds)
            if not self.seeds:
                self._learn(trainer, folder, starts, stops)
                return
            sweep = self._recorded_sweep(folder, settings, self.seeds, starts)
        if stops:
            raise Stopped(stops[0])
        self._train_seeds(sweep, starts)

    def _resume_run(self, run: Run) -> None:
        if checkpoint := run.checkpoint(self.kind):
            trainer = self._trainer(self.given, checkpoint)
        else:
            settings = asdict(resumed_settings(self.kind, run.settings, self.given))
            self._check_resumable(run, settings[run.unit])
            if run.model:
                return
            trainer = self._trainer(settings, None)
        trainer.set_deals(starts := read_training_deals(trainer.progress.settings, run.folder))
        with held_signals() as stops:
            self._learn(trainer, run.folder, starts, stops)

    def _resume_sweep(self, stored: Sweep) -> None:
        if "seed" in self.given:
            raise ValueError(f"{stored.folder} holds a sweep: --seeds adds to it, --seed cannot")
        settings = resumed_settings(self.kind, stored.settings, self.given)
        seeds = sorted({*stored.seeds, *self.seeds})
        for seed in seeds:  # Nothing changes unless every run can go on.
            if difference := stored.difference(seed):
                raise ValueError(f"{stored.run(seed).folder} {difference}: move it away")
            self._check_resumable(stored.run(seed), getattr(settings, stored.unit))
        starts = read_training_deals(settings, stored.folder)
        self._train_seeds(self._recorded_sweep(stored.folder, settings, seeds, starts), starts)

    def _check_resumable(self, run: Run, total: int) -> None:
        check_length(run, total)
        if run.model and not run.checkpoint(self.kind) and not (run.kind and run.done >= total):
            raise FileNotFoundError(
                f"{run.folder} has lost its checkpoint, {CHECKPOINTS[self.kind]}, and cannot go on"
                " without it. Its weights are untouched: to train it anew, move its folder away"
            )

    def _recorded_sweep(
        self, folder: Path, settings: Settings, seeds: Sequence[int], starts: TrainingDeals
    ) -> Sweep:
        shared = {name: value for name, value in asdict(settings).items() if name != "seed"}
        sweep = Sweep(folder, self.kind, shared, seeds=tuple(seeds))
        folders.set_aside_strangers(folder)
        sweep.write_record()
        keep_copy(starts, folder)
        return sweep

    def _train_seeds(self, sweep: Sweep, starts: TrainingDeals) -> None:
        for seed in sweep.seeds:
            with folders.held(sweep.run(seed).folder):
                run = sweep.run(seed)
                checkpoint = run.checkpoint(self.kind)
                is_whole = run.has_record and run.kind and (run.folder / WEIGHTS).is_file()
                if (run.model and not checkpoint) or (
                    is_whole and run.done >= run.total == sweep.total
                ):
                    continue
                trainer = self._trainer(sweep.settings | {"seed": seed}, checkpoint)
                trainer.set_deals(starts)
                with held_signals() as stops:
                    self._learn(trainer, run.folder, starts, stops)

    def _trainer(self, given: dict[str, Any], checkpoint: Path | None) -> Trainer:
        with needs_extra("train", f"solitario-train {self.kind}"):
            trainer_class: type[Trainer] = resolve_name(KINDS[self.kind].trainer)
        return trainer_class(given, checkpoint)

    def _learn(
        self, trainer: Trainer, folder: Path, starts: TrainingDeals, stops: list[int]
    ) -> None:
        progress = trainer.progress
        out.print(f"Training in {folder}. Ctrl-C stops it and loses nothing.")
        folders.set_aside_strangers(folder)
        save(trainer, folder)
        keep_copy(starts, folder)
        with open_log(progress, folder, trainer.METRICS, self.tensorboard) as log:
            learn(trainer, log, folder, self.eval_games, stops)
        _save_picture(folder, run_chart(Run.at(folder), {}))
        if stops:
            done = f"{progress.done:,} {progress.unit}"
            err.print(f"Stopped and saved at {done}. To go on, add --resume.")
            raise Stopped(stops[0])

    def _report(self, folder: Path) -> None:
        name = f"{folder}{os.sep}"  # The slash keeps a folder apart from an agent's name.
        match = Match(methods_of({each: each for each in (name, *_RIVALS)}), None, {})
        board = match.play(match.deal_set("validation", self.eval_games, None))
        out.print(tables.as_text(board))
        if sweep := Sweep.at(folder):
            _save_picture(folder, comparison_chart(board))
        else:
            rates = {rival: board.tallies[i].win_rate for i, rival in enumerate(_RIVALS, 1)}
            _save_picture(folder, run_chart(Run.at(folder), rates))
        seeds = [sweep.run(seed).folder for seed in sweep.seeds] if sweep else []
        saved = sorted(path.name for path in (*Run.at(folder).files(), *seeds))
        out.print(f"Saved in {folder}: {', '.join(saved)}")


def _save_picture(folder: Path, figure: Any) -> None:
    with replacing(folder / PICTURE) as scratch:
        figure.savefig(scratch)
