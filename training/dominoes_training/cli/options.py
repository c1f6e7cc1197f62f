"""Arguments and options that several commands take."""

from typing import Annotated

from typer import Argument, Option

AGENT_HELP = (
    "casual, smart, master, learned, search, a checkpoint, a run folder, a solution, "
    "a .onnx model, a MaskablePPO .zip, module:attribute or exec:COMMAND."
)

# Counts are taken as text, so that 1e6 and 1_000_000 will do.
Agents = Annotated[list[str], Argument(metavar="AGENT", help=AGENT_HELP)]
RulesOption = Annotated[
    str | None,
    Option(
        "--rules",
        metavar="RULES",
        help="A preset or a TOML file.  [default: a checkpoint's own, else classic-duel]",
    ),
]
Matches = Annotated[
    str, Option(metavar="N", help="For each pairing; rounded up to whole deal groups.")
]
Seed = Annotated[str, Option(metavar="N", help="Picks the deals.")]
Sample = Annotated[
    bool, Option("--sample/--greedy", help="Networks sample their moves, or play the likeliest.")
]
FreshDeals = Annotated[
    bool, Option("--fresh-deals", help="Play no deal twice, so that no agent can remember one.")
]
OnIllegal = Annotated[
    str,
    Option(
        metavar="raise|forfeit|random",
        help="After an illegal, unreadable or late move: stop, lose that match, or play any move.",
    ),
]
MoveSeconds = Annotated[
    float | None,
    Option(metavar="X", help="How long a program may take over a move.  [default: 30]"),
]
WorkersOption = Annotated[str, Option(metavar="N", help="Cores to use; the results are the same.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Play on this Dask cluster.")]
Record = Annotated[str | None, Option(metavar="FILE", help="Write every match as JSON Lines.")]
Plot = Annotated[str | None, Option(metavar="FILE", help="Draw the results: .png, .svg or .pdf.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object instead of tables.")]
Csv = Annotated[bool, Option("--csv", help="Print CSV instead of tables.")]
Out = Annotated[str | None, Option(metavar="DIR", help="The run's folder; never overwritten.")]
