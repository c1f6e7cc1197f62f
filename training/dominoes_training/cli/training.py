"""Define the commands `train` and `sweep`."""

import sys
from typing import Annotated, Any

from typer import Argument, Exit, Option

from dominoes_training.cli.options import Out
from dominoes_training.cli.reporting import progress_of, show, stoppable

ConfigName = Annotated[
    str | None,
    Argument(metavar="CONFIG", help="A TOML file, or one of: default, self-play, learned, strong."),
]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change any setting, such as ppo.n_envs=256."),
]


def train(
    config: ConfigName = None,
    rules: Annotated[
        str | None, Option("--rules", metavar="RULES", help="A preset or a TOML file.")
    ] = None,
    out: Out = None,
    seed: Annotated[str | None, Option(metavar="N", help="Picks the weights and deals.")] = None,
    steps: Annotated[str | None, Option(metavar="N", help="Real choices to learn from.")] = None,
    resume: Annotated[
        bool, Option("--resume", help="Go on from the last checkpoint, or begin in an empty --out.")
    ] = False,
    assignments: Assignments = None,
) -> None:
    """Train a bot, and keep its best checkpoint."""
    from dominoes_training import train as run_training  # This says what to install, if need be.
    from dominoes_training.trainer.config import parse_assignments

    flags = {"rules": rules, "seed": seed, "steps": steps}
    overrides = {key: value for key, value in flags.items() if value is not None}
    overrides |= parse_assignments(assignments or [])
    with stoppable():
        run = run_training(config, out=out, overrides=overrides, resume=resume, progress=True)
    points = run.best.exploitability
    score = "" if points is None else f", exploitability {points:.4f} points a round"
    print(f"Best checkpoint: {run.checkpoint} ({run.best.steps:,} steps{score})")


def sweep(
    seeds: Annotated[str, Option(metavar="N", help="Runs of each setting.")],
    config: ConfigName = None,
    vary: Annotated[
        list[str] | None,
        Option(metavar="KEY=A,B", help="Values to try. With several keys, every combination."),
    ] = None,
    assignments: Assignments = None,
    out: Annotated[str | None, Option(metavar="DIR", help="The sweep's folder.")] = None,
    against: Annotated[
        str, Option(metavar="AGENT", help="The opponent that measures each run.")
    ] = "master",
    matches: Annotated[
        str, Option(metavar="N", help="Matches that each run then plays.")
    ] = "10000",
    workers: Annotated[str, Option(metavar="N", help="Runs to train at once.")] = "1",
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Use a Dask cluster.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Train settings with several seeds each, and compare them. Run it again to resume."""
    from dominoes_training import sweep as run_sweep  # This says what to install, if need be.
    from dominoes_training.trainer.config import parse_assignments
    from dominoes_training.trainer.sweeps.plan import PLOT, parse_variations

    counts: dict[str, Any] = {"seeds": seeds, "matches": matches, "workers": workers}
    with stoppable(), progress_of("steps") as progress:
        found = run_sweep(
            config,
            vary=parse_variations(vary or []),
            overrides=parse_assignments(assignments or []),
            out=out,
            against=against,
            scheduler=scheduler,
            progress=progress,
            **counts,
        )
    if as_json:
        print(found.to_json())
    else:
        show(found.table())
        print(f"\nThe runs, this table as CSV and JSON, and the plot {PLOT} are in {found.path}")
    if found.failures:
        failed = len(found.failures)
        print(f"Failed runs: {failed:,}. The same command tries them again.", file=sys.stderr)
        raise Exit(1)
