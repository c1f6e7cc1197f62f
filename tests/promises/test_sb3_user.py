"""The example that goes the whole way from Stable-Baselines3 to a game at the table."""

import hashlib
import re
import runpy
import sys
from pathlib import Path

import pytest

from dominoes_agents import load
from tests.promises.table_program import serving

EXAMPLE = Path(__file__).parents[2] / "examples/maskable_ppo.py"


def play_a_match(client, opponent):
    """Play a short match at the table against the agent with this label."""

    def ask(method, path, **options):
        return client.request(method, f"/api/{path}", **options).raise_for_status().json()

    [guest] = [each for each in ask("GET", "options")["agents"] if each["label"] == opponent]
    setup = {"preset": "classic-duel", "target": 50, "bots": [guest["id"]]}
    frame = ask("POST", "matches", json=setup)
    while not frame["over"]:
        move = {"action": frame["legal"][0]["action"]} if frame["legal"] else {}
        path = f"matches/{frame['id']}/{'play' if move else 'advance'}"
        frame = ask("POST", path, json={"position": frame["position"], **move})
    return frame


@pytest.mark.slow
def test_what_sb3_saves_needs_no_conversion_and_no_flag(tmp_path, monkeypatch, capsys, command):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [EXAMPLE.name, "--steps", "4096", "--matches", "16"])
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    printed = capsys.readouterr().out
    assert re.findall(r"After (\S+) steps it wins \d", printed) == [
        "1,024",
        "2,048",
        "3,072",
        "4,096",
    ]
    assert re.search(r"The best model scores \d+\.\d% on duel-v1", printed)

    run = Path("stock-ppo")
    best = (run / "best_model.zip").read_bytes()
    hashes = [hashlib.sha256(best + each.read_bytes()).hexdigest() for each in run.glob("*.pkl")]
    assert load(run).digest in hashes

    draw, play = re.findall(r"with: dominoes-rl (.*)", printed)
    assert not command(*draw.split(), "--matches", 16)[0]
    assert Path("curve.png").read_bytes().startswith(b"\x89PNG")
    with serving(f"{play} --port 0 --no-browser") as client:
        seats = play_a_match(client, "stock-ppo")["seats"]
    assert seats[1]["detail"] == "stock-ppo"
    assert max(seat["score"] for seat in seats) >= 50
