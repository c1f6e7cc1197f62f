"""A program that uses what is newer than `second_program.py`.

It imports nothing of the tests and nothing internal, and works in the current folder.
"""

import json
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from dominoes_env import Game, Rules
from dominoes_training import evaluate, train


def command(line):
    start = [sys.executable, "-m", "dominoes_training"]
    return subprocess.check_output([*start, *line.split()], text=True)


def the_version():
    release = version("dominoes-env")
    assert command("--version") == f"dominoes-rl {release}\n"
    assert "--version" in command("--help")
    assert evaluate("smart", matches=2).versions["dominoes-env"] == release
    small = {"steps": 256, "checkpoints": 1, "method": "rollouts", "selection.matches": 2}
    train(out="run", overrides=small)
    assert json.loads(Path("run/run.json").read_text())["versions"]["dominoes-env"] == release


def views_in_words():
    rules = Rules(first_opening="any")
    view = Game(rules, seed=0).view(0)
    moves = view.describe().splitlines()[-1].split(": ")[1].split(", ")
    assert tuple(view.read_move(text=move) for move in moves) == view.legal_actions
    assert (rules.first_opening, len(moves)) == ("any", 7)


PARTS = [the_version, views_in_words]

if __name__ == "__main__":
    for part in PARTS:
        part()
        print(part.__name__, "works")
