"""A program that uses the benchmark and the scoreboard.

It imports nothing of the tests and nothing internal, and works in the current folder.
"""

import contextlib
import io
import json
import sys
import warnings
from pathlib import Path

import pytest

from dominoes_training import benchmark, scoreboard
from dominoes_training.cli import main


def command(line, status=0):
    before, out = (sys.argv, warnings.formatwarning), io.TextIOWrapper(io.BytesIO())
    sys.argv = ["dominoes-rl", *line.split()]
    try:
        with contextlib.redirect_stdout(out), pytest.raises(SystemExit) as stop:
            main()
    finally:
        sys.argv, warnings.formatwarning = before
    assert stop.value.code == status, line
    out.seek(0)
    return out.read()


def in_python():
    found = benchmark(
        task="duel-v1", agents=["smart", "master"], name="Ours", matches=4, sample=False, steps=5,
        seconds=1, command="none", on_illegal="raise", move_seconds=None, workers=1, scheduler=None,
        progress=lambda played, planned: None,
    )  # fmt: skip
    assert (found.task, found.name, found.track, found.breaches) == ("duel-v1", "Ours", "2M", ())
    assert found.ci95[0] <= found.score <= found.ci95[1]
    assert [(each.name, each.steps) for each in found.agents] == [("smart", 5), ("master", 5)]
    board = scoreboard(results=[found])
    assert [(row.name, row.seeds) for row in board.rows if not row.shipped] == [("Ours", 2)]
    assert "Ours" in board.to_csv() and "Ours" in board.to_markdown()  # noqa: PT018
    assert board.plot().axes and board.table()  # noqa: PT018


def as_commands():
    assert "duel-v1" in command("benchmark")
    shown = command(
        "benchmark duel-v1 smart --name Ours --out ours.json --matches 4 --sample --steps 3e6 "
        "--seconds 9 --command none --on-illegal random --move-seconds 5 --workers 2 --json"
    )
    stored = json.loads(Path("ours.json").read_text())
    assert (json.loads(shown), stored["track"]) == (stored, "open")
    assert {"task", "name", "score", "ci95", "agents", "results", "versions"} <= set(stored)
    command("benchmark duel-v1 smart --greedy --scheduler nowhere", status=2)
    assert "Ours" in command("scoreboard ours.json --plot board.svg")
    assert command("scoreboard ours.json --csv").startswith("task,name,score,")
    assert "| Ours |" in command("scoreboard ours.json --markdown")


PARTS = [in_python, as_commands]
