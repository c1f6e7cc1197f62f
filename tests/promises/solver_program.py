"""A program that solves a game and measures a run. It works in the current folder."""

import contextlib
import io
import json
import sys
import warnings
from pathlib import Path

import pyspiel
import pytest

import dominoes_env.openspiel  # noqa: F401
from dominoes_training import exploitability, solve, train
from dominoes_training.cli import main


def command(line):
    before, out = (sys.argv, warnings.formatwarning), io.StringIO()
    sys.argv = ["dominoes-rl", *line.split()]
    try:
        with contextlib.redirect_stdout(out), pytest.raises(SystemExit) as stop:
            main()
    finally:
        sys.argv, warnings.formatwarning = before
    return json.loads(out.getvalue()) if stop.value.code == 0 else stop.value.code


def solving():
    told = []
    found = solve(
        rules="tiny", target=0.01, out="one.safetensors", workers=1, scheduler=None,
        progress=lambda *work: told.append(work),
    )  # fmt: skip
    assert found.value == pytest.approx(0.829, abs=0.01)
    assert exploitability(found.agent).points == pytest.approx(found.exploitability, abs=1e-5)
    assert (found.iterations > 0, found.positions > 0, bool(told)) == (True,) * 3
    again = command("solve --rules tiny --target 0.01 --out two.safetensors --workers 2 --json")
    assert again == json.loads(found.to_json())
    assert Path("one.safetensors").read_bytes() == Path("two.safetensors").read_bytes()
    assert command("solve --scheduler nowhere") == 2


def a_runs_curve():
    small = {"rules": "tiny", "steps": 256, "checkpoints": 2, "method": "rollouts"}
    train(out="curve", overrides=small | {"selection.matches": 2})
    found = exploitability("curve", checkpoints=True)
    assert found.points in [each.points for each in found.checkpoints]
    assert "dominoes-env" in found.versions
    again = command("exploitability curve --checkpoints --plot curve.svg --json")
    assert [each["steps"] for each in again["checkpoints"]] == [c.steps for c in found.checkpoints]
    assert "<svg" in Path("curve.svg").read_text()


def hands_without_order():
    state = pyspiel.load_game("dominoes_env(rules=tiny,unordered=true)").new_initial_state()
    assert state.chance_outcomes()[0] == (0, pytest.approx(0.4))


PARTS = [solving, a_runs_curve, hands_without_order]

if __name__ == "__main__":
    for part in PARTS:
        part()
        print(part.__name__, "works")
