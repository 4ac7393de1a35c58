"""stable-baselines3 models as policies."""

import copy
import io
import re
import threading
import zipfile
from collections.abc import Sequence
from math import prod
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from solitario_env.engine.observation.decode import variant_shown
from solitario_env.engine.observation.fields import CARDS_SHAPE
from solitario_env.envs.observing import as_kind
from solitario_env.game.rules import Rules
from solitario_env.game.variant import DEFAULT, Variant
from solitario_env.policies.policy import Policy
from solitario_env.policies.turn_policy import TurnPolicy
from solitario_env.support.checks import needs_extra

with needs_extra("train", "playing a stable-baselines3 model"):
    import torch
    from stable_baselines3.common.save_util import load_from_zip_file

    from solitario_env.policies.sb3_wrappers import (
        Preprocessing,
        load_statistics,
        preprocessing_of,
    )


class ModelPolicy:
    """Plays the allowed action that a network rates highest, also if it never knew of masks."""

    _preprocessing: Preprocessing | None = None  # Pickles of release 0.1 lack these three.
    trained_for: Variant | None = None
    _lstm: "_LstmState | None" = None

    def __init__(
        self,
        network: Any,
        preprocessing: Preprocessing | None = None,
        trained_for: Variant | None = None,
    ) -> None:
        if not any(hasattr(network, head) for head in ("q_net", "quantile_net", "action_net")):
            raise ValueError(f"a {type(network).__name__} rates no actions: write a policy for it")
        self.network, self._preprocessing = network, preprocessing
        self.trained_for = trained_for
        self._lstm = _LstmState(network) if hasattr(network, "lstm_actor") else None

    def __reduce__(self) -> tuple[Any, ...]:
        """It travels without its optimiser, and arrives on the CPU: a worker may have no GPU."""
        network, saved = copy.copy(self.network), io.BytesIO()
        network.optimizer = None
        torch.save(network, saved, pickle_module=cloudpickle)
        return _unpickled, (saved.getvalue(), self._preprocessing, self.trained_for)

    def reset(self, seeds: Sequence[int]) -> None:
        if self._preprocessing:
            self._preprocessing.reset()
        if self._lstm:
            self._lstm.state = None

    def __call__(self, observations: Any, action_masks: Any) -> Any:
        if self.trained_for:
            observations = as_kind(observations, self.trained_for.observation)
        if _reads_masks(self.network) and not isinstance(observations, dict):
            observations = {"obs": observations, "mask": np.asarray(action_masks, np.int8)}
        if self._preprocessing:
            observations = self._preprocessing(observations, len(action_masks))
        _check_frames(self.network.observation_space.shape, observations)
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
        network, lstm = self._network, self._network.lstm_actor
        if self.state is None or self.state[0].shape[1] != size:
            shape = lstm.num_layers, size, lstm.hidden_size
            self.state = (torch.zeros(shape, device=network.device),) * 2
        starts = torch.zeros(size, device=network.device)
        actions, self.state = network.get_distribution(observations, self.state, starts)
        return actions.distribution.logits


def _check_frames(shape: tuple[int, ...] | None, observations: Any) -> None:
    """A saved model does not say which wrapper stacked its frames, and the two differ."""
    given = np.shape(observations)[1:]
    if shape and given and shape != given and (size := prod(shape)) % prod(given) == 0:
        frames = size // prod(given)
        raise ValueError(
            f"the model's observation shape {shape} holds {frames} stacked frames. Give evaluate"
            f" the wrapper that it trained with, as in wrapper=lambda env: VecFrameStack(env,"
            f" {frames}), or one that applies Gymnasium's FrameStackObservation"
        )


def _reads_masks(network: Any) -> bool:
    """Whether it was trained behind `MaskInObservation`."""
    parts = getattr(network.observation_space, "spaces", None)
    return isinstance(parts, dict) and parts.keys() == {"obs", "mask"}


def _unpickled(saved: bytes, *others: Any) -> ModelPolicy:
    network = torch.load(io.BytesIO(saved), map_location="cpu", weights_only=False)
    return ModelPolicy(network, *others)


def _ratings(network: Any, observations: Any) -> Any:
    if hasattr(network, "q_net"):
        return network.q_net(observations)
    if hasattr(network, "quantile_net"):
        return network.quantile_net(observations).mean(dim=1)
    if hasattr(network, "get_distribution"):
        return network.get_distribution(observations).distribution.logits
    return network.action_net(network.extract_features(observations, network.features_extractor))


def _policy_of(
    network: Any, preprocessing: Preprocessing | None, attributes: dict[str, Any]
) -> Policy:
    """A network of `Solitario-Turn-v0` has an action for each afterstate of its observation."""
    space, trained_for = network.observation_space, _trained_for(attributes)
    shape: Any = (space["obs"] if _reads_masks(network) else space).shape or ()
    if shape[:2] != (getattr(network.action_space, "n", 0), CARDS_SHAPE[0]):
        return ModelPolicy(network, preprocessing, trained_for)
    if shape[1:] != CARDS_SHAPE or hasattr(network, "lstm_actor"):
        raise ValueError("a model of Solitario-Turn-v0 with a memory cannot be rated")
    return TurnPolicy(ModelPolicy(network, preprocessing), shape[0], trained_for)


def live_model(model: Any) -> Policy:
    """The policy of a model in memory, with the `VecNormalize` and `VecFrameStack` of its env."""
    if not hasattr(model, "policy"):
        return _policy_of(model, None, vars(model))
    preprocessing = preprocessing_of(getattr(model, "env", None))
    if preprocessing is None and _was_normalised(vars(model)):  # It was loaded without its env.
        preprocessing = Preprocessing.missing(model.observation_space)
    return _policy_of(model.policy, preprocessing, vars(model))


def load_zip(path: Path, _rules: Rules, _view: str) -> Policy:
    """The loader for `.zip`: a saved model of any SB3 algorithm, which can play any game."""
    if not zipfile.is_zipfile(path):
        raise ValueError(f"cannot load {path}: it is not a zip file, or it is cut short")
    try:
        saved: Any = load_from_zip_file(path, device="cpu")
        data, parameters, _ = saved
        policy_class, spaces = (
            data["policy_class"],
            (data["observation_space"], data["action_space"]),
        )
        schedule = [] if _is_ars(policy_class) else [lambda _: 0.0]
        network = policy_class(*spaces, *schedule, **data["policy_kwargs"])
        network.load_state_dict(parameters["policy"])
    except Exception as error:
        raise ValueError(f"cannot load {path} as an SB3 model: {error!r}") from error
    preprocessing = None
    if _was_normalised(data):
        file = _statistics_file(path)
        preprocessing = load_statistics(file) if file else Preprocessing.missing(spaces[0])
    return _policy_of(network, preprocessing, data)


def _trained_for(attributes: dict[str, Any]) -> Variant | None:
    """The game that a model last trained on, from the best witness among its attributes.

    The buffer of `make_ppo` notes it at each update. SB3 keeps any model's last observations, but
    drops them at `set_env`. The attribute `solitario` has the game that a model was made for.
    """
    if "view" in (noted := attributes.get("rollout_buffer_kwargs", {}).get("trained_for", {})):
        return DEFAULT.with_arguments(noted)
    for name in ("_last_obs", "_last_original_obs"):
        if shown := variant_shown(attributes.get(name)):
            return shown
    if made_for := attributes.get("solitario"):
        return DEFAULT.with_arguments(made_for)
    shape = getattr(attributes.get("observation_space"), "shape", None)
    unknown = Variant(observation="cards") if shape == CARDS_SHAPE else None
    return variant_of_envs(attributes.get("env")) or unknown


def variant_of_envs(envs: Any) -> Variant | None:
    """The game of an SB3 `VecEnv`, if it is one of ours."""
    spec = envs.get_attr("spec", 0)[0] if envs is not None and envs.has_attr("spec") else None
    return DEFAULT.with_arguments(spec.kwargs) if spec and "Solitario" in spec.id else None


def _is_ars(policy_class: type) -> bool:
    """ARS has no optimiser, so its policies take no learning rate."""
    return any(base.__name__ == "ARSPolicy" for base in policy_class.__mro__)


def _was_normalised(attributes: dict[str, Any]) -> bool:
    """SB3 keeps a model's last observations, and under `VecNormalize` the raw ones as well."""
    last = attributes.get("_last_obs")
    if attributes.get("_last_original_obs") is None or last is None:
        return False
    parts = last.values() if isinstance(last, dict) else [last]
    return any((part < 0).any() for part in parts)


def _statistics_file(model: Path) -> Path | None:
    """The file that `VecNormalize.save` wrote for a model, by the names that are in common use."""
    of_checkpoint = re.sub(r"(_\d+_steps)?$", r"_vecnormalize\1", model.stem, count=1)
    names = of_checkpoint, model.stem, f"{model.stem}/vecnormalize", "vecnormalize", "vec_normalize"
    return next(filter(Path.is_file, (model.parent / f"{name}.pkl" for name in names)), None)
