"""A run's folder: choosing it, what it holds, and keeping other runs out of it."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from solitario_agents.training.deals import DEALS_COPY
from solitario_agents.training.kinds import KINDS
from solitario_agents.training.logs import EVENT_FILES, SETTINGS, read_settings
from solitario_env.evaluation.learning_curves import METRICS
from solitario_env.evaluation.methods import SEED_PREFIX
from solitario_env.support.console import err
from solitario_env.support.files import sole_writer

RUNS = Path("runs")
CURVE = "curve.png"
WEIGHTS = "model.safetensors"
_RESULTS = (CURVE, WEIGHTS, *(kind.checkpoint for kind in KINDS.values()))
# Release 0.1 wrote none of these, so they are a run's only beside a settings.json of ours.
_LOGS = (METRICS, DEALS_COPY, SETTINGS)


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
    if resume and not _can_resume(kind, folder):
        raise FileNotFoundError(f"there is no {kind} run to resume in {folder}")
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        if is_ours:  # Left empty by a refused run, it would pass for the last one at --resume.
            stack.callback(_remove_if_empty, folder)
        stack.enter_context(sole_writer(folder / WEIGHTS))
        if not (resume or overwrite) and own_entries(folder):
            raise FileExistsError(
                f"{folder} already holds a run: give --resume, --overwrite or another --out"
            )
        yield folder


def seed_folder(sweep: Path, seed: int) -> Path:
    (folder := sweep / f"{SEED_PREFIX}{seed}").mkdir(exist_ok=True)
    return folder


def own_entries(folder: Path) -> list[Path]:
    """All that a run or a sweep has written here. The settings come last."""
    entries = [folder / name for name in _RESULTS]
    if stored := read_settings(folder):
        entries += folder.glob(f"{SEED_PREFIX}*/") if "seeds" in stored else ()
        entries += [*folder.glob(EVENT_FILES), *(folder / name for name in _LOGS)]
    return [entry for entry in entries if entry.exists()]


def clear(folder: Path, keep: Collection[str] = ()) -> None:
    """Remove what an earlier run or sweep wrote, and nothing else."""
    for entry in own_entries(folder):
        if entry.is_dir():
            clear(entry)
            _remove_if_empty(entry)
        elif entry.name not in keep:
            entry.unlink()


def set_aside_strangers(folder: Path) -> None:
    """Rename the user's own files that have the names of our logs."""
    for name in () if read_settings(folder) else _LOGS:
        if (path := folder / name).exists():
            names = (path.with_stem(f"{path.stem}.old-{number}") for number in count(1))
            moved = path.rename(next(each for each in names if not each.exists()))
            err.print(f"The run needs the name {path}, so that file is now {moved.name}.")


def _can_resume(kind: str, folder: Path) -> bool:
    stored = read_settings(folder) if folder.is_dir() else {}
    is_sweep = "seeds" in stored and stored["kind"] == kind
    return is_sweep or (folder / KINDS[kind].checkpoint).is_file()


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
