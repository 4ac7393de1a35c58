"""stable-baselines3 models as policies."""

import copy
import io
import threading
from collections.abc import Sequence
from math import prod
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from solitario_env.engine.fields import CARDS_SHAPE
from solitario_env.engine.rules import ACTION_COUNT
from solitario_env.envs.observing import as_kind
from solitario_env.game.rules import Variant
from solitario_env.policies.planners import TurnPolicy
from solitario_env.policies.policy import Policy, RequiredArguments, reset
from solitario_env.policies.sb3_evidence import (
    evidence_in,
    frames_of,
    has_unknown_wrapper,
    holds_mask,
    new_record,
    recorded_frames,
    variant_shown,
    without_mask,
)
from solitario_env.runs.folders import SB3_MODEL, STATISTICS
from solitario_env.support import pickling
from solitario_env.support.checks import needs_extra

with needs_extra("train", "playing a stable-baselines3 model"):
    import torch

    from solitario_env.policies.sb3_files import Fields, check_action_space, read_model
    from solitario_env.policies.sb3_wrappers import (
        Preprocessing,
        preprocessing_of,
        stacking,
        statistics_beside,
    )

_OTHER_ENV = (
    "this model is for another env than Solitario: it has observations of shape {} and {} actions."
    " Only if a wrapper made those of Solitario's, pass that wrapper, and ranks and work_piles"
)
_UNKNOWN_GAME = (
    "nothing tells which game this model trained on. Name it with ranks and work_piles, and any"
    " view. Pass any wrapper that it trained behind as wrapper="
)
_UNKNOWN_WRAPPER = (
    "this model may have trained behind a wrapper, and we cannot repeat the change. In"
    " Python, pass the function that wrapped its env as wrapper=. Under VecNormalize that is"
    " wrapper=lambda env: VecNormalize.load(path, env), and with no wrapper it is lambda env: env"
)


class ModelPolicy:
    """Plays the allowed action that a network rates highest, also if it never knew of masks."""

    def __init__(
        self, network: Any, preprocessing: Preprocessing | None, trained_for: Variant | None = None
    ) -> None:
        if not any(hasattr(network, head) for head in ("q_net", "quantile_net", "action_net")):
            raise ValueError(f"a {type(network).__name__} rates no actions: write a policy for it")
        self.network, self._preprocessing = network, preprocessing
        self.trained_for = trained_for
        self.required_arguments = RequiredArguments()
        self._lstm = _LstmState(network) if hasattr(network, "lstm_actor") else None

    def __reduce__(self) -> tuple[Any, ...]:
        """It travels without its optimiser, and arrives on the CPU: a worker may have no GPU."""
        network = copy.copy(self.network)
        saved = io.BytesIO()
        network.optimizer = None
        torch.save(network, saved, pickle_module=cloudpickle)
        return _unpickled, (saved.getvalue(), self._preprocessing, self.trained_for)

    def reset(self, seeds: Sequence[int]) -> None:
        reset(self._preprocessing, seeds)
        if self._lstm:
            self._lstm.state = None

    def __call__(self, observations: Any, action_masks: Any) -> Any:
        shape = self.network.observation_space.shape
        if self.trained_for or shape == CARDS_SHAPE:
            kind = self.trained_for.observation if self.trained_for else "cards"
            observations = as_kind(observations, kind)
        if holds_mask(self.network.observation_space) and not isinstance(observations, dict):
            observations = {"obs": observations, "mask": np.asarray(action_masks, np.int8)}
        if self._preprocessing:
            observations = self._preprocessing(observations)
        _check_shape(shape, observations)
        self.network.set_training_mode(False)
        with torch.no_grad():
            tensors = self.network.obs_to_tensor(observations)[0]
            if self._lstm:
                ratings = self._lstm.ratings(tensors, len(action_masks))
            else:
                ratings = _ratings(self.network, tensors)
        return np.where(action_masks, ratings.cpu().numpy(), -np.inf).argmax(axis=1)


class _LstmState(threading.local):
    """What a recurrent network remembers of the games that one thread is playing."""

    def __init__(self, network: Any) -> None:
        self._network = network
        self.state: Any = None

    def ratings(self, observations: Any, size: int) -> Any:
        network = self._network
        lstm = self._network.lstm_actor
        if self.state is None or self.state[0].shape[1] != size:
            shape = lstm.num_layers, size, lstm.hidden_size
            self.state = (torch.zeros(shape, device=network.device),) * 2
        starts = torch.zeros(size, device=network.device)
        actions, self.state = network.get_distribution(observations, self.state, starts)
        return actions.distribution.logits


def _check_shape(shape: tuple[int, ...] | None, observations: Any) -> None:
    """A plain model's file does not say which wrapper stacked its frames, and the two differ."""
    if shape and (given := np.shape(observations)[1:]) and shape != given:
        frames = prod(shape) // prod(given)
        example = (
            f"lambda env: VecFrameStack(env, {frames})" if frames > 1 else "FlattenObservation"
        )
        raise ValueError(
            f"the model's observation shape is {shape}, and not {given}. Pass the wrapper that it"
            f" trained behind, as in wrapper={example}"
        )


def _unpickled(saved: bytes, *others: Any) -> ModelPolicy:
    network = torch.load(
        io.BytesIO(saved), map_location="cpu", pickle_module=pickling, weights_only=False
    )
    return ModelPolicy(network, *others)


def _ratings(network: Any, observations: Any) -> Any:
    if hasattr(network, "q_net"):
        return network.q_net(observations)
    if hasattr(network, "quantile_net"):
        return network.quantile_net(observations).mean(dim=1)
    if hasattr(network, "get_distribution"):
        return network.get_distribution(observations).distribution.logits
    return network.action_net(network.extract_features(observations, network.features_extractor))


def live_model(model: Any) -> Policy:
    """The policy of a model in memory, with the `VecNormalize` and `VecFrameStack` of its env."""
    check_action_space(model.action_space)
    _check_predict_is_sb3s(model)
    if not hasattr(model, "policy"):
        return _policy_of(model, vars(model), None, False)
    normaliser = model.get_vec_normalize_env()
    raw = model._last_original_obs
    is_own = raw is not None and hasattr(normaliser, "old_obs")  # A new one has seen nothing.
    is_repeated = is_own and variant_shown(raw) and not has_unknown_wrapper(model.env)
    preprocessing = preprocessing_of(model.env, is_own)
    if model.env is None:
        preprocessing = _with_recorded_stacking(None, vars(model))
    return _policy_of(model.policy, vars(model), preprocessing, is_repeated)


def _check_predict_is_sb3s(model: Any) -> None:
    """We play a model's network, so another `predict` would be passed over."""
    for owner in type(model).__mro__:
        is_sb3s = owner.__module__.startswith(("stable_baselines3.", "sb3_contrib."))
        if "predict" in vars(owner) and not is_sb3s:
            raise ValueError(
                f"{owner.__name__} has a predict of its own, which a rating of the model would not"
                " call. Rate a function that calls it, such as lambda observations, masks:"
                " model.predict(observations, action_masks=masks, deterministic=True)[0]"
            )


def model_files(model: Any) -> dict[str, bytes]:
    """The files in which a `Run` keeps a live model, with what its env did to its observations."""
    normaliser = model.get_vec_normalize_env()
    if frames_of(model.env) > 1:
        model = copy.copy(model)
        model.trained_on = new_record(vars(model))
    archive = io.BytesIO()
    model.save(archive)
    files = {SB3_MODEL: archive.getvalue()}
    if normaliser:
        files[STATISTICS] = cloudpickle.dumps(normaliser)
    return files


def load_zip(path: Path, trust: bool) -> Policy:
    """A saved model of any SB3 algorithm."""
    fields, parameters = read_model(path, trust)
    try:
        policy_class = fields["policy_class"]
        spaces = fields["observation_space"], fields["action_space"]
        schedule = [] if _is_ars(policy_class) else [lambda _: 0.0]
        with torch.random.fork_rng(devices=[]):  # The caller may be in the middle of training.
            network = policy_class(*spaces, *schedule, **fields["policy_kwargs"])
        network.load_state_dict(parameters["policy"])
    except Exception as error:
        raise ValueError(f"cannot load {path} as an SB3 model: {error!r}") from error
    statistics = statistics_beside(path, fields["_last_obs"]) if _was_normalised(fields) else None
    is_repeated = statistics and variant_shown(fields["_last_original_obs"])
    return _policy_of(network, fields, _with_recorded_stacking(statistics, fields), is_repeated)


def _with_recorded_stacking(
    statistics: Preprocessing | None, fields: Fields
) -> Preprocessing | None:
    frames = recorded_frames(fields)
    if frames == 1:
        return statistics
    if statistics:
        return statistics.with_stacking(frames, fields["observation_space"])
    return None if _was_normalised(fields) else stacking(frames, fields["observation_space"])


def room_of(fields: Fields) -> int:
    """How many afterstates a model of `Solitario-Turn-v0` chooses among. It is 0 for any other."""
    size = prod(without_mask(fields["observation_space"]).shape or [1])
    actions = int(getattr(fields["action_space"], "n", ACTION_COUNT))
    row = prod(CARDS_SHAPE) if actions == ACTION_COUNT else 1  # A wrapper may have changed rows.
    return 0 if size % (actions * row) else actions


def _policy_of(
    network: Any, fields: Fields, preprocessing: Preprocessing | None, is_repeated: object
) -> Policy:
    """`is_repeated` says whether `preprocessing` does all that was done to its observations."""
    variant, is_plain, _ = evidence_in(fields)
    if preprocessing is None and _was_normalised(fields):
        # Without the statistics it refuses raw observations, and says exactly what is missing.
        preprocessing = Preprocessing([], None, normalises=True)
        is_repeated = True
    policy: ModelPolicy | TurnPolicy = ModelPolicy(network, preprocessing, variant)
    if room := room_of(fields):
        is_stacked = without_mask(network.observation_space).shape != (room, *CARDS_SHAPE)
        has_memory = hasattr(network, "lstm_actor") or bool(preprocessing and is_stacked)
        policy = TurnPolicy(ModelPolicy(network, preprocessing), room, variant, has_memory)
    if variant is None and _seems_foreign(fields):
        reason = _OTHER_ENV.format(fields["observation_space"].shape, fields["action_space"].n)
        policy.required_arguments[reason] = "wrapper", "ranks", "work_piles"
    if variant is None and fields.get("num_timesteps") != 0:  # An untrained one plays any game.
        policy.required_arguments[_UNKNOWN_GAME] = "ranks", "work_piles"
    if not (is_plain or is_repeated):
        policy.required_arguments[_UNKNOWN_WRAPPER] = ("wrapper",)
    return policy


def _seems_foreign(fields: Fields) -> bool:
    """Whether neither its actions nor its observations are those of one of our envs."""
    actions = int(fields["action_space"].n)
    size = prod(without_mask(fields["observation_space"]).shape or [1])
    return actions != ACTION_COUNT and size % (actions * prod(CARDS_SHAPE)) != 0


def _is_ars(policy_class: type) -> bool:
    """ARS has no optimiser, so its policies take no learning rate."""
    return any(base.__name__ == "ARSPolicy" for base in policy_class.__mro__)


def _was_normalised(fields: Fields) -> bool:
    """SB3 keeps a model's last observations, and under `VecNormalize` the raw ones as well."""
    last = fields.get("_last_obs")
    if fields.get("_last_original_obs") is None or last is None:
        return False
    parts = last.values() if isinstance(last, dict) else [last]
    return any((part < 0).any() for part in parts)
