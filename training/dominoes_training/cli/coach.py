"""`dominoes-rl advise` and `review`."""

from contextlib import nullcontext
from typing import Annotated, Any

from typer import Argument, Exit, Option

from dominoes_training.cli.options import Json, Plot
from dominoes_training.cli.reporting import new_picture, progress_of, show
from dominoes_training.cli.signals import stopped_in_time

Seed = Annotated[str, Option(metavar="N", help="Picks the deals that are sampled.")]


def advise(
    hand: Annotated[str, Option(metavar="TEXT", help='The tiles you hold now, as "6-1 4-4 3-0".')],
    moves: Annotated[
        str, Option(metavar="TEXT", help='The round so far, as "6-6, draw, 6-3, 3-1 on 3".')
    ] = "",
    opener: Annotated[
        str, Option(metavar="SEAT", help="Who made the first move. You are 0, and 1 plays next.")
    ] = "0",
    scores: Annotated[
        str | None,
        Option(
            metavar="A,B", help="As they stand now, yours first.  [default: what the moves scored]"
        ),
    ] = None,
    round: Annotated[str, Option(metavar="K", help="How many rounds came before this one.")] = "0",
    rules: Annotated[
        str, Option("--rules", metavar="RULES", help="A preset or a TOML file.")
    ] = "classic-duel",
    budget: Annotated[str, Option(metavar="N", help="Rollouts to spend.")] = "30000",
    seed: Seed = "0",
    json: Json = False,
) -> None:
    """Say what to play, with each move's chance of winning."""
    import dominoes_training
    from dominoes_training.analysis.tables import tabulate_advice

    counts: dict[str, Any] = {"opener": opener, "round": round, "budget": budget, "seed": seed}
    advice = dominoes_training.advise(hand, moves, rules=rules, scores=scores, **counts)
    if json:
        print(advice.to_json())
    else:
        show(tabulate_advice(advice))


def review(
    file: Annotated[str, Argument(metavar="FILE", help="Match records, as from --record.")],
    match: Annotated[
        str | None, Option(metavar="N", help="Only this match of the file.  [default: all]")
    ] = None,
    first: Annotated[str | None, Option(metavar="N", help="Only the first N matches.")] = None,
    seat: Annotated[str | None, Option(metavar="S", help="Only this seat's moves.")] = None,
    budget: Annotated[str, Option(metavar="N", help="Rollouts for each choice.")] = "6000",
    seed: Seed = "0",
    plot: Plot = None,
    json: Json = False,
) -> None:
    """Say what each move of recorded matches cost."""
    import dominoes_training
    from dominoes_training.analysis.graphs import plot_review
    from dominoes_training.analysis.reviews import ReviewInterrupted
    from dominoes_training.analysis.tables import tabulate_review

    counts: dict[str, Any] = {"match": match, "first": first, "seat": seat}
    counts |= {"budget": budget, "seed": seed}
    with nullcontext() if plot is None else new_picture(plot) as save:
        try:
            with progress_of("choices") as progress:
                found = dominoes_training.review(file, progress=progress, **counts)
        except ReviewInterrupted as stop:
            if not (found := stop.review).matches:
                raise
        stopped_in_time()
        if json:
            print(found.to_json())
        else:
            show(tabulate_review(found))
        if save:
            save(plot_review(found))
    if found.interrupted:
        raise Exit(130)
