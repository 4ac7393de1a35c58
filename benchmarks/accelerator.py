"""The JAX env and its PPO example on JAX's default device. Needs the peers extra."""

import subprocess
import sys
from pathlib import Path

import contenders
import jax
import typer
from speed import print_ratio, race

EXAMPLE = Path(__file__).parent.parent / "agents" / "examples" / "jax_ppo.py"


def main(
    envs: int = 65_536,
    rounds: int = 9,
    seconds: tuple[float, float] = (60, 300),
    ppo_envs: int = 8192,
    width: int = 512,
) -> None:
    for each in seconds:  # These come first, since JAX keeps most of a GPU's memory once it starts.
        print(f"PPO for {each:g} seconds:", flush=True)
        flags = "--seconds", each, "--envs", ppo_envs, "--width", width
        subprocess.run([sys.executable, EXAMPLE, *map(str, flags)], check=True)
    ours, peers = f"Solitario in JAX on {jax.devices()[0].device_kind}", ("Pgx 2048", "vector env")
    replays = (
        contenders.solitario_jax(envs),
        contenders.pgx_2048(envs),
        contenders.solitario_vector(1024),
    )
    rates = race(dict(zip((ours, *peers), replays, strict=True)), rounds)
    for peer in peers:
        print_ratio(rates, ours, peer)


if __name__ == "__main__":
    typer.run(main)
