"""`dominoes-rl play`."""

import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from dominoes_env import InputError, Rules
from dominoes_training import solve
from dominoes_training.cli.play import play
from dominoes_training.web.app import listen
from dominoes_training.web.lobby import Lobby, Setup
from dominoes_training.web.roster import Roster, offers
from tests.arena.test_programs import spec as program_spec
from tests.bots.test_onnx import linear
from tests.web.arranged import round_over, until
from tests.web.conftest import client_of


class FirstMove:
    def act(self, view):
        return view.legal_actions[0]


class Hanging:
    def act(self, view):
        print("hanging", flush=True)
        time.sleep(600)


first_move = FirstMove()


@pytest.mark.usefixtures("lobby")  # which has compiled the bots
@pytest.mark.slow
def test_it_serves_the_agents_given_and_stops_cleanly_though_one_hangs(request):
    command = ["play", f"{__name__}:Hanging", f"{__name__}:first_move", "master"]
    command += ["--port", "0", "--no-browser", "--move-seconds", "90"]
    command += ["--rules", "tiny", "--rules", "configs/rules/double-nine.toml"]
    with subprocess.Popen(
        [sys.executable, "-m", "dominoes_training", *command],
        cwd=request.config.rootpath,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell starts background jobs with Ctrl+C ignored, and children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            address, token = process.stdout.readline().split()[4].split("?token=")
            assert address.startswith("http://127.0.0.1:")
            client = client_of(address, token)
            with client, ThreadPoolExecutor() as pool:

                def first_move_of(bot):
                    setup = {"preset": "block-2p", "target": 9, "bots": [bot] * 2, "watch": True}
                    match = client.post("/api/matches", json=setup).json()["id"]
                    return client.post(f"/api/matches/{match}/advance", json={"position": 0})

                pool.submit(first_move_of, "guest-1")
                assert process.stdout.readline() == "hanging\n"
                options = client.get("/api/options").json()
                frame = first_move_of("guest-2").json()
                process.send_signal(signal.SIGINT)
                _, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    agents, games = options["agents"], options["games"].values()
    assert [game["title"] for game in games if game["requested"]] == ["tiny", "double-nine"]
    assert [agent["id"] for agent in agents][4:] == ["search", "guest-1", "guest-2"]
    assert "first_move" in agents[-1]["label"]
    assert len(frame["line"]) == 1
    assert process.returncode == 0
    assert "Traceback" not in errors


def test_it_opens_a_file_and_offers_its_own_options_for_a_restart(lobby, monkeypatch, capsys):
    kept = Lobby(Roster([f"{__name__}:FirstMove"], {"block-2p": offers()["block-2p"]}))
    kept.add(kept.deal(Setup(preset="block-2p", target=9, bots=["guest-1"])))
    monkeypatch.setattr("webbrowser.open", (opened := SimpleQueue()).put)
    monkeypatch.setenv("DOMINOES_RL_TOKEN", "a&b")
    seen = []

    def server(lobby, token):
        def run(_):
            seen.extend([token, lobby.listing()[0]["absence"], opened.get(timeout=60)])
            seen.append(Path(urlsplit(seen[-1]).path).read_text())

        return SimpleNamespace(run=run)

    monkeypatch.setattr("dominoes_training.web.app.TableServer", server)
    play(rules=["tiny"], port=0, move_seconds=90)
    (token, absence, argument, page), address = seen, capsys.readouterr().out.split()[4]
    assert (token, urlsplit(address).query) == ("a&b", "token=a%26b")
    assert (urlsplit(argument).query, address in page) == ("", True)
    assert absence.endswith(f"--port={urlsplit(address).port} --rules=tiny --move-seconds=90")


def test_a_busy_port_is_explained():
    with listen(0) as taken, pytest.raises(InputError, match=r"(?s)is in use.*--port 0"):
        play(port=taken.getsockname()[1], no_browser=True)


def test_an_impossible_port_is_refused():
    with pytest.raises(InputError, match="--port must be"):
        play(port=70000, no_browser=True)


def test_an_unknown_agent_stops_it_before_it_serves():
    with pytest.raises(InputError, match="Did you mean 'master'"):
        play(["mastre"], port=0, no_browser=True)


@pytest.mark.parametrize(("suffix", "spec"), [("", "my_bot:Name"), (":Greedy", "my_bot:Greedy")])
def test_a_source_file_points_to_its_spec(tmp_path, monkeypatch, suffix, spec):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my_bot.py").touch()
    with pytest.raises(InputError, match=f"Python source.* like {spec}"):
        play([f"my_bot.py{suffix}"], port=0, no_browser=True)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (None, "house.toml"),
        ("hand_size = ", "house.toml"),
        ("spiner = true", "Did you mean 'spinner'"),
    ],
)
def test_bad_rules_stop_it_before_it_serves(tmp_path, text, words):
    path = tmp_path / "house.toml"
    if text:
        path.write_text(text)
    with pytest.raises(InputError, match=words):
        play(rules=[str(path)], port=0, no_browser=True)


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "fastapi", None)
    with pytest.raises(InputError, match=r"dominoes-env\[table\]"):
        play(port=0, no_browser=True)


def test_a_model_a_program_and_a_solution_take_their_seats(tmp_path):
    solve("tiny", target=0.1, out=(solution := tmp_path / "solved.safetensors"))
    specs = [str(linear(tmp_path / "model.onnx")), program_spec(), str(solution)]
    games = offers(agents=specs)
    *_, own = games.values()
    assert (own.rules, own.title) == (Rules.resolve("tiny"), "solved")
    roster = Roster(specs, {key: games[key] for key in ("classic-duel", own.id)})
    for number, game in enumerate([games["classic-duel"], own, own], 1):
        setup = Setup(preset=game.id, target=game.rules.target_score, bots=[f"guest-{number}"])
        first = Lobby(roster)
        match_id = first.add(first.deal(setup))
        restored = until(Lobby(roster).find(match_id), round_over)
        assert restored.chances
