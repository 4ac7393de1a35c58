"""One call of `solitario-train`: its folder, which runs it trains there, and the final report."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from solitario_agents.training.deals import keep_copy, read_training_deals
from solitario_agents.training.runs import TrainerRun, save_picture, train
from solitario_agents.training.settings import KINDS, Flags, Settings, resumed_settings
from solitario_agents.training.trainer import trainer_class
from solitario_env.evaluation.agents import lineup_of
from solitario_env.evaluation.chart import comparison_chart
from solitario_env.evaluation.rating import rate
from solitario_env.evaluation.reports import report
from solitario_env.evaluation.results import run_win_rates
from solitario_env.evaluation.study import NO_CONDITION, prepare
from solitario_env.runs.charts import run_chart
from solitario_env.runs.folders import EVENT_FILES, RECORD, RunFolder, Sweep, without_seed
from solitario_env.runs.writer import RunWriter, rename_users_logs
from solitario_env.support.console import out, text_of
from solitario_env.support.files import sole_writer
from solitario_env.support.parallel import WorkerPool, computing
from solitario_env.support.stopping import held_signals

_MOST_SEEDS = 1000
_RIVALS = ("greedy", "random")

RUNS = Path("runs")


@dataclass
class Command(Flags):
    """One call of `solitario-train`: its flags, and the steps from a folder to a report."""

    kind: type[Settings]
    given: dict[str, Any]  # the settings that were given as flags

    def execute(self) -> None:
        """Train to the end or to Ctrl-C, save, and rate the result beside random and greedy."""
        seeds = _seeds(self.seeds)
        eval_games = self.eval_games or self.kind.eval_games
        if seeds and "seed" in self.given:
            raise ValueError("give --seed or --seeds, not both")
        defaults = {} if self.resume else self.kind.defaults_for(self.given, self.trust)
        settings = self.kind(**defaults | self.given)  # Refused before any folder is made.
        starts = None if self.resume else read_training_deals(settings, None)
        with (
            computing(self.workers, self.cluster) as pool,
            run_folder(self.kind.kind, self.out, self.resume, self.overwrite) as folder,
        ):
            if self.resume:
                settings, seeds = self._resumed(folder, seeds)
                starts = read_training_deals(settings, folder)
                self.tensorboard |= any(folder.rglob(EVENT_FILES))
            if not seeds and (pool.executor or (self.workers or 1) > 1):
                raise ValueError("--workers and --cluster spread a sweep's runs: give --seeds too")
            sweep = Sweep(folder, settings.kind, settings.unit, without_seed(asdict(settings)))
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
                    _clear(folder, seeds, settings.checkpoint)
                if seeds:
                    rename_users_logs(folder)
                    replace(sweep, seeds=tuple(seeds)).write_record()
                    keep_copy(starts, folder)
            out.print(f"Training in {folder}. Ctrl-C stops it, and --resume goes on.")
            workers = pool if seeds else WorkerPool()
            train(runs, starts, eval_games, workers)
            _report(folder, eval_games, workers)

    def _check_start(self, folder: Path) -> None:
        start = Path(self.given.get("start", os.sep)).resolve()
        if self.seeds and start.is_relative_to(folder.resolve()):
            raise ValueError(f"a sweep cannot --start from a file in its own folder, {folder}")

    def _resumed(self, folder: Path, added: list[int]) -> tuple[Settings, list[int]]:
        """The settings and any seeds to go on with. Nothing changes unless every run can."""
        if sweep := Sweep.at(folder):
            if "seed" in self.given:
                raise ValueError(f"{folder} holds a sweep: --seeds adds to it, --seed cannot")
            seeds = sorted({*sweep.seeds, *added})
            stored = sweep.settings
            for seed in seeds:
                if difference := sweep.foreign_setting(seed):
                    raise ValueError(f"{sweep.run(seed).folder} {difference}: move it away")
            runs = list(map(sweep.run, seeds))
        elif added:
            raise ValueError(f"{folder} holds a single run, which --seeds cannot resume")
        else:
            seeds = []
            runs = [RunFolder.at(folder)]
            read = trainer_class(self.kind).read
            checkpoint = folder / self.kind.checkpoint
            stored = runs[0].settings or read(checkpoint, self.trust).run["settings"]
        settings = resumed_settings(self.kind, stored, self.given)
        for run in runs:
            _check_resumable(run, settings)
        return settings, seeds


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


def _report(folder: Path, eval_games: int, pool: WorkerPool) -> None:
    name = f"{folder}{os.sep}"  # The slash keeps a folder apart from an agent's name.
    lineup = lineup_of({each: each for each in (name, *_RIVALS)}, trust=False)
    board = rate(prepare(lineup, {"deals": "validation", "games": eval_games}), pool)
    out.print(text_of(report(board)))
    if sweep := Sweep.at(folder):
        save_picture(folder, comparison_chart(board))
    else:
        rates = {rival: run_win_rates(board, rival, NO_CONDITION)[0] for rival in _RIVALS}
        save_picture(folder, run_chart(RunFolder.at(folder), rates))
    seeds = [sweep.run(seed).folder for seed in sweep.seeds] if sweep else []
    saved = sorted(path.name for path in (*RunFolder.at(folder).files(), *seeds))
    out.print(f"Saved in {folder}: {', '.join(saved)}")


def _seeds(text: str | None) -> list[int]:
    if text is None:
        return []
    seeds: set[int] = set()
    for part in text.split(","):
        span = re.fullmatch(r"(\d{1,10})(?:(?:\.\.|-)(\d{1,10}))?", part.replace(" ", ""))
        listed = range(int(span[1]), int(span[2] or span[1]) + 1) if span else range(0)
        if not listed or listed[-1] >= 2**32:
            raise ValueError(f"--seeds takes seeds below 2**32, as in 0..4 or 1,5,9, not {text!r}")
        if len(seeds) + len(listed) > _MOST_SEEDS:
            raise ValueError(f"--seeds takes at most {_MOST_SEEDS} seeds")
        seeds.update(listed)
    return sorted(seeds)


@contextmanager
def run_folder(kind: str, folder: Path | None, resume: bool, overwrite: bool) -> Iterator[Path]:
    """Hold the run's folder. Without `--out` it is the next free one, or to resume, the last."""
    if resume and overwrite:
        raise ValueError("give --resume or --overwrite, not both")
    is_ours = folder is None and not resume
    if folder is None:
        folder = RUNS / f"{kind}-{max(_last_number(kind), 1)}" if resume else _new_folder(kind)
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file: --out names a folder")
    if resume and not _holds(folder, kind):
        raise FileNotFoundError(f"there is no {kind} run to resume in {folder}")
    with ExitStack() as stack:
        if is_ours:  # Left empty by a refused run, it would pass for the last one at --resume.
            stack.callback(_remove_if_empty, folder)
        folder.mkdir(parents=True, exist_ok=True)
        stack.enter_context(sole_writer(folder / RECORD))
        with RunWriter(folder):  # This refuses a run that is being written.
            is_taken = RunFolder.at(folder).files(KINDS[kind].checkpoint) or Sweep.at(folder)
        if is_taken and not (resume or overwrite):
            raise FileExistsError(
                f"{folder} already holds a run: give --resume, --overwrite or another --out"
            )
        yield folder


def _clear(folder: Path, seeds: Iterable[int], checkpoint: str) -> None:
    """Remove what training wrote in a folder, and nothing else.

    Of a sweep, that is the runs that its record lists. The runs of `seeds` go as well.
    """
    sweep = Sweep.at(folder) or Sweep(folder)
    listed = set(sweep.seeds) if sweep.has_record else set()
    runs = {seed: sweep.run(seed) for seed in listed.union(seeds)}
    runs = {seed: run for seed, run in runs.items() if run.folder.is_dir()}
    for seed, run in runs.items():  # Nothing goes unless all of it may.
        with RunWriter(run.folder):
            if seed not in listed and run.files(checkpoint) and run.settings.get("seed") != seed:
                raise FileExistsError(f"{run.folder} is no run of seed {seed}: move it away")
    for run in runs.values():
        with RunWriter(run.folder) as writer:
            writer.clear(checkpoint)
        _remove_if_empty(run.folder)
    with RunWriter(folder) as writer:
        writer.clear(checkpoint)


def _holds(folder: Path, kind: str) -> bool:
    run = RunFolder.at(folder)
    return (Sweep.at(folder) or run).kind == kind or (folder / KINDS[kind].checkpoint).is_file()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _last_number(kind: str) -> int:
    numbers = [each.name.removeprefix(f"{kind}-") for each in RUNS.glob(f"{kind}-*")]
    return max((int(number) for number in numbers if number.isdecimal()), default=0)


def _new_folder(kind: str) -> Path:
    """Only one of several runs that start together can make a folder; the others try the next."""
    RUNS.mkdir(exist_ok=True)
    while True:
        folder = RUNS / f"{kind}-{_last_number(kind) + 1}"
        with suppress(FileExistsError):
            folder.mkdir()
            return folder
