"""Solitario, a 40-card Spanish patience, as a Gymnasium environment.

Importing this package registers `Solitario-v0`, `Solitario-Turn-v0` and `Solitario-Endgame-v0`.
Only `__version__` and the names in `__all__` are public.
"""

import importlib
from typing import TYPE_CHECKING, Any

import gymnasium

from solitario_env.engine.observation.fields import OBSERVATION_FIELDS
from solitario_env.envs.factories import make_sb3_env
from solitario_env.envs.wrappers import MaskInObservation
from solitario_env.game.cards import Card, Rank, Suit
from solitario_env.game.deck import Deck
from solitario_env.game.errors import IllegalMoveError, NotationError
from solitario_env.game.game import Game
from solitario_env.game.moves import ACTIONS, Move, Place
from solitario_env.game.piles import Pile
from solitario_env.game.rules import STEP_LIMIT, Rules
from solitario_env.game.table import Table
from solitario_env.migrations import resolve_old_paths
from solitario_env.support.version import __version__ as __version__

if TYPE_CHECKING:
    from solitario_env.analysis.diagnose import diagnose
    from solitario_env.analysis.review import review
    from solitario_env.engine.states import States
    from solitario_env.envs.describing import describe
    from solitario_env.envs.observing import action_mask, card_observations, observe, sample_game
    from solitario_env.evaluation.evaluate import compare, evaluate
    from solitario_env.evaluation.puzzles import make_puzzles
    from solitario_env.evaluation.record import record
    from solitario_env.interactive.notebook import play, replay
    from solitario_env.jax_env.factory import make_jax_env
    from solitario_env.nnue.features.sparse import sparse_features
    from solitario_env.policies.load_value import load_value
    from solitario_env.policies.loading import load_policy
    from solitario_env.policies.policy import PolicyError
    from solitario_env.policies.searcher import make_searcher
    from solitario_env.policies.text_policy import make_text_policy
    from solitario_env.runs.run import Run
    from solitario_env.search.values import action_values, exact_action_values, values
    from solitario_env.solver.solve import solve
    from solitario_env.view.animation import save_gif

__all__ = [
    "ACTIONS",
    "OBSERVATION_FIELDS",
    "Card",
    "Deck",
    "Game",
    "IllegalMoveError",
    "MaskInObservation",
    "Move",
    "NotationError",
    "Pile",
    "Place",
    "PolicyError",
    "Rank",
    "Rules",
    "Run",
    "States",
    "Suit",
    "Table",
    "action_mask",
    "action_values",
    "card_observations",
    "compare",
    "describe",
    "diagnose",
    "evaluate",
    "exact_action_values",
    "load_policy",
    "load_value",
    "make_jax_env",
    "make_puzzles",
    "make_sb3_env",
    "make_searcher",
    "make_text_policy",
    "observe",
    "play",
    "record",
    "replay",
    "review",
    "sample_game",
    "save_gif",
    "solve",
    "sparse_features",
    "values",
]

# These load Numba, Pillow or an extra, so each is imported at its first use.
_LAZY = {
    "action_mask": "envs.observing",
    "card_observations": "envs.observing",
    "describe": "envs.describing",
    "make_puzzles": "evaluation.puzzles",
    "make_text_policy": "policies.text_policy",
    "observe": "envs.observing",
    "sample_game": "envs.observing",
    "evaluate": "evaluation.evaluate",
    "diagnose": "analysis.diagnose",
    "compare": "evaluation.evaluate",
    "record": "evaluation.record",
    "PolicyError": "policies.policy",
    "load_policy": "policies.loading",
    "load_value": "policies.load_value",
    "make_searcher": "policies.searcher",
    "make_jax_env": "jax_env.factory",
    "sparse_features": "nnue.features.sparse",
    "Run": "runs.run",
    "States": "engine.states",
    "action_values": "search.values",
    "values": "search.values",
    "exact_action_values": "search.values",
    "review": "analysis.review",
    "solve": "solver.solve",
    "play": "interactive.notebook",
    "replay": "interactive.notebook",
    "save_gif": "view.animation",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return __all__


resolve_old_paths()

if "Solitario-v0" not in gymnasium.registry:
    gymnasium.register(
        "Solitario-v0",
        entry_point="solitario_env.envs.single:SolitarioEnv",
        vector_entry_point="solitario_env.envs.vector:SolitarioVectorEnv",
        max_episode_steps=STEP_LIMIT,
    )
    gymnasium.register(
        "Solitario-Endgame-v0",
        entry_point="solitario_env.envs.endgame:EndgameEnv",
        vector_entry_point="solitario_env.envs.endgame:EndgameVectorEnv",
        max_episode_steps=STEP_LIMIT,
    )
    gymnasium.register(
        "Solitario-Turn-v0",
        entry_point="solitario_env.envs.turn:TurnEnv",
        vector_entry_point="solitario_env.envs.turn:TurnVectorEnv",
        max_episode_steps=STEP_LIMIT,
    )
