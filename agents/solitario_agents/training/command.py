"""One call of `solitario-train`: a run or a sweep of seeds, and the final report."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from solitario_agents.training import folders
from solitario_agents.training.curve import draw_curve
from solitario_agents.training.deals import TrainingDeals, keep_copy, read_training_deals
from solitario_agents.training.kinds import KINDS
from solitario_agents.training.logs import EVENT_FILES, open_log, read_settings, write_settings
from solitario_agents.training.loop import Trainer, held_signals, learn
from solitario_agents.training.runs import Run, resumed_settings
from solitario_agents.training.settings import Settings
from solitario_env.evaluation import tables
from solitario_env.evaluation.charts import comparison_chart
from solitario_env.evaluation.deal_sets import deal_set
from solitario_env.evaluation.methods import methods_of
from solitario_env.evaluation.playing import Setup
from solitario_env.evaluation.scoreboard import Scoreboard, play_methods
from solitario_env.support.commands import Stopped
from solitario_env.support.console import err, out
from solitario_env.support.extras import needs_extra
from solitario_env.support.files import replacing, sole_writer

_RIVALS = ("greedy", "random")


@dataclass
class Command:
    kind: str
    given: dict[str, Any]  # the settings that were given as flags
    seeds: Sequence[int]
    out: Path | None
    resume: bool
    overwrite: bool
    tensorboard: bool
    eval_games: int

    def execute(self) -> None:
        """Train to the end or to Ctrl-C, save, and rate the result beside random and greedy."""
        if self.seeds and "seed" in self.given:
            raise ValueError("give --seed or --seeds, not both")
        settings = KINDS[self.kind].settings(**self.given)  # Refused before any folder is made.
        starts = None if self.resume else read_training_deals(settings, None)
        with folders.run_folder(self.kind, self.out, self.resume, self.overwrite) as folder:
            stored = read_settings(folder) if self.resume else {}
            if self.resume and any(folder.rglob(EVENT_FILES)):
                self.tensorboard = True
            if "seeds" in stored:
                self._resume_sweep(folder, stored)
            elif self.resume and self.seeds:
                raise ValueError(f"{folder} holds a single run, which --seeds cannot resume")
            elif self.seeds:
                self._begin_sweep(folder, settings, starts)
            else:
                self._single_run(folder, starts)
            saved = ", ".join(sorted(path.name for path in folders.own_entries(folder)))
            out.print(f"Saved in {folder}: {saved}")

    def _single_run(self, folder: Path, starts: TrainingDeals) -> None:
        trainer = self._trainer(self.given, folder, self.resume)
        run = trainer.run
        trainer.set_deals(read_training_deals(run.settings, folder) if self.resume else starts)
        self._learn(trainer, folder, starts, is_new=not self.resume)
        rates = [tally.win_rate for tally in self._report(folder, run.settings).tallies[1:]]
        _save_curve(run, folder, dict(zip(_RIVALS, rates, strict=True)))

    def _begin_sweep(self, folder: Path, settings: Settings, starts: TrainingDeals) -> None:
        if Path(self.given.get("start", os.sep)).resolve().is_relative_to(folder.resolve()):
            raise ValueError(f"a sweep cannot --start from a file in its own folder, {folder}")
        self._trainer(self.given, folder, False).set_deals(starts)  # It may refuse a setting.
        folders.set_aside_strangers(folder)
        folders.clear(folder)
        keep_copy(starts, folder)
        self._sweep(folder, settings, sorted(self.seeds), starts)

    def _resume_sweep(self, folder: Path, stored: dict[str, Any]) -> None:
        if "seed" in self.given:
            raise ValueError(f"{folder} holds a sweep: --seeds adds to it, and --seed cannot")
        try:
            settings = resumed_settings(self.kind, stored["settings"], self.given)
            seeds = sorted({*map(int, stored["seeds"]), *self.seeds})
        except TypeError as error:
            raise ValueError(f"the settings.json of {folder} is damaged: {error}") from None
        self._sweep(folder, settings, seeds, read_training_deals(settings, folder))

    def _sweep(
        self, folder: Path, settings: Settings, seeds: Sequence[int], starts: TrainingDeals
    ) -> None:
        write_settings(folder, self.kind, settings, seeds)
        for seed in seeds:
            own = folders.seed_folder(folder, seed)
            with sole_writer(own / folders.WEIGHTS):
                is_begun = (own / KINDS[self.kind].checkpoint).is_file()
                trainer = self._trainer(asdict(settings) | {"seed": seed}, own, is_begun)
                trainer.set_deals(starts)
                self._learn(trainer, own, starts, is_new=not is_begun)
        board = self._report(folder, settings)
        with replacing(folder / folders.CURVE) as scratch:
            comparison_chart(board).savefig(scratch)

    def _trainer(self, given: dict[str, Any], folder: Path, resume: bool) -> Trainer:
        kind = KINDS[self.kind]
        with needs_extra("train", f"solitario-train {self.kind}"):
            trainer_class: type[Trainer] = resolve_name(kind.trainer)
        return trainer_class(given, folder / kind.checkpoint if resume else None)

    def _learn(self, trainer: Trainer, folder: Path, starts: TrainingDeals, is_new: bool) -> None:
        run, checkpoint = trainer.run, folder / KINDS[self.kind].checkpoint
        out.print(f"Training in {folder}. Ctrl-C stops it and loses nothing.")
        with held_signals() as stops:
            folders.set_aside_strangers(folder)
            trainer.save(checkpoint)
            if is_new:
                folders.clear(folder, keep=(checkpoint.name, folders.WEIGHTS))
                keep_copy(starts, folder)
            write_settings(folder, self.kind, run.settings)
            with open_log(run, folder, trainer.METRICS, self.tensorboard) as log:
                learn(trainer, log, checkpoint, self.eval_games, stops)
            _save_curve(run, folder, {})
        if stops:
            err.print(f"Stopped and saved at {run.done:,} {run.unit}. To go on, add --resume.")
            raise Stopped(stops[0])

    def _report(self, folder: Path, settings: Settings) -> Scoreboard:
        name = f"{folder}{os.sep}"  # The slash keeps a folder apart from an agent's name.
        methods = methods_of({each: each for each in (name, *_RIVALS)})
        deals = deal_set("validation", self.eval_games, None)
        board = play_methods(methods, deals, Setup(None, settings.env_kwargs))
        out.print(tables.as_text(board))
        return board


def _save_curve(run: Run[Any], folder: Path, rivals: dict[str, float]) -> None:
    with replacing(folder / folders.CURVE) as scratch:
        draw_curve(scratch, run.kind, run.unit, run.curve, rivals)
