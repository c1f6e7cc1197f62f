"""`dominoes-rl evaluate`, `tournament` and `compare`."""

from collections.abc import Callable
from functools import partial
from glob import glob
from inspect import Parameter, Signature, signature
from os.path import expanduser
from typing import Annotated, Any

from typer import Argument, Option, echo

from dominoes_training.cli import options as shared
from dominoes_training.cli.options import AGENT_HELP
from dominoes_training.cli.reporting import new_picture, result_of, show


def _common_options(
    rules: shared.RulesOption = None,
    matches: Annotated[
        str, Option(metavar="N", help="For each pairing; rounded up to whole deal groups.")
    ] = "10000",
    seed: Annotated[str, Option(metavar="N", help="Picks the deals.")] = "0",
    sample: shared.Sample = None,
    fresh_deals: Annotated[
        bool | None,
        Option(
            "--fresh-deals/--no-fresh-deals",
            help="Play no deal twice, or each from every side.  [default: fresh if a Python object "
            "or a program plays, as it could remember a deal]",
            show_default=False,
        ),
    ] = None,
    on_illegal: shared.OnIllegal = "raise",
    move_seconds: shared.MoveSeconds = None,
    workers: shared.WorkersOption = "1",
    scheduler: shared.Scheduler = None,
    record: Annotated[
        str | None, Option(metavar="FILE", help="Write every match as JSON Lines.")
    ] = None,
    plot: shared.Plot = None,
    json: shared.Json = False,
    csv: shared.Csv = False,
    short_csv: Annotated[
        bool, Option("--short-csv", help="Print CSV of the main columns.")
    ] = False,
) -> None:
    """Declare the options that all three commands take. Only this signature is used."""


def _with_common_options(command: Any, without: str | None = None) -> Any:
    """Show Typer the common options in place of `**options`. A command may declare one anew."""
    own, common = signature(command).parameters, signature(_common_options).parameters
    names = [*(name for name in own if name not in common), *common]
    command.__signature__ = Signature(
        [
            {**common, **own}[name].replace(kind=Parameter.KEYWORD_ONLY)
            for name in names
            if name not in ("options", without)
        ]
    )
    return command


def _report(
    contest: Callable[..., Any],
    *,
    json: bool,
    csv: bool,
    short_csv: bool,
    plot: str | None = None,
    **options: Any,
) -> None:
    """Call an arena function with `options`, and print and plot its report."""
    from dominoes_env import InputError
    from dominoes_env.checks.files import user_path
    from dominoes_training import arena

    if json and (csv or short_csv):
        raise InputError("Give --json or a CSV option, not both.")
    record, work = options["record"], partial(contest, **options)
    if plot and record and user_path(record).resolve() == user_path(plot).resolve():
        raise InputError("--plot and --record need a file each.")
    with (
        new_picture(plot) as save,
        result_of(work, "matches", lambda found: found.results or not found.error) as found,
    ):
        if json:
            echo(found.to_json())
        elif csv or short_csv:
            echo(found.to_csv(short=short_csv).encode(), nl=False)
        else:
            show(arena.tabulate(found))
        if save and found.results:
            save(arena.plot(found))


@_with_common_options
def evaluate(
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
        bool, Option("--checkpoints", help="Every checkpoint of each run. Several runs are seeds.")
    ] = False,
    group: shared.Group = None,
    **options: Any,
) -> None:
    """Measure win rates, with seats rotated and 95% intervals."""
    from dominoes_training import arena

    against = against or ["casual", "smart", "master"]
    contest = partial(arena.evaluate, agents or [], against, partners=partner)
    _report(contest, checkpoints=checkpoints, groups=read_groups(group or []), **options)


def read_groups(assignments: list[str]) -> dict[str, list[str]]:
    """Read each `--group NAME=A,B`, and expand any patterns among its agents."""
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


@_with_common_options
def tournament(
    agents: Annotated[list[str], Argument(metavar="AGENT", help=AGENT_HELP)], **options: Any
) -> None:
    """Play all against all, and rate them in Elo above Master."""
    from dominoes_training import arena

    _report(partial(arena.tournament, agents), **options)


@partial(_with_common_options, without="plot")
def compare(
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
    matches: Annotated[str, Option(metavar="N", help="Give up after so many each.")] = "1000000",
    **options: Any,
) -> None:
    """Play two agents until it is clear which is stronger."""
    from dominoes_training import arena

    contest = partial(arena.compare, a, b, margin=margin, alpha=alpha, beta=beta)
    _report(contest, matches=matches, **options)
