"""What `render()` does in each mode. Pillow and pygame load only when a mode needs them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from solitario_env.game.game import Game
from solitario_env.support.checks import one_of
from solitario_env.view.options import CARD_STYLES

METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": 4}
_MOST_IN_A_WINDOW = 16


class Renderer:
    """Turns games into frames for one env."""

    def __init__(self, render_mode: str | None, card_style: str) -> None:
        one_of("render_mode", render_mode, (None, *METADATA["render_modes"]))
        one_of("card_style", card_style, CARD_STYLES)
        self._mode, self._style = render_mode, card_style
        self._screen: Any = None
        self._dismissed = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Renderer, (self._mode, self._style)

    def frames(self, games: Sequence[Game], fps: float) -> tuple[Any, ...]:
        """A frame for each game, or in a window the first few side by side."""
        if self._mode == "ansi":
            return tuple(map(str, games))
        from solitario_env.view.picture import table_picture, tiled

        if self._mode == "rgb_array":
            return tuple(np.array(table_picture(game, self._style)) for game in games)
        if not self._dismissed:
            from solitario_env.view.screen import Screen

            self._screen = self._screen or Screen()
            self._screen.show(tiled(games[:_MOST_IN_A_WINDOW], self._style))
            self._screen.clock.tick(fps)
            if self._screen.wants_closing():
                self.close()
                self._dismissed = True
        return (None,) * len(games)

    def close(self) -> None:
        if self._screen is not None:
            self._screen.close()
            self._screen = None
