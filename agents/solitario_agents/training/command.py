"""One call of `solitario-train`: a run or a sweep of seeds, and the final report."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from solitario_agents.training import folders
from solitario_agents.training.deals import TrainingDeals, keep_copy, read_training_deals
from solitario_agents.training.loop import Loop, Trainer, new_trainer, save_picture
from solitario_agents.training.settings import KINDS, Settings, check_length, resumed_settings
from solitario_agents.training.sweeps import train_sweep
from solitario_env.evaluation.agents import agents_of
from solitario_env.evaluation.charts import comparison_chart, run_chart
from solitario_env.evaluation.rating import prepare, rate
from solitario_env.evaluation.results import run_win_rates
from solitario_env.evaluation.text import report
from solitario_env.policies.runs import (
    CHECKPOINTS,
    EVENT_FILES,
    Run,
    Sweep,
)
from solitario_env.support.console import out
from solitario_env.support.parallel import WorkerPool, computing
from solitario_env.support.stopping import held_signals
from solitario_env.support.tables import text_of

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
    workers: int | None
    cluster: str | None
    trust: bool = False

    def execute(self) -> None:
        """Train to the end or to Ctrl-C, save, and rate the result beside random and greedy."""
        if self.seeds and "seed" in self.given:
            raise ValueError("give --seed or --seeds, not both")
        settings = KINDS[self.kind].settings(**self.given)  # Refused before any folder is made.
        starts = None if self.resume else read_training_deals(settings, None)
        with (
            computing(self.workers, self.cluster) as pool,
            folders.run_folder(self.kind, self.out, self.resume, self.overwrite) as folder,
        ):
            if self.resume and any(folder.rglob(EVENT_FILES)):
                self.tensorboard = True
            sweep = Sweep.at(folder) if self.resume else None
            if not (sweep or self.seeds) and (pool.executor or (self.workers or 1) > 1):
                raise ValueError("--workers and --cluster spread a sweep's runs: give --seeds too")
            if sweep:
                train_sweep(*self._resumed_sweep(sweep), pool)
            elif self.resume and self.seeds:
                raise ValueError(f"{folder} holds a single run, which --seeds cannot resume")
            elif self.resume:
                self._resume_run(Run.at(folder))
            elif self.seeds:
                sweep = self._new_sweep(folder, settings, starts)
                train_sweep(sweep, self._loop(starts), pool)
            else:
                trainer = self._first_trainer(starts)
                with held_signals():
                    folders.clear(folder)
                self._learn(trainer, folder, starts)
            self._report(folder, pool if sweep else WorkerPool())

    def _first_trainer(self, starts: TrainingDeals) -> Trainer:
        """It may refuse a setting, so it is made before the folder is cleared."""
        trainer = new_trainer(self.kind, self.given, None, self.trust)
        trainer.set_deals(starts)
        return trainer

    def _new_sweep(self, folder: Path, settings: Settings, starts: TrainingDeals) -> Sweep:
        if Path(self.given.get("start", os.sep)).resolve().is_relative_to(folder.resolve()):
            raise ValueError(f"a sweep cannot --start from a file in its own folder, {folder}")
        self._first_trainer(starts)
        with held_signals():
            folders.clear(folder, self.seeds)
            return self._recorded_sweep(folder, settings, self.seeds, starts)

    def _resume_run(self, run: Run) -> None:
        if checkpoint := run.checkpoint(self.kind):
            trainer = new_trainer(self.kind, self.given, checkpoint, self.trust)
        else:
            settings = asdict(resumed_settings(self.kind, run.settings, self.given))
            self._check_resumable(run, settings[run.unit])
            if run.model:
                return
            trainer = new_trainer(self.kind, settings, None, self.trust)
        trainer.set_deals(starts := read_training_deals(trainer.progress.settings, run.folder))
        self._learn(trainer, run.folder, starts)

    def _resumed_sweep(self, stored: Sweep) -> tuple[Sweep, Loop]:
        if "seed" in self.given:
            raise ValueError(f"{stored.folder} holds a sweep: --seeds adds to it, --seed cannot")
        settings = resumed_settings(self.kind, stored.settings, self.given)
        seeds = sorted({*stored.seeds, *self.seeds})
        for seed in seeds:  # Nothing changes unless every run can go on.
            if difference := stored.difference(seed):
                raise ValueError(f"{stored.run(seed).folder} {difference}: move it away")
            self._check_resumable(stored.run(seed), getattr(settings, stored.unit))
        starts = read_training_deals(settings, stored.folder)
        return self._recorded_sweep(stored.folder, settings, seeds, starts), self._loop(starts)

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

    def _loop(self, starts: TrainingDeals) -> Loop:
        return Loop(starts, self.eval_games, self.tensorboard, self.trust)

    def _learn(self, trainer: Trainer, folder: Path, starts: TrainingDeals) -> None:
        out.print(f"Training in {folder}. Ctrl-C stops it and loses nothing.")
        self._loop(starts).run_here(trainer, folder)

    def _report(self, folder: Path, pool: WorkerPool) -> None:
        name = f"{folder}{os.sep}"  # The slash keeps a folder apart from an agent's name.
        agents = agents_of({each: each for each in (name, *_RIVALS)}, trust=False)
        table = rate(prepare(agents, {"deals": "validation", "games": self.eval_games}), pool)
        out.print(text_of(report(table)))
        if sweep := Sweep.at(folder):
            save_picture(folder, comparison_chart(table))
        else:
            rates = {rival: run_win_rates(table, rival, "")[0] for rival in _RIVALS}
            save_picture(folder, run_chart(Run.at(folder), rates))
        seeds = [sweep.run(seed).folder for seed in sweep.seeds] if sweep else []
        saved = sorted(path.name for path in (*Run.at(folder).files(), *seeds))
        out.print(f"Saved in {folder}: {', '.join(saved)}")
