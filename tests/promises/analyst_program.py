"""A program that tells the analyst of earlier rounds, and reviews on two cores.

It imports nothing of the tests and nothing internal, and works in the current folder.
"""

import json
import subprocess
import sys

from dominoes_env import Rules
from dominoes_training import advise, evaluate, review

HAND = "6-6,5-3,3-1,3-0,3-2,4-3,1-0"


def command(line):
    start = [sys.executable, "-m", "dominoes_training"]
    return json.loads(subprocess.check_output([*start, *line.split()], text=True))


def earlier_rounds():
    position = {"rules": "draw-2p", "scores": (40, 25), "budget": 100}
    assert len(advise(HAND, **position).moves) == 7
    tied = advise(HAND, after_tie=True, leader=1, **position)
    assert ([move.name for move in tied.moves], tied.view.leader) == (["6-6 left"], 1)
    assert json.loads(tied.to_json()) == command(
        f"advise --hand {HAND} --rules draw-2p --scores 40,25 --after-tie --leader 1 "
        "--budget 100 --json"
    )


def several_workers():
    evaluate("smart", rules=Rules(target_score=1), matches=2, record="a.jsonl")
    found = review("a.jsonl", budget=100, workers=2)
    assert found == review("a.jsonl", budget=100)
    assert command("review a.jsonl --budget 100 --workers 2 --json") == json.loads(found.to_json())


PARTS = [earlier_rounds, several_workers]

if __name__ == "__main__":
    for part in PARTS:
        part()
        print(part.__name__, "works")
