"""The entry point. Each command imports what is slow to load only when it runs."""

from solitario_env.cli import playing, rating, solving
from solitario_env.cli.console import new_app, run

app = new_app("Solitario: play it, rate agents on it, and solve it.")
app.command()(playing.play)
app.command()(playing.watch)
app.command()(playing.replay)
app.command("eval")(rating.evaluate)
# So that a deal such as -1 reaches the command, which says what is wrong with it.
app.command(context_settings={"ignore_unknown_options": True})(solving.solve)
app.command()(solving.review)


def main() -> None:
    run(app)
