"""The notebook's widgets. The browser only shows pictures and reports what the user does.

Its half is `widget.js`, which describes the messages between the two.
"""

import base64
import threading
from pathlib import Path
from typing import Any

import anywidget
import traitlets
from IPython.display import display

from solitario_env.game.game import Game
from solitario_env.interactive.mode import TICK_SECONDS, Clicks, Mode
from solitario_env.interactive.play_mode import REPLACE_KEY, PlayMode
from solitario_env.interactive.replay_mode import ReplayMode
from solitario_env.view.layout import MARGIN, WIDTH
from solitario_env.view.picture import encoded

_HERE = Path(__file__).parent
_SCALE, _STILL_SCALE = 1.5, 0.75
_STILL = (_HERE / "still.html").read_text(encoding="utf-8")
_display: Any = display


class PlayWidget(anywidget.AnyWidget):
    """A table to play on."""

    _esm = (_HERE / "widget.js").read_text(encoding="utf-8")
    _css = (_HERE / "widget.css").read_text(encoding="utf-8")
    _frame = traitlets.Bytes().tag(sync=True)
    _controls: Any = traitlets.Dict().tag(sync=True)
    message = traitlets.Unicode().tag(sync=True)

    def __init__(self, mode: Mode) -> None:
        super().__init__()
        self._mode = mode
        self._lock = threading.RLock()
        self._clicks = Clicks()
        self._stills: list[Any] = []
        self._still_of: Game | None = None
        self._prompts = 0  # how often the browser has been told to open or close its prompt
        self.on_msg(self._handle)
        self._refresh()

    @property
    def game(self) -> Game:
        """A copy of the game as it is shown."""
        with self._lock:  # A kernel may serve widgets on a thread of their own.
            return self._mode.game

    def _handle(self, _widget: Any, request: dict[str, Any], _buffers: Any) -> None:
        view = request["view"]
        try:
            with self._lock:
                for event in request["events"]:
                    self._mode.on_wait(lambda reason: self.send({"view": view, "wait": reason}))
                    self._take(**event)
                    if self._mode.asking or event["kind"] in ("answer", "replace"):
                        self._prompts += 1
                    if self._mode.asking:  # The keys that follow were meant for the prompt.
                        break
                if request["events"]:
                    self._refresh()
                self._mode.asking = ""  # The prompt is the browser's, until it sends an answer.
        finally:
            self.send({"view": view})

    def _take(self, kind: str, **details: Any) -> None:
        if kind == "key":
            self._mode = self._mode.key(**details)
        elif kind == "click":
            self._click(**details)
        elif kind == "replace":
            self._mode.asking = "Save"
            self._mode.file_name = details["name"]
            self._mode.key(REPLACE_KEY)
        elif kind == "answer":
            self._mode.asking = details["question"]
            self._mode.answer(details["name"])
        elif kind in ("press", "drag", "release", "tick"):
            getattr(self._mode, kind)(**details)
        elif kind == "go" and isinstance(self._mode, ReplayMode):
            self._mode.go(**details)

    def _click(self, label: str, x: float, y: float, seconds: float) -> None:
        """With a slow kernel, the button that was clicked may have gone by now."""
        for button in self._mode.toolbar().buttons:
            if button.label == label and self._clicks.is_meant(button, x, y, seconds):
                self._mode = self._mode.key(button.key)

    def _refresh(self) -> None:
        mode = self._mode
        toolbar = mode.toolbar()
        picture = mode.picture(_SCALE)
        with self.hold_sync():
            self._frame = encoded(picture, "JPEG")
            self.message = toolbar.message
            self._controls = {
                "width": WIDTH,
                "aspect": picture.width / picture.height,
                "margin": MARGIN,
                "title": toolbar.title,
                "chance": toolbar.chance,
                "buttons": [button._asdict() for button in toolbar.buttons],
                "questions": mode.questions,
                "prompts": self._prompts,
                "asking": mode.asking,
                "file_name": mode.controller.file_name if isinstance(mode, PlayMode) else "",
                "slider": [mode.position, mode.moves] if isinstance(mode, ReplayMode) else None,
                "tick_seconds": TICK_SECONDS * mode.is_running,
            }
        if not isinstance(mode, ReplayMode):
            self._update_stills()

    def _ipython_display_(self, **_: Any) -> None:
        """Both ipywidgets 7 and 8 then show the bundle, and after it `still.html`."""
        data, metadata = self._repr_mimebundle_()
        _display(data, metadata=metadata, raw=True)
        self._stills += filter(None, [_display(self._still(), raw=True, display_id=True)])

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        """With a picture for readers that know no widgets."""
        bundle: Any = super()._repr_mimebundle_(**kwargs)
        bundle[0].update({"image/jpeg": self._small_picture(), "text/plain": str(self.game)})
        return bundle

    def _update_stills(self) -> None:
        if self._stills and (self._still_of is None or self._still_of.table != self.game.table):
            still = self._still()
            for handle in self._stills:
                handle.update(still, raw=True)

    def _still(self) -> dict[str, str]:
        self._still_of = self.game
        return {"text/html": _STILL.replace("PICTURE", self._small_picture())}

    def _small_picture(self) -> str:
        with self._lock:
            return base64.b64encode(encoded(self._mode.picture(_STILL_SCALE), "JPEG")).decode()


class ReplayWidget(PlayWidget):
    """A game to step through. `position` is the number of moves shown."""

    position = traitlets.Int().tag(sync=True)

    def __init__(self, mode: ReplayMode) -> None:
        self._replay = mode
        super().__init__(mode)

    @traitlets.validate("position")
    def _within_the_game(self, proposal: Any) -> int:
        return min(max(int(proposal["value"]), 0), self._replay.moves)

    @traitlets.observe("position")
    def _go(self, _change: Any) -> None:
        with self._lock:
            if self.position != self._replay.position:
                self._mode = self._replay
                self._replay.go(self.position)
                self._refresh()

    def _refresh(self) -> None:
        self.position = self._replay.position
        super()._refresh()
