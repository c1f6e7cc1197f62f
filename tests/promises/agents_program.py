"""A program that measures agents from outside: any network, any language, any partner.

It imports nothing of the tests and nothing internal, and works in the current folder.
"""

import io
import json
import shlex
import subprocess
import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path
from unittest.mock import patch

import dominoes_env
from dominoes_agents import AgentError, load
from dominoes_training import evaluate
from dominoes_training.arena import Options
from dominoes_training.cli import main

FIRST_LEGAL = """
import json, sys
for question in map(json.loads, sys.stdin):
    print(json.dumps({"id": question["id"], **question["legal"][0]}), flush=True)
"""


class Even:
    skip_forced = True

    def probabilities_batch(self, views):
        return views.masks / views.masks.sum(1, keepdims=True)


def policies_in_batches():
    games = dominoes_env.batch(8)
    games.reset(seed=0)
    for spec, has_policy in [("learned", True), ("master", False), (Even(), True)]:
        agent = load(spec)
        assert (agent.has_policy, agent.skip_forced) == (has_policy, True)
        assert agent.probabilities_batch(views=games.views()).shape == (8, 58)
    assert evaluate(Even(), matches=4, sample=True).results[0].matches == 4


class Mumbles:
    def act(self, view):
        return "any tile"


def mistakes_and_partners():
    report = evaluate(Mumbles(), partners=["smart"], matches=2, on_illegal="forfeit")
    [result] = report.results
    assert (result.partner, result.illegal_moves, result.opponent_illegal_moves) == ("smart", 2, 0)
    assert (report.on_illegal, report.error, report.policies["smart"]) == ("forfeit", None, "own")
    try:
        evaluate(Mumbles())
    except AgentError as error:
        stopped = error.report
    assert (stopped.results, "illegal move" in stopped.error) == ((), True)


def command(line, *more, question=None):
    arguments = [*line.split(), *more]
    if question:
        start = [sys.executable, "-m", "dominoes_training"]
        return subprocess.check_output([*start, *arguments], input=question, text=True)
    with (
        patch("sys.argv", ["dominoes-rl", *arguments]),
        patch("warnings.formatwarning"),
        redirect_stdout(io.StringIO()) as out,
        suppress(SystemExit),
    ):
        main()
    return out.getvalue()


def programs():
    Path("first.py").write_text(FIRST_LEGAL)
    spec = f"exec:{shlex.quote(sys.executable)} first.py"
    agent = load(spec, move_seconds=60)
    options = Options(on_illegal="random", move_seconds=60)
    assert evaluate(agent, matches=2, **options).results[0].illegal_moves == 0
    agent.close()
    hand, moves = "0-3 1-6 2-2 4-4 0-5 0-1", ["6-6", "3-6 left"]
    question = json.dumps({"id": 1, "rules": "classic-duel", "hand": hand, "moves": moves})
    answer = command("serve smart --rules draw-2p --seed 1 --sample --greedy", question=question)
    assert json.loads(answer) == {"id": 1, "action": 47, "move": "1-6 right"}
    printed = command(
        "evaluate --partner smart --matches 2 --on-illegal random --move-seconds 60 --json", spec
    )
    assert json.loads(printed)["results"][0]["partner"] == "smart"
    assert "Ratings" in command("tournament --matches 2 --on-illegal raise --move-seconds 60", spec)
    assert "Undecided" in command(
        "compare smart --matches 2 --on-illegal forfeit --move-seconds 60", spec
    )


PARTS = [policies_in_batches, mistakes_and_partners, programs]

if __name__ == "__main__":
    for part in PARTS:
        part()
        print(part.__name__, "works")
