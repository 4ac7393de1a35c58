"""Reading the validation win rates that training logged in a run's folder."""

import csv
from pathlib import Path
from typing import NamedTuple

from solitario_env.support.files import encoding_of

#: Its first column is the work done, under the name of its unit.
METRICS = "metrics.csv"
VALIDATION_COLUMN = "validation_win_rate"


class Curve(NamedTuple):
    unit: str
    done: list[float]
    win_rates: list[float]


def read_curve(folder: Path | None) -> Curve | None:
    """None if the run has logged no validation."""
    if folder is None or not (path := folder / METRICS).is_file():
        return None
    data = path.read_bytes()
    rows = csv.DictReader(data.decode(encoding_of(data), errors="replace").splitlines())
    try:
        unit, *others = rows.fieldnames or ()
        others.index(VALIDATION_COLUMN)
        logged = [row for row in rows if row[VALIDATION_COLUMN]]
        done, rates = ([float(row[key]) for row in logged] for key in (unit, VALIDATION_COLUMN))
    except (ValueError, csv.Error):
        raise ValueError(
            f"{path} is not as solitario-train writes it: it needs commas, plain numbers and a"
            f" column {VALIDATION_COLUMN}"
        ) from None
    return Curve(unit, done, rates) if logged else None
