"""Define the commands `dominoes-rl solve` and `dominoes-rl exploitability`."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from dominoes_training.cli.options import AGENT_HELP, Json, Sample, Scheduler, WorkersOption
from dominoes_training.cli.reporting import new_picture, result_of, stopped_in_time

if TYPE_CHECKING:
    from dominoes_training.solver.best_responses import Exploitability
    from dominoes_training.solver.solving import Solution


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
    yield "\nTo keep it as an agent, give --out FILE." if out is None else f"\nIt is in {out}."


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
    checkpoints: Annotated[
        bool, Option("--checkpoints", help="Also measure each checkpoint of a run folder.")
    ] = False,
    plot: Annotated[
        str | None, Option(metavar="FILE", help="Draw the checkpoints: .png, .svg or .pdf.")
    ] = None,
    workers: WorkersOption = "1",
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Work out what a perfect opponent wins from an agent."""
    from dominoes_env import InputError
    from dominoes_training.solver import best_responses

    if plot is not None and not checkpoints:
        raise InputError("--plot draws a run's curve, so it needs --checkpoints.")
    counts: dict[str, Any] = {"hands": hands, "seed": seed, "workers": workers}
    work = partial(best_responses.exploitability, agent, rules=rules, sample=sample, **counts)
    with (
        new_picture(plot) as save,
        result_of(partial(work, checkpoints=checkpoints, scheduler=scheduler), "hands") as found,
    ):
        print(found.to_json() if json else "\n".join(_response_lines(found)))
        if save:
            save(best_responses.plot_checkpoints(found))


def _response_lines(found: "Exploitability") -> Iterator[str]:
    digits = 4 if found.exact else 2

    def interval(ci95: tuple[float, float]) -> str:
        return f"95% interval {ci95[0]:.2f} to {ci95[1]:.2f}"

    if found.checkpoints:
        yield f"{'steps':>13}{'points':>9}"
        for each in found.checkpoints:
            row = f"{each.steps:>13,}{each.points:>9.{digits}f}"
            yield row if found.exact else f"{row}  ({interval(each.ci95)})"
        yield "\nOf the run's best checkpoint:"
    how = "exactly, over all" if found.exact else f"{interval(found.ci95)}, over"
    play = ", sampling its moves" if found.sample else ""
    yield (
        f"A best response wins {found.points:.{digits}f} points a round from {found.agent}{play} "
        f"({found.rules.name} rules; {how} {found.hands:,} hands).\n"
        "From a perfect agent it would win 0."
    )
