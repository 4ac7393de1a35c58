"""How long a player waits for the coach, in games that follow its hints."""

import time

import numpy as np
import typer

from solitario_env import Game
from solitario_env.analysis.advice import advice_for


def main(games: int = 100, first_deal: int = 0) -> None:
    waits, wins = [], 0
    for deal in (first_deal, *range(first_deal, first_deal + games)):  # The first one compiles.
        game, own = Game(deal), []
        while not (game.is_won or game.is_stuck):
            began = time.perf_counter()
            advice = advice_for(game)
            own.append((time.perf_counter() - began, deal, len(game.table.stock)))
            if advice is None:
                break
            for move in advice.options[0].line:
                game.play(move)
        waits.append(own)
        wins += game.is_won and len(waits) > 1
    timed = sorted(wait for own in waits[1:] for wait in own)
    median, high = np.percentile([seconds for seconds, _, _ in timed], [50, 99])
    print(f"{len(timed):,} hints in {games} games, of which {wins} were won")
    print(f"median {median:.3f} s, 99th percentile {high:.3f} s")
    for seconds, deal, stock in timed[:-6:-1]:
        print(f"{seconds:.2f} s in deal {deal}, with {stock} cards in the stock")


if __name__ == "__main__":
    typer.run(main)
