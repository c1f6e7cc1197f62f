"""Define the commands `dominoes-rl advise`, `review` and `replay`."""

import sys
from functools import partial
from typing import Annotated, Any

from typer import Argument, Option

from dominoes_training.cli.options import Json, Plot, WorkersOption
from dominoes_training.cli.reporting import new_picture, result_of, show

Seed = Annotated[str, Option(metavar="N", help="Picks the deals that are sampled.")]
_LATER_ROUND = (
    "The scores show that a round came before, so this is taken as a later round.\n"
    "If nobody won the last one, add --after-tie."
)


def advise(
    hand: Annotated[str, Option(metavar="TEXT", help='The tiles you hold now, as "6-1 4-4 3-0".')],
    moves: Annotated[
        str, Option(metavar="TEXT", help='The round so far, as "6-6, draw, 6-3, 3-1 on 3".')
    ] = "",
    opener: Annotated[
        str | None,
        Option(
            metavar="SEAT",
            help="Who made the first move. You are 0, and 1 plays next.  [default: the seat that "
            "it names, else 0]",
        ),
    ] = None,
    scores: Annotated[
        str | None,
        Option(
            metavar="A,B", help="As they stand now, yours first.  [default: what the moves scored]"
        ),
    ] = None,
    round: Annotated[
        str | None,
        Option(
            metavar="K",
            help="How many rounds came before this one.  [default: 0, or 1 if the scores or "
            "--after-tie show one]",
        ),
    ] = None,
    after_tie: Annotated[
        bool, Option("--after-tie", help="Nobody won the round before this one.")
    ] = False,
    leader: Annotated[
        str | None, Option(metavar="SEAT", help="Who last won a round, which breaks ties.")
    ] = None,
    rules: Annotated[
        str, Option("--rules", metavar="RULES", help="A preset or a TOML file.")
    ] = "classic-duel",
    budget: Annotated[str, Option(metavar="N", help="Playouts to spend.")] = "30000",
    seed: Seed = "0",
    json: Json = False,
) -> None:
    """Say what to play, with each move's chance of winning."""
    import dominoes_training
    from dominoes_training.advice.display import position_text, tabulate_advice

    counts: dict[str, Any] = {"opener": opener, "round": round, "leader": leader}
    counts |= {"budget": budget, "seed": seed}
    advice = dominoes_training.advise(
        hand, moves, rules=rules, scores=scores, after_tie=after_tie, **counts
    )
    print(advice.to_json() if json else position_text(advice.view))
    if round is None and advice.view.round and not after_tie:
        print(_LATER_ROUND, file=sys.stderr if json else sys.stdout)
    if not json:
        show(tabulate_advice(advice))


def review(
    file: Annotated[str, Argument(metavar="FILE", help="Match records, as from --record.")],
    match: Annotated[
        str | None, Option(metavar="N", help="Only this match of the file.  [default: all]")
    ] = None,
    first: Annotated[str | None, Option(metavar="N", help="Only the first N matches.")] = None,
    seat: Annotated[str | None, Option(metavar="S", help="Only this seat's moves.")] = None,
    budget: Annotated[str, Option(metavar="N", help="Playouts for each choice.")] = "6000",
    seed: Seed = "0",
    workers: WorkersOption = "1",
    plot: Plot = None,
    json: Json = False,
) -> None:
    """Say what each move of recorded matches cost."""
    import dominoes_training
    from dominoes_training.advice.display import plot_review, tabulate_review

    counts: dict[str, Any] = {"match": match, "first": first, "seat": seat}
    counts |= {"budget": budget, "seed": seed, "workers": workers}
    work = partial(dominoes_training.review, file, **counts)
    with (
        new_picture(plot) as save,
        result_of(work, "choices", worth_showing=lambda found: found.matches) as found,
    ):
        if json:
            print(found.to_json())
        else:
            show(tabulate_review(found))
        if save:
            save(plot_review(found))


def replay(
    file: Annotated[str, Argument(metavar="FILE", help="Match records, as from --record.")],
    match: Annotated[str, Option(metavar="N", help="Which match of the file.")] = "1",
    agent: Annotated[
        str | None,
        Option("--agent", metavar="AGENT", help="Show its probabilities at every choice."),
    ] = None,
) -> None:
    """Print a recorded match move by move."""
    from dominoes_env.records import read_record
    from dominoes_training import arena
    from dominoes_training.arena.playback import transcript

    record = read_record(file, match)
    for line in transcript(record, arena.replay(record, agent)):
        print(line)
