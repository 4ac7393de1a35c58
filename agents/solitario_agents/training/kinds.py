"""The trainers. A new one needs an entry here, a command in `cli`, and a player in `shipped`."""

from typing import NamedTuple

from solitario_agents.training.settings import PpoSettings, Settings, ValueSettings


class Kind(NamedTuple):
    trainer: str  # the path of its `Trainer` class, which is imported only when it runs
    settings: type[Settings]
    unit: str  # the setting that gives a run's length
    checkpoint: str  # the file that `--resume` goes on from


KINDS = {
    "ppo": Kind(
        "solitario_agents.training.ppo.trainer:PpoTrainer", PpoSettings, "steps", "model.zip"
    ),
    "value": Kind(
        "solitario_agents.training.value.trainer:ValueTrainer",
        ValueSettings,
        "games",
        "checkpoint.safetensors",
    ),
}
