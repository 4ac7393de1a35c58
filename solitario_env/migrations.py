"""What reads the files of earlier releases, so that all else knows only today's formats.

Importing this loads no Numba, since the package does so at once.
"""

import importlib
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from itertools import accumulate
from types import ModuleType
from typing import Any

import numpy as np

from solitario_env.game.rules import DEFAULT, VIEWS, Rules

# A pickle names each class by its module. These modules have moved, or are gone.
MOVED = {
    "solitario_agents.training.ppo.buffer": "solitario_agents.training.ppo.model",
    "solitario_agents.training.ppo.schedule": "solitario_agents.training.ppo.model",
    "solitario_agents.training.ppo.turn_policy": "solitario_agents.training.ppo.policy",
    "solitario_env.envs.attributes": "solitario_env.envs.shared",
    "solitario_env.envs.rendering": "solitario_env.envs.shared",
    "solitario_env.envs.turn_batch": "solitario_env.envs.turn",
    "solitario_env.game.deck": "solitario_env.game.cards",
    "solitario_env.game.piles": "solitario_env.game.table",
    "solitario_env.game.variant": "solitario_env.game.rules",
    "solitario_env.engine.crew": __name__,
    "solitario_env.envs.sb3_infos": __name__,
    "solitario_env.search.states": "solitario_env.engine.states",
}


class Crew:
    """The threads of an env of release 0.1. Only its `size` is read."""

    def __init__(self, rows: int, threads: int) -> None:
        self.size = min(rows, threads)


class Lists:
    """The cache of masks that an SB3 env of release 0.3 pickled. Nothing reads it."""


class _Importer:
    """Python asks it last, so it sees only the imports that would otherwise fail."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        present = vars(importlib.import_module(MOVED[module.__name__]))
        vars(module).update({name: present[name] for name in present if name[:2] != "__"})


def resolve_old_paths() -> None:
    sys.meta_path.append(_Importer())


def batch_of_release_1(state: dict[str, Any]) -> dict[str, Any]:
    """What a `Batch` pickles today. Release 0.1 pickled all its memory, with no checksum."""
    from solitario_env.engine.checksums import damaged

    try:
        return _repacked_batch(state)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise damaged("env", str(error)) from None


def _repacked_batch(state: dict[str, Any]) -> dict[str, Any]:
    from solitario_env.engine.pool import pack, pool_of_deals, unpack
    from solitario_env.engine.position import DEAL

    def repacked(deals: Any) -> Any:
        """The same deals, once `pack` has checked that each is a position of these rules."""
        checked = np.array([pack(unpack(deal), rules) for deal in deals], DEAL)
        checked["number"] = deals["number"]
        return checked

    episodes = state["episodes"]
    settings = state["_settings"][0]
    pool = state["_pool"]
    rules = Rules(state["rules"].ranks, state["rules"].work_piles)
    entries = np.array(pool.entries, np.int64).ravel()
    if (entries < -len(pool.packed)).any():
        raise ValueError("its pool lacks a deal")
    arguments = {
        "size": len(episodes),
        "rules": rules,
        "view": VIEWS[settings["view_kind"]],
        "allow_repeats": bool(settings["allow_repeats"]),
        "reward": "win" if settings["win_reward"] else "cards",
        "pool": pool_of_deals(repacked(pool.packed))._replace(entries=entries),
        "step_limit": int(settings["step_limit"]),
        "threads": state["crew"].size,
    }
    deals = np.zeros(len(episodes), DEAL)
    begun = episodes["deal"]["deck"] != 0
    deals[begun] = repacked(episodes["deal"][begun])
    logs = zip(state["_logs"], episodes["moves"], strict=True)
    return {
        "arguments": arguments,
        "deals": deals,
        "streams": episodes["stream"],
        "steps": episodes["steps"],
        "moves": [log[:length].tobytes() for log, length in logs],
    }


def with_unit(record: dict[str, Any]) -> dict[str, Any]:
    """A run's record or the header of its weights. Up to release 0.3, its kind implied its unit."""
    return {"unit": "games" if record.get("kind") == "value" else "steps"} | record


def rows_in_checkpoint(state: dict[str, Any], unit: str) -> list[dict[str, Any]]:
    """The rows of `metrics.csv` that a checkpoint held up to release 0.3.

    Release 0.1 kept points in their place: the work done, and the wins and games since the last.
    """
    curve = state.get("curve", [])
    totals = accumulate(games for _, _, games in curve)
    return [
        {unit: done, "episodes": episodes, "win_rate": wins / games}
        for (done, wins, games), episodes in zip(curve, totals, strict=True)
        if games
    ] + list(state.get("metrics", []))


def record_of_old_model(fields: dict[str, Any]) -> dict[str, Any]:
    """Up to release 0.3, the command or the rollout buffer noted a model's game and its steps."""
    game = fields.get("solitario") or fields.get("rollout_buffer_kwargs", {}).get("trained_for", {})
    steps = game.get("run", {}).get("done", game.get("steps"))
    is_current = "view" in game and steps in (None, fields.get("num_timesteps"))
    return {"env": DEFAULT.with_arguments(game).env_kwargs} if is_current else {}


def _stock_policy(_metaclass: type, name: str, bases: tuple[type, ...], *_: Any) -> type:
    """Release 0.3 saved a stock policy as a subclass, made at run time, that added no weights."""
    if bases[0].__name__ != "FadingEntropy":
        raise PermissionError(f"the class {name}")
    return bases[1]


#: What loading a model safely calls in place of the functions that would make such a subclass.
STAND_INS: dict[str, Callable[..., Any]] = {
    "cloudpickle.cloudpickle._make_skeleton_class": _stock_policy,
    "cloudpickle.cloudpickle._class_setstate": lambda policy_class, _state: policy_class,
}
