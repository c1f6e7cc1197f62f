"""`dominoes-rl evaluate`, `tournament` and `compare`."""

from functools import partial
from glob import glob
from os.path import expanduser
from typing import Annotated, Any

import typer
from typer import Argument, Option

from dominoes_training.cli.options import (
    AGENT_HELP,
    Agents,
    Csv,
    FreshDeals,
    Json,
    Matches,
    MoveSeconds,
    OnIllegal,
    Plot,
    Record,
    RulesOption,
    Sample,
    Scheduler,
    Seed,
    WorkersOption,
)
from dominoes_training.cli.reporting import report


def evaluate(
    context: typer.Context,
    agents: Annotated[list[str] | None, Argument(metavar="AGENT", help=AGENT_HELP)] = None,
    against: Annotated[
        list[str] | None,
        Option(metavar="AGENT", help="Repeat it for several.  [default: casual, smart, master]"),
    ] = None,
    partner: Annotated[
        list[str] | None,
        Option(
            metavar="AGENT",
            help="Seat it opposite each agent; --rules is then partners by default. Repeatable.",
        ),
    ] = None,
    checkpoints: Annotated[
        bool, Option("--checkpoints", help="Every checkpoint of a run folder, not only its best.")
    ] = False,
    group: Annotated[
        list[str] | None,
        Option(metavar="NAME=A,B", help="Runs to average; a name may be a pattern, as runs/lr-*."),
    ] = None,
    rules: RulesOption = None,
    matches: Matches = "10000",
    seed: Seed = "0",
    sample: Sample = False,
    fresh_deals: FreshDeals = False,
    on_illegal: OnIllegal = "raise",
    move_seconds: MoveSeconds = None,
    workers: WorkersOption = "1",
    scheduler: Scheduler = None,
    record: Record = None,
    plot: Plot = None,
    json: Json = False,
    csv: Csv = False,
) -> None:
    """Measure win rates, with seats rotated and 95% intervals."""
    from dominoes_training import arena

    against = against or ["casual", "smart", "master"]
    options: dict[str, Any] = {"checkpoints": checkpoints, "groups": _groups(group or [])}
    report(
        partial(arena.evaluate, agents or [], against, partners=partner, **options), context.params
    )


def _groups(assignments: list[str]) -> dict[str, list[str]]:
    from dominoes_env import InputError

    groups: dict[str, list[str]] = {}
    for assignment in assignments:
        name, _, listed = (part.strip() for part in assignment.partition("="))
        if not name or not listed:
            raise InputError(f"--group takes NAME=AGENT,AGENT,..., not {assignment[:80]!r}.")
        for spec in filter(None, map(str.strip, listed.split(","))):
            matches = sorted(glob(expanduser(spec))) if "*" in spec else []  # noqa: PTH111, PTH207
            groups.setdefault(name, []).extend(matches or [spec])
    return groups


def tournament(
    context: typer.Context,
    agents: Agents,
    rules: RulesOption = None,
    matches: Matches = "10000",
    seed: Seed = "0",
    sample: Sample = False,
    fresh_deals: FreshDeals = False,
    on_illegal: OnIllegal = "raise",
    move_seconds: MoveSeconds = None,
    workers: WorkersOption = "1",
    scheduler: Scheduler = None,
    record: Record = None,
    plot: Plot = None,
    json: Json = False,
    csv: Csv = False,
) -> None:
    """Play all against all, and rate them in Elo above Master."""
    from dominoes_training import arena

    report(partial(arena.tournament, agents), context.params)


def compare(
    context: typer.Context,
    a: Annotated[str, Argument(metavar="A", help=AGENT_HELP)],
    b: Annotated[str, Argument(metavar="B", help="The other agent.")],
    margin: Annotated[
        float, Option(metavar="X", help="The smallest lead that matters: 0.01 is 51% to 49%.")
    ] = 0.01,
    alpha: Annotated[
        float, Option(metavar="X", help="The chance of telling level agents apart.")
    ] = 0.05,
    beta: Annotated[
        float, Option(metavar="X", help="The chance of missing a lead of the margin.")
    ] = 0.05,
    rules: RulesOption = None,
    matches: Annotated[str, Option(metavar="N", help="Give up after so many each.")] = "1000000",
    seed: Seed = "0",
    sample: Sample = False,
    fresh_deals: FreshDeals = False,
    on_illegal: OnIllegal = "raise",
    move_seconds: MoveSeconds = None,
    workers: WorkersOption = "1",
    scheduler: Scheduler = None,
    record: Record = None,
    json: Json = False,
    csv: Csv = False,
) -> None:
    """Play two agents until it is clear which is stronger."""
    from dominoes_training import arena

    report(partial(arena.compare, a, b, margin=margin, alpha=alpha, beta=beta), context.params)
