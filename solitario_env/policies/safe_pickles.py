"""Reading the pickles in an SB3 model's file, with no way for them to run code."""

import pickle
import re
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import torch

from solitario_env.migrations import STAND_INS

# On each line, a module and then the names in it.
_SAFE = """
collections OrderedDict
numpy._core.multiarray scalar
numpy._core.numeric _frombuffer
numpy.random._pcg64 PCG64
numpy.random._pickle __bit_generator_ctor __generator_ctor
numpy.random.bit_generator SeedSequence __pyx_unpickle_SeedSequence
gymnasium.spaces.box Box
gymnasium.spaces.dict Dict
gymnasium.spaces.discrete Discrete
gymnasium.spaces.multi_binary MultiBinary
gymnasium.spaces.multi_discrete MultiDiscrete
torch.nn.modules.linear Identity
stable_baselines3.common.policies ActorCriticPolicy ActorCriticCnnPolicy MultiInputActorCriticPolicy
stable_baselines3.common.running_mean_std RunningMeanStd
stable_baselines3.common.sb2_compat.rmsprop_tf_like RMSpropTFLike
stable_baselines3.common.torch_layers CombinedExtractor FlattenExtractor NatureCNN
stable_baselines3.common.vec_env.vec_normalize VecNormalize
stable_baselines3.dqn.policies DQNPolicy CnnPolicy MultiInputPolicy
sb3_contrib.ars.policies ARSPolicy ARSLinearPolicy
sb3_contrib.common.maskable.policies MaskableActorCriticPolicy MaskableActorCriticCnnPolicy
sb3_contrib.common.maskable.policies MaskableMultiInputActorCriticPolicy
sb3_contrib.common.recurrent.policies RecurrentActorCriticPolicy RecurrentActorCriticCnnPolicy
sb3_contrib.common.recurrent.policies RecurrentMultiInputActorCriticPolicy
sb3_contrib.qrdqn.policies QRDQNPolicy CnnPolicy MultiInputPolicy
solitario_agents.training.facts_policy FactsPolicy
solitario_agents.training.ppo.muon Muon
solitario_agents.training.ppo.policy SparsePolicy AfterstatePolicy FadingEntropy
solitario_agents.training.ppo.turn_policy AfterstatePolicy
"""
_SAFE_NAMES = {
    f"{module}.{name}"
    for module, *names in map(str.split, _SAFE.strip().split("\n"))
    for name in names
}
_ACTIVATIONS = torch.nn.modules.activation
_SAFE_NAMES |= {f"{_ACTIVATIONS.__name__}.{name}" for name in _ACTIVATIONS.__all__}
_SAFE_NAMES |= {
    f"{each.__module__}.{each.__name__}"
    for each in vars(torch.optim).values()
    if isinstance(each, type) and issubclass(each, torch.optim.Optimizer)
}


def _plain_dtype(name: Any, *_: Any) -> np.dtype[Any]:
    """Only numbers. An array of objects could be made from raw bytes, and so point anywhere."""
    if not (isinstance(name, str) and re.fullmatch(r"[biuf]\d+", name)):
        raise PermissionError(f"an array of {name!r}")
    return np.dtype(name, copy=True)


def _empty_array(*_: Any) -> Any:
    """The pickle then fills it, with a dtype that `_plain_dtype` has made."""
    return np.empty(0)


#: What a pickle gets in place of these names. None is for a class that it may pass on but not call.
_REPLACEMENTS: dict[str, Callable[..., Any] | None] = {
    "numpy.dtype": _plain_dtype,
    "numpy._core.multiarray._reconstruct": _empty_array,
    "numpy.ndarray": None,
    "abc.ABCMeta": None,
    **STAND_INS,
}


class SafeUnpickler(pickle._Unpickler):
    """Raises a PermissionError before it imports, calls or changes anything that is not safe.

    It derives from the unpickler that is written in Python, since only that one lets a subclass
    see where a pickle sets the state of an object.
    """

    def find_class(self, module: str, name: str) -> Any:
        module = re.sub(r"^numpy\.core\.", "numpy._core.", module)  # NumPy 1 had the other name.
        path = f"{module}.{name}"
        if path in _REPLACEMENTS:
            return _REPLACEMENTS[path]
        if path not in _SAFE_NAMES:
            raise PermissionError(path)
        return super().find_class(module, name)

    def _set_state(self: Any) -> None:
        target, state = self.stack[-2:]
        if callable(target):  # A class or a function is shared with the whole process.
            raise PermissionError(f"a change to {getattr(target, '__name__', 'a function')}")
        # The state of a plain dtype has a version and a byte order, and then no fields or flags.
        if isinstance(target, np.dtype) and state[2:] != target.__reduce__()[2][2:]:
            raise PermissionError("a dtype with fields or flags")
        self.load_build()

    dispatch: ClassVar[Any] = {**pickle._Unpickler.dispatch, pickle.BUILD[0]: _set_state}
