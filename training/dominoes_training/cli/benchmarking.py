"""Define the commands `benchmark`, `scoreboard` and `exploit`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, echo

from dominoes_training.cli.options import (
    AGENT_HELP,
    Csv,
    Json,
    MoveSeconds,
    OnIllegal,
    Out,
    Plot,
    RulesOption,
    Sample,
    Scheduler,
    WorkersOption,
)
from dominoes_training.cli.reporting import new_picture, result_of, show

if TYPE_CHECKING:
    from dominoes_training.benchmarking.attacks import Exploit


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
    sample: Sample = None,
    steps: Annotated[
        str | None, Option(metavar="N", help="Of training, if the agent's file records fewer.")
    ] = None,
    seconds: Annotated[
        str | None, Option(metavar="N", help="Of training, if no run folder tells.")
    ] = None,
    aids: Annotated[
        list[str] | None,
        Option(
            metavar="none|privileged|selected",
            help="Training saw hidden tiles or copied states, or the task's measure chose the "
            "checkpoint. Repeat it for both.",
        ),
    ] = None,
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
    from dominoes_env import InputError
    from dominoes_training.files import new_file

    options: dict[str, Any] = {"name": name, "matches": matches, "sample": sample}
    options |= {"steps": steps, "seconds": seconds, "command": command, "on_illegal": on_illegal}
    options |= {"move_seconds": move_seconds, "workers": workers, "scheduler": scheduler}
    work = partial(dominoes_training.benchmark, task, agents or [], aids=aids, **options)
    running = result_of(work, "matches", lambda found: getattr(found, "score", None) is not None)
    with new_file(out) as write, running as found:
        try:
            if write:
                write(f"{found.to_json()}\n".encode())
        except InputError:
            json = True  # Only the JSON holds all that the file would have.
            raise
        finally:
            if json:
                print(found.to_json())
            else:
                show(dominoes_training.scoreboard(found).table())


def _list_tasks() -> None:
    from dominoes_training.benchmarking.tasks import TASKS
    from dominoes_training.output import new_table

    table = new_table("Tasks", ["task", "rules", "score"], [])
    for each in TASKS.values():
        table.add_row(each.name, each.rules, each.about)
    show(table)


def scoreboard(
    files: Annotated[
        list[str] | None, Argument(metavar="FILE", help="Results, as from benchmark --out.")
    ] = None,
    task: Annotated[str | None, Option("--task", metavar="TASK", help="Only this task.")] = None,
    track: Annotated[str | None, Option(metavar="2M|open|neither", help="Only this track.")] = None,
    plot: Plot = None,
    csv: Csv = False,
    markdown: Annotated[bool, Option("--markdown", help="Print Markdown instead.")] = False,
    latex: Annotated[bool, Option("--latex", help="Print LaTeX instead.")] = False,
) -> None:
    """Show results beside the shipped ones."""
    import dominoes_training
    from dominoes_env import InputError

    if csv + markdown + latex > 1:
        raise InputError("Give only one of --csv, --markdown and --latex.")
    with new_picture(plot) as save:
        board = dominoes_training.scoreboard(files or [], task=task, track=track)
        if csv or markdown or latex:
            text = board.to_csv() if csv else board.to_markdown() if markdown else board.to_latex()
            echo(text.encode(), nl=False)
        else:
            show(board.table())
        if save:
            save(board.plot())


def exploit(
    agent: Annotated[str, Argument(metavar="AGENT", help=AGENT_HELP)],
    rules: RulesOption = None,
    steps: Annotated[
        str | None,
        Option(
            metavar="N",
            help="Real choices to train on.  [default: 3000000; 1000000 against a hand reader]",
        ),
    ] = None,
    matches: Annotated[
        str | None,
        Option(
            metavar="N",
            help="Matches that measure an attack. Beside training, search plays a fiftieth of "
            "them.  [default: 20000; 2000 for search alone]",
        ),
    ] = None,
    attack: Annotated[
        list[str] | None, Option(metavar="train|search", help="Only this attack.  [default: both]")
    ] = None,
    seed: Annotated[str, Option(metavar="N", help="For the training and the deals.")] = "0",
    sample: Sample = None,
    out: Out = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Attack an agent with training and with search."""
    import dominoes_training

    options: dict[str, Any] = {"steps": steps, "matches": matches, "seed": seed, "sample": sample}
    work = partial(dominoes_training.exploit, agent, rules=rules, attacks=attack or None, out=out)
    with result_of(partial(work, **options), None) as found:
        if as_json:
            print(found.to_json())
        else:
            _show_attacks(found)


def _show_attacks(found: "Exploit") -> None:
    for each in found.attacks:
        who = f"A response trained for {each.steps:,} steps" if each.steps else "Search"
        print(
            f"{who} wins {each.win_rate:.1%} ({each.ci95[0]:.1%} to {each.ci95[1]:.1%}) of "
            f"{each.matches:,} {found.rules.name} matches against {found.agent}."
        )
    print(
        f"An even share is {found.even:.1%}. A perfect opponent may win more than any attack, so "
        "these give only a lower bound."
    )
