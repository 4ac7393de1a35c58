"""The entry point. Each command imports what is slow to load only when it runs."""

from solitario_env.cli import playing, rating
from solitario_env.cli.console import new_app, run

app = new_app("Solitario: play it, rate agents on it, and solve it.")
app.command()(playing.play)
app.command()(playing.watch)
app.command()(playing.replay)
app.command("eval")(rating.evaluate)


def main() -> None:
    run(app)
