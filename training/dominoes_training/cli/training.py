"""`dominoes-rl train`, `sweep` and `exploit`."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import asdict
from typing import Annotated, Any

import typer
from typer import Argument, Option

from dominoes_training.cli.options import AGENT_HELP, RulesOption
from dominoes_training.cli.reporting import progress_of, show

ConfigName = Annotated[
    str | None,
    Argument(
        metavar="[CONFIG]", help="A TOML file, or one of: default, self-play, learned, strong."
    ),
]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change any setting, such as ppo.n_envs=256."),
]
Out = Annotated[str | None, Option(metavar="DIR", help="The run's folder; never overwritten.")]


def train(
    config: ConfigName = None,
    rules: Annotated[
        str | None, Option("--rules", metavar="RULES", help="A preset or a TOML file.")
    ] = None,
    out: Out = None,
    seed: Annotated[str | None, Option(metavar="N", help="One seed, one set of weights.")] = None,
    steps: Annotated[str | None, Option(metavar="N", help="Decisions to learn from.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the last checkpoint.")] = False,
    assignments: Assignments = None,
) -> None:
    """Train a bot, and keep its best checkpoint."""
    import dominoes_training

    run_training = dominoes_training.train  # says what to install, if need be
    from dominoes_training.trainer.config_files import parse_assignments

    flags = {"rules": rules, "seed": seed, "steps": steps}
    overrides = {key: value for key, value in flags.items() if value is not None}
    overrides |= parse_assignments(assignments or [])
    with _stoppable():
        run = run_training(config, out=out, overrides=overrides, resume=resume, progress=True)
    print(f"Best checkpoint: {run.checkpoint} ({run.best.steps:,} steps)")


def sweep(
    seeds: Annotated[str, Option(metavar="N", help="Runs of each setting.")],
    config: ConfigName = None,
    vary: Annotated[
        list[str] | None,
        Option(metavar="KEY=A,B", help="Values to try. Repeat it for every combination."),
    ] = None,
    assignments: Assignments = None,
    out: Annotated[str | None, Option(metavar="DIR", help="The sweep's folder.")] = None,
    against: Annotated[
        str, Option(metavar="AGENT", help="Whom the runs are measured by.")
    ] = "master",
    matches: Annotated[str, Option(metavar="N", help="For that, by each run.")] = "10000",
    workers: Annotated[str, Option(metavar="N", help="Runs to train at once.")] = "1",
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Use a Dask cluster.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Train settings with several seeds each, and compare them. Run it again to resume."""
    import dominoes_training

    run_sweep = dominoes_training.sweep  # says what to install, if need be
    from dominoes_training.sweeps.plan import parse_variations
    from dominoes_training.sweeps.results import PLOT
    from dominoes_training.trainer.config_files import parse_assignments

    counts: dict[str, Any] = {"seeds": seeds, "matches": matches, "workers": workers}
    with _stoppable(), progress_of("steps") as progress:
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


def exploit(
    agent: Annotated[str, Argument(metavar="AGENT", help=AGENT_HELP)],
    rules: RulesOption = None,
    steps: Annotated[
        str | None,
        Option(
            metavar="N", help="The training budget.  [default: 3000000; 1000000 against learned]"
        ),
    ] = None,
    matches: Annotated[
        str | None,
        Option(metavar="N", help="To measure by.  [default: 20000; 2000 for search alone]"),
    ] = None,
    attack: Annotated[
        list[str] | None, Option(metavar="train|search", help="Repeat it for both, the default.")
    ] = None,
    seed: Annotated[str, Option(metavar="N", help="For the training and the deals.")] = "0",
    out: Out = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Attack an agent with training and with search."""
    import dominoes_training

    run_exploit = dominoes_training.exploit  # says what to install, if need be
    from dominoes_env.inputs import count
    from dominoes_training.trainer.config import MAX_MATCHES, MAX_STEPS, MAX_TRAINING_SEED

    with _stoppable():
        found = run_exploit(
            agent,
            rules=rules,
            steps=None if steps is None else count("--steps", steps, 1, MAX_STEPS),
            matches=None if matches is None else count("--matches", matches, 1, MAX_MATCHES),
            attacks=attack or None,
            seed=count("--seed", seed, 0, MAX_TRAINING_SEED),
            out=out,
            progress=True,
        )
    if as_json:
        head = {"format": "dominoes-exploit", "version": 1}
        print(json.dumps(head | asdict(found) | {"rules": found.rules.to_dict()}))
        return
    for each in found.attacks:
        who = f"A response trained for {each.steps:,} steps" if each.steps else "Search"
        print(
            f"{who} wins {each.win_rate:.1%} ({each.ci95[0]:.1%} to {each.ci95[1]:.1%}) of "
            f"{each.matches:,} {found.rules.name} matches against {found.agent}."
        )
    print(
        f"Even is {found.even:.1%}. The first is a lower bound: a stronger response may win more."
    )


@contextmanager
def _stoppable() -> Iterator[None]:
    try:
        with redirect_stdout(sys.stderr):  # whatever an agent prints stays out of the result
            yield
    except KeyboardInterrupt as stop:
        print(str(stop) or "Stopped.", file=sys.stderr)
        raise typer.Exit(130) from None
