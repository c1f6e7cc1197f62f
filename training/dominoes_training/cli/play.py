"""`dominoes-rl play`."""

from contextlib import suppress
from threading import Thread
from typing import Annotated

import typer


def play(
    agents: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="AGENT",
            help="More opponents to offer: checkpoints, run folders or module:attribute.",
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
    port: Annotated[int, typer.Option(metavar="N", help="0 takes any free port.")] = 8628,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
) -> None:
    """Play, watch or replay matches in your browser."""
    from dominoes_env.checks.errors import require_extra

    require_extra("table", "The browser table", "fastapi", "uvicorn")

    import webbrowser

    from dominoes_training.web.games import offers
    from dominoes_training.web.lobby import Lobby
    from dominoes_training.web.roster import Roster
    from dominoes_training.web.server import HOST, TableServer, listen

    games = offers(rules or ())
    with listen(port) as listener:
        typer.echo("Getting the bots ready.", err=True)
        roster = Roster(agents or (), games)
        roster.warm_up()
        server = TableServer(Lobby(roster))
        address = f"http://{HOST}:{listener.getsockname()[1]}/"
        with suppress(KeyboardInterrupt):
            typer.echo(f"The table is at {address} (Ctrl+C closes it)")
            if not no_browser:
                # A browser that runs in the terminal holds its caller until it quits.
                Thread(target=webbrowser.open, args=[address], daemon=True).start()
            server.run([listener])
