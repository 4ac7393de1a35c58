"""Reading the files of stable-baselines3 without running code that they hold.

A model's zip has its weights, which torch reads safely, and its other fields, as JSON or as
pickles. We unpickle only the fields that we need, and let them name only what `_SAFE` lists.
"""

import base64
import io
import json
import pickle
import zipfile
from pathlib import Path
from typing import Any

from stable_baselines3.common.save_util import load_from_zip_file

from solitario_env.migrations import STAND_INS
from solitario_env.policies.policy import needs_trust

#: The attributes of a model, by the names that SB3 gives them.
Fields = dict[str, Any]

_NEEDED = "policy_class policy_kwargs observation_space action_space _last_obs _last_original_obs"
# On each line, a module and then the names in it.
_SAFE = """
collections OrderedDict
numpy dtype ndarray
numpy._core.multiarray _reconstruct scalar
numpy._core.numeric _frombuffer
numpy.random._pcg64 PCG64
numpy.random._pickle __bit_generator_ctor __generator_ctor
numpy.random.bit_generator SeedSequence __pyx_unpickle_SeedSequence
gymnasium.spaces.box Box
gymnasium.spaces.dict Dict
gymnasium.spaces.discrete Discrete
gymnasium.spaces.multi_binary MultiBinary
torch.nn.modules.activation CELU ELU GELU Hardswish Hardtanh LeakyReLU Mish PReLU ReLU ReLU6 SELU
torch.nn.modules.activation SiLU Sigmoid Softplus Softsign Tanh
torch.nn.modules.linear Identity
torch.optim.adadelta Adadelta
torch.optim.adagrad Adagrad
torch.optim.adam Adam
torch.optim.adamax Adamax
torch.optim.adamw AdamW
torch.optim.nadam NAdam
torch.optim.radam RAdam
torch.optim.rmsprop RMSprop
torch.optim.sgd SGD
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
abc ABCMeta
"""
_SAFE_NAMES = {
    f"{module}.{name}"
    for module, *names in map(str.split, _SAFE.strip().split("\n"))
    for name in names
}


class SafeUnpickler(pickle.Unpickler):
    """Raises before it imports or calls anything that is not on the list."""

    def find_class(self, module: str, name: str) -> Any:
        if (path := f"{module}.{name}") in STAND_INS:
            return STAND_INS[path]
        if path not in _SAFE_NAMES:
            raise PermissionError(path)
        return super().find_class(module, name)


def read_model(path: Path, trust: bool) -> tuple[Fields, Any]:
    """A saved model's fields, less the pickled ones that we do not need, and its parameters."""
    if not zipfile.is_zipfile(path):
        raise ValueError(f"cannot load {path}: it is not a zip file, or it is cut short")
    unpickler = pickle.Unpickler if trust else SafeUnpickler
    fields = {}
    try:
        with zipfile.ZipFile(path) as archive:
            stored = json.loads(archive.read("data"))
        for name, value in stored.items():
            if not (isinstance(value, dict) and ":serialized:" in value):
                fields[name] = value
            elif name in _NEEDED.split():
                fields[name] = unpickler(io.BytesIO(base64.b64decode(value[":serialized:"]))).load()
        return fields, load_from_zip_file(path, load_data=False, device="cpu")[1]
    except PermissionError as error:
        raise needs_trust(path, f" ({error})") from None
    except Exception as error:
        raise ValueError(f"cannot load {path} as an SB3 model: {error!r}") from error
