"""`Run`: keeping a training of the user's own as a run, or as one seed of a sweep."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from solitario_env.game.cards import NAMED_SETS
from solitario_env.game.rules import DEFAULT
from solitario_env.runs.folders import (
    OWN,
    POLICY_FILES,
    RECORD,
    WEIGHTS,
    RunFolder,
    Sweep,
    without_seed,
)
from solitario_env.runs.log import checked_row
from solitario_env.runs.metrics import UNITS, VALIDATION_COLUMN
from solitario_env.runs.writer import RunWriter, checked_files, rename_as_old, rename_users_logs
from solitario_env.support.checks import checked_flag, one_of, quoted, whole_number
from solitario_env.support.console import err
from solitario_env.support.files import FilePath, sole_writer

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
        overwrite: replace the run that is already there.
        resume: go on with the run that is already there, or begin one if there is none. Its
            settings must agree with these. `done` then tells how far it had come. Without `resume`
            or `overwrite`, a folder that holds a run is refused.
        eval_games: how many validation deals `log` plays.
        wrapper: the env's wrapper that your policy trains behind, as for `evaluate`. It is saved
            with the policy.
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
        resume: bool = False,
        eval_games: int = 500,
        wrapper: Any = None,
        trust: bool = False,
        **game: Any,
    ) -> None:
        one_of("unit", unit, UNITS)
        settings = dict(settings or {})
        self._game = _game_in(settings, game)
        self._variant = DEFAULT.with_arguments(self._game)
        self._eval_games = whole_number("eval_games", eval_games, 1, len(NAMED_SETS["validation"]))
        self._wrapper = wrapper
        self._trust = trust
        self._seed = None if seed is None else whole_number("seed", seed, 0)
        self._overwrite = checked_flag("overwrite", overwrite)
        self._resume = checked_flag("resume", resume)
        if overwrite and resume:
            raise ValueError("pass resume=True or overwrite=True, not both")
        self._root = Path(folder).expanduser()
        #: The run's own folder.
        self.folder = self._root if seed is None else self._root / f"seed-{seed}"
        ours = self._game | {unit: whole_number("steps", steps, 1)}
        if seed is not None:
            ours["seed"] = self._seed
        if wrapper:
            ours["has_wrapper"] = True
        self._record = RunFolder(self.folder, OWN, unit, _recorded_settings(settings, ours))
        self._saved: set[str] = set()
        self._writer: RunWriter | None = None

    def __enter__(self) -> Self:
        """Take the folder. Nothing changes unless the run may begin."""
        if self._root.is_file():
            raise NotADirectoryError(f"{self._root} is a file, and a run needs a folder")
        self._root.mkdir(parents=True, exist_ok=True)
        with ExitStack() as on_failure:
            with sole_writer(self._root / RECORD, _SWEEP_PATIENCE):
                sweep = self._sweep_to_join()
                writer = on_failure.enter_context(RunWriter(self.folder))
                stored = RunFolder.at(self.folder)
                goes_on = self._resume and bool(stored.files())
                if goes_on:
                    self._check_can_resume(stored)
                elif stored.files() and not self._overwrite:
                    raise FileExistsError(
                        f"{self.folder} already holds a run: pass resume=True to go on with it,"
                        " overwrite=True to replace it, or another folder"
                    )
                else:
                    writer.clear()
                if sweep:
                    rename_users_logs(self._root)
                    sweep.write_record()
            writer.open(self._record)
            if goes_on:
                writer.rewind(stored.done)
                self._saved = _policy_files_in(stored)
            else:
                writer.store({}, done=0)
            on_failure.pop_all()
        self._writer = writer
        self._began = time.monotonic() - writer.record.seconds
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def done(self) -> int:
        """Return the work done at the last `save`, from which a resumed training goes on."""
        return RunFolder.at(self.folder).done

    def close(self) -> None:
        """Let other programs write to the folder again. The end of the `with` block does this."""
        writer = self._writer
        if writer is None:
            return
        self._writer = None
        writer.release()
        if shortfall := writer.record.shortfall():
            err.print(
                f"{self.folder} {shortfall}. If the saved policy is the result of the whole"
                " training, say so with save(policy, done=steps)."
            )

    def log(self, done: int, policy: Any = None, **figures: float) -> float | None:
        """Add a row to the run's `metrics.csv`.

        After a resume, the rows that were logged after the last `save` are replaced as the
        training passes them again.

        Args:
            done: the work done so far, in all.
            policy: anything that `evaluate` takes. It is rated on the validation deals.
            figures: any other numbers, such as `loss=0.3`. `win_rate` is that of the training
                games. A win rate that is NaN leaves its cell empty.

        Returns:
            The policy's win rate, or None if no policy was given.
        """
        from solitario_env.evaluation.evaluate import evaluate

        writer = self._open_writer()
        done = whole_number("done", done, writer.log.last_done)
        row = {"seconds": self._seconds()} | checked_row(figures, self._record.unit)
        if policy is not None:
            row[VALIDATION_COLUMN] = evaluate(
                policy,
                self._eval_games,
                wrapper=self._wrapper,
                deals="validation",
                trust=self._trust,
                **self._game,
            ).win_rate
        writer.append(done, row)
        return row.get(VALIDATION_COLUMN)

    def save(
        self, policy: Any, done: int | None = None, *, files: Mapping[str, bytes] | None = None
    ) -> None:
        """Keep a policy as the run's own, in place of any earlier one.

        The policy, the `files` and `done` are saved together. After a kill at any moment, the run
        has all of this save or all of the one before.

        Args:
            policy: anything that `evaluate` takes. An SB3 model is saved as `model.zip`. Any other
                policy is pickled as `model.pkl`, which is loaded only with `trust`.
            done: the work that it has had. The default is that of the latest `log`.
            files: the bytes of further files by name, such as the state of an optimiser. They go
                into the run's `folder`. Those of the save before are replaced, or else removed.
        """
        writer = self._open_writer()
        if done is None:
            done = max(writer.log.last_done, writer.record.done)
        done = whole_number("done", done, 0)
        further_files = checked_files(files)
        policy_files = self._files_of(policy)
        ours = {*self._saved, *writer.record.further_files}
        for name in {*POLICY_FILES, *further_files} - ours:
            if (self.folder / name).exists():  # It is the user's, and would be replaced or played.
                rename_as_old(self.folder / name)
        writer.store(policy_files | further_files, done, tuple(self._saved), self._seconds())
        self._saved = set(policy_files)

    def _seconds(self) -> float:
        return round(time.monotonic() - self._began, 2)

    def _check_can_resume(self, stored: RunFolder) -> None:
        if not stored.has_record or stored.kind != OWN:
            raise FileExistsError(
                f"cannot resume {self.folder}: it has no {RECORD} that a Run has written"
            )
        if name := self._record.differing_setting(stored, length_counts=True):
            then, now = stored.settings.get(name), self._record.settings.get(name)
            raise ValueError(
                f"cannot resume {self.folder}: it has {name} {quoted(then)}, and not {quoted(now)}."
                " Give the settings that it began with, or another folder"
            )
        lost = [name for name in stored.further_files if not (self.folder / name).is_file()]
        if stored.done and not stored.model:
            lost.append("its model")
        if lost:
            raise FileNotFoundError(f"cannot resume {self.folder}: it has lost {lost[0]}")

    def _files_of(self, source: Any) -> dict[str, bytes]:
        from solitario_env.policies.loading import as_policy
        from solitario_env.policies.saved_runs import files_beside, pickled_policy

        if hasattr(source, "policy_class"):
            from solitario_env.policies.sb3_models import model_files

            files = model_files(source)
            try:
                policy = as_policy(source, self._variant)
            except ValueError:  # We cannot play it, but the user may have a use for it.
                return files
        else:
            policy = as_policy(source, self._variant, self._trust)
            files = pickled_policy(policy)
        model = next(iter(files.values()))
        return files | files_beside(model, policy, self._game, self._wrapper)

    def _open_writer(self) -> RunWriter:
        if self._writer is None:
            raise RuntimeError("a Run writes only inside its `with` block")
        return self._writer

    def _sweep_to_join(self) -> Sweep | None:
        """The sweep as it will be, with this run in it."""
        stored = Sweep.at(self._root)
        if self._seed is None:
            if stored:
                raise FileExistsError(f"{self._root} holds a sweep: pass a seed, or another folder")
            return None
        if not stored and RunFolder.at(self._root).files():
            raise FileExistsError(f"{self._root} holds a single run, so a sweep cannot go there")
        settings = without_seed(self._record.settings)
        sweep = Sweep(self._root, OWN, self._record.unit, settings, seeds=(self._seed,))
        if not stored:
            return sweep
        name = sweep.differing_setting(stored, length_counts=True)
        if stored.kind != OWN or (name and not self._overwrite):
            assert name
            then, now = stored.all_settings.get(name), sweep.all_settings.get(name)
            advice = "Choose another folder, or if the sweep is your own, pass overwrite=True"
            if self._resume:
                advice = "Give the settings that it began with, or another folder"
            raise FileExistsError(
                f"{self._root} holds a sweep with other settings: it has {name} {quoted(then)}, and"
                f" not {quoted(now)}. {advice}"
            )
        return replace(sweep, seeds=tuple(sorted({self._seed, *stored.seeds})))


def _policy_files_in(run: RunFolder) -> set[str]:
    """The files of its policy. `Run` never writes `WEIGHTS`, so such a file is the user's."""
    if not run.model:
        return set()
    return {name for name in POLICY_FILES if name != WEIGHTS and (run.folder / name).exists()}


def _game_in(settings: Mapping[str, Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The env arguments that the user gave, as arguments of `Run` or among its settings."""
    for name in arguments:
        one_of("each argument for the game", name, DEFAULT.env_kwargs)
    in_settings = {name: settings[name] for name in DEFAULT.env_kwargs if name in settings}
    return {**in_settings, **arguments}


def _recorded_settings(users: Mapping[str, Any], ours: Mapping[str, Any]) -> dict[str, Any]:
    """Both together, as they are once they have been written as JSON and read back."""
    for name, value in ours.items():
        if name in users and users[name] != value:
            raise ValueError(f"settings has another {name} than the run")
    return dict(json.loads(json.dumps({**users, **ours}, default=_as_json)))


def _as_json(value: Any) -> Any:
    """NumPy's numbers and paths are recorded as plain ones."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if not hasattr(value, "tolist"):
        raise ValueError(f"settings may hold numbers, text, lists and dicts, not {quoted(value)}")
    return value.tolist()
