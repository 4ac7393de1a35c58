"""stable-baselines3 models as policies."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from solitario_env.game.rules import Rules
from solitario_env.support.extras import needs_extra

with needs_extra("train", "playing a stable-baselines3 model"):
    import torch
    from stable_baselines3.common.save_util import load_from_zip_file


class ModelPolicy:
    """Plays the allowed action that a network rates highest, also if it never knew of masks."""

    def __init__(self, network: Any) -> None:
        if hasattr(network, "lstm_actor"):
            raise ValueError("a recurrent model needs a policy of your own that keeps its state")
        self.network = network

    def __call__(self, observations: Any, action_masks: Any) -> Any:
        network = self.network
        network.set_training_mode(False)
        with torch.no_grad():
            tensor = network.obs_to_tensor(observations)[0]
            if hasattr(network, "q_net"):
                ratings = network.q_net(tensor)
            elif hasattr(network, "quantile_net"):
                ratings = network.quantile_net(tensor).mean(dim=1)
            else:
                ratings = network.get_distribution(tensor).distribution.logits
        return np.where(action_masks, ratings.cpu().numpy(), -np.inf).argmax(axis=1)


def load_zip(path: Path, rules: Rules, view: str) -> ModelPolicy:
    """The loader for `.zip`: a saved model of any SB3 algorithm."""
    if not zipfile.is_zipfile(path):
        raise ValueError(f"cannot load {path}: it is not a zip file, or it is cut short")
    try:
        saved: Any = load_from_zip_file(path, device="cpu")
        data, parameters, _ = saved
        network = data["policy_class"](
            data["observation_space"], data["action_space"], lambda _: 0.0, **data["policy_kwargs"]
        )
        network.load_state_dict(parameters["policy"])
    except Exception as error:
        raise ValueError(f"cannot load {path} as an SB3 model: {error!r}") from error
    if trained := data.get("solitario"):
        trained_rules = Rules(trained["ranks"], trained["work_piles"])
        if (trained_rules, trained["view"]) != (rules, view):
            raise ValueError(
                f"{path} was trained for {trained_rules} and the {trained['view']} view,"
                f" not for {rules} and the {view} view"
            )
    return ModelPolicy(network)
