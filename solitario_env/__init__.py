"""Solitario, a 40-card Spanish patience, as a Gymnasium environment.

Importing this package registers `Solitario-v0`, `Solitario-Turn-v0` and `Solitario-Endgame-v0`.
Only `__version__` and the names in `__all__` are public. `__init__.pyi` lists those names, and each
is imported at its first use, since most load Numba, Pillow or an extra.
"""

import gymnasium
import lazy_loader

from solitario_env.game.rules import STEP_LIMIT
from solitario_env.migrations import resolve_old_paths
from solitario_env.support.stopping import uninterrupted
from solitario_env.support.version import __version__ as __version__

_import_name, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = uninterrupted()(_import_name)

resolve_old_paths()

for _id, _env, _vector_env in (
    ("Solitario-v0", "single:SolitarioEnv", "vector:SolitarioVectorEnv"),
    ("Solitario-Endgame-v0", "endgame:EndgameEnv", "endgame:EndgameVectorEnv"),
    ("Solitario-Turn-v0", "turn:TurnEnv", "turn:TurnVectorEnv"),
):
    if _id not in gymnasium.registry:
        gymnasium.register(
            _id,
            entry_point=f"solitario_env.envs.{_env}",
            vector_entry_point=f"solitario_env.envs.{_vector_env}",
            max_episode_steps=STEP_LIMIT,
        )
