"""Runs of `solitario-train`, and sweeps of them: their settings, their state and their files.

A run's record is its `settings.json`. Release 0.1 wrote none, and that of release 0.2 lacks the
work done, so there the header of the weights stands in.
"""

import json
import re
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Any

from solitario_env.nnue.weight_files import read_header
from solitario_env.support.files import decoded, replacing
from solitario_env.support.version import __version__

RECORD, METRICS, PICTURE = "settings.json", "metrics.csv", "curve.png"
WEIGHTS = "model.safetensors"
#: A run's own copy of its deals file, so that `--resume` does not depend on the original.
DEALS_COPY = "training-deals.txt"
EVENT_FILES = "events.out.tfevents.*"
#: By kind of run: the setting that gives its length, and the file that `--resume` goes on from.
UNITS = {"ppo": "steps", "value": "games"}
CHECKPOINTS = {"ppo": "model.zip", "value": "checkpoint.safetensors"}

RESULTS = (PICTURE, WEIGHTS, *CHECKPOINTS.values())
#: Release 0.1 wrote none of these, so they are a run's only beside a record.
LOGS = (METRICS, DEALS_COPY, RECORD)

_FORMAT = 1
_SEED_FOLDER = re.compile(r"seed-(0|[1-9][0-9]*)")


class State(Enum):
    NOT_BEGUN, UNDER_WAY, FINISHED = range(3)


@dataclass(frozen=True)
class _Recorded:
    folder: Path
    kind: str = ""  # Nothing is known of a folder with no kind.
    settings: dict[str, Any] = field(default_factory=dict)
    has_record: bool = False

    @property
    def unit(self) -> str:
        return UNITS[self.kind]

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

    def _write_record(self, **more: Any) -> None:
        record = {"format": _FORMAT, "version": __version__, "kind": self.kind}
        record |= {"settings": self.settings, **more}
        with replacing(self.folder / RECORD) as scratch:
            scratch.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")


@dataclass(frozen=True)
class Run(_Recorded):
    """One training with one seed, as its folder has it now."""

    done: int = 0

    @staticmethod
    def at(folder: Path) -> "Run":
        record = _record(folder)
        known = record if "done" in record else _header(folder) or record
        if not known or "seeds" in record:
            return Run(folder, has_record=bool(record))
        return Run(folder, known["kind"], known["settings"], bool(record), known.get("done", 0))

    @property
    def state(self) -> State:
        if not (self.kind and self.done):
            return State.NOT_BEGUN
        return State.FINISHED if self.done >= self.total else State.UNDER_WAY

    @property
    def model(self) -> Path | None:
        """The file that plays. The weights come first, since they need no torch."""
        return next(filter(Path.is_file, (self.folder / WEIGHTS, self.folder / "model.zip")), None)

    def checkpoint(self, kind: str) -> Path | None:
        return path if (path := self.folder / CHECKPOINTS[kind]).is_file() else None

    def shortfall(self, total: int | None = None) -> str | None:
        """In words, how far it falls short of its own length, or of another."""
        if not self.kind or self.done >= (total := total or self.total):
            return None
        return f"is unfinished, at {self.done:,} of {total:,} {self.unit}"

    def write_record(self) -> None:
        self._write_record(done=self.done)


@dataclass(frozen=True)
class Sweep(_Recorded):
    """The runs that its record lists, which differ only in their seeds."""

    seeds: tuple[int, ...] = ()

    @staticmethod
    def at(folder: Path) -> "Sweep | None":
        """With no record, it has the folders named for seeds, and the first one's settings."""
        if "seeds" in (record := _record(folder)):
            return Sweep(folder, record["kind"], record["settings"], True, tuple(record["seeds"]))
        if Run.at(folder).model or record or any(folder.glob("checkpoint.*")):
            return None
        names = (_SEED_FOLDER.fullmatch(each.parent.name) for each in folder.glob("seed-*/model.*"))
        seeds = tuple(sorted({int(name[1]) for name in names if name}))
        if not seeds:
            return None
        first = Run.at(folder / f"seed-{seeds[0]}")
        settings = {name: value for name, value in first.settings.items() if name != "seed"}
        return Sweep(folder, first.kind, settings, False, seeds)

    def run(self, seed: int) -> Run:
        return Run.at(self.folder / f"seed-{seed}")

    def difference(self, seed: int) -> str | None:
        """In words, how the run in a seed's folder is not this sweep's, its length aside."""
        run = self.run(seed)
        if not (run.kind and self.kind):
            return None
        ours = {"kind": self.kind, "seed": seed, **self.settings}
        theirs = {"kind": run.kind, **run.settings}
        for name, value in ours.items():
            if name != self.unit and theirs.get(name, value) != value:
                return f"has {name} {theirs[name]!r}, where the sweep has {value!r}"
        return None

    def sorted_out(self) -> tuple[list[Path], dict[Path, str]]:
        """The folders of its finished runs; and every other run's, with why it does not count."""
        faults = {self.run(seed).folder: self._fault(seed) for seed in self.seeds}
        for model in sorted(self.folder.glob("*/model.*")):
            faults.setdefault(model.parent, "is not one of the sweep's runs")
        finished = [folder for folder, fault in faults.items() if fault is None]
        return finished, {folder: fault for folder, fault in faults.items() if fault}

    def write_record(self) -> None:
        self._write_record(seeds=list(self.seeds))

    def _fault(self, seed: int) -> str | None:
        run = self.run(seed)
        if not any(run.folder.glob("model.*")):
            return "has lost its model" if run.done else "is missing, or has not begun"
        if not run.kind:
            return "has no record of its training" if self.has_record else None
        if not self.kind:
            return run.shortfall()
        longer = f"was trained for {run.total:,} {run.unit}, not for the sweep's {self.total:,}"
        fault = self.difference(seed) or run.shortfall(self.total)
        return fault or (longer if min(run.done, run.total) > self.total else None)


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
    return _if_sound(record)


def _header(folder: Path) -> dict[str, Any]:
    try:
        return _if_sound(read_header(folder / WEIGHTS))
    except (OSError, ValueError):
        return {}


def _if_sound(record: dict[str, Any]) -> dict[str, Any]:
    try:
        total, seeds = record["settings"][UNITS[record["kind"]]], record.get("seeds", [])
        numbers = [total, record.get("done", 0), *seeds]
    except (KeyError, TypeError):
        return {}
    return record if all(type(each) is int and each >= 0 for each in numbers) else {}
