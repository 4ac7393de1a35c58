"""`RunWriter`: the one writer of a run's folder, for `Run` and for `solitario-train` alike."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Self

from solitario_env.runs.folders import (
    LOGS,
    METRICS,
    RECORD,
    RESULTS,
    WEIGHTS,
    RunFolder,
    is_plain_name,
    is_reserved,
)
from solitario_env.runs.log import MetricsLog, Row
from solitario_env.runs.metrics import read_metrics
from solitario_env.runs.staging import finish_replacing, remove_uncommitted, replace_together
from solitario_env.support.checks import quoted
from solitario_env.support.console import err
from solitario_env.support.files import remove_leftovers, sole_writer


class RunWriter:
    """Claims a folder for the length of a `with` block, and keeps all other writers out.

    Inside the block, `clear` removes an earlier run. After `open`, the writer can `append` rows,
    `rewind` them, and `store` the files of a save.
    """

    #: These two are set by `open`. The record has the work done at the latest save.
    record: RunFolder
    log: MetricsLog

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._held = ExitStack()

    def __enter__(self) -> Self:
        self.folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            stack.enter_context(sole_writer(self.folder / WEIGHTS))
            self._tidy_after_a_kill()
            self._held = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def release(self) -> None:
        """Let others write to the folder again. The end of the `with` block does this."""
        self._held.close()

    def clear(self, *other_names: str) -> None:
        """Remove what training wrote in the folder, and any files of the other names."""
        for path in RunFolder.at(self.folder).files(*other_names):
            path.unlink()

    def open(self, record: RunFolder) -> None:
        """Begin to write the run that has these settings. Any rows of its log are kept."""
        rename_users_logs(self.folder)
        stored = RunFolder.at(self.folder)
        self.record = replace(
            record, done=stored.done, further_files=stored.further_files, seconds=stored.seconds
        )
        self.log = MetricsLog(self.folder / METRICS, record.unit, self._logged_rows())
        self._held.callback(self.log.close)

    def append(self, done: int, figures: Row) -> None:
        self.log.append(done, figures, ends_the_run=done >= self.record.total)

    def rewind(self, done: int, missing: Mapping[int, Row] | None = None) -> None:
        """Go on from so much work. Later rows are replaced as the training passes them again."""
        self.log.rewind(done, missing)

    def store(
        self,
        files: Mapping[str, bytes],
        done: int,
        removed: tuple[str, ...] = (),
        seconds: float = 0,
    ) -> None:
        """Replace the files of the last save by these, in step with the work that is `done`."""
        further_files = tuple(name for name in files if name not in RESULTS)
        record = replace(self.record, done=done, further_files=further_files, seconds=seconds)
        outdated = {*removed, *self.record.further_files}.difference(files)
        # The record comes last, so that it never claims more than the files hold.
        replace_together(self.folder, {**files, RECORD: record.as_json()}, outdated)
        self.record = record

    def _tidy_after_a_kill(self) -> None:
        finish_replacing(self.folder)
        remove_uncommitted(self.folder)
        for name in (*RESULTS, *LOGS):
            remove_leftovers(self.folder / name)

    def _logged_rows(self) -> Mapping[int, Row]:
        """The rows that `metrics.csv` has already. A file that cannot be read is set aside."""
        try:
            metrics = read_metrics(self.folder)
        except ValueError:
            rename_as_old(self.folder / METRICS)
            return {}
        return metrics.rows if metrics else {}


def checked_files(files: Mapping[str, bytes] | None) -> dict[str, bytes]:
    """The further files that a user wants to store, if a run can hold them."""
    if not isinstance(files, Mapping | None):
        raise ValueError(f"files must be a dict of bytes by name, not {quoted(files)}")
    checked: dict[str, bytes] = {}
    for name, contents in (files or {}).items():
        if not is_plain_name(name):
            raise ValueError(
                f"a file cannot have the name {quoted(name)}: use up to 100 letters and digits,"
                " with spaces or any of _ . = + - between them, and no folder"
            )
        if is_reserved(name):
            raise ValueError(f"a file cannot have the name {quoted(name)}: a run has its own")
        if name.lower() in map(str.lower, checked):
            raise ValueError(f"two files are called {quoted(name)}, but for their case")
        if not isinstance(contents, bytes | bytearray | memoryview):
            raise ValueError(
                f"files[{name!r}] must be bytes, not {type(contents).__name__}: write it to an"
                " io.BytesIO, and give that one's getvalue()"
            )
        checked[name] = bytes(contents)
    return checked


def rename_users_logs(folder: Path) -> None:
    """Rename the user's own files that have the names of our logs."""
    if RunFolder.at(folder).has_record:
        return
    for name in LOGS:
        if (folder / name).exists():
            rename_as_old(folder / name)


def rename_as_old(path: Path) -> None:
    names = (path.with_stem(f"{path.stem}.old-{number}") for number in count(1))
    moved = path.rename(next(each for each in names if not each.exists()))
    err.print(f"The run needs the name {path}, so that file is now {moved.name}.")
