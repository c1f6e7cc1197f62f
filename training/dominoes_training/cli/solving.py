"""Define the commands `dominoes-rl solve` and `dominoes-rl exploitability`."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from math import inf
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from dominoes_training.cli.contests import read_groups
from dominoes_training.cli.options import AGENT_HELP, Group, Json, Sample, Scheduler, WorkersOption
from dominoes_training.cli.reporting import new_picture, result_of, stopped_in_time

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from dominoes_training.solver.best_responses import Exploitability
    from dominoes_training.solver.solving import Solution

    Groups = dict[str, list[Exploitability]]


def solve(
    rules: Annotated[
        str, Option("--rules", metavar="RULES", help="Two seats, no draws, and a small set.")
    ] = "small",
    target: Annotated[
        str, Option(metavar="POINTS", help="Stop when a best response wins no more in a round.")
    ] = "0.001",
    out: Annotated[
        str | None, Option(metavar="FILE", help="Keep the solution, as an agent, in a new file.")
    ] = None,
    workers: WorkersOption = "1",
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Solve a small game, and give its value."""
    from dominoes_training.solver.solving import solve_until_stopped

    work = partial(solve_until_stopped, rules, target, out, workers, scheduler)
    with result_of(partial(work, stopped=stopped_in_time), "million endings") as found:
        print(found.to_json() if json else "\n".join(_solution_lines(found, out)))


def _solution_lines(found: "Solution", out: str | None) -> Iterator[str]:
    if found.interrupted:
        yield "Stopped early. This is the solution so far."
    yield (
        f"Under {found.rules.name} rules, the opener of a first round wins "
        f"{found.value:.4f} points on average."
    )
    yield (
        f"A best response wins {found.exploitability:.2g} points a round from this solution "
        f"({found.positions:,} positions, {found.iterations:,} iterations)."
    )
    yield f"\n{'opening':<10}{'deals':>8}{'opener wins':>13}"
    for each in found.openings:
        yield f"{each.tile or 'any tile':<10}{each.chance:>8.2%}{each.value:>13.3f}"
    if out is None:
        yield "\nTo keep it as an agent, give --out FILE."
    elif found.agent.name == out:
        yield f"\nIt is in {out}."


def exploitability(
    agents: Annotated[list[str] | None, Argument(metavar="AGENT", help=AGENT_HELP)] = None,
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
    sample: Sample = None,
    checkpoints: Annotated[
        bool, Option("--checkpoints", help="Also measure each checkpoint of a run folder.")
    ] = False,
    group: Group = None,
    plot: Annotated[
        str | None, Option(metavar="FILE", help="Draw the checkpoints: .png, .svg or .pdf.")
    ] = None,
    workers: WorkersOption = "1",
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Work out what a perfect opponent wins from each agent."""
    from dominoes_env import InputError
    from dominoes_training.output import as_json, printable
    from dominoes_training.solver import best_responses

    if plot is not None and not checkpoints:
        raise InputError("--plot draws a run's curve, so it needs --checkpoints.")
    members = read_groups(group or [])
    specs = list(dict.fromkeys([*(agents or []), *chain(*members.values())]))
    counts: dict[str, Any] = {"hands": hands, "seed": seed, "workers": workers}
    work = partial(best_responses.exploitability, specs, rules=rules, sample=sample, **counts)
    with (
        new_picture(plot) as save,
        result_of(partial(work, checkpoints=checkpoints, scheduler=scheduler), "hands") as found,
    ):
        by_spec = dict(zip(specs, found, strict=False))  # an early stop leaves out the last ones
        groups = {
            printable(name): results
            for name, listed in members.items()
            if (results := [by_spec[spec] for spec in dict.fromkeys(listed) if spec in by_spec])
        }
        if not json:
            print("\n".join(_response_lines(found, groups)))
        elif len(specs) == 1:
            print(found[0].to_json())
        else:
            names = {name: [each.agent for each in results] for name, results in groups.items()}
            print(as_json("dominoes-exploitabilities", {"results": found, "groups": names}))
        if save:
            save(_plot(by_spec, groups))


def _response_lines(results: "list[Exploitability]", groups: "Groups") -> Iterator[str]:
    from dominoes_training.arena.intervals import across_seeds

    digits = 4 if results[0].exact else 2

    def interval(ci95: tuple[float, float]) -> str:
        return f"95% interval {ci95[0]:.2f} to {ci95[1]:.2f}"

    if results[0].interrupted:
        yield "Stopped early. These are the figures so far."
    for found in results:
        if found.checkpoints:
            yield f"The checkpoints under {found.rules.name} rules:\n{'steps':>13}{'points':>9}"
        for each in found.checkpoints:
            row = f"{each.steps:>13,}{each.points:>9.{digits}f}"
            yield row if found.exact else f"{row}  ({interval(each.ci95)})"
        if found.checkpoints:
            yield "Of the run's best checkpoint, or else its last:"
        how = "exactly, over all" if found.exact else f"{interval(found.ci95)}, over"
        play = ", sampling its moves" if found.sample else ""
        yield (
            f"A best response wins {found.points:.{digits}f} points a round from "
            f"{found.agent}{play} ({found.rules.name} rules; {how} {found.hands:,} hands)."
        )
    for name, seeds in groups.items():
        ends = [each.checkpoints[-1] if each.checkpoints else each for each in seeds]
        mean, ci95 = across_seeds([(e.points, e.ci95) for e in ends], same_deals=True, most=inf)
        last = " at its last checkpoints" if any(each.checkpoints for each in seeds) else ""
        spread = f" ({interval(ci95)})" if ci95 else ""
        yield f"From the group {name}{last} it wins {mean:.{digits}f} on average{spread}."
    yield "From a perfect agent it would win 0."


def _plot(by_spec: "dict[str, Exploitability]", groups: "Groups") -> "Figure":
    """Draw a curve for each group, and one for all other runs, which are taken for seeds."""
    from dominoes_training.solver.curves import plot_exploitability

    results, grouped = list(by_spec.values()), list(chain(*groups.values()))
    runs = [each for each in results if each.checkpoints]
    if rest := [spec for spec, each in by_spec.items() if each.checkpoints and each not in grouped]:
        name = rest[0] if len(rest) == 1 else f"the mean of {len(rest)} runs"
        groups = groups | {name: [by_spec[spec] for spec in rest]}
    methods = {
        name: [[(c.steps, c.points, *c.ci95) for c in run.checkpoints] for run in own]
        for name, seeds in groups.items()
        if (own := [run for run in seeds if run.checkpoints])
    }
    levels = {each.agent: each.points for each in results if not each.checkpoints}
    first = (runs or results)[0]
    play = " and ".join(
        sorted({"sampled" if run.sample else "likeliest" for run in runs or results})
    )
    how = "exact" if first.exact else f"95% intervals over {first.hands:,} hands"
    return plot_exploitability(methods, levels, f"{first.rules.name} rules, {play} moves ({how})")
