"""One call of `solitario-train`: which runs it trains, and the final report."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from solitario_agents.training import folders
from solitario_agents.training.deals import keep_copy, read_training_deals
from solitario_agents.training.runs import TrainerRun, save_picture, train
from solitario_agents.training.settings import KINDS, Settings, resumed_settings
from solitario_agents.training.trainer import trainer_class
from solitario_env.evaluation.agents import agents_of
from solitario_env.evaluation.chart import comparison_chart
from solitario_env.evaluation.rating import prepare, rate
from solitario_env.evaluation.results import run_win_rates
from solitario_env.evaluation.text import report
from solitario_env.runs.curves import run_chart
from solitario_env.runs.folders import EVENT_FILES, RunFolder, Sweep, without_seed
from solitario_env.runs.run import rename_users_logs
from solitario_env.support.console import out
from solitario_env.support.parallel import WorkerPool, computing
from solitario_env.support.stopping import held_signals
from solitario_env.support.tables import text_of

_RIVALS = ("greedy", "random")


@dataclass(kw_only=True)
class Command:
    """One call of `solitario-train`: its flags, and the steps from a folder to a report."""

    kind: str
    given: dict[str, Any]  # the settings that were given as flags
    seeds: Sequence[int]
    out: Path | None = None
    resume: bool
    overwrite: bool
    tensorboard: bool
    eval_games: int
    workers: int | None = None
    cluster: str | None = None
    trust: bool = False

    def execute(self) -> None:
        """Train to the end or to Ctrl-C, save, and rate the result beside random and greedy."""
        if self.seeds and "seed" in self.given:
            raise ValueError("give --seed or --seeds, not both")
        settings = KINDS[self.kind](**self.given)  # Refused before any folder is made.
        starts = None if self.resume else read_training_deals(settings, None)
        with (
            computing(self.workers, self.cluster) as pool,
            folders.run_folder(self.kind, self.out, self.resume, self.overwrite) as folder,
        ):
            seeds = self.seeds
            if self.resume:
                settings, seeds = self._resumed(folder)
                starts = read_training_deals(settings, folder)
                self.tensorboard |= any(folder.rglob(EVENT_FILES))
            if not seeds and (pool.executor or (self.workers or 1) > 1):
                raise ValueError("--workers and --cluster spread a sweep's runs: give --seeds too")
            sweep = Sweep(folder, self.kind, settings.unit, without_seed(asdict(settings)))
            by_folder = {sweep.run(seed).folder: replace(settings, seed=seed) for seed in seeds}
            runs = [
                TrainerRun(path, own, starts, self.trust, self.tensorboard)
                for path, own in (by_folder or {folder: settings}).items()
            ]
            if not self.resume:
                self._check_start(folder)
                runs[0].prepare()
            with held_signals():
                if not self.resume:
                    folders.clear(folder, seeds)
                if seeds:
                    rename_users_logs(folder)
                    sweep.write_record(seeds=seeds)
                    keep_copy(starts, folder)
            out.print(f"Training in {folder}. Ctrl-C stops it, and --resume goes on.")
            workers = pool if seeds else WorkerPool()
            train(runs, starts, self.eval_games, workers)
            self._report(folder, workers)

    def _check_start(self, folder: Path) -> None:
        start = Path(self.given.get("start", os.sep)).resolve()
        if self.seeds and start.is_relative_to(folder.resolve()):
            raise ValueError(f"a sweep cannot --start from a file in its own folder, {folder}")

    def _resumed(self, folder: Path) -> tuple[Settings, list[int]]:
        """The settings and any seeds to go on with. Nothing changes unless every run can."""
        kind = KINDS[self.kind]
        if sweep := Sweep.at(folder):
            if "seed" in self.given:
                raise ValueError(f"{folder} holds a sweep: --seeds adds to it, --seed cannot")
            seeds, stored = sorted({*sweep.seeds, *self.seeds}), sweep.settings
            for seed in seeds:
                if difference := sweep.foreign_setting(seed):
                    raise ValueError(f"{sweep.run(seed).folder} {difference}: move it away")
            runs = list(map(sweep.run, seeds))
        elif self.seeds:
            raise ValueError(f"{folder} holds a single run, which --seeds cannot resume")
        else:
            seeds, runs = [], [RunFolder.at(folder)]
            read, checkpoint = trainer_class(kind).read, folder / kind.checkpoint
            stored = runs[0].settings or read(checkpoint, self.trust).run["settings"]
        settings = resumed_settings(self.kind, stored, self.given)
        for run in runs:
            _check_resumable(run, settings)
        return settings, seeds

    def _report(self, folder: Path, pool: WorkerPool) -> None:
        name = f"{folder}{os.sep}"  # The slash keeps a folder apart from an agent's name.
        agents = agents_of({each: each for each in (name, *_RIVALS)}, trust=False)
        table = rate(prepare(agents, {"deals": "validation", "games": self.eval_games}), pool)
        out.print(text_of(report(table)))
        if sweep := Sweep.at(folder):
            save_picture(folder, comparison_chart(table))
        else:
            rates = {rival: run_win_rates(table, rival, "")[0] for rival in _RIVALS}
            save_picture(folder, run_chart(RunFolder.at(folder), rates))
        seeds = [sweep.run(seed).folder for seed in sweep.seeds] if sweep else []
        saved = sorted(path.name for path in (*RunFolder.at(folder).files(), *seeds))
        out.print(f"Saved in {folder}: {', '.join(saved)}")


def _check_resumable(run: RunFolder, settings: Settings) -> None:
    """A run may be cut short, but not to less than it has done."""
    if run.kind and settings.total < min(run.done, run.total):
        raise ValueError(
            f"{run.folder} has done {run.done:,} {run.unit}, so --resume cannot make it a run of"
            f" {settings.total:,}: --{run.unit} is the whole length, and not what is added"
        )
    is_lost = run.model and not (run.folder / settings.checkpoint).is_file()
    if is_lost and not (run.kind and run.done >= settings.total):
        raise FileNotFoundError(
            f"{run.folder} has lost its checkpoint, {settings.checkpoint}, and cannot go on"
            " without it. Its weights are untouched: to train it anew, move its folder away"
        )
