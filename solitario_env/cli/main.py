"""The entry point. Each command imports what is slow to load only when it runs."""

from solitario_env.cli import rating
from solitario_env.cli.console import new_app, run

app = new_app("Solitario: play it, rate agents on it, and solve it.")
app.command("eval")(rating.evaluate)


@app.callback()
def _group() -> None:
    pass


def main() -> None:
    run(app)
