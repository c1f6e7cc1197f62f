"""The `dominoes-rl` command.

Commands import what they need inside their bodies, which keeps `--help` quick.
"""

import io
import os
import sys
import warnings
from typing import Annotated

import typer

from dominoes_training.cli.analysis import advise, replay, review
from dominoes_training.cli.benchmarking import benchmark, exploit, scoreboard
from dominoes_training.cli.contests import compare, evaluate, tournament
from dominoes_training.cli.play import play
from dominoes_training.cli.reporting import exit_status, stopping_on_signals
from dominoes_training.cli.serve import serve
from dominoes_training.cli.solving import exploitability, solve
from dominoes_training.cli.training import sweep, train
from dominoes_training.collector import collect_seldom

app = typer.Typer(
    help="Train, evaluate and play dominoes bots.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
_MEASURING = benchmark, scoreboard, evaluate, tournament, compare, exploit, exploitability
for _command in (train, sweep, *_MEASURING, solve, advise, review, replay, play, serve):
    app.command()(_command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"dominoes-rl {version('dominoes-env')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Show the version and exit.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run the command. A mistake in the input exits 2 with its message and no traceback."""
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    collect_seldom()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # the console may lack a name's letters
            stream.reconfigure(errors="backslashreplace")
    # Plots go to files. A backend inherited from a notebook might fail to import here.
    os.environ.pop("MPLBACKEND", None)
    try:
        with stopping_on_signals():
            app()
    except KeyboardInterrupt:
        sys.exit(exit_status())
    except SystemExit as stop:
        sys.exit(exit_status() if stop.code == 130 else stop.code)
    except ValueError as error:
        from dominoes_env import InputError

        if not isinstance(error, InputError):
            raise
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
