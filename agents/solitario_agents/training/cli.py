"""The `solitario-train` command."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from solitario_agents.training.kinds import KINDS
from solitario_agents.training.settings import PpoSettings, ValueSettings
from solitario_env.support.commands import Overwrite, new_app, run

PPO, VALUE = PpoSettings(), ValueSettings()
app = new_app("Train an agent, and rate it on the validation deals.")


def _setting(about: str, default: object, **limits: Any) -> Any:
    """An option that is None unless given, so that a resumed run keeps its own value."""
    return Option(help=about, show_default=str(default), **limits)


Seed = Annotated[int | None, _setting("Seeds the weights and the deals.", 0, min=0, max=2**32 - 1)]
Ranks = Annotated[int | None, _setting("Ranks in the deck, 2 to 10.", 10)]
WorkPiles = Annotated[int | None, _setting("Work piles, 1 to 4.", 4)]
Out = Annotated[Path | None, _setting("The run's folder.", "the next free one in runs/")]
Resume = Annotated[bool, Option("--resume", help="Go on with the run in --out, or the last one.")]
EvalGames = Annotated[int, Option(help="Validation deals for the final report.", min=1)]


@app.command()
def ppo(
    steps: Annotated[int | None, _setting("Steps of PPO.", PPO.steps, min=1)] = None,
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
    entropy: Annotated[float | None, _setting("The entropy bonus.", PPO.entropy, min=0)] = None,
    gae_lambda: Annotated[
        float | None, _setting("Lower suits longer runs.", PPO.gae_lambda, min=0)
    ] = None,
    ranks: Ranks = None,
    work_piles: WorkPiles = None,
    view: Annotated[str | None, _setting("recall, table or open.", PPO.view)] = None,
    eval_games: EvalGames = 2000,
) -> None:
    """Train MaskablePPO. The defaults take about three minutes on two cores."""
    _train("ppo", locals())


@app.command()
def value(
    games: Annotated[int | None, _setting("Games to learn from.", VALUE.games, min=1)] = None,
    seed: Seed = None,
    out: Out = None,
    resume: Resume = False,
    overwrite: Overwrite = False,
    positions: Annotated[
        int | None, _setting("Positions searched a draw.", VALUE.positions, min=1, max=10**6)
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
) -> None:
    """Train the value network of expert. The defaults take about five minutes on two cores."""
    _train("value", locals())


def _train(kind: str, flags: dict[str, Any]) -> None:
    from solitario_agents.training.loop import train

    names = (field.name for field in fields(KINDS[kind].settings))
    given = {name: flags[name] for name in names if flags.get(name) is not None}
    train(kind, given, flags["out"], flags["resume"], flags["overwrite"], flags["eval_games"])


def main() -> None:
    run(app)
