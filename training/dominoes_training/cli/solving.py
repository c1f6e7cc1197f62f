"""`dominoes-rl exploitability`."""

import sys
from contextlib import redirect_stdout
from typing import Annotated, Any

from typer import Argument, Option

from dominoes_training.cli.options import AGENT_HELP, Json, Sample, Scheduler, WorkersOption
from dominoes_training.cli.reporting import progress_of


def exploitability(
    agent: Annotated[str, Argument(metavar="AGENT", help=AGENT_HELP)],
    rules: Annotated[
        str | None,
        Option(
            "--rules",
            metavar="RULES",
            help="Two seats, no draws.  [default: its own, else block-2p]",
        ),
    ] = None,
    hands: Annotated[
        str | None,
        Option(metavar="N", help="Hands to solve.  [default: all of a small set, else 20]"),
    ] = None,
    seed: Annotated[str, Option(metavar="N", help="Picks those hands.")] = "0",
    sample: Sample = False,
    workers: WorkersOption = "1",
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Work out what an exact best response wins in a round."""
    import dominoes_training

    counts: dict[str, Any] = {"hands": hands, "seed": seed, "workers": workers}
    with redirect_stdout(sys.stderr), progress_of("hands") as progress:
        found = dominoes_training.exploitability(
            agent, rules=rules, sample=sample, scheduler=scheduler, progress=progress, **counts
        )
    if json:
        print(found.to_json())
        return
    low, high = found.ci95
    how = f"exactly, over all {found.hands:,} hands"
    if not found.exact:
        how = f"95% interval {low:.2f} to {high:.2f}, over {found.hands:,} hands"
    play = ", sampling its moves" if found.sample else ""
    print(
        f"A best response wins {found.points:.2f} points a round of {found.rules.name} from "
        f"{found.agent}{play} ({how}).\nPerfect play would give it none."
    )
