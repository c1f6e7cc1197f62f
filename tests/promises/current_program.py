"""A program that uses what is newer than `second_program.py`.

It imports nothing of the tests and nothing internal, and works in the current folder. Add to it;
never change what it has.
"""

import json
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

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


PARTS = [the_version]

if __name__ == "__main__":
    for part in PARTS:
        part()
        print(part.__name__, "works")
