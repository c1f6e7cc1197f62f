"""`dominoes-rl benchmark` and `scoreboard`."""

import sys
from contextlib import ExitStack, nullcontext, redirect_stdout
from typing import Annotated, Any

from typer import Argument, Exit, Option, echo

from dominoes_training.cli.options import (
    AGENT_HELP,
    Csv,
    Json,
    MoveSeconds,
    OnIllegal,
    Plot,
    Sample,
    Scheduler,
    WorkersOption,
)
from dominoes_training.cli.reporting import new_picture, progress_of, show
from dominoes_training.cli.signals import stopped_in_time


def benchmark(
    task: Annotated[str | None, Argument(metavar="[TASK]", help="Without one, list them.")] = None,
    agents: Annotated[
        list[str] | None, Argument(metavar="AGENT", help=f"One for each seed: {AGENT_HELP}")
    ] = None,
    name: Annotated[str | None, Option(metavar="TEXT", help="The method's name.")] = None,
    out: Annotated[str | None, Option(metavar="FILE", help="A new file for the result.")] = None,
    matches: Annotated[
        str, Option(metavar="N", help="Only the first N of each pairing, for a slow agent.")
    ] = "10000",
    sample: Sample = False,
    steps: Annotated[
        str | None, Option(metavar="N", help="Of training, for an agent that is no run folder.")
    ] = None,
    seconds: Annotated[str | None, Option(metavar="N", help="Of training, likewise.")] = None,
    command: Annotated[
        str | None, Option(metavar="TEXT", help="How to make the agents again.")
    ] = None,
    on_illegal: OnIllegal = "raise",
    move_seconds: MoveSeconds = None,
    workers: WorkersOption = "1",
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Score a method on a frozen task."""
    if task is None:
        _list_tasks()
        return
    import dominoes_training
    from dominoes_agents import AgentError
    from dominoes_training.arena import Interrupted
    from dominoes_training.files import new_file

    options: dict[str, Any] = {"name": name, "matches": matches, "sample": sample}
    options |= {"steps": steps, "seconds": seconds, "command": command, "on_illegal": on_illegal}
    options |= {"move_seconds": move_seconds, "workers": workers, "scheduler": scheduler}
    found: Any
    with nullcontext() if out is None else new_file(out) as write:
        try:
            with redirect_stdout(sys.stderr), progress_of("matches") as progress:
                found = dominoes_training.benchmark(
                    task, agents or [], progress=progress, **options
                )
        except (Interrupted, AgentError) as stop:
            if getattr(found := stop.report, "score", None) is None:
                raise
        stopped_in_time()
        if write:
            write(f"{found.to_json()}\n".encode())
    if json:
        print(found.to_json())
    else:
        show(dominoes_training.scoreboard(found).table())
    if found.error:
        raise AgentError(found.error)
    if found.interrupted:
        raise Exit(130)


def _list_tasks() -> None:
    from dominoes_training.arena.output.terminal import new_table
    from dominoes_training.benchmarking.tasks import TASKS

    table = new_table("Tasks", ["task", "rules", "score"], [])
    for each in TASKS.values():
        table.add_row(each.name, each.rules, each.about)
    show(table)


def scoreboard(
    files: Annotated[
        list[str] | None, Argument(metavar="FILE", help="Results, as from benchmark --out.")
    ] = None,
    plot: Plot = None,
    csv: Csv = False,
    markdown: Annotated[bool, Option("--markdown", help="Print Markdown instead.")] = False,
) -> None:
    """Show results beside the shipped ones."""
    import dominoes_training
    from dominoes_env import InputError

    if csv and markdown:
        raise InputError("Give --csv or --markdown, not both.")
    with ExitStack() as stack:
        save = None if plot is None else stack.enter_context(new_picture(plot))
        board = dominoes_training.scoreboard(files or [])
        if csv or markdown:
            echo((board.to_csv() if csv else board.to_markdown()).encode(), nl=False)
        else:
            show(board.table())
        if save:
            save(board.plot())
