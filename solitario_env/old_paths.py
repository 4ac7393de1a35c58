"""What exists only so that the pickles of releases 0.1 and 0.2 keep loading.

A pickle names each class by its module. The modules below have moved, or are gone.
"""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

MOVED = {
    "solitario_env.engine.crew": __name__,
    "solitario_env.search.states": "solitario_env.engine.states",
}


class Crew:
    """The threads of an env of release 0.1. `engine/pickling.py` reads only its `size`."""

    def __init__(self, rows: int, threads: int) -> None:
        self.size = min(rows, threads)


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
