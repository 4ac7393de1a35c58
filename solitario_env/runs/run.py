"""`Run`: writing a run's folder, for the user's algorithms and for `solitario-train` alike."""

from __future__ import annotations

import csv
import io
import json
import os
import re
import sys
import sysconfig
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import Any, Self

import cloudpickle

from solitario_env.game.cards import NAMED_SETS
from solitario_env.game.rules import DEFAULT
from solitario_env.runs.folders import (
    LOGS,
    METRICS,
    MODELS,
    OWN,
    PICKLED_POLICY,
    RECORD,
    RESULTS,
    SB3_MODEL,
    STATISTICS,
    WEIGHTS,
    RunFolder,
    Sweep,
    without_seed,
)
from solitario_env.runs.metrics import TRAINING_COLUMN, UNITS, VALIDATION_COLUMN
from solitario_env.support.checks import checked_flag, fraction, one_of, quoted, whole_number
from solitario_env.support.console import err
from solitario_env.support.files import FilePath, naming, remove_leftovers, replacing, sole_writer

_COLUMN = re.compile(r"[^\W_][\w/ .-]*")  # A spreadsheet takes none of these for a formula.
_SWEEP_PATIENCE = 30  # seconds to wait while other processes add their seeds


class Run:
    """Keeps a training of your own as a run, which is rated and charted like ours.

    Use it in a `with` block. Call `log` now and then for the learning curve, and `save` to keep the
    policy. The run is finished once a policy has been saved with all its `steps` done.

    Args:
        folder: where the run goes. With a `seed` it is a sweep's folder, and the run is `seed-N`
            in it. Several processes may write the seeds of one sweep at once.
        steps: the length of the whole training.
        seed: the seed that your training uses. `Run` itself seeds nothing.
        settings: what else you want recorded, as JSON. The runs of a sweep must agree in these.
        unit: what `steps` counts: "steps", "games", "epochs" or "seconds".
        overwrite: replace the run that is already there. Without it, that is refused.
        eval_games: how many validation deals `log` plays.
        wrapper: the env's wrapper that your policy trains behind, as for `evaluate`.
        trust: whether a model's file that you give to `log` or `save` may run code.
        game: `ranks`, `work_piles`, `view` and `observation`, where they are not the default.
    """

    def __init__(
        self,
        folder: FilePath,
        *,
        steps: int,
        seed: int | None = None,
        settings: Mapping[str, Any] | None = None,
        unit: str = "steps",
        overwrite: bool = False,
        eval_games: int = 500,
        wrapper: Any = None,
        trust: bool = False,
        **game: Any,
    ) -> None:
        one_of("unit", unit, UNITS)
        for name in game:
            one_of("each argument for the game", name, DEFAULT.env_kwargs)
        settings = dict(settings or {})
        game = {name: settings[name] for name in DEFAULT.env_kwargs if name in settings} | game
        self._variant = DEFAULT.with_arguments(game)
        games = whole_number("eval_games", eval_games, 1, len(NAMED_SETS["validation"]))
        self._rating: dict[str, Any] = game | {"games": games, "wrapper": wrapper, "trust": trust}
        self._seed = seed if seed is None else whole_number("seed", seed, 0)
        self._overwrite = checked_flag("overwrite", overwrite)
        self._root = Path(folder).expanduser()
        #: The run's own folder.
        self.folder = self._root if seed is None else self._root / f"seed-{seed}"
        ours = game | {unit: whole_number("steps", steps, 1)}
        ours |= {"seed": self._seed} if seed is not None else {}
        ours |= {"has_wrapper": True} if wrapper else {}
        if clashes := [name for name in ours if settings.get(name, ours[name]) != ours[name]]:
            raise ValueError(f"settings has another {clashes[0]} than the run")
        recorded = json.loads(json.dumps(settings | ours, default=_as_json))
        self._record = RunFolder(self.folder, OWN, unit, recorded)
        self._rows: dict[int, dict[str, Any]] = {}
        self._saved: set[str] = set()
        self._stack: ExitStack | None = None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._claim(stack)
            self._began = time.monotonic()
            self._columns: list[str] | None = None  # those of the file, if it has all the rows
            self._is_log_locked = False
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let other programs write to the folder again. The end of the `with` block does this."""
        with self._stack or ExitStack():
            if self._stack and self._is_log_locked:
                self._write_log(self._rows)
            if self._stack and self._record.kind == OWN and (shortfall := self._record.shortfall()):
                err.print(
                    f"{self.folder} {shortfall}. If the saved policy is the result of the whole"
                    " training, say so with save(policy, done=steps)."
                )
            self._stack = None

    def log(self, done: int, policy: Any = None, **figures: float) -> float | None:
        """Add a row to the run's `metrics.csv`.

        Args:
            done: the work done so far, in all.
            policy: anything that `evaluate` takes. It is rated on the validation deals.
            figures: any others, such as `loss=0.3`. `win_rate` is that of the training games.

        Returns:
            The policy's win rate, or None if no policy was given.
        """
        from solitario_env.evaluation.evaluate import evaluate

        self._check_open()
        done, unit = whole_number("done", done, self._last_logged), self._record.unit
        row = {"seconds": round(time.monotonic() - self._began, 2)}
        for name, figure in figures.items():
            if name == unit or not _COLUMN.fullmatch(name):
                raise ValueError(f"a figure cannot have the name {quoted(name)}")
            number = figure.item() if hasattr(figure, "item") else figure  # It may be a tensor.
            row[name] = int(number) if isinstance(number, int) else float(f"{float(number):.6g}")
            if name in (TRAINING_COLUMN, VALIDATION_COLUMN):
                fraction(name, row[name])
        if policy is not None:
            row[VALIDATION_COLUMN] = evaluate(policy, deals="validation", **self._rating).win_rate
        if done in self._rows:
            self._columns = None
        self._rows[done] = self._rows.get(done, {}) | row | {unit: done}
        if not self._is_log_locked:
            self._write_log({done: self._rows[done]})
        return row.get(VALIDATION_COLUMN)

    def save(self, policy: Any, done: int | None = None) -> None:
        """Keep a policy as the run's own, in place of any earlier one.

        Args:
            policy: anything that `evaluate` takes. An SB3 model is saved as `model.zip`. Any other
                policy is pickled as `model.pkl`, which is loaded only with `trust`.
            done: the work that it has had. The default is that of the latest `log`.
        """
        from solitario_env.policies.loading import as_policy

        done = self._last_logged if done is None else whole_number("done", done, 0)
        if hasattr(policy, "policy_class"):
            policy.save(saved := io.BytesIO())
            files = {SB3_MODEL: saved.getvalue()}
            if normaliser := policy.get_vec_normalize_env():
                files[STATISTICS] = cloudpickle.dumps(normaliser)
        else:
            player = as_policy(policy, self._variant, self._rating["trust"])
            files = {PICKLED_POLICY: _pickled_whole(player)}
        self._store(files, done)
        # Any other of these files would be played instead.
        for name in {*MODELS, STATISTICS}.difference(files):
            if name in self._saved:
                (self.folder / name).unlink(missing_ok=True)
            elif (self.folder / name).exists():
                rename_as_old(self.folder / name)
        self._saved = set(files)

    @property
    def _last_logged(self) -> int:
        """The work done at the latest row. The rows are in that order."""
        return next(reversed(self._rows), 0)

    def _store(self, files: Mapping[str, bytes], done: int) -> None:
        """The record comes last, so it never claims more than the files hold."""
        self._check_open()
        for name, contents in files.items():
            with replacing(self.folder / name, "wb") as file:
                file.write(contents)
        self._record = replace(self._record, done=done)
        self._record.write_record(done=done)

    def _check_open(self) -> None:
        if self._stack is None:
            raise RuntimeError("a Run writes only inside its `with` block")

    def _claim(self, stack: ExitStack) -> None:
        """Take the folder. Nothing changes unless the run may begin."""
        if self._root.is_file():
            raise NotADirectoryError(f"{self._root} is a file, and a run needs a folder")
        self._root.mkdir(parents=True, exist_ok=True)
        with sole_writer(self._root / RECORD, _SWEEP_PATIENCE):
            sweep = self._sweep_to_join()
            stack.enter_context(held(self.folder))
            if (earlier := RunFolder.at(self.folder).files()) and not self._overwrite:
                raise FileExistsError(
                    f"{self.folder} already holds a run: pass overwrite=True, or another folder"
                )
            for path in earlier:
                path.unlink()
            if sweep:
                rename_users_logs(self._root)
                sweep.write_record(seeds=sweep.seeds)
        rename_users_logs(self.folder)
        self._rows, self._record = {}, replace(self._record, done=0)
        self._record.write_record(done=0)

    def _sweep_to_join(self) -> Sweep | None:
        """The sweep as it will be, with this run in it."""
        stored = Sweep.at(self._root)
        if self._seed is None:
            if stored:
                raise FileExistsError(f"{self._root} holds a sweep: pass a seed, or another folder")
            return None
        if not stored and RunFolder.at(self._root).files():
            raise FileExistsError(f"{self._root} holds a single run, so a sweep cannot go there")
        seeds = tuple(sorted({self._seed, *(stored.seeds if stored else ())}))
        sweep = Sweep(
            self._root, OWN, self._record.unit, without_seed(self._record.settings), True, seeds
        )
        is_same = not stored or (stored.kind, stored.settings) == (OWN, sweep.settings)
        if not (is_same or (self._overwrite and stored and stored.kind == OWN)):
            raise FileExistsError(
                f"{self._root} holds a sweep with other settings: choose another folder, or if the"
                " sweep is your own, pass overwrite=True"
            )
        return sweep

    def _write_log(self, new_rows: Mapping[int, dict[str, Any]]) -> None:
        """Rows are added at once. A new column, or a changed row, has the whole file written."""
        path = self.folder / METRICS
        try:
            if self._columns and all(row.keys() <= {*self._columns} for row in new_rows.values()):
                with naming(path), path.open("a", newline="", encoding="utf-8") as file:
                    csv.DictWriter(file, self._columns).writerows(new_rows.values())
                return
            first = self._record.unit, "seconds", "episodes", TRAINING_COLUMN, VALIDATION_COLUMN
            columns = list(dict.fromkeys(chain(first, *self._rows.values())))
            with replacing(path) as file:
                (writer := csv.DictWriter(file, columns)).writeheader()
                writer.writerows(self._rows.values())
            self._columns = columns
        except PermissionError as error:  # A spreadsheet that holds it open must not end a run.
            err.print(f"Training goes on, and its log is written at the end: {error}")
            self._columns, self._is_log_locked = None, True


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """Keep others out of a run's folder, and remove what a kill left half written there."""
    folder.mkdir(parents=True, exist_ok=True)
    with sole_writer(folder / WEIGHTS):
        for name in (*RESULTS, *LOGS):
            remove_leftovers(folder / name)
        yield


def rename_users_logs(folder: Path) -> None:
    """Rename the user's own files that have the names of our logs."""
    for name in () if RunFolder.at(folder).has_record else LOGS:
        if (folder / name).exists():
            rename_as_old(folder / name)


def rename_as_old(path: Path) -> None:
    names = (path.with_stem(f"{path.stem}.old-{number}") for number in count(1))
    moved = path.rename(next(each for each in names if not each.exists()))
    err.print(f"The run needs the name {path}, so that file is now {moved.name}.")


def _pickled_whole(policy: Any) -> bytes:
    """cloudpickle would only name a function of the user's modules, and so lose its weights."""
    known, libraries = cloudpickle.list_registry_pickle_by_value(), sysconfig.get_path("stdlib")
    own = [
        module
        for name, module in list(sys.modules.items())
        if (file := str(getattr(module, "__file__", ""))).endswith(".py")
        and not (file.startswith(libraries) or "-packages" in file)
        and not (name.startswith("solitario_") or name in known or name != module.__name__)
    ]
    with ExitStack() as stack:
        for module in own:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return bytes(cloudpickle.dumps(policy))


def _as_json(value: Any) -> Any:
    """NumPy's numbers and paths are recorded as plain ones."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if not hasattr(value, "tolist"):
        raise ValueError(f"settings may hold numbers, text, lists and dicts, not {quoted(value)}")
    return value.tolist()
