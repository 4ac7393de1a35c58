"""A third kind of run, added in the three steps of docs/architecture.md."""

import json
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from helpers import refusal, succeeds
from solitario_agents import shipped
from solitario_agents.training import cli, trainer
from solitario_agents.training.settings import KINDS, Settings, _flag
from solitario_agents.training.trainer import Checkpoint, Report, Trainer
from solitario_env.nnue.weight_files import read_weights, weight_file

TRAIN = "solitario-train", "toy", "--out", "run", "--ranks", 3, "--workers", 1


class ToyTrainer(Trainer):
    """It adds its rate to one weight in each epoch."""

    def __init__(self, settings, starts, saved, trust=False):
        super().__init__(settings, starts, saved)
        self.weight = saved.learned if saved else 0

    @staticmethod
    def read(checkpoint, trust):
        return Checkpoint(*json.loads(checkpoint.read_text()))

    def advance(self):
        self.weight += self.settings.rate
        self.done += 1
        return Report(1, 2, {"weight": self.weight})

    def finish(self):
        pass

    def win_rate(self, deals):
        return 0.5

    def files(self):
        return {
            "toy.json": json.dumps([self.header(), self.weight]).encode(),
            "model.safetensors": weight_file({"w": np.float32([self.weight])}, self.header()),
        }


@pytest.fixture(autouse=True)
def toy(in_tmp, blank_charts, monkeypatch):
    monkeypatch.setattr(trainer, "ToyTrainer", ToyTrainer, raising=False)
    player = shipped.Player(lambda tensors, trained: lambda _, masks: masks.argmax(1), "toy")
    with mock.patch.dict(KINDS), mock.patch.dict(shipped.PLAYERS, toy=player):

        @dataclass(frozen=True)
        class ToySettings(Settings):
            """Train a toy."""

            kind, unit, checkpoint, eval_games, segment = "toy", "epochs", "toy.json", 2, 2
            trainer = "solitario_agents.training.trainer:ToyTrainer"

            epochs: int = _flag(3, "How many.")
            rate: int = _flag(1, "What an epoch adds.")

        monkeypatch.setattr(cli, "app", cli.training_app())
        yield


def weight(folder="run"):
    return read_weights(Path(folder, "model.safetensors"))[0]["w"].item()


def test_it_trains_goes_on_and_is_overwritten():
    assert "toy.json" in succeeds(*TRAIN)
    assert weight() == 3
    succeeds(*TRAIN, "--resume", "--epochs", 5)
    assert weight() == 5
    assert "already holds a run" in refusal(*TRAIN)
    succeeds(*TRAIN, "--overwrite", "--rate", 10)
    assert weight() == 30


def test_a_checkpoint_that_no_record_lists_is_overwritten_too():
    succeeds(*TRAIN, "--seeds", "0..1")
    Path("run/seed-1/settings.json").unlink()
    succeeds(*TRAIN, "--seeds", "0..1", "--overwrite", "--rate", 10)
    assert (weight("run/seed-0"), weight("run/seed-1")) == (30, 30)


@pytest.mark.slow
def test_another_kind_that_overwrites_it_removes_its_checkpoint():
    succeeds(*TRAIN)
    small = "--ranks", 2, "--games", 1, "--eval-games", 1
    succeeds("solitario-train", "value", "--out", "run", "--overwrite", *small)
    assert not Path("run/toy.json").exists()
