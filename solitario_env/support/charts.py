"""What all the charts share."""

import io
from pathlib import Path

from solitario_env.support.checks import needs_extra
from solitario_env.support.files import replacing

with needs_extra("notebook", "a chart"):
    from matplotlib.figure import Figure


class Chart(Figure):
    """A Matplotlib figure that a notebook shows by itself."""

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
