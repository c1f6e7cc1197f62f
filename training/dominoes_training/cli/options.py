"""Options that several commands take. Counts are text, so that 1e6 and 1_000_000 will do."""

from typing import Annotated

from typer import Option

AGENT_HELP = (
    "casual, smart, master, learned, search, a checkpoint, a run folder, a solution, "
    "a .onnx model, an SB3 .zip, module:attribute or exec:COMMAND."
)

RulesOption = Annotated[
    str | None,
    Option(
        "--rules",
        metavar="RULES",
        help="A preset or a TOML file.  [default: an agent's own, else classic-duel]",
    ),
]
Sample = Annotated[
    bool | None,
    Option(
        "--sample/--no-sample",
        " /--greedy",
        help="Policies draw their moves, or play the likeliest.  [default: networks play the "
        "likeliest, and an object with only probabilities draws]",
        show_default=False,
    ),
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
Group = Annotated[
    list[str] | None,
    Option(metavar="NAME=A,B", help="Runs to average; a name may be a pattern, as runs/lr-*."),
]
Plot = Annotated[str | None, Option(metavar="FILE", help="Draw the results: .png, .svg or .pdf.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object instead of tables.")]
Csv = Annotated[bool, Option("--csv", help="Print CSV instead of tables.")]
Out = Annotated[str | None, Option(metavar="DIR", help="The run's folder; never overwritten.")]
