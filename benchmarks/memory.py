"""What memory is worth: models that see only the table, against those that recall the waste.

Needs the train extra. Each seed is a run in `--out`, so a command that is stopped loses only the
seed that it was training.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
import torch
import typer
from sb3_contrib import RecurrentPPO
from sb3_contrib.common.recurrent.policies import RecurrentMultiInputActorCriticPolicy
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecFrameStack

from solitario_agents import make_ppo
from solitario_env import MaskInObservation, Run, compare, make_sb3_env

OUT = Path("runs/memory")
GAMES = 5000
app = typer.Typer()


class MaskedLstm(RecurrentMultiInputActorCriticPolicy):
    """The recurrent policy of docs/libraries.md."""

    def make_features_extractor(self) -> Any:
        extractor = super().make_features_extractor()
        extractor.register_forward_pre_hook(lambda module, inputs: vars(module).update(inputs[0]))
        return extractor

    def _get_action_dist_from_latent(self, latent_pi: Any) -> Any:
        barred = self.pi_features_extractor.mask == 0
        logits = self.action_net(latent_pi).masked_fill(barred, -1e8)
        return self.action_dist.proba_distribution(logits)


def recipe(seed: int, view: str) -> Any:
    return make_ppo(seed=seed, view=view)


def mlp(seed: int, view: str, frames: int = 1) -> Any:
    envs = make_sb3_env(256, view=view)
    return make_ppo(
        VecFrameStack(envs, frames) if frames > 1 else envs, seed=seed, policy="MlpPolicy"
    )


def stacked(seed: int, view: str) -> Any:
    return mlp(seed, view, frames=4)


def recurrent(seed: int, view: str) -> Any:
    envs = make_vec_env(lambda: MaskInObservation(gymnasium.make("Solitario-v0", view=view)), 8)
    own = {"lstm_hidden_size": 64}
    return RecurrentPPO(MaskedLstm, envs, n_steps=64, n_epochs=2, policy_kwargs=own, seed=8 * seed)


def study(
    folder: Path, make: Callable[[int, str], Any], view: str, steps: int, seeds: int = 3
) -> None:
    """Train each seed, and rate it on the validation deals."""
    torch.set_num_threads(1)
    for seed in range(seeds):
        with Run(folder, seed=seed, steps=steps, view=view, resume=True) as run:
            if not run.done:
                run.save(make(seed, view).learn(steps), done=steps)
    found = compare([folder], GAMES, deals="validation", trust=True)
    print(found, found.to_dataframe()["run_win_rates"].to_dict(), sep="\n", flush=True)


@app.command()
def views(steps: int = 5_500_000, out: Path = OUT) -> None:
    """Train the network of make_ppo in each view."""
    for view in ("table", "recall"):
        study(out / view, recipe, view, steps)


@app.command()
def networks(steps: int = 1_000_000, out: Path = OUT) -> None:
    """Train networks that read the plain observation, each with another kind of memory."""
    study(out / "mlp-table", mlp, "table", steps)
    study(out / "mlp-recall", mlp, "recall", steps)
    study(out / "stacked", stacked, "table", steps)
    study(out / "recurrent", recurrent, "table", steps, seeds=1)  # It trains many times slower.


if __name__ == "__main__":
    app()
