"""The tuned settings of each kind of run."""

from typing import Any

_GAME = {"seed": 0, "ranks": 10, "work_piles": 4, "view": "recall"}
PPO: dict[str, Any] = _GAME | {
    "steps": 3_000_000,
    "width": 64,
    "learning_rate": 1.5e-3,
    "batch_size": 1024,
    "entropy": 0.01,
    "gae_lambda": 0.8,
}
VALUE: dict[str, Any] = _GAME | {
    "games": 300_000,
    "positions": 300,
    "trace": 0.7,
    "learning_rate": 6e-4,
}
