"""Define the commands `train` and `sweep`."""

import sys
from functools import partial
from typing import Annotated, Any

from typer import Argument, Exit, Option

from dominoes_training.cli.options import Out
from dominoes_training.cli.reporting import result_of, show, stoppable

ConfigName = Annotated[
    str | None,
    Argument(
        metavar="CONFIG", help="A TOML file, or default, self-play, equilibrium, learned or strong."
    ),
]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change any setting, such as ppo.n_envs=256."),
]


def train(
    config: ConfigName = None,
    rules: Annotated[
        str | None,
        Option(
            "--rules",
            metavar="RULES",
            help="A preset or a TOML file.  [default: the config's, else classic-duel]",
        ),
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
    from dominoes_training.trainer.config import parse_assignments, read_config
    from dominoes_training.trainer.runs import CONFIG

    flags = {"rules": rules, "seed": seed, "steps": steps}
    overrides = {key: value for key, value in flags.items() if value is not None}
    overrides |= parse_assignments(assignments or [])
    with stoppable():
        run = run_training(config, out=out, overrides=overrides, resume=resume, progress=True)
    points = run.best.exploitability
    score = "" if points is None else f", exploitability {points:.4f} points a round"
    rules = read_config(run.path / CONFIG).mix[0].name
    print(f"Best checkpoint: {run.checkpoint} ({rules}, {run.best.steps:,} steps{score})")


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
    """Train settings with several seeds each, and compare them. Run it again to resume.

    The rules are the config's, else classic-duel. Change them with --set rules=RULES.
    """
    from dominoes_training import sweep as run_sweep  # This says what to install, if need be.
    from dominoes_training.trainer.config import parse_assignments
    from dominoes_training.trainer.sweeps.plan import PLOT, parse_variations

    counts: dict[str, Any] = {"seeds": seeds, "matches": matches, "workers": workers}
    work = partial(run_sweep, config, out=out, against=against, scheduler=scheduler, **counts)
    vary_keys, overrides = parse_variations(vary or []), parse_assignments(assignments or [])
    with result_of(partial(work, vary=vary_keys, overrides=overrides), "steps") as found:
        if as_json:
            print(found.to_json())
        else:
            show(found.table())
    if not as_json:
        print(f"\nThe runs, this table as CSV and JSON, and the plot {PLOT} are in {found.path}")
    if found.failures:
        failed = len(found.failures)
        print(f"Failed runs: {failed:,}. The same command tries them again.", file=sys.stderr)
        raise Exit(1)
