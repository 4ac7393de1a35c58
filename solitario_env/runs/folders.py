"""What the folder of a run or of a sweep holds: its settings, its state and its files.

A folder's record is its `settings.json`. Without one, the header of the weights stands in.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any

from solitario_env.migrations import with_unit
from solitario_env.nnue.weight_files import read_header
from solitario_env.runs.staging import finish_replacing
from solitario_env.support.files import decoded, write_json
from solitario_env.support.version import __version__

RECORD, METRICS, PICTURE = "settings.json", "metrics.csv", "curve.png"
WEIGHTS, SB3_MODEL, PICKLED_POLICY = "model.safetensors", "model.zip", "model.pkl"
#: The files that play, in the order in which they are tried. The first needs no torch.
MODELS = (WEIGHTS, SB3_MODEL, PICKLED_POLICY)
STATISTICS, VALUE_CHECKPOINT = "model_vecnormalize.pkl", "checkpoint.safetensors"
#: A run's own copy of its deals file, so that `--resume` does not depend on the original.
DEALS_COPY = "training-deals.txt"
EVENT_FILES = "events.out.tfevents.*"
#: What `Run.save` writes beside a model: its sample games, and the wrapper that it plays behind.
SAMPLE_GAMES, WRAPPER = "model_samples.json", "model_wrapper.pkl"
#: All the names that `Run.save` may give the files of a policy.
POLICY_FILES = (*MODELS, STATISTICS, SAMPLE_GAMES, WRAPPER)
RESULTS = (PICTURE, *POLICY_FILES, VALUE_CHECKPOINT)
#: A user may have files of these names too, so they count as a run's only if it has a record.
LOGS = (METRICS, DEALS_COPY, RECORD)
#: The kind of a run of the user's own algorithm.
OWN = "own"

_FORMAT = 1
_PLAIN_NAME = re.compile(r"\w([\w .=+-]{0,98}\w)?")
_SEED_FOLDER = re.compile(r"seed-(0|[1-9][0-9]*)")


@dataclass(frozen=True)
class _Recorded:
    """What the record of a run or of a sweep says."""

    folder: Path
    kind: str = ""  # Nothing is known of a folder with no kind.
    #: The name of the setting that gives a run's length.
    unit: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    has_record: bool = False

    @property
    def total(self) -> int:
        """How much work a run is."""
        return int(self.settings[self.unit])

    @property
    def all_settings(self) -> dict[str, Any]:
        return {"kind": self.kind, **self.settings}

    def _record_with(self, **state: Any) -> dict[str, Any]:
        """What its `settings.json` holds."""
        record = {"format": _FORMAT, "version": __version__, "kind": self.kind, "unit": self.unit}
        return record | {"settings": self.settings, **state}

    def differing_setting(self, other: "_Recorded", length_counts: bool = False) -> str | None:
        """The name of the first setting in which the two differ.

        A later release may give our trainers a new setting, whose default does as before. So for
        those trainers, only the settings that both have are compared.
        """
        ours, theirs = self.all_settings, other.all_settings
        for name in ours | theirs:
            if name == self.unit and not length_counts:
                continue
            counts = self.kind == OWN or (name in ours and name in theirs)
            if counts and not _are_equal(ours.get(name), theirs.get(name)):
                return name
        return None


@dataclass(frozen=True)
class RunFolder(_Recorded):
    """One training with one seed, as its folder has it now."""

    #: The work that its saved model has had.
    done: int = 0
    #: The files of its last save whose names are not among `RESULTS`.
    further_files: tuple[str, ...] = ()
    #: How long a `Run` had trained at its last save.
    seconds: float = 0

    @staticmethod
    def at(folder: Path) -> "RunFolder":
        # A read-only folder cannot finish a save that a kill cut short. The record is moved last,
        # so it then claims no more work than the files hold.
        with suppress(OSError):
            finish_replacing(folder)
        record = _record(folder)
        if "seeds" in record:  # It is a sweep's.
            return RunFolder(folder, has_record=True)
        known = record
        if "done" not in record:  # Releases 0.1 and 0.2 kept that only in the weights.
            known = _header(folder) or record
        if not known:
            return RunFolder(folder)
        return RunFolder(
            folder,
            known["kind"],
            known["unit"],
            known["settings"],
            has_record=bool(record),
            done=known.get("done", 0),
            further_files=tuple(filter(is_plain_name, record.get("files", ()))),
            seconds=record.get("seconds", 0),
        )

    @property
    def model(self) -> Path | None:
        """The file that plays, if there is one."""
        paths = (self.folder / name for name in MODELS)
        return next((path for path in paths if path.is_file()), None)

    def files(self, *other_names: str) -> list[Path]:
        """All that training wrote straight into the folder, and any files of the other names.

        The record comes last.
        """
        names = dict.fromkeys([*RESULTS, *self.further_files, *other_names])
        paths = [self.folder / name for name in names]
        if self.has_record:
            paths += [*self.folder.glob(EVENT_FILES), *(self.folder / name for name in LOGS)]
        return [path for path in paths if path.exists()]

    def as_json(self) -> bytes:
        """The contents of its record."""
        record = self._record_with(done=self.done)
        if self.further_files:
            record["files"] = self.further_files
        if self.seconds:
            record["seconds"] = self.seconds
        return f"{json.dumps(record, indent=2)}\n".encode()

    def shortfall(self, total: int | None = None) -> str | None:
        """In words, how far it falls short of its own length, or of another `total`."""
        if not self.kind:
            return None
        total = total or self.total
        if self.done >= total:
            return None
        return f"is unfinished, at {self.done:,} of {total:,} {self.unit}"


@dataclass(frozen=True)
class Sweep(_Recorded):
    """The runs that its record lists, which differ only in their seeds."""

    seeds: tuple[int, ...] = ()

    @staticmethod
    def at(folder: Path) -> "Sweep | None":
        """The sweep in this folder, or None.

        If its record is lost, the seeds come from the folders `seed-N`, and the settings from the
        first of those.
        """
        record = _record(folder)
        if "seeds" in record:
            about = record["kind"], record["unit"], record["settings"]
            return Sweep(folder, *about, has_record=True, seeds=tuple(record["seeds"]))
        is_a_run = record or RunFolder(folder).model or (folder / VALUE_CHECKPOINT).exists()
        if is_a_run:
            return None
        names = (_SEED_FOLDER.fullmatch(each.parent.name) for each in folder.glob("seed-*/model.*"))
        seeds = tuple(sorted({int(name[1]) for name in names if name}))
        if not seeds:
            return None
        first = Sweep(folder).run(seeds[0])
        return Sweep(folder, first.kind, first.unit, without_seed(first.settings), seeds=seeds)

    def write_record(self) -> None:
        write_json(self.folder / RECORD, self._record_with(seeds=self.seeds))

    def run(self, seed: int) -> RunFolder:
        return RunFolder.at(self.folder / f"seed-{seed}")

    def foreign_setting(self, seed: int) -> str | None:
        """In words, a setting in which the run of this seed differs from the sweep."""
        run = self.run(seed)
        if not (run.kind and self.kind):
            return None
        expected = _Recorded(self.folder, self.kind, self.unit, {"seed": seed, **self.settings})
        name = expected.differing_setting(run)
        if name is None:
            return None
        found, wanted = run.all_settings.get(name), expected.all_settings.get(name)
        return f"has {name} {found!r}, where the sweep has {wanted!r}"

    def finished_runs(self) -> tuple[list[Path], dict[Path, str]]:
        """The folders of the runs that count, and those of all others with why they do not."""
        faults = {self.run(seed).folder: self._fault(seed) for seed in self.seeds}
        for model in sorted(self.folder.glob("*/model.*")):
            faults.setdefault(model.parent, "is not one of the sweep's runs")
        finished = [folder for folder, fault in faults.items() if fault is None]
        return finished, {folder: fault for folder, fault in faults.items() if fault}

    def _fault(self, seed: int) -> str | None:
        """In words, why the run of this seed does not count."""
        run = self.run(seed)
        if not any(run.folder.glob("model.*")):
            if run.done:
                return "has lost its model"
            return run.shortfall() or "is missing, or has not begun"
        if not run.kind:
            return "has no record of its training" if self.has_record else None
        if not self.kind:
            return run.shortfall()
        if fault := self.foreign_setting(seed) or run.shortfall(self.total):
            return fault
        if run.total > self.total and run.done > self.total:
            return f"was trained for {run.total:,} {run.unit}, not for the sweep's {self.total:,}"
        return None


def is_plain_name(name: object) -> bool:
    """Whether it can name a file in a run's folder on any system, and no file elsewhere."""
    return isinstance(name, str) and _PLAIN_NAME.fullmatch(name) is not None


def is_reserved(name: str) -> bool:
    """Whether a run's own files may have this name. Some file systems ignore its case."""
    name = name.lower()
    return name in (*RESULTS, *LOGS) or name.startswith("model.") or fnmatch(name, EVENT_FILES)


def _are_equal(ours: Any, theirs: Any) -> bool:
    """Whether two settings are the same. Python's own `==` holds that NaN differs from itself."""
    as_json = partial(json.dumps, sort_keys=True)
    return bool(ours == theirs) or as_json(ours) == as_json(theirs)


def without_seed(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name != "seed"}


def _record(folder: Path) -> dict[str, Any]:
    """What `settings.json` holds. It is empty if that is missing, damaged or somebody else's."""
    try:
        record = json.loads(decoded((folder / RECORD).read_bytes()))
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}
    if not (isinstance(record, dict) and record.keys() >= {"format", "kind", "settings"}):
        return {}
    if record["format"] != _FORMAT:
        raise ValueError(f"{folder / RECORD} is of a later format: upgrade solitario-env")
    return _if_sound(with_unit(record))


def _header(folder: Path) -> dict[str, Any]:
    try:
        return _if_sound(with_unit(read_header(folder / WEIGHTS)))
    except (OSError, ValueError):
        return {}


def _if_sound(record: dict[str, Any]) -> dict[str, Any]:
    """The record, or nothing if its length, its work done or its seeds are no whole numbers."""
    try:
        numbers = [record["settings"][record["unit"]], record.get("done", 0)]
        numbers += record.get("seeds", [])
    except (KeyError, TypeError):
        return {}
    return record if all(type(each) is int and each >= 0 for each in numbers) else {}
