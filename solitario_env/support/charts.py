"""What all the charts share."""

import io
from pathlib import Path
from typing import Any

from solitario_env.support.checks import needs_extra
from solitario_env.support.files import replacing

with needs_extra("notebook", "a chart"):
    from matplotlib import rc_context
    from matplotlib.figure import Figure

#: The kind of font for a PDF. Many journals refuse Matplotlib's default, which is Type 3.
TRUE_TYPE = 42


class Chart(Figure):
    """A Matplotlib figure that a notebook shows by itself."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with rc_context({"pdf.fonttype": TRUE_TYPE}):
            super().savefig(*args, **kwargs)

    def save(self, path: Path) -> None:
        """Write it in the format that the path's suffix names."""
        with replacing(path, "wb") as file:
            self.savefig(file, format=path.suffix[1:].lower())

    def _repr_png_(self) -> bytes:
        """A notebook shows a plain `Figure` only once pyplot has been imported."""
        self.savefig(picture := io.BytesIO(), format="png")
        return picture.getvalue()


def literal(text: str) -> str:
    """Matplotlib reads dollar signs as a formula, and hides a label that begins with `_`."""
    escaped = text.replace("$", r"\$")
    return f" {escaped}" if text.startswith("_") else escaped


def as_percent(share: float, _position: object) -> str:
    """The label of a tick, with no more digits than it needs."""
    return f"{round(100 * share, 6):zg}%"
