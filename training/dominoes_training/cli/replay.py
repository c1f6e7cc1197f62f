"""`dominoes-rl replay`."""

from typing import Annotated

import typer


def replay(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Match records, as from --record.")],
    match: Annotated[str, typer.Option(metavar="N", help="Which match of the file.")] = "1",
    agent: Annotated[
        str | None,
        typer.Option("--agent", metavar="AGENT", help="Show its probabilities at every choice."),
    ] = None,
) -> None:
    """Print a recorded match move by move."""
    from dominoes_env.record_files import read_record
    from dominoes_training import arena
    from dominoes_training.arena.output.transcript import transcript

    record = read_record(file, match)
    for line in transcript(record, arena.replay(record, agent)):
        typer.echo(line)
