"""The `Journal`, which keeps a rating's finished batches beside its results file, until it ends.

It is a file of JSON lines. The first says what is rated, and each of the others holds one batch.
"""

import base64
import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from solitario_env.evaluation.agents import Agent
from solitario_env.evaluation.finished import FinishedRun, keys_of
from solitario_env.evaluation.reports import UNNAMED, write_csv
from solitario_env.evaluation.result_files import read_results
from solitario_env.evaluation.results import Scoreboard
from solitario_env.evaluation.scoring import Played
from solitario_env.evaluation.study import NO_CONDITION, Study
from solitario_env.policies.loading import model_digest
from solitario_env.support.checks import checked_flag, quoted
from solitario_env.support.files import (
    FilePath,
    check_apart,
    naming,
    remove_leftovers,
    replacing,
    sole_writer,
)

#: The finished batches of one run under one condition, by their index.
Batches = dict[int, Played]

_FORMAT = 1


class Journal:
    """Takes each batch as it is finished, and gives those that an earlier try has finished."""

    def __init__(self, out: Path, resumes: bool) -> None:
        self._out = out
        self._path = journal_of(out)
        self._resumes = resumes
        self._header: dict[str, Any] = {}
        #: Those of earlier tries, by the label of the run and the name of the condition.
        self._earlier: defaultdict[tuple[str, str], Batches] = defaultdict(dict)
        self._labels_with_games: set[str] = set()
        self._is_begun = False
        #: Whether the results file that is resumed has all the games of this rating already.
        self._is_out_complete = False

    def begin(self, study: Study) -> None:
        """Read what is there to resume. It refuses if that is of another rating."""
        check_apart(self._out, *study.input_files)
        self._header = _header_of(study)
        labels = set(map(_label_of, study.lineup.agents))
        if self._resumes and self._path.exists():
            self._read_journal(study)
        elif self._resumes and self._out.exists():
            for run in read_results(self._out):
                self._take_finished(run, study)
            self._is_out_complete = labels == {label for label, _ in self._earlier}
        self._labels_with_games = {label for label, _ in self._earlier}
        if gone := self._labels_with_games - labels:
            raise self.refusal(f"it has games of {quoted(min(gone))}, which is not rated now")

    def batches(self, agent: Agent, condition: str) -> Batches:
        """The batches that need not be played again."""
        return self._earlier.get((_label_of(agent), condition), {})

    def add(self, agent: Agent, condition: str, index: int, played: Played) -> None:
        if not self._is_begun:
            self._write_earlier_batches()
        with naming(self._path), self._path.open("a", encoding="utf-8") as file:
            file.write(_line_of(_label_of(agent), condition, index, played))
        self._labels_with_games.add(_label_of(agent))

    def finish(self, board: Scoreboard) -> None:
        """Write the results file. The journal stays only if it has games of a failed agent."""
        if self._is_out_complete:  # It may have further columns of the user's.
            return
        is_still_needed = not self._labels_with_games.isdisjoint(board.failures)
        if is_still_needed and not self._is_begun:
            self._write_earlier_batches()
        write_csv(board, self._out)
        if not is_still_needed:
            self._path.unlink(missing_ok=True)

    def refusal(self, why: str) -> ValueError:
        return ValueError(
            f"cannot resume {self._out}: {why}. Give what the rating began with, or begin anew with"
            " overwrite=True or --overwrite"
        )

    def _write_earlier_batches(self) -> None:
        """Begin the file anew, so that no half line of a kill stays in it."""
        with replacing(self._path) as file:
            print(json.dumps(self._header), file=file)
            for (label, condition), batches in self._earlier.items():
                file.writelines(_line_of(label, condition, *each) for each in batches.items())
        self._is_begun = True

    def _read_journal(self, study: Study) -> None:
        with self._path.open("rb") as file:
            try:
                header = json.loads(file.readline())
                self._check_header(header)
                for line in file:
                    if line.endswith(b"\n"):  # A kill may have cut the last one short.
                        self._take_line(json.loads(line), study)
            except (json.JSONDecodeError, UnicodeError, KeyError, TypeError, _DamageError):
                raise self.refusal(f"{self._path} is damaged") from None
        for label, _ in self._earlier:
            then = header["models"].get(label)
            if then and self._header["models"].setdefault(label, then) != then:
                raise self.refusal(f"the model of {label} has changed")

    def _check_header(self, header: dict[str, Any]) -> None:
        if header["format"] != _FORMAT:
            raise ValueError(f"{self._path} is of a later format: upgrade solitario-env")
        conditions = self._header["conditions"]
        self._check_conditions(list(header["conditions"]))
        for condition, then in header["conditions"].items():
            for name, now in conditions[condition]["game"].items():
                if then["game"][name] != now:
                    raise self.refusal(f"it began with {name} {then['game'][name]}, and not {now}")
            if then["deals"] != conditions[condition]["deals"]:
                raise self.refusal(f"it began with other deals, namely {then['title']}")

    def _check_conditions(self, names: list[str]) -> None:
        if set(names) != set(self._header["conditions"]):
            had = "no conditions" if names == [NO_CONDITION] else f"the conditions {quoted(names)}"
            raise self.refusal(f"it began with {had}")

    def _take_line(self, line: dict[str, Any], study: Study) -> None:
        deals = study.deals[line["condition"]]
        size = len(deals.numbers[deals.rows_of_batch(line["batch"])])
        try:
            rows = np.frombuffer(base64.b64decode(line["rows"]), deals.scoring.row_dtype)
        except ValueError:
            raise _DamageError from None
        if len(rows) != size:
            raise _DamageError
        played = Played(rows, Counter(line["totals"]), line["recorded_by"], line["example"])
        self._earlier[line["agent"], line["condition"]][line["batch"]] = played

    def _take_finished(self, run: FinishedRun, study: Study) -> None:
        """Take the games of a rating that had ended, as a job that is started again finds them."""
        self._check_conditions([games.condition for games in run.games])
        for games in run.games:
            deals = study.deals[games.condition]
            if not games.game_arguments:
                raise self.refusal("it does not tell which game was played")
            if len(games.keys) != deals.size:
                raise self.refusal(f"it has {len(games.keys):,} games, and not {deals.size:,}")
            try:
                whole = run.played(deals, study.game_arguments[games.condition], games.condition)
            except ValueError as error:
                raise self.refusal(f"its games {str(error).partition('. ')[0]}") from None
            for index in range(deals.batch_count):
                totals = whole.totals if index == 0 else Counter[str]()
                batch = Played(whole.rows[deals.rows_of_batch(index)], totals, whole.recorded_by)
                self._earlier[run.label, games.condition][index] = batch


class _DamageError(Exception):
    """A line of the journal does not hold the rows of its batch."""


@contextmanager
def journal_for(out: FilePath | None, resume: bool, overwrite: bool) -> Iterator[Journal | None]:
    """Hold the results file, if there is to be one, and give its journal."""
    if checked_flag("resume", resume) & checked_flag("overwrite", overwrite):
        raise ValueError("give resume or overwrite, not both")
    if out is None:
        if resume:
            raise ValueError("to resume, give the results file too, with out= or --out")
        yield None
        return
    path = Path(out).expanduser()
    with sole_writer(path):
        if journal_of(path).exists() and not (resume or overwrite):
            raise FileExistsError(
                f"a rating for {path} was stopped. Go on with resume=True or --resume, or begin"
                " anew with overwrite=True or --overwrite"
            )
        if path.exists() and not (resume or overwrite):
            raise FileExistsError(
                f"{path} exists: choose another name, or give overwrite=True or --overwrite"
            )
        remove_leftovers(journal_of(path))
        yield Journal(path, resume)


def journal_of(out: Path) -> Path:
    return out.with_name(f"{out.name}.partial")


def _label_of(agent: Agent) -> str:
    return agent.label or UNNAMED


def _header_of(study: Study) -> dict[str, Any]:
    conditions = {}
    for name, deals in study.deals.items():
        digest = hashlib.sha256(keys_of(deals.labels).data).hexdigest()
        conditions[name] = {
            "game": study.game_arguments[name],
            "deals": f"{deals.source} {digest}",
            "title": str(deals),
        }
    agents = [loaded.agent for loaded in study.loaded.values()]
    models = {_label_of(agent): model_digest(agent.source) for agent in agents if agent.is_a_file}
    return {"format": _FORMAT, "conditions": conditions, "models": models}


def _line_of(label: str, condition: str, index: int, played: Played) -> str:
    line = {
        "agent": label,
        "condition": condition,
        "batch": index,
        "rows": base64.b64encode(played.rows.tobytes()).decode(),
        "totals": played.totals,
        "recorded_by": played.recorded_by,
        "example": played.example,
    }
    return f"{json.dumps(line)}\n"
