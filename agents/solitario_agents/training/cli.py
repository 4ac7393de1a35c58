"""The `solitario-train` command."""

import re
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from solitario_agents.training.settings import KINDS, TURN_DEFAULTS, PpoSettings, ValueSettings
from solitario_env.support.checks import given, needs_extra
from solitario_env.support.commands import (
    ClusterAddress,
    Overwrite,
    Trust,
    Workers,
    new_app,
    run,
)

PPO, VALUE = PpoSettings(), ValueSettings()
_MOST_SEEDS = 1000
_TURNS = "Train on Solitario-Turn-v0, where the defaults are " + ", ".join(
    f"--{name.replace('_', '-')} {value}" for name, value in TURN_DEFAULTS.items()
)
_START = (
    "Begin from ppo, a run or a model's .zip. Its game and width are then the defaults, and the"
    " learning rate and the entropy bonus are lower."
)
app = new_app("Train an agent, and rate it on the validation deals.")


def _setting(about: str, default: object, **limits: Any) -> Any:
    """An option that is None unless given, so that a resumed run keeps its own value."""
    return Option(help=about, show_default=str(default), **limits)


Seed = Annotated[int | None, _setting("Seeds the weights and the deals.", 0, min=0, max=2**32 - 1)]
Seeds = Annotated[
    str | None, Option(help="Train once with each of these seeds, as in 0..4 or 1,5,9.")
]
Deals = Annotated[
    str | None, _setting("A deals file, a saved game or a range such as 0..99.", "any deal")
]
TensorBoard = Annotated[bool, Option("--tensorboard", help="Write TensorBoard's event files too.")]
Ranks = Annotated[int | None, _setting("Ranks in the deck, 2 to 10.", 10)]
WorkPiles = Annotated[int | None, _setting("Work piles, 1 to 4.", 4)]
Out = Annotated[Path | None, _setting("The run's folder.", "the next free one in runs/")]
Resume = Annotated[bool, Option("--resume", help="Go on with the run in --out, or the last one.")]
EvalGames = Annotated[
    int, Option(help="Validation deals for the report. The curve uses up to 500.", min=1)
]


@app.command()
def ppo(
    steps: Annotated[
        int | None,
        _setting("Steps of PPO, rounded up to whole rollouts of 8,192.", PPO.steps, min=1),
    ] = None,
    seed: Seed = None,
    out: Out = None,
    resume: Resume = False,
    overwrite: Overwrite = False,
    width: Annotated[int | None, _setting("The network's size.", PPO.width, min=4)] = None,
    learning_rate: Annotated[
        float | None, _setting("PPO's first rate; it falls to 0.", PPO.learning_rate, min=0)
    ] = None,
    batch_size: Annotated[
        int | None, _setting("Steps in a minibatch.", PPO.batch_size, min=2)
    ] = None,
    entropy: Annotated[
        float | None, _setting("The first entropy bonus; it fades.", PPO.entropy, min=0)
    ] = None,
    gae_lambda: Annotated[
        float | None, _setting("The lambda of the actor's GAE.", PPO.gae_lambda, min=0)
    ] = None,
    ranks: Ranks = None,
    work_piles: WorkPiles = None,
    view: Annotated[str | None, _setting("recall, table or open.", PPO.view)] = None,
    eval_games: EvalGames = 2000,
    deals: Deals = None,
    seeds: Seeds = None,
    tensorboard: TensorBoard = False,
    turns: Annotated[bool, Option("--turns", help=_TURNS)] = False,
    start: Annotated[str | None, _setting(_START, "random weights")] = None,
    trust: Trust = False,
    workers: Workers = None,
    cluster: ClusterAddress = None,
) -> None:
    """Train MaskablePPO. The defaults take two to four minutes."""
    flags = given(**locals() | {"turns": turns or None})
    if start and not resume:
        with needs_extra("train", "solitario-train ppo"):
            from solitario_agents.training.ppo.trainer import settings_of_start
        flags = settings_of_start(start, trust) | flags
    elif turns and not resume:
        flags = TURN_DEFAULTS | flags
    _train("ppo", flags)


@app.command()
def value(
    games: Annotated[int | None, _setting("Games to learn from.", VALUE.games, min=1)] = None,
    seed: Seed = None,
    out: Out = None,
    resume: Resume = False,
    overwrite: Overwrite = False,
    positions: Annotated[
        int | None, _setting("The most afterstates of a turn.", VALUE.positions, min=1, max=10**6)
    ] = None,
    learning_rate: Annotated[
        float | None, _setting("The first rate; it falls to 0.", VALUE.learning_rate, min=0)
    ] = None,
    width: Annotated[
        int | None, _setting("The first layer, a multiple of 128.", VALUE.width)
    ] = None,
    exact: Annotated[
        int | None, _setting("Learn exact values up to so many cards in the stock.", VALUE.exact)
    ] = None,
    start: Annotated[
        str | None, _setting("Begin from this model.safetensors of a value run.", "random weights")
    ] = None,
    ranks: Ranks = None,
    work_piles: WorkPiles = None,
    eval_games: EvalGames = 1000,
    deals: Deals = None,
    seeds: Seeds = None,
    tensorboard: TensorBoard = False,
    workers: Workers = None,
    cluster: ClusterAddress = None,
) -> None:
    """Train the value network of expert. The defaults take about five minutes on two cores."""
    _train("value", given(**locals()))


def _train(kind: str, flags: dict[str, Any]) -> None:
    """`flags` has those that are not None: the run's settings, and those of the command."""
    from solitario_agents.training.command import Command

    names = [field.name for field in fields(KINDS[kind])]
    settings = {name: flags.pop(name) for name in names if name in flags}
    Command(kind=kind, given=settings, seeds=_seeds(flags.pop("seeds", None)), **flags).execute()


def _seeds(text: str | None) -> list[int]:
    seeds: set[int] = set()
    for part in () if text is None else text.split(","):
        span = re.fullmatch(r"(\d{1,10})(?:(?:\.\.|-)(\d{1,10}))?", part.replace(" ", ""))
        listed = range(int(span[1]), int(span[2] or span[1]) + 1) if span else range(0)
        if not listed or listed[-1] >= 2**32:
            raise ValueError(f"--seeds takes seeds below 2**32, as in 0..4 or 1,5,9, not {text!r}")
        if len(seeds) + len(listed) > _MOST_SEEDS:
            raise ValueError(f"--seeds takes at most {_MOST_SEEDS} seeds")
        seeds.update(listed)
    return sorted(seeds)


def main() -> None:
    run(app)
