"""Define the command `dominoes-rl play`."""

import warnings
from contextlib import nullcontext, suppress
from typing import Annotated
from urllib.parse import quote

import typer

from dominoes_training.cli.options import MoveSeconds


def play(
    agents: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="AGENT",
            help="More opponents to offer: checkpoints, run folders, module:attribute and so on.",
        ),
    ] = None,
    rules: Annotated[
        list[str] | None,
        typer.Option(
            "--rules",
            metavar="RULES",
            help="More rules to offer: a TOML file, a shipped file's name or a preset. Repeatable.",
        ),
    ] = None,
    data: Annotated[
        str | None,
        typer.Option(
            metavar="FOLDER",
            help="Where matches are kept. By default $DOMINOES_RL_DATA, or your data folder.",
        ),
    ] = None,
    port: Annotated[int, typer.Option(metavar="N", help="0 takes any free port.")] = 8628,
    move_seconds: MoveSeconds = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
) -> None:
    """Play, watch or replay matches in your browser."""
    from dominoes_env.checks.errors import InputError, RulesWarning, require_extra

    require_extra("table", "The browser table", "fastapi", "filelock", "platformdirs", "uvicorn")

    from dominoes_training.web.access import browser_at, table_token
    from dominoes_training.web.app import HOST, TableServer, listen
    from dominoes_training.web.lobby import Lobby, data_folder
    from dominoes_training.web.roster import Roster, offers

    games, folder = offers(rules or (), agents or ()), data_folder(data)
    with listen(port) as listener:
        typer.echo("Getting the bots ready.", err=True)
        roster = Roster(agents or (), games, move_seconds)
        roster.warm_up()
        port = listener.getsockname()[1]
        flags = [f"--port={port}", *(f"--rules={each}" for each in rules or ())]
        flags += [f"--move-seconds={move_seconds:g}"] if move_seconds else []
        lobby = Lobby(roster, folder, flags)
        try:
            lobby.folder.create()
            typer.echo(f"Matches are kept in {lobby.folder.path}", err=True)
        except OSError as error:
            cause = f"Matches cannot be kept in {lobby.folder.path}: {error.strerror}."
            if data:
                raise InputError(cause) from None
            typer.echo(f"{cause} Choose another folder with --data.", err=True)
        with lobby.folder.locked():
            token = table_token(folder)
        server = TableServer(lobby, token)
        address = f"http://{HOST}:{port}/?token={quote(token)}"
        quiet = warnings.catch_warnings(action="ignore", category=RulesWarning)  # the page warns
        with (
            suppress(KeyboardInterrupt),
            quiet,
            nullcontext() if no_browser else browser_at(address),
        ):
            typer.echo(f"The table is at {address} (Ctrl+C closes it)")
            server.run([listener])
