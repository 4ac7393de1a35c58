"""The entry point. Each command imports what is slow to load only when it runs."""

from solitario_env.cli.playing import play, replay, watch
from solitario_env.cli.rating import diagnose, evaluate
from solitario_env.cli.solving import review, solve
from solitario_env.support.commands import new_app, run

app = new_app("Solitario: play it, rate agents on it, and solve it.")
app.command()(play)
app.command()(watch)
app.command()(replay)
app.command("eval")(evaluate)
app.command()(diagnose)
# So that a deal such as -1 reaches the command, which says what is wrong with it.
app.command(context_settings={"ignore_unknown_options": True})(solve)
app.command()(review)


def main() -> None:
    run(app)
