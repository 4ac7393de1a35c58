"""What `solitario` and `solitario-train` share: how a command starts, refuses and stops."""

import io
import json
import signal
import sys
import warnings
from typing import Annotated, Any, NoReturn

import typer

from solitario_env.support.compile_notice import on_compile
from solitario_env.support.console import err, out
from solitario_env.support.stopping import Stopped
from solitario_env.support.version import __version__

_JSON_FORMAT = 1

Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]
Trust = Annotated[
    bool, typer.Option("--trust", help="Let a model's file run the code that it holds.")
]
Workers = Annotated[
    int | None,
    typer.Option(help="How many local processes to use.", show_default="all cores", min=1),
]
ClusterAddress = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask scheduler at this address.")
]


def new_app(summary: str) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    option = typer.Option("--version", callback=_version, is_eager=True, help="Print the release.")

    @app.callback(help=summary)
    def common(version: Annotated[bool, option] = False) -> None:
        """The flags that come before a command's name."""

    return app


def _version(is_asked: bool) -> None:
    if is_asked:
        out.print(f"solitario-env {__version__}")
        raise typer.Exit


def run(app: typer.Typer) -> None:
    """Run a command. A warning is one line on standard error; so is a refusal, with status 2."""
    if len(sys.argv) == 1:
        sys.argv.append("--help")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # On Windows a file or a pipe is seldom UTF-8.
            stream.reconfigure(errors="backslashreplace")
    before = signal.signal(signal.SIGTERM, _stop)  # so that `kill` tidies up, as Ctrl-C does
    try:
        with (
            on_compile(lambda: err.print("Compiling (only the first run does this)...")),
            warnings.catch_warnings(),
        ):
            warnings.filterwarnings("default", module="solitario_")
            warnings.showwarning = lambda message, *_, **__: err.print(str(message))
            status = app(standalone_mode=False)
        if out.failure:
            raise OSError(f"the command finished, but could not print: {out.failure.strerror}")
    except (typer.Abort, KeyboardInterrupt):
        status = 128 + signal.SIGINT
    except Exception as error:
        if hasattr(error, "format_message"):  # a usage error
            message = error.format_message()
        elif isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}"
        elif isinstance(error, ValueError | OSError | RuntimeError | ModuleNotFoundError):
            message = str(error)
        else:
            raise
        err.print("error:", " ".join(message.splitlines()))
        status = 2
    finally:
        signal.signal(signal.SIGTERM, before)
    sys.exit(status)


def _stop(signal_number: int, _frame: object) -> NoReturn:
    raise Stopped(signal_number)


def print_json(**fields: Any) -> None:
    """Print what `--json` asks for, with the format's number and the release."""
    out.print(json.dumps({"format": _JSON_FORMAT, "version": __version__, **fields}, indent=2))
