"""Record the games of the shipped agents as `ladder`, and print the manual's table from that."""

import lzma
from pathlib import Path

import typer

from solitario_env import compare
from solitario_env.evaluation.result_files import LADDER_FILE
from solitario_env.game.cards import NAMED_SETS

AGENTS = "master", "expert", "ppo", "greedy", "random"


def main(workers: int = 1, out: Path = Path("runs/ladder.csv")) -> None:
    """Run it after any change to a shipped agent. If it is stopped, the same command goes on."""
    out.parent.mkdir(parents=True, exist_ok=True)
    deals = [*NAMED_SETS["benchmark"], *NAMED_SETS["validation"]]
    played = compare(AGENTS, deals=deals, workers=workers, out=out, resume=True)
    LADDER_FILE.write_bytes(lzma.compress(out.read_bytes(), preset=9 | lzma.PRESET_EXTREME))
    out.unlink()
    print(compare(["ladder"]))
    print("Seconds a game:", played.to_dataframe()["seconds_per_game"].to_dict())


if __name__ == "__main__":
    typer.run(main)
