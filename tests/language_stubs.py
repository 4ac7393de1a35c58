"""Stand-ins for transformers, datasets and TRL, with a model that names the last allowed move."""

import re
import sys
from types import SimpleNamespace


def _reply(messages):
    moves = re.findall(r"(\w\w) \(", messages[-1]["content"].partition("Allowed now")[2])
    return {"role": "assistant", "content": f"Moves: {moves[-1] if moves else 'draw'}"}


def _pipeline(task, model):
    return lambda messages, **_: [{"generated_text": [*messages, _reply(messages)]}]


def _trainer(model, reward, settings, train_dataset):
    def train():
        """An allowed move loses at most the puzzle's value, and no move loses one more."""
        for row in train_dataset:
            answers = [[_reply(row["prompt"])], [{"content": "draw"}], [{"content": "Hmm."}]]
            moved, drew, mute = reward(completions=answers, puzzle=[row["puzzle"]] * 3, prompts=[])
            assert -1 <= min(moved, drew) <= max(moved, drew) <= 0
            assert mute == drew - 1

    return SimpleNamespace(train=train)


def install(monkeypatch):
    stubs = {
        "transformers": SimpleNamespace(pipeline=_pipeline),
        "datasets": SimpleNamespace(Dataset=SimpleNamespace(from_list=list)),
        "trl": SimpleNamespace(GRPOConfig=lambda *_, **given: given, GRPOTrainer=_trainer),
    }
    for name, stub in stubs.items():
        monkeypatch.setitem(sys.modules, name, stub)
