"""Using an install as a user would, from a folder with packages that could clash with ours."""

import json
import os
import subprocess

import httpx

OWN_BOT = "class Bot:\n    def act(self, view):\n        return view.legal_actions[-1]\n"


def use(venv, folder, *, extras):
    """Train, evaluate and serve the table; or, without `extras`, evaluate and be told the rest."""
    for package in ("agents", "training"):
        (folder / package).mkdir(parents=True)
        (folder / package / "__init__.py").write_text(OWN_BOT)
    program = venv / "bin/dominoes-rl"

    def run(*arguments, program=program):
        return subprocess.run([program, *arguments], cwd=folder, capture_output=True, text=True)

    where = "import dominoes_env, dominoes_agents, dominoes_training as t; print(t.__file__)"
    assert run("-c", where, program=venv / "bin/python").stdout.startswith(str(venv))
    agents = ["learned", "agents:Bot"]
    if extras:
        trained = run("train", "self-play", "--steps", "3e4", "--set", "checkpoints=1")
        assert trained.returncode == 0, trained.stderr
        agents.append("runs/classic-duel")
    played = run("evaluate", *agents, "--against", "casual", "--matches", "100", "--json")
    assert played.returncode == 0, played.stderr
    results = json.loads(played.stdout)["results"]
    assert [each["agent"] for each in results] == agents
    assert results[0]["win_rate"] > 0.8
    if not extras:
        for command, extra in [("train", "train"), ("play", "table")]:
            assert f"dominoes-env[{extra}]" in run(command).stderr
        return

    command = [program, "play", "runs/classic-duel", "--port", "0", "--no-browser"]
    env = os.environ | {"XDG_DATA_HOME": str(folder)}  # away from the real kept matches
    with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE, text=True) as table:
        try:
            address, token = table.stdout.readline().split()[4].split("?token=")
            with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
                client.headers["Authorization"] = f"Bearer {token}"
                assert "<script" in client.get("/").text
                assert "classic-duel" in client.get("/api/options").json()["agents"][-1]["label"]
        finally:
            table.kill()
