"""The `solitario-train` command, with a subcommand for each kind of run.

Its help loads neither Numba nor torch, so it imports `command.py` only to train.
"""

from dataclasses import fields
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

from typer import Option, Typer

from solitario_agents.training.settings import KINDS, Flags, Settings
from solitario_env.support.checks import given
from solitario_env.support.commands import new_app, run


def training_app() -> Typer:
    app = new_app("Train an agent, and rate it on the validation deals.")
    for kind in KINDS.values():
        _add_command(app, kind)
    return app


def _add_command(app: Typer, kind: type[Settings]) -> None:
    """It takes the kind's settings, and the `Flags` that all kinds share.

    A setting is None unless it is given, so that a resumed run keeps its own value.
    """

    def train(**flags: Any) -> None:
        from solitario_agents.training.command import Command

        settings = given(**{name: flags.pop(name) for name in options})
        Command(kind, settings, **flags).execute()

    options = {}
    for setting in sorted(fields(kind), key=lambda each: each.name != kind.unit):
        if setting.metadata:
            option = Option(f"--{setting.name.replace('_', '-')}", **setting.metadata)
            hint = Annotated[setting.type, option]  # type: ignore[name-defined]
            options[setting.name] = Parameter(
                setting.name, Parameter.KEYWORD_ONLY, default=None, annotation=hint
            )
    vars(train)["__signature__"] = Signature(
        [*options.values(), *signature(Flags).parameters.values()]
    )
    app.command(kind.kind, help=kind.__doc__)(train)


app = training_app()


def main() -> None:
    run(app)
