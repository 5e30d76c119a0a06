"""The command line's entry point: its commands, and how warnings and errors are shown."""

import functools
import gc
import importlib
import sys
import warnings
from keyword import iskeyword
from typing import Annotated

import typer

from .commands import COMMANDS
from .targets import recording_reads

app = typer.Typer(
    help="Drivetrains solved implicitly and exactly at coarse steps, and exported as FMUs.",
    epilog="To fit a model to a log, or to get its linear model, use Python: see `shaftnet.fit` "
    "and `ShaftNetwork.linearize`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _add_command(command: type) -> None:
    name = command.__name__.lower()

    # Typer reads the arguments and the help from the class that this wraps.
    @app.command(name)
    @functools.wraps(command, updated=())
    def run(**arguments: object) -> None:
        # Imported only now, so that `--help` is quick.
        from shaftnet.core._base.interrupts import sigterm_as_ctrl_c

        with sigterm_as_ctrl_c():
            module = importlib.import_module(f".{name}{'_' * iskeyword(name)}", __name__)
            with recording_reads():
                module.run(command(**arguments))


for _command in COMMANDS:
    _add_command(_command)


def _show_version(asked: bool) -> None:
    if asked:
        from .. import __version__

        print("shaftnet", __version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"warning: {message}", file=sys.stderr)


def main() -> None:
    # Imports and large models make many objects that last, which the default would scan often.
    gc.set_threshold(100_000)
    warnings.showwarning = _show_warning
    for stream in (sys.stdout, sys.stderr):
        # Users' names may not fit the console's code page.
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="replace")
    try:
        app(prog_name="shaftnet")
    except OSError as error:
        cause = ": ".join(map(str, filter(None, (error.filename, error.strerror or error))))
        sys.exit(f"error: {cause}; check the path, rights and disk space")
    except Exception as error:
        from shaftnet.core import ModelError, SimulationError

        if not isinstance(error, ModelError | SimulationError):
            raise
        problems = getattr(error, "problems", [error])
        sys.exit("\n".join(f"error: {problem}" for problem in problems))
