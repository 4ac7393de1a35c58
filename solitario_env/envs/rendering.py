"""What `render()` does in each mode."""

from collections.abc import Sequence
from typing import Any

from solitario_env.game.errors import one_of
from solitario_env.game.game import Game

METADATA: dict[str, Any] = {"render_modes": ["ansi"], "render_fps": 4}


class Renderer:
    """Turns games into frames for one env."""

    def __init__(self, render_mode: str | None, card_style: str) -> None:
        one_of("render_mode", render_mode, (None, *METADATA["render_modes"]))
        one_of("card_style", card_style, ("spanish", "french"))

    def frames(self, games: Sequence[Game]) -> tuple[Any, ...]:
        return tuple(map(str, games))

    def close(self) -> None:
        pass
