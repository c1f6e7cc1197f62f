"""The command `dominoes-rl serve`, which lets a game in any language ask an agent for moves."""

import os
import sys
from contextlib import redirect_stdout, suppress
from typing import Annotated

from typer import Argument, Option

from dominoes_training.cli.options import AGENT_HELP, Sample


def serve(
    agent: Annotated[str, Argument(metavar="AGENT", help=AGENT_HELP)],
    rules: Annotated[
        str | None,
        Option(
            "--rules",
            metavar="RULES",
            help="The rules to load the agent for first. Each question names its own.  "
            "[default: the agent's own, else classic-duel]",
        ),
    ] = None,
    seed: Annotated[str, Option(metavar="N", help="Picks the agent's random numbers.")] = "0",
    sample: Sample = None,
) -> None:
    """Play an agent's moves for another program, in JSON lines.

    Each line of standard input is a position, and gets a line on standard output.
    """
    from dominoes_env.checks.values import MAX_SEED, count
    from dominoes_training.serving import Server

    # Whatever an agent prints, from Python or not, must stay out of the answers.
    answers = os.dup(1)
    os.dup2(2, 1)
    with suppress(BrokenPipeError), os.fdopen(answers, "wb") as out, redirect_stdout(sys.stderr):
        server = Server(agent, rules, count("seed", seed, 0, MAX_SEED), sample=sample)
        for text in server.answers(iter(lambda: os.read(0, 1 << 16), b"")):
            out.write(text.encode())
            out.flush()
