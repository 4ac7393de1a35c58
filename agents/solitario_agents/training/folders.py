"""A run's folder: choosing it, keeping other commands out of it, and clearing it."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from solitario_agents.training.settings import KINDS
from solitario_env.runs.folders import RECORD, RunFolder, Sweep
from solitario_env.runs.run import held
from solitario_env.support.files import sole_writer

RUNS = Path("runs")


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
        with held(folder):  # This tidies it, and refuses a run that is being written.
            pass
        if not (resume or overwrite) and (RunFolder.at(folder).files() or Sweep.at(folder)):
            raise FileExistsError(
                f"{folder} already holds a run: give --resume, --overwrite or another --out"
            )
        yield folder


def clear(folder: Path, seeds: Iterable[int] = ()) -> None:
    """Remove what training wrote in a folder that is held, and nothing else.

    Of a sweep, that is the runs that its record lists. The runs of `seeds` go as well.
    """
    sweep = Sweep.at(folder) or Sweep(folder)
    listed = set(sweep.seeds if sweep.has_record else ())
    runs = {seed: run for seed in listed.union(seeds) if (run := sweep.run(seed)).folder.is_dir()}
    for seed, run in runs.items():  # Nothing goes unless all of it may.
        with held(run.folder):
            if seed not in listed and run.files() and run.settings.get("seed") != seed:
                raise FileExistsError(f"{run.folder} is no run of seed {seed}: move it away")
    for run in runs.values():
        with held(run.folder):
            _remove(run)
        _remove_if_empty(run.folder)
    _remove(RunFolder.at(folder))


def _holds(folder: Path, kind: str) -> bool:
    run = RunFolder.at(folder)
    return (Sweep.at(folder) or run).kind == kind or (folder / KINDS[kind].checkpoint).is_file()


def _remove(run: RunFolder) -> None:
    for path in run.files():
        path.unlink()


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
