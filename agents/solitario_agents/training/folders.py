"""A run's folder: choosing it, and keeping other runs out of it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from solitario_agents.training.kinds import KINDS
from solitario_env.support.files import sole_writer

RUNS = Path("runs")
CURVE = "curve.png"
WEIGHTS = "model.safetensors"
#: All that a run of any kind writes.
FILES = (CURVE, WEIGHTS, *(kind.checkpoint for kind in KINDS.values()))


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
    if resume and not (folder / KINDS[kind].checkpoint).is_file():
        raise FileNotFoundError(f"there is no {kind} run to resume in {folder}")
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        if is_ours:  # Left empty by a refused run, it would pass for the last one at --resume.
            stack.callback(_remove_if_empty, folder)
        stack.enter_context(sole_writer(folder / WEIGHTS))
        if not (resume or overwrite) and any((folder / name).exists() for name in FILES):
            raise FileExistsError(
                f"{folder} already holds a run: give --resume, --overwrite or another --out"
            )
        yield folder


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
