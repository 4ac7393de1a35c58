"""The public names. `lazy_loader` reads this file, as type checkers and editors do."""

from .analysis.diagnose import diagnose as diagnose
from .analysis.review import review as review
from .engine.fields import OBSERVATION_FIELDS as OBSERVATION_FIELDS
from .engine.states import States as States
from .envs.observing import action_mask as action_mask
from .envs.observing import card_observations as card_observations
from .envs.observing import observe as observe
from .envs.observing import sample_game as sample_game
from .envs.prompt import describe as describe
from .envs.wrappers import MaskInObservation as MaskInObservation
from .envs.wrappers import make_sb3_env as make_sb3_env
from .evaluation.answer_scores import score_answer as score_answer
from .evaluation.evaluate import compare as compare
from .evaluation.evaluate import evaluate as evaluate
from .evaluation.evaluate import record as record
from .evaluation.puzzles import make_puzzles as make_puzzles
from .game.cards import Card as Card
from .game.cards import Deck as Deck
from .game.cards import Rank as Rank
from .game.cards import Suit as Suit
from .game.game import Game as Game
from .game.moves import ACTIONS as ACTIONS
from .game.moves import IllegalMoveError as IllegalMoveError
from .game.moves import Move as Move
from .game.moves import Place as Place
from .game.notation import NotationError as NotationError
from .game.rules import Rules as Rules
from .game.table import Pile as Pile
from .game.table import Table as Table
from .interactive.notebook import play as play
from .interactive.notebook import replay as replay
from .jax_env.factory import make_jax_env as make_jax_env
from .nnue.sparse import sparse_features as sparse_features
from .policies.loading import load_policy as load_policy
from .policies.loading import load_value as load_value
from .policies.policy import PolicyError as PolicyError
from .policies.searcher import make_searcher as make_searcher
from .policies.text_policy import make_text_policy as make_text_policy
from .runs.run import Run as Run
from .search.values import action_values as action_values
from .search.values import exact_action_values as exact_action_values
from .search.values import values as values
from .solver.solve import solve as solve
from .view.animation import save_gif as save_gif

__version__: str
