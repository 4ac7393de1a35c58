"""What the folder of a run or of a sweep holds: its settings, its state and its files.

A folder's record is its `settings.json`. Without one, the header of the weights stands in.
"""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from solitario_env.migrations import with_unit
from solitario_env.nnue.weight_files import read_header
from solitario_env.support.files import decoded, write_json
from solitario_env.support.version import __version__

RECORD, METRICS, PICTURE = "settings.json", "metrics.csv", "curve.png"
#: The files that play, in the order in which they are tried. The first needs no torch.
WEIGHTS, SB3_MODEL, PICKLED_POLICY = MODELS = "model.safetensors", "model.zip", "model.pkl"
STATISTICS, VALUE_CHECKPOINT = "model_vecnormalize.pkl", "checkpoint.safetensors"
#: A run's own copy of its deals file, so that `--resume` does not depend on the original.
DEALS_COPY = "training-deals.txt"
EVENT_FILES = "events.out.tfevents.*"
RESULTS = (PICTURE, *MODELS, STATISTICS, VALUE_CHECKPOINT)
#: A user may have files of these names too, so they are a run's only beside a record.
LOGS = (METRICS, DEALS_COPY, RECORD)
#: The kind of a run of the user's own algorithm.
OWN = "own"

_FORMAT = 1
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

    def files(self) -> list[Path]:
        """All that training wrote straight into the folder. The record comes last."""
        paths = [self.folder / name for name in RESULTS]
        if self.has_record:
            paths += [*self.folder.glob(EVENT_FILES), *(self.folder / name for name in LOGS)]
        return [path for path in paths if path.exists()]

    def write_record(self, **state: Any) -> None:
        """`state` has the work `done` by a run, or the `seeds` of a sweep."""
        record = {"format": _FORMAT, "version": __version__, "kind": self.kind, "unit": self.unit}
        write_json(self.folder / RECORD, record | {"settings": self.settings, **state})

    def difference(self, other: "_Recorded") -> str | None:
        """In words, the first setting that differs. The length does not count.

        Our trainers gain settings, whose defaults do as before. So there only shared ones count.
        """
        ours, theirs = ({"kind": each.kind, **each.settings} for each in (self, other))
        for name in ours | theirs:
            counts = self.kind == OWN or (name in ours and name in theirs)
            if counts and name != self.unit and theirs.get(name) != ours.get(name):
                return f"has {name} {theirs.get(name)!r}, where the sweep has {ours.get(name)!r}"
        return None


@dataclass(frozen=True)
class RunFolder(_Recorded):
    """One training with one seed, as its folder has it now."""

    #: The work that its saved model has had.
    done: int = 0

    @staticmethod
    def at(folder: Path) -> "RunFolder":
        record = _record(folder)
        known = record if "done" in record else _header(folder) or record
        if not known or "seeds" in record:
            return RunFolder(folder, has_record=bool(record))
        about = known["kind"], known["unit"], known["settings"]
        return RunFolder(folder, *about, bool(record), known.get("done", 0))

    @property
    def model(self) -> Path | None:
        return next(filter(Path.is_file, map(self.folder.joinpath, MODELS)), None)

    def shortfall(self, total: int | None = None) -> str | None:
        """In words, how far it falls short of its own length, or of another."""
        if not self.kind or self.done >= (total := total or self.total):
            return None
        return f"is unfinished, at {self.done:,} of {total:,} {self.unit}"


@dataclass(frozen=True)
class Sweep(_Recorded):
    """The runs that its record lists, which differ only in their seeds."""

    seeds: tuple[int, ...] = ()

    @staticmethod
    def at(folder: Path) -> "Sweep | None":
        """With no record, it has the folders named for seeds, and the first one's settings."""
        if "seeds" in (record := _record(folder)):
            about = record["kind"], record["unit"], record["settings"]
            return Sweep(folder, *about, True, tuple(record["seeds"]))
        if record or RunFolder(folder).model or (folder / VALUE_CHECKPOINT).exists():
            return None
        names = (_SEED_FOLDER.fullmatch(each.parent.name) for each in folder.glob("seed-*/model.*"))
        if not (seeds := tuple(sorted({int(name[1]) for name in names if name}))):
            return None
        first = Sweep(folder).run(seeds[0])
        return Sweep(folder, first.kind, first.unit, without_seed(first.settings), False, seeds)

    def run(self, seed: int) -> RunFolder:
        return RunFolder.at(self.folder / f"seed-{seed}")

    def foreign_setting(self, seed: int) -> str | None:
        """In words, how the run in a seed's folder is not this sweep's, its length aside."""
        ours = _Recorded(self.folder, self.kind, self.unit, {"seed": seed, **self.settings})
        return ours.difference(run) if (run := self.run(seed)).kind and self.kind else None

    def finished_runs(self) -> tuple[list[Path], dict[Path, str]]:
        """Their folders; and every other run's, with why it does not count."""
        faults = {self.run(seed).folder: self._fault(seed) for seed in self.seeds}
        for model in sorted(self.folder.glob("*/model.*")):
            faults.setdefault(model.parent, "is not one of the sweep's runs")
        finished = [folder for folder, fault in faults.items() if fault is None]
        return finished, {folder: fault for folder, fault in faults.items() if fault}

    def _fault(self, seed: int) -> str | None:
        run = self.run(seed)
        if not any(run.folder.glob("model.*")):
            never_saved = run.shortfall() or "is missing, or has not begun"
            return "has lost its model" if run.done else never_saved
        if not run.kind:
            return "has no record of its training" if self.has_record else None
        if not self.kind:
            return run.shortfall()
        longer = f"was trained for {run.total:,} {run.unit}, not for the sweep's {self.total:,}"
        fault = self.foreign_setting(seed) or run.shortfall(self.total)
        return fault or (longer if min(run.done, run.total) > self.total else None)


def have_other_weights(*folders: Path | None) -> bool:
    """Whether the checksums of some runs' weights prove that they differ."""
    checksums = {_header(folder).get("checksum") for folder in folders if folder}
    return len(checksums - {None}) > 1


def without_seed(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name != "seed"}


def _record(folder: Path) -> dict[str, Any]:
    """Nothing if the file is missing, damaged or somebody else's."""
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
    try:
        numbers = [record["settings"][record["unit"]], record.get("done", 0)]
        numbers += record.get("seeds", [])
    except (KeyError, TypeError):
        return {}
    return record if all(type(each) is int and each >= 0 for each in numbers) else {}
