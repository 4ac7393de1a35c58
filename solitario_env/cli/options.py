"""Options that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Option

from solitario_env.game.game import Game
from solitario_env.game.rules import STANDARD, Rules
from solitario_env.support.files import new_output

Ranks = Annotated[int, Option(help="Ranks in the deck, 2 to 10.")]
WorkPiles = Annotated[int, Option(help="Work piles, 1 to 4.")]
View = Annotated[str, Option(help="What the agent sees: recall, table or open.")]
_ITS_OWN = "what the agent was trained for"
AgentRanks = Annotated[
    int | None, Option(help="Ranks in the deck, 2 to 10.", show_default=_ITS_OWN)
]
AgentWorkPiles = Annotated[int | None, Option(help="Work piles, 1 to 4.", show_default=_ITS_OWN)]
AgentView = Annotated[str | None, Option(help="recall, table or open.", show_default=_ITS_OWN)]
DEALS = "benchmark, validation, endgames, puzzles, a range such as 0..99, or a deals file."
Deals = Annotated[str | None, Option(help=DEALS, show_default="benchmark")]
Validation = Annotated[
    bool, Option("--validation", help="Play the validation deals, which are for tuning.")
]
FirstDeal = Annotated[int | None, Option(help="Play from this deal on, in place of --deals.")]
Json = Annotated[bool, Option("--json", help="Print JSON in place of text.")]
Effort = Annotated[int, Option(help="The most positions to search for one verdict.", min=1)]
Deal = Annotated[str | None, Option(help="A deal's number, or its cards.", show_default="random")]
Cards = Annotated[str, Option("--card-style", help="spanish or french.")]
Terminal = Annotated[bool, Option("--terminal", help="Use the terminal, not a window.")]
Gif = Annotated[Path | None, Option(help="Write a GIF in place of showing the game.")]
Speed = Annotated[float, Option(help="Moves a second.", min=0.1, max=50)]


def check_rules(saved: Game, flags: Rules, file: object) -> None:
    """A saved game has its own rules, which flags may repeat but not change."""
    if flags not in (STANDARD, saved.rules):
        raise ValueError(f"{file} is a game of {saved.rules}, not of {flags}")


def chosen_deals(deals: str | None, validation: bool, first_deal: int | None) -> str | None:
    if validation and first_deal is not None:
        raise ValueError("give --validation or --first-deal, not both")
    if validation and deals not in (None, "validation"):
        raise ValueError("give --validation or --deals, not both")
    return "validation" if validation else deals


@contextmanager
def outputs(
    table: Path | None, plot: Path | None, overwrite: bool, *inputs: str | None
) -> Iterator[None]:
    """Hold the files of `--out` and `--plot`, which may be none of the command's inputs."""
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError(f"--plot must end in .png, .svg or .pdf, not be {plot}")
    with new_output(table, overwrite, plot, *inputs), new_output(plot, overwrite, *inputs):
        yield
