"""What all the charts share."""

import io

from solitario_env.support.checks import needs_extra

with needs_extra("notebook", "a chart"):
    from matplotlib.figure import Figure


class Chart(Figure):
    """A Matplotlib figure that a notebook shows by itself."""

    def _repr_png_(self) -> bytes:
        """A notebook shows a plain `Figure` only once pyplot has been imported."""
        self.savefig(picture := io.BytesIO(), format="png")
        return picture.getvalue()


def literal(text: str) -> str:
    """Matplotlib reads dollar signs as a formula, and hides a label that begins with `_`."""
    return " " * text.startswith("_") + text.replace("$", r"\$")
